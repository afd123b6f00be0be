"""CSV files that a spreadsheet may open, and may have saved again."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from dmc2gym.common import checks

_DELIMITERS = ",;\t|"
# Such as "1,234", which is above a thousand in some countries and below two in others.
_HAS_TWO_READINGS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
# Also one that has apostrophes already, so that `without_guard` can undo `as_text`.
_FORMULA = re.compile(r"'*\s*[=+@-]")


def as_text(name: str) -> str:
    """Put an apostrophe before a name that a spreadsheet would run as a formula."""
    return f"'{name}" if _FORMULA.match(name) else name


def without_guard(cell: str) -> str:
    """The name that `as_text` was given."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


class Table:
    """Finds `columns` by their names, below any title, and passes over all others.

    Args:
        complaint: What an error says of a bad line, before its `advice`.
    """

    def __init__(self, path: Path, columns: Sequence[str], complaint: str, advice: str) -> None:
        self._path = path
        self._complaint = complaint
        self._advice = advice
        try:
            text = path.read_bytes().decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise ValueError(f"{path} is not encoded in UTF-8. Save it as CSV UTF-8.") from error
        self._delimiter = ","
        self._cells_on: dict[int, dict[str, str]] = {}  # by line
        if text.strip():
            lines = io.StringIO(text, newline="").readlines()
            num_titles, self._delimiter = self._find_header(lines, columns)
            self._read_rows(lines[num_titles:], num_titles, columns)

    def numbers(self, steps: str, values: str) -> Iterator[tuple[int, dict[str, str], int, float]]:
        """Each row's line and cells, and its numbers in the columns `steps` and `values`."""
        # As programs write it. Only there is the point in "1.000" sure to be a decimal point.
        is_plain = self._delimiter == "," and not any(
            "," in cells[values] for cells in self._cells_on.values()
        )
        for line, cells in self._cells_on.items():
            try:
                value = _read_number(values, cells[values], is_plain)
                step = _read_steps(steps, cells[steps])
            except ValueError as error:
                raise self.bad_line(line, error) from error
            yield line, cells, step, value

    def bad_line(self, line: int, reason: object) -> ValueError:
        return ValueError(
            f"Line {line} of {self._path} {self._complaint} ({reason}). {self._advice}."
        )

    def _find_header(self, lines: list[str], columns: Sequence[str]) -> tuple[int, str]:
        """How many lines stand above it, and its delimiter."""
        for num_titles, line in enumerate(lines):
            for delimiter in _DELIMITERS:
                if set(columns) <= set(map(_column_name, line.split(delimiter))):
                    return num_titles, delimiter
        raise self.bad_line(1, f"the header should be {','.join(columns)}, in UTF-8")

    def _read_rows(self, lines: list[str], num_titles: int, columns: Sequence[str]) -> None:
        is_spaced = f"{self._delimiter} " in lines[0]
        reader = csv.reader(
            lines, delimiter=self._delimiter, skipinitialspace=is_spaced, strict=True
        )
        try:
            header = [_column_name(cell) for cell in next(reader)]
            for name in columns:
                if header.count(name) != 1:
                    raise ValueError(f"the header should have one column {name}")
            for cells in reader:
                if not "".join(cells).strip():
                    continue
                cells += [""] * (len(header) - len(cells))
                if "".join(cells[len(header) :]).strip():
                    raise ValueError("it has more cells than the header")
                line = num_titles + reader.line_num
                self._cells_on[line] = {name: cells[header.index(name)] for name in columns}
        except (ValueError, csv.Error) as error:
            raise self.bad_line(num_titles + reader.line_num, error) from error


def _column_name(cell: str) -> str:
    return "_".join(cell.replace('"', "").lower().split())


def _read_steps(column: str, cell: str) -> int:
    steps = _read_number(column, cell, is_plain=False)
    if not (steps.is_integer() and 0 <= steps <= checks.MAX_STEPS):
        raise ValueError(
            f"{column} is {cell!r}, and should be a whole number from 0 to {checks.MAX_STEPS:.0e}"
        )
    return int(steps)


def _read_number(column: str, cell: str, is_plain: bool) -> float:
    cell = cell.strip()
    if not cell:
        raise ValueError(f"its {column} is empty")
    has_several_marks = cell.count(".") + cell.count(",") > 1
    if has_several_marks or (not is_plain and _HAS_TWO_READINGS.fullmatch(cell)):
        raise ValueError(
            f"{cell!r} may have a thousands separator; save numbers without one, with decimal "
            "points, and with commas between the cells"
        )
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise ValueError(f"{cell!r} is not a plain number") from None
