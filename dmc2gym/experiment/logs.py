"""The CSV log. It has a row for each metric at each step, so new metrics may appear at any time."""

import csv
import io
import json
import os
import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from dmc2gym.common import files

NAME = "log.csv"

_DELIMITERS = ",;\t|"
_DECIMAL_COMMA = re.compile(r"[^.,]*,[^.,]*")
# Such as "1,234", which is above a thousand in some countries and below two in others.
_AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


class Row(NamedTuple):
    """A line of the log. The fields' names are its header."""

    env_steps: int
    metric: str
    value: float


class _Cells(NamedTuple):
    """A `Row` as the file spells it."""

    line: int
    env_steps: str
    metric: str
    value: str


class Writer:
    """Appends to a log that starts with `rows`. Its first `write` replaces the file at `path`.

    Attributes:
        checksum: Of all the rows so far. A checkpoint stores it, to know its own log again.
    """

    def __init__(self, path: Path, rows: Sequence[Row] = ()) -> None:
        self.checksum = checksum(rows)
        self._path = path
        self._start = _encode([Row._fields, *rows])
        self._file: io.FileIO | None = None

    @property
    def has_begun(self) -> bool:
        return self._file is not None

    def write(self, env_steps: int, metrics: Mapping[str, float]) -> None:
        """Add one step's rows: all of them, or none."""
        if self._file is not None and not metrics:
            return
        lines = _encode((env_steps, name, value) for name, value in metrics.items())
        if self._file is None:
            with files.replacing(self._path, "log") as file:
                file.write(self._start + lines)
            self._file = io.FileIO(self._path, "a")
            self._start = b""
        else:
            with files.saving(self._path, "log"):
                _append(self._file, lines)
        self.checksum = zlib.crc32(lines, self.checksum)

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
    data = path.read_bytes()
    text = data.decode(json.detect_encoding(data), errors="replace")  # UTF-8, -16 or -32
    table = _read_table(text, path) if text.strip() else []
    has_decimal_commas = any(
        _DECIMAL_COMMA.fullmatch(cells.value) and not _AMBIGUOUS_NUMBER.fullmatch(cells.value)
        for cells in table
    )
    rows = []
    for cells in table:
        try:
            value = _read_number(cells.value, has_decimal_commas)
            rows.append(Row(_read_steps(cells.env_steps), cells.metric, value))
        except ValueError as error:
            raise _bad_line(path, cells.line, error) from error
    return rows


def checksum(rows: Iterable[Row]) -> int:
    """What `Writer.checksum` is, once it has written these rows."""
    return zlib.crc32(_encode(rows))


def _append(file: io.FileIO, lines: bytes) -> None:
    size = file.tell()
    try:
        while lines:  # one call takes them all, unless the disk is full
            lines = lines[file.write(lines) :]
    except BaseException:
        file.truncate(size)
        raise


def _encode(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def _read_table(text: str, path: Path) -> list[_Cells]:
    lines = io.StringIO(text, newline="").readlines()
    num_titles = next((n for n, line in enumerate(lines) if _is_header(line)), None)
    if num_titles is None:
        raise _bad_line(path, 1, f"the header should be {','.join(Row._fields)}")

    table = []
    line = num_titles + 1
    try:
        dialect = csv.Sniffer().sniff(lines[num_titles], _DELIMITERS)
        reader = csv.reader(lines[num_titles:], dialect, doublequote=True, strict=True)
        header = [_column_name(cell) for cell in next(reader)]
        for name in Row._fields:
            if header.count(name) != 1:
                raise ValueError(f"the header should have one column {name}")
        for cells in reader:
            line = num_titles + reader.line_num
            if not "".join(cells).strip():
                continue
            if len(cells) < len(header):
                cells += [""] * (len(header) - len(cells))
            if "".join(cells[len(header) :]).strip():
                raise ValueError("it has more cells than the header")
            env_steps, metric, value = (cells[header.index(name)] for name in Row._fields)
            table.append(_Cells(line, env_steps.strip(), metric, value.strip()))
    except (ValueError, csv.Error) as error:
        raise _bad_line(path, line, error) from error
    return table


def _is_header(line: str) -> bool:
    return all(name in _column_name(line) for name in Row._fields)


def _column_name(cell: str) -> str:
    return "_".join(cell.lower().split())


def _read_steps(cell: str) -> int:
    if cell.isdecimal():
        return int(cell)
    if _AMBIGUOUS_NUMBER.fullmatch(cell):
        raise _ambiguous(cell)
    steps = _read_number(cell, has_decimal_commas="," in cell)
    if not steps.is_integer():
        raise ValueError(f"env_steps is {cell!r}, and should be a whole number")
    return int(steps)


def _read_number(cell: str, has_decimal_commas: bool) -> float:
    other_mark = "." if has_decimal_commas else ","
    if other_mark in cell:
        raise _ambiguous(cell)
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise ValueError(f"{cell!r} is not a plain number") from None


def _ambiguous(cell: str) -> ValueError:
    return ValueError(f"{cell!r} may have a thousands separator; save numbers without one")


def _bad_line(path: Path, line: int, reason: object) -> ValueError:
    return ValueError(
        f"Line {line} of {path} is not as Logging writes it ({reason}). Fix it, or use the "
        "original log."
    )
