"""The 51 stock tasks of the Control Suite. Each domain has a module with its batched forms."""
