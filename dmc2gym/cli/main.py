"""The command's entry point, which turns errors into one line."""

import collections
import sys
import traceback
from pathlib import Path

import click

from dmc2gym.cli import (
    bench,
    collect,
    convert,
    doctor,
    evaluate,
    list_tasks,
    plot,
    report,
    rollout,
    view,
)
from dmc2gym.common.version import VERSION

_COMMAND_MODULES = (
    list_tasks,
    rollout,
    evaluate,
    collect,
    convert,
    plot,
    report,
    view,
    bench,
    doctor,
)
# When the package raises one of these, the message says all that a user needs.
_USER_ERRORS = (ValueError, TypeError, OSError, ImportError, RuntimeError)
_PACKAGE_FOLDER = Path(__file__).parents[1]
_STATUS_AFTER_CTRL_C = 130  # as shells have it


class _Commands(click.Group):
    """Turns a command's error into one of Click's, unless `--traceback` is given."""

    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        if not arguments and not context.resilient_parsing:  # Click's releases differ on this
            click.echo(context.get_help(), err=True)
            context.exit(click.UsageError.exit_code)
        return super().parse_args(context, arguments)

    def resolve_command(
        self, context: click.Context, arguments: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, own_arguments = super().resolve_command(context, arguments)
        if command is not None and not context.resilient_parsing:  # as it is for completion
            _refuse_repeats(command, context, own_arguments)
        return name, command, own_arguments

    def invoke(self, context: click.Context) -> object:
        try:
            return super().invoke(context)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise  # Click knows what to do with these
        except Exception as error:
            if context.params["show_traceback"]:
                raise
            raise click.ClickException(_explain(error)) from error


@click.group(
    cls=_Commands,
    commands=[module.command for module in _COMMAND_MODULES],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(VERSION, prog_name="dmc2gym")
@click.option("--traceback", "show_traceback", is_flag=True, help="Show where an error came from.")
def commands(show_traceback: bool) -> None:
    """The DeepMind Control Suite: play, record, evaluate and collect episodes."""


def main(arguments: list[str] | None = None) -> None:
    """Run a command line, by default the process's own, and exit with its status."""
    try:
        # In its standalone mode, Click would print a usage text before each error.
        status = commands.main(arguments, prog_name="dmc2gym", standalone_mode=False)
    except click.ClickException as error:
        one_line = " ".join(error.format_message().split())
        click.echo(f"Error: {one_line}", err=True)
        status = error.exit_code
    except click.Abort:
        click.echo("Interrupted.", err=True)
        status = _STATUS_AFTER_CTRL_C
    sys.exit(status or 0)


def _refuse_repeats(command: click.Command, parent: click.Context, arguments: list[str]) -> None:
    """Of a flag that takes one value, Click would keep the last and drop the others."""
    parser = command.make_parser(click.Context(command, parent))
    _, _, given = parser.parse_args(list(arguments))
    for flag, count in collections.Counter(given).items():
        if count > 1 and isinstance(flag, click.Option) and not (flag.multiple or flag.is_flag):
            raise click.UsageError(f"{flag.opts[0]} is given {count} times. Give it once.")


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror if error.filename is None else f"{error.filename}: {error.strerror}"
    raised_at = traceback.extract_tb(error.__traceback__)[-1]
    is_ours = Path(raised_at.filename).is_relative_to(_PACKAGE_FOLDER)
    if is_ours and isinstance(error, _USER_ERRORS):
        return str(error)
    # Most likely from the user's policy, where the message alone would say too little.
    return (
        f"{type(error).__name__}: {error} (at {raised_at.filename}:{raised_at.lineno}; "
        "dmc2gym --traceback shows more)"
    )
