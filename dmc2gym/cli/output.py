"""Printing results, for people or as JSON."""

import contextlib
import json
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import click

_STDOUT = "dmc2gym.stdout"


@contextlib.contextmanager
def for_results_only(context: click.Context) -> Iterator[None]:
    """Send what others print, such as the user's policy, to standard error."""
    context.meta[_STDOUT] = sys.stdout
    with contextlib.redirect_stdout(sys.stderr):
        yield


def show(line: object) -> None:
    click.echo(line, file=click.get_current_context().meta.get(_STDOUT))


def show_json(result: Any) -> None:
    show(json.dumps(result, indent=2))


def show_table(header: Sequence[str], rows: Sequence[Sequence[object]], align: str) -> None:
    """`align` has "<" or ">" for each column."""
    lines = [header, *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = zip(line, align, widths, strict=True)
        show("  ".join(f"{cell:{side}{width}}" for cell, side, width in cells).rstrip())
