"""Reading a CSV file that a spreadsheet may have saved again."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

_DELIMITERS = ",;\t|"
_DECIMAL_COMMA = re.compile(r"[^.,]*,[^.,]*")
# Such as "1,234", which is above a thousand in some countries and below two in others.
_AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


class Table:
    """Finds `columns` by their names, below any title, and passes over all others.

    Args:
        complaint: What an error says of a bad line, before its `advice`.
        errors: What `bytes.decode` does about bytes that are no text.
    """

    def __init__(
        self,
        path: Path,
        columns: Sequence[str],
        complaint: str,
        advice: str,
        errors: str = "strict",
    ) -> None:
        self._path = path
        self._complaint = complaint
        self._advice = advice
        data = path.read_bytes()
        try:
            text = data.decode(json.detect_encoding(data), errors)  # UTF-8, -16 or -32
        except UnicodeDecodeError as error:
            raise ValueError(f"{path} is not Unicode text. Save it as CSV in UTF-8.") from error
        self._cells_on = self._read(text, columns) if text.strip() else {}

    def numbers(self, steps: str, values: str) -> Iterator[tuple[int, dict[str, str], int, float]]:
        """Each row's line and cells, and its numbers in the columns `steps` and `values`."""
        texts = [cells[values].strip() for cells in self._cells_on.values()]
        has_decimal_commas = any(
            _DECIMAL_COMMA.fullmatch(text) and not _AMBIGUOUS_NUMBER.fullmatch(text)
            for text in texts
        )
        for (line, cells), text in zip(self._cells_on.items(), texts, strict=True):
            try:
                if empty := [name for name in (steps, values) if not cells[name].strip()]:
                    raise ValueError(f"its {empty[0]} is empty")
                value = _read_number(text, has_decimal_commas)
                step = _read_steps(cells[steps].strip())
            except ValueError as error:
                raise self.bad_line(line, error) from error
            yield line, cells, step, value

    def bad_line(self, line: int, reason: object) -> ValueError:
        return ValueError(
            f"Line {line} of {self._path} {self._complaint} ({reason}). {self._advice}."
        )

    def _read(self, text: str, columns: Sequence[str]) -> dict[int, dict[str, str]]:
        lines = io.StringIO(text, newline="").readlines()
        are_headers = (all(name in _column_name(line) for name in columns) for line in lines)
        num_titles = next((n for n, is_header in enumerate(are_headers) if is_header), None)
        if num_titles is None:
            raise self.bad_line(1, f"the header should be {','.join(columns)}")

        cells_on = {}
        line = num_titles + 1
        try:
            dialect = csv.Sniffer().sniff(lines[num_titles], _DELIMITERS)
            reader = csv.reader(lines[num_titles:], dialect, doublequote=True, strict=True)
            header = [_column_name(cell) for cell in next(reader)]
            for name in columns:
                if header.count(name) != 1:
                    raise ValueError(f"the header should have one column {name}")
            for cells in reader:
                line = num_titles + reader.line_num
                if not "".join(cells).strip():
                    continue
                cells += [""] * (len(header) - len(cells))
                if "".join(cells[len(header) :]).strip():
                    raise ValueError("it has more cells than the header")
                cells_on[line] = {name: cells[header.index(name)] for name in columns}
        except (ValueError, csv.Error) as error:
            raise self.bad_line(line, error) from error
        return cells_on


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
