"""A table as Markdown, LaTeX and CSV. In each, users' names stay text."""

import csv
import io
import math
import re
from collections.abc import Sequence
from typing import TypeAlias

from dmc2gym.experiment import spreadsheets

Rows: TypeAlias = Sequence[Sequence[str | float]]  # the first is the header

_LATEX = str.maketrans(
    {
        **{sign: "\\" + sign for sign in "&%$#_{}"},
        "`": r"\textasciigrave{}",
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def markdown_text(text: object) -> str:
    return re.sub(r"([\\`*_<>|&$~]|\](?=[(\[:]))", r"\\\1", _one_line(text))


def markdown(rows: Rows) -> str:
    header, *body = [[markdown_text(cell) for cell in row] for row in rows]
    rule = ["---", *["--:"] * (len(header) - 1)]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *body))


def latex(rows: Rows) -> str:
    """It needs the package booktabs."""
    header, *body = [" & ".join(map(_latex_text, row)) + r" \\" for row in rows]
    begin = r"\begin{tabular}{l" + "r" * (len(rows[0]) - 1) + "}"
    lines = [begin, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def comma_separated(rows: Rows) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([map(_csv_cell, row) for row in rows])
    return text.getvalue()


def _latex_text(cell: str | float) -> str:
    text = _one_line(cell).translate(_LATEX)
    text = re.sub(r"-(?=-)", "-{}", text)  # or they would join into a dash
    is_argument = text.startswith(("[", "*"))  # of the line break or the rule before it
    return "{}" + text if is_argument else text


def _csv_cell(cell: str | float) -> str | float:
    if isinstance(cell, str):
        return spreadsheets.as_text(cell)
    return "" if math.isnan(cell) else cell


def _one_line(text: object) -> str:
    return " ".join(str(text).split())
