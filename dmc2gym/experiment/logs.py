"""The CSV log. It has a row for each metric at each step, so new metrics may appear at any time."""

import csv
import io
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from dmc2gym.common import files

NAME = "log.csv"


class Row(NamedTuple):
    """A line of the log. The fields' names are its header."""

    env_steps: int
    metric: str
    value: float


class Writer:
    """Replaces the log at `path` with one that has `rows`, and then appends to it.

    Attributes:
        checksum: Of all the rows so far. A checkpoint stores it, to know its own log again.
    """

    def __init__(self, path: Path, rows: Sequence[Row] = ()) -> None:
        with files.replacing(path, "log") as file:
            file.write(_encode([Row._fields, *rows]))
        self._file = path.open("ab", buffering=0)
        self.checksum = checksum(rows)

    def write(self, env_steps: int, metrics: Mapping[str, float]) -> None:
        lines = _encode((env_steps, name, value) for name, value in metrics.items())
        self._file.write(lines)  # in one call, so that a killed run leaves no half line
        self.checksum = zlib.crc32(lines, self.checksum)

    def close(self) -> None:
        self._file.close()


def read(path: Path) -> list[Row]:
    """The rows of a log. It may have been saved again by a spreadsheet."""
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        lines = csv.reader(file)
        rows = []
        try:
            header = tuple(next(lines, ()))
            if header != Row._fields:
                raise ValueError(f"the header should be {','.join(Row._fields)}")
            for cells in lines:
                if any(cells):  # blank lines are passed over
                    env_steps, metric, value = cells
                    rows.append(Row(int(env_steps), metric, float(value)))
        except (ValueError, csv.Error) as error:
            raise ValueError(
                f"Line {lines.line_num} of {path} is not as Logging writes it ({error}). Fix it, "
                "or use the original log."
            ) from error
    return rows


def checksum(rows: Iterable[Row]) -> int:
    """What `Writer.checksum` is, once it has written these rows."""
    return zlib.crc32(_encode(rows))


def _encode(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()
