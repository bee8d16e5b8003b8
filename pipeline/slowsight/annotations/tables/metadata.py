"""Reading a table of metadata: which clips each row names, and its values."""

from collections.abc import Sequence
from typing import NamedTuple

from slowsight.annotations.tables import columns
from slowsight.annotations.tables.metadata_values import column_values
from slowsight.annotations.tables.source import TableSource, naming, say_code_page
from slowsight.annotations.tables.spans import position_of
from slowsight.annotations.tables.values import LineError, name_of
from slowsight.core.errors import SettingsError
from slowsight.core.table_writing import unguarded
from slowsight.core.tables import Sheet, Table, sheets_of, title
from slowsight.core.text import one_line
from slowsight.corpus.metadata import SCALE, STARTED, SUBJECT
from slowsight.store.metadata import Value

# The columns that have a meaning, by their titles as `title` gives them.
_MEANINGS = {"pxpercm": SCALE, "pixelspercm": SCALE, "pxcm": SCALE, "started": STARTED, "subject": SUBJECT}


class GivenRow(NamedTuple):
    """A row as the user wrote it. ``place`` says where, as in "line 3"."""

    place: str
    clip: str
    values: dict[str, Value]


class GivenMetadata(NamedTuple):
    columns: list[str]
    rows: list[GivenRow]


def read_metadata(source: TableSource, encoding: str | None, known_columns: Sequence[str]) -> GivenMetadata:
    """Read the table in a text or a DataFrame, or the one on each worksheet.

    A column that differs from one of the ``known_columns`` only in its letter case is that column.
    """
    parts = []
    with naming(source.name):
        for sheet in sheets_of(source.content, encoding):
            table = _table_on(sheet)
            if table is None:
                continue
            parts.append(table)
            if not sheet.name:  # The other sheets of a text are the same text, divided at other separators.
                break
    if not parts:
        raise SettingsError(f"{source.name} has no header with a column clip and at least one other. Add one.")
    say_code_page(source.name, parts[0].sheet.code_page)

    names: dict[str, None] = {}
    rows = []
    for table in parts:
        with naming(source.name, table.sheet):
            given = _read(table, [*known_columns, *names])
        names |= dict.fromkeys(given.columns)
        rows += given.rows
    return GivenMetadata(list(names), rows)


def _table_on(sheet: Sheet) -> Table | None:
    """Return the table under the first line that names clips and more. A line that says `clip` itself is preferred."""
    headed = []
    for table in sheet.tables():
        is_wide = sum(map(bool, table.header)) > 1
        if is_wide and position_of(list(map(title, table.header)), columns.CLIP_TITLES) is not None:
            headed.append(table)
    with_clip = [table for table in headed if "clip" in map(title, table.header)]
    return next(iter(with_clip + headed), None)


def _read(table: Table, known_columns: Sequence[str]) -> GivenMetadata:
    known = {name.casefold(): name for name in known_columns}
    header_line = table.sheet.head[table.index].number
    clip_position = position_of(list(map(title, table.header)), columns.CLIP_TITLES)
    rows = table.rows(text=None)
    by_column = {}
    for position, cell in enumerate(table.header):
        name = _MEANINGS.get(title(cell), one_line(unguarded(name_of(cell))))
        name = name if name in known_columns else known.get(name.casefold(), name)
        if position == clip_position or _is_row_number(position, name):
            continue
        if not name:
            if any(rows.texts(position)):
                raise LineError(header_line, f"column {position + 1} has values and no name. Name it, or delete it.")
            continue
        if name in by_column or title(name) == "clip":
            raise LineError(header_line, f"the column {name!r} is there twice. Rename one of them.")
        by_column[name] = column_values(table, rows, position, name)

    on_sheet = f" on sheet {table.sheet.name}" if table.sheet.name else ""
    given = []
    for index, clip in enumerate(columns.texts_of(table, rows, columns.CLIP_TITLES)):
        cells = {name: values[index] for name, values in by_column.items()}
        values = {name: value for name, value in cells.items() if value is not None}
        if values:  # A row with no values says nothing. It may be a remark.
            given.append(GivenRow(f"line {rows.lines[index]:,}{on_sheet}", clip, values))
    return GivenMetadata(list(by_column), given)


def _is_row_number(position: int, name: str) -> bool:
    """Return whether a column is the index that pandas and R write first, with no name."""
    return position == 0 and name in ("", "Unnamed: 0")
