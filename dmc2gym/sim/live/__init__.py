"""Envs that are live dm_control environments: the single env, and many off the fast path."""
