"""Many envs of tasks that have batched forms, on the native engine."""
