"""The command's entry point, which turns errors into one line."""

import sys
import traceback
from pathlib import Path
from typing import Any

import click

from dmc2gym.cli import bench, collect, doctor, evaluate, list_tasks, plot, rollout, view
from dmc2gym.common.version import VERSION

_FOR_USERS = (ValueError, TypeError, OSError, ImportError, RuntimeError)  # their text says it all
_PACKAGE = Path(__file__).parents[1]
_INTERRUPTED = 130  # the shell's status for Ctrl-C


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            if context.params["show_traceback"]:
                raise
            raise click.ClickException(_explain(error)) from error


@click.group(
    cls=_Commands,
    commands=[
        each.command for each in (list_tasks, rollout, evaluate, collect, plot, view, bench, doctor)
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(VERSION, prog_name="dmc2gym")
@click.option("--traceback", "show_traceback", is_flag=True, help="Show where an error came from.")
def commands(show_traceback: bool) -> None:
    """The DeepMind Control Suite: play, record, evaluate and collect episodes."""


def main(arguments: list[str] | None = None) -> None:
    try:
        status = commands.main(arguments, prog_name="dmc2gym", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = error.exit_code
    except click.ClickException as error:
        click.echo(f"Error: {' '.join(error.format_message().split())}", err=True)
        status = error.exit_code
    except click.Abort:
        click.echo("Interrupted.", err=True)
        status = _INTERRUPTED
    sys.exit(status or 0)


def _explain(error: Exception) -> str:
    place = traceback.extract_tb(error.__traceback__)[-1]
    if isinstance(error, OSError) and error.strerror:
        return error.strerror if error.filename is None else f"{error.filename}: {error.strerror}"
    if isinstance(error, _FOR_USERS) and Path(place.filename).is_relative_to(_PACKAGE):
        return str(error)
    # Most likely from the user's policy, where the message alone would say too little.
    return (
        f"{type(error).__name__}: {error} (at {place.filename}:{place.lineno}; "
        "dmc2gym --traceback shows more)"
    )
