"""The `dmc2gym` command. `main.py` is its entry point, and each subcommand has a module.

A subcommand's docstring is its `--help`.
"""
