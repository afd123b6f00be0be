"""The CSV log. It has a row for each metric at each step, so new metrics may appear at any time."""

import csv
import functools
import io
import os
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from dmc2gym.common import files
from dmc2gym.experiment import spreadsheets

NAME = "log.csv"


class Row(NamedTuple):
    """A line of the log. The fields' names are its header."""

    env_steps: int
    metric: str
    value: float


_HEADER = ",".join(Row._fields).encode() + b"\n"


class Writer:
    """Appends to a log that starts with `rows`. Its first `write` replaces the file at `path`.

    Attributes:
        checksum: Of all the rows so far. A checkpoint stores it, to know its own log again.
    """

    def __init__(self, path: Path, rows: Sequence[Row] = ()) -> None:
        self.checksum = checksum(rows)
        self._path = path
        self._start = _HEADER + _encode(rows)
        self._file: io.FileIO | None = None

    @property
    def has_begun(self) -> bool:
        return self._file is not None

    def write(self, env_steps: int, metrics: Mapping[str, float]) -> None:
        """Add one step's rows: all of them, or none."""
        if self._file is not None and not metrics:
            return
        rows = [(env_steps, name, value) for name, value in metrics.items()]
        lines = _encode(rows)
        if self._file is None:
            with files.replacing(self._path, "log") as file:
                file.write(self._start + lines)
            self._file = io.FileIO(self._path, "a")
            self._start = b""
        else:
            with files.saving(self._path, "log"):
                _append(self._file, lines)
        self.checksum = checksum(rows, self.checksum)

    def close(self) -> None:
        if self._file is not None:
            self._file.close()


def sync(path: Path) -> None:
    """Put all rows so far on the disk."""
    with files.saving(path, "log"), path.open("ab") as file:
        os.fsync(file.fileno())


def read(path: Path) -> list[Row]:
    """The rows of a log, which a spreadsheet may have saved again.

    Its columns are found by their names, and any others are passed over.
    """
    advice = "Fix it, or use the original log"
    table = spreadsheets.Table(path, Row._fields, "is not as Logging writes it", advice)
    numbers = table.numbers("env_steps", "value")
    return [
        Row(steps, spreadsheets.without_guard(cells["metric"]), value)
        for _, cells, steps, value in numbers
    ]


def checksum(rows: Iterable[tuple[int, str, float]], before: int = 0) -> int:
    """What `Writer.checksum` is, once it has written these rows.

    Checkpoints store it, so it is of the names themselves, however the file guards them.
    """
    lines = [f"{steps},{_quoted(name)},{value}\n" for steps, name, value in rows]
    return zlib.crc32("".join(lines).encode(), before)


def _append(file: io.FileIO, lines: bytes) -> None:
    size = file.tell()
    try:
        while lines:  # one call takes them all, unless the disk is full
            lines = lines[file.write(lines) :]
    except BaseException:
        file.truncate(size)
        raise


def _encode(rows: Iterable[tuple[int, str, float]]) -> bytes:
    guard = spreadsheets.as_text
    lines = [f"{steps},{_quoted(guard(name))},{value}\n" for steps, name, value in rows]
    return "".join(lines).encode()


@functools.lru_cache(maxsize=1024)
def _quoted(name: str) -> str:
    """As a cell. The writer quotes a carriage return only if its own lines end in one."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\r\n").writerow([name, ""])
    return text.getvalue().removesuffix(",\r\n")
