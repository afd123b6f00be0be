"""The `dmc2gym` command, with a module for each subcommand."""
