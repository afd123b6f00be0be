"""The CSV log: a row for each figure at each step, so that new figures may appear at any time."""

import csv
import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from dmc2gym import files

NAME = "log.csv"


class Row(NamedTuple):
    env_steps: int
    metric: str
    value: float


class Writer:
    """Continues the log at `path` after `env_steps`. What came later was lost with its run."""

    def __init__(self, path: Path, env_steps: int) -> None:
        old = read(path) if env_steps and path.exists() else []
        with files.replacing(path, "log") as file:
            file.write(_lines([Row._fields, *(row for row in old if row.env_steps <= env_steps)]))
        self._file = path.open("ab", buffering=0)

    def write(self, env_steps: int, metrics: Mapping[str, float]) -> None:
        # In one call, so that a killed run leaves no half line.
        self._file.write(_lines((env_steps, name, value) for name, value in metrics.items()))

    def close(self) -> None:
        self._file.close()


def read(path: Path) -> list[Row]:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        lines = csv.reader(file)
        rows = []
        try:
            if tuple(next(lines, ())) != Row._fields:
                raise ValueError(f"the header should be {','.join(Row._fields)}")
            for env_steps, metric, value in filter(any, lines):
                rows.append(Row(int(env_steps), metric, float(value)))
        except (ValueError, csv.Error) as error:
            raise ValueError(
                f"Line {lines.line_num} of {path} is not as Logging writes it ({error}). Mend it, "
                "or use the original log."
            ) from error
    return rows


def _lines(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()
