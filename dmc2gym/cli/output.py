"""Printing results, for people or as JSON."""

import json
from collections.abc import Sequence
from typing import Any

import click


def show_json(result: Any) -> None:
    click.echo(json.dumps(result, indent=2))


def show_table(header: Sequence[str], rows: Sequence[Sequence[object]], align: str) -> None:
    """`align` has "<" or ">" for each column."""
    lines = [header, *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = zip(line, align, widths, strict=True)
        click.echo("  ".join(f"{cell:{side}{width}}" for cell, side, width in cells).rstrip())
