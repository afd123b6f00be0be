"""Printing results, for people or as JSON."""

import contextlib
import json
import sys
from collections.abc import Iterator, Sequence

import click

_REAL_STDOUT = "dmc2gym.stdout"  # a key of Click's `context.meta`


@contextlib.contextmanager
def reserve_stdout(context: click.Context) -> Iterator[None]:
    """Keep standard output for `show`. What others print goes to standard error."""
    context.meta[_REAL_STDOUT] = sys.stdout
    with contextlib.redirect_stdout(sys.stderr):
        yield


def show(line: object) -> None:
    stdout = click.get_current_context().meta.get(_REAL_STDOUT)  # None is the usual one
    click.echo(line, file=stdout)


def show_json(result: object) -> None:
    show(json.dumps(result, indent=2))


def show_table(header: Sequence[str], rows: Sequence[Sequence[object]], align: str) -> None:
    """`align` has a character for each column: "<" for left, or ">" for right."""
    lines = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = zip(line, align, widths, strict=True)
        padded = [f"{cell:{side}{width}}" for cell, side, width in cells]
        show("  ".join(padded).rstrip())
