"""Metadata as a spreadsheet edits it: the text of single cells, read as it would be in a file."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from slowsight.annotations.metadata_editing import keep
from slowsight.annotations.tables.metadata import GivenMetadata, read_metadata
from slowsight.annotations.tables.source import TableSource
from slowsight.core.errors import SettingsError
from slowsight.core.tables import text_of, title
from slowsight.core.text import one_line
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.metadata import SCALE, STARTED, SUBJECT, metadata_columns, metadata_of, require_column
from slowsight.corpus.targets import WholeNames
from slowsight.store.metadata import MetadataChange, MetadataRow, Value
from slowsight.store.records import ClipRecord

_LONGEST_NAME = 100
_SCALE_DIGITS = 6
_PLAIN_NUMBER = re.compile(r"0|-?[1-9]\d{0,8}|-?(0|[1-9]\d{0,8})\.\d{0,3}[1-9]")
_MOST_TRIED_ALONE = 200  # Where a column has a fault, so many of its texts are read one by one to find it.
_EXPECTED = {
    SCALE: "The scale is the number of pixels in one centimetre, such as 12.5.",
    STARTED: "Write the date and the time, as in 2026-03-01 22:00:00.",
}


class Cell(NamedTuple):
    """What was typed for one clip and column. An empty text removes the value."""

    clip: ClipRecord
    column: str
    text: str


class Stored(NamedTuple):
    """The name of the journal's new entry, if anything changed, and why each refused cell was refused."""

    entry: str | None
    refused: list[tuple[Cell, str]]


def column_name(corpus: Corpus, typed: str) -> str:
    """Return the column that a heading means, which may be one that the store has in another letter case."""
    return _column_among(metadata_columns(corpus), typed)


def rename_column(corpus: Corpus, old: str, typed: str) -> tuple[str, str]:
    """Give a column another name. Return that name, and the name of the journal's entry."""
    require_column(corpus, old)
    others = [column for column in metadata_columns(corpus) if column != old]
    new = _column_among(others, typed)
    if new == old or new in others:
        raise SettingsError(f"There is already a column “{new}”.")
    for name in (old, new):
        if name in (SCALE, STARTED, SUBJECT):
            raise SettingsError(
                f"The values of “{name}” are read in a way of their own, so a column cannot be renamed to or from it. "
                "Add the new column, and copy the cells into it."
            )
    return new, keep(corpus, MetadataChange(columns=[], rows=[], renamed={old: new}))


def _column_among(known_columns: Sequence[str], typed: str) -> str:
    name = one_line(typed).strip()
    if not 0 < len(name) <= _LONGEST_NAME or "=" in name or title(name) == "clip":
        raise SettingsError(f"A column's name has 1 to {_LONGEST_NAME} letters, has no =, and is not “clip”.")
    columns = _read(name, [], known_columns).columns
    return columns[0] if columns else name


def set_cells(corpus: Corpus, cells: Sequence[Cell]) -> Stored:
    """Store the cells that can be read, as one change. Of two texts for one cell, the later holds."""
    names = {typed: column_name(corpus, typed) for typed in dict.fromkeys(cell.column for cell in cells)}
    by_column = defaultdict[str, dict[str, Cell]](dict)
    for cell in cells:
        by_column[names[cell.column]][cell.clip.name] = cell

    whole_names = WholeNames(corpus)
    rows = []
    refused = []
    for column, by_clip in by_column.items():
        values = _values(corpus, column, by_clip)
        changed = defaultdict[tuple[type, Value | None], list[ClipRecord]](list)  # The type keeps True apart from 1.
        for cell in by_clip.values():
            value = values.get(cell.text)
            if cell.text not in values:
                refused.append((cell, _EXPECTED.get(column, "This text cannot be stored. Type it again.")))
            elif cell_text(column, value) != cell_text(column, metadata_of(corpus, cell.clip).get(column)):
                changed[type(value), value].append(cell.clip)
        for (_, value), clips in changed.items():
            rows.append(MetadataRow(values={column: value}, clips=whole_names.of(clips)))
    entry = keep(corpus, MetadataChange(columns=list(by_column), rows=rows)) if rows else None
    return Stored(entry, refused)


def cell_text(column: str, value: Value | None) -> str:
    """Return a value as it is shown, and can be typed back."""
    if value is None:
        return ""
    if column == SCALE and isinstance(value, float):
        return f"{value:.{_SCALE_DIGITS}g}"
    return text_of(value).replace("T", " ") if column == STARTED else text_of(value)


def _values(corpus: Corpus, column: str, cells: dict[str, Cell]) -> dict[str, Value | None]:
    """Return the value of each text that can be read. In a column of text, a text stays as it was typed."""
    texts = list({cell.text for cell in cells.values() if cell.text.strip()})
    empty: dict[str, Value | None] = {cell.text: None for cell in cells.values() if not cell.text.strip()}
    others = [metadata_of(corpus, clip).get(column) for clip in corpus.clips if clip.name not in cells]
    kinds = {type(value) for value in others if value is not None and column not in _EXPECTED}
    example = _example_of(kinds)
    values = _read_together(column, texts, example)
    if not values and len(texts) > 1:
        for text in texts[:_MOST_TRIED_ALONE]:
            values |= _read_together(column, [text], example)
    if column != SUBJECT:
        values = {text: _plain_number(value) for text, value in values.items()}
    return values | empty


def _example_of(kinds: set[type]) -> list[str]:
    """Return a text that is read as a column's other values are, or none if the column has no others."""
    if kinds & {int, float}:
        return ["1"]
    if str in kinds:
        return ["007"]
    return []


def _plain_number(value: Value | None) -> Value | None:
    """Return a text as a number if that is written the same, so that a mended slip leaves a column of numbers."""
    if not isinstance(value, str) or not _PLAIN_NUMBER.fullmatch(value):
        return value
    return float(value) if "." in value else int(value)


def text_among_numbers(corpus: Corpus, column: str) -> list[str]:
    """Return the texts that keep a column from holding numbers, if most of its values are numbers."""
    values = [metadata_of(corpus, clip).get(column) for clip in corpus.clips]
    texts = [value for value in values if isinstance(value, str)]
    numbers = len(values) - values.count(None) - len(texts)
    return list(dict.fromkeys(texts)) if numbers > len(texts) else []


def _read_together(column: str, texts: list[str], example: list[str]) -> dict[str, Value | None]:
    """Return the value of each text, or nothing if any has a fault. The ``example`` stands for the column's rest."""
    try:
        given = _read(column, texts + example, [column])
    except SettingsError:
        return {}
    by_number = {row.clip: next(iter(row.values.values())) for row in given.rows}
    return {text: by_number.get(f"row{number}") for number, text in enumerate(texts)}


def _read(column: str, texts: Sequence[str], known_columns: Sequence[str]) -> GivenMetadata:
    file = io.StringIO()
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)
    writer.writerow(["clip", column])
    writer.writerows([f"row{number}", text] for number, text in enumerate(texts))
    source = TableSource("The table", file.getvalue().encode(errors="replace"))
    return read_metadata(source, "utf-8", known_columns)
