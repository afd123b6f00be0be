"""Envs off the fast path, divided among processes."""
