"""Applying the `variations` option to the envs of any simulator."""
