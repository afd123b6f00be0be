"""The CSV log: a row for each figure at each step, so that new figures may appear at any time."""

import csv
import io
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from dmc2gym.common import files

NAME = "log.csv"


class Row(NamedTuple):
    env_steps: int
    metric: str
    value: float


class Writer:
    """Starts the log at `path` anew, with `rows`. `checksum` is of all that it then holds."""

    def __init__(self, path: Path, rows: Sequence[Row] = ()) -> None:
        with files.replacing(path, "log") as file:
            file.write(_lines([Row._fields, *rows]))
        self._file, self.checksum = path.open("ab", buffering=0), checksum(rows)

    def write(self, env_steps: int, metrics: Mapping[str, float]) -> None:
        lines = _lines((env_steps, name, value) for name, value in metrics.items())
        self._file.write(lines)  # in one call, so that a killed run leaves no half line
        self.checksum = zlib.crc32(lines, self.checksum)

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


def checksum(rows: Iterable[Row]) -> int:
    return zlib.crc32(_lines(rows))


def _lines(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()
