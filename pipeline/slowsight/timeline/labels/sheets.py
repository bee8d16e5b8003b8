"""The cells of a text file, a workbook or a DataFrame, as text."""

import csv
import datetime
import io
import math
import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from slowsight.corpus.times import Timecode, decimal_marks, moment
from slowsight.delimited import DelimitedError, decoded
from slowsight.errors import SettingsError
from slowsight.text import installing, shortened

Line = tuple[int, list[str]]


class _Number(str):
    """A cell that held a number, so that its point is a decimal one whatever other cells say."""


@dataclass
class Sheet:
    """The lines that are not empty, with their numbers."""

    name: str
    lines: list[Line]
    separator: str = ""
    decimal: str | None = None

    def fault(self, line: int, sentences: object) -> SettingsError:
        return SettingsError(f"{self.name}, line {line}: {sentences}")

    def under(self, index: int) -> list[Line]:
        """Return the lines under a header, each as wide as it is."""
        header, found = self.lines[index][1], []
        for line, cells in self.lines[index + 1 :]:
            if any(cells[len(header) :]):
                raise self.fault(line, f"there are more cells than columns. Quote cells that hold {self.separator!r}.")
            if cells != header:
                found.append((line, cells + [""] * (len(header) - len(cells))))
        return found

    def find_decimal(self, times: Iterable[str]) -> None:
        """Learn the decimal mark from these cells. If none shows it, semicolons between cells allow commas."""
        marks = decimal_marks(cell for cell in times if not isinstance(cell, _Number))
        if len(marks) == 1:
            self.decimal = marks.pop()
        elif not marks and self.separator == ";":
            self.decimal = ".,"

    def time(self, line: int, title: str, cell: str) -> float | Timecode:
        try:
            found = moment(cell, "." if isinstance(cell, _Number) else self.decimal)
        except SettingsError as error:
            raise self.fault(line, f"{title} {error}") from None
        if found is None:
            raise self.fault(line, f"{title} is {shortened(cell)!r}. Give seconds, MM:SS, HH:MM:SS or HH:MM:SS:FF.")
        return found

    def seconds(self, line: int, title: str, cell: str) -> float:
        """Return the seconds in a cell, which may be negative."""
        sign, size = (-1, type(cell)(cell[1:])) if cell.startswith(("-", "−")) else (1, cell)
        if isinstance(found := self.time(line, title, size), Timecode):
            raise self.fault(line, f"{title} is a timecode. Give seconds.")
        return sign * found


def of_text(path: Path, content: bytes, encoding: str | None) -> Iterator[Sheet]:
    """Yield the text as each separator divides it."""
    try:
        text = decoded(content, encoding)
    except DelimitedError as error:
        raise SettingsError(f"{path} {error}, or name its encoding with --encoding (in Python, encoding=).") from None
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        with suppress(csv.Error):
            yield Sheet(str(path), _lines((reader.line_num, cells) for cells in reader), separator)


def of_frame(frame: Any) -> Sheet:
    """Lines are counted as in the CSV file that it would be saved as."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    values = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return Sheet("The DataFrame of labels", _lines(enumerate([frame.columns, *values], 1)))


def of_workbook(path: Path, content: bytes) -> list[Sheet]:
    try:
        import openpyxl
    except ImportError:
        raise SettingsError(f"{path} is a workbook. Save it as CSV, or {installing('excel')}.") from None
    try:
        with warnings.catch_warnings(action="ignore"):  # They are about styles, and what saving it again would lose.
            book = openpyxl.load_workbook(io.BytesIO(content), data_only=True)
    except Exception:  # A damaged archive fails in any of several libraries.
        raise SettingsError(f"{path} cannot be opened as an .xlsx workbook. Save it as one, or as CSV.") from None
    return [
        Sheet(f"{path}, sheet {sheet.title}", _lines(enumerate((map(_shown, row) for row in sheet.iter_rows()), 1)))
        for sheet in book.worksheets
        if sheet.sheet_state == "visible"
    ]


def _shown(cell: Any) -> object:
    """Excel keeps a typed 1:04 as an hour and four minutes. It is read as it is shown, as it would be from CSV."""
    if isinstance(cell.value, datetime.time) and "s" not in cell.number_format.lower() and not cell.value.second:
        return f"{cell.value:%H:%M}"
    return cell.value


def _lines(rows: Iterable[tuple[int, Iterable[object]]]) -> list[Line]:
    return [(line, cells) for line, values in rows if any(cells := list(map(_text, values)))]


def _text(value: object) -> str:
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    if isinstance(value, float):
        return "" if value == math.inf else _Number(re.sub(r"\.0$", "", str(value)))
    return "" if value is None else unicodedata.normalize("NFC", str(value)).strip()
