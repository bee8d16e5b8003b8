"""The values in one column of a table of metadata: numbers where nothing is lost by that, and otherwise text."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from slowsight.annotations.tables.values import LineError, is_text, name_of
from slowsight.core.logs import log
from slowsight.core.table_writing import unguarded
from slowsight.core.tables import Cell, Rows, Table, TableError
from slowsight.core.tables.frames import FrameSheet
from slowsight.core.tables.rows import MISSING
from slowsight.core.text import shortened
from slowsight.corpus.metadata import SCALE, STARTED, SUBJECT
from slowsight.store.metadata import Value

# Ids that only look like numbers: 007, 12E3, and more digits than a float holds.
_ID = re.compile(r"[-+]?0\d+|\d+[eE]\d+|\d{16,}")
_NUMBER = re.compile(r"[-+]?[\d.,]+")
_NO_VALUE = {text for text in MISSING if text.lower() != "none"}  # None may be a treatment.
_SWITCHES = {"true": True, "false": False}
_MIDNIGHT = re.compile(r"(?<=^\d{4}-\d\d-\d\d) 00:00:00$")  # How a workbook's dates are read.
_YEAR_LAST = re.compile(r"(\d\d?)([./-])(\d\d?)\2(\d{4}|\d\d)\b,?")
_DATE_AND_TIME = re.compile(r".*\d{4}.*\d:\d\d.*|\d{8}T\d{4,6}.*")


def column_values(table: Table, rows: Rows, position: int, name: str) -> list[Value | None]:
    """Return a column's values, with None for each empty cell. ``rows`` hold text as it was written."""
    cells = rows.cells(position)
    texts = list(map(name_of, cells))
    lines = rows.lines.tolist()
    for line, text in zip(lines, texts, strict=True):
        if not is_text(text):
            raise LineError(line, f"{name} holds a character that is not valid Unicode. Correct it.")
    with_decimal = replace(rows, decimal=table.decimal)
    if name == SCALE:
        return _scales(lines, with_decimal.numbers(position).tolist())
    if name == STARTED:
        return _starts(lines, [unguarded(text) for text in texts])

    is_frame = isinstance(table.sheet, FrameSheet)
    filled = [text for text in texts if text not in _NO_VALUE]
    if filled and all(text.lower() in _SWITCHES for text in filled):
        return [_SWITCHES.get(text.lower()) for text in texts]
    if name != SUBJECT and filled and _may_be_numbers(cells, is_frame):
        numbers = _numbers(with_decimal, position, name, texts)
        if numbers is not None:
            return numbers
    if not is_frame:
        texts = list(map(unguarded, texts))
    return [_MIDNIGHT.sub("", text) or None for text in texts]


def _may_be_numbers(cells: Sequence[Cell], is_frame: bool) -> bool:
    """A DataFrame says which of its cells are text. A file does not."""
    written = [cell for cell in cells if isinstance(cell, str) and cell]
    if is_frame:
        return not written
    return not any(_ID.fullmatch(cell) or cell.lower() == "none" for cell in written)


def _numbers(rows: Rows, position: int, name: str, texts: Sequence[str]) -> list[Value | None] | None:
    """Return a column as numbers, unless a cell is no number, or names such as 1.1 and 1.10 would become one."""
    try:
        numbers = rows.numbers(position).tolist()
    except TableError as error:
        number_like = [text for text in texts if _NUMBER.fullmatch(text)]
        if 2 * len(number_like) >= sum(map(bool, texts)):
            log.warning("The column %r is kept as text, since it %s.", name, error)
        return None
    fractions = {text: number for text, number in zip(texts, numbers, strict=True) if number % 1 > 0}
    if len(set(fractions.values())) < len(fractions) or any(map(math.isinf, numbers)):
        return None
    are_whole = not fractions and all(not abs(number) >= 2**53 for number in numbers)
    return [None if math.isnan(number) else int(number) if are_whole else number for number in numbers]


def _scales(lines: Sequence[int], numbers: Sequence[float]) -> list[Value | None]:
    for line, number in zip(lines, numbers, strict=True):
        if number <= 0 or math.isinf(number):
            raise LineError(line, f"{SCALE} is {number:g}. Give the pixels in one centimetre, which are above 0.")
    return [None if math.isnan(number) else number for number in numbers]


def _starts(lines: Sequence[int], texts: Sequence[str]) -> list[Value | None]:
    """Return dates and times in ISO 8601."""
    is_day_first = _is_day_first(texts)
    starts: list[Value | None] = []
    for line, text in zip(lines, texts, strict=True):
        if text in MISSING:
            starts.append(None)
            continue
        remedy = "Write the date and the time, as in 2026-03-01 22:00:00."
        year_first = _with_year_first(text, is_day_first)
        if year_first is None:
            raise LineError(
                line, f"{STARTED} is {shortened(text)!r}, whose day and month cannot be told apart. {remedy}"
            )
        try:
            start = pd.Timestamp(year_first) if _DATE_AND_TIME.fullmatch(year_first) else None
        except (ValueError, OverflowError):
            start = None
        if start is None:
            raise LineError(line, f"{STARTED} is {shortened(text)!r}. {remedy}")
        starts.append(start.isoformat())
    return starts


def _is_day_first(texts: Sequence[str]) -> bool | None:
    """Return whether dates such as 01/03/2026 begin with the day, or None if none of them shows it."""
    for date in filter(None, map(_YEAR_LAST.match, texts)):
        if date[2] == "." or int(date[1]) > 12:
            return True
        if int(date[3]) > 12:
            return False
    return None


def _with_year_first(text: str, is_day_first: bool | None) -> str | None:
    date = _YEAR_LAST.match(text)
    if not date:
        return text
    first, _, second, year = date.groups()
    if is_day_first is None and int(first) != int(second):
        return None
    day, month = (first, second) if is_day_first else (second, first)
    century = "20" if len(year) == 2 else ""
    return f"{century}{year}-{int(month):02}-{int(day):02}{text[date.end() :]}"
