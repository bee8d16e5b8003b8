"""The sheets of an .xlsx workbook. Only cells that hold something are kept."""

import datetime
import io
import warnings
import zipfile
from collections.abc import Collection
from itertools import islice
from typing import TYPE_CHECKING, Any

from slowsight.core.tables.cells import TableError, text_of
from slowsight.core.tables.sheet import HEAD_LINES, Line, Sheet
from slowsight.core.text import file_size, installing

if TYPE_CHECKING:
    import pandas as pd

_BEGINNINGS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # Those of .xlsx, and of the older .xls, which is refused.
_MOST_ROWS = 1 << 20  # Excel's own limit.
_MOST_BYTES = 500_000_000  # Unpacked. A full sheet of ten columns is less.
_WIDEST_WITHOUT_HEADER = 256

_Cells = dict[int, dict[int, Any]]  # By line number, and then by position.


def is_workbook(data: bytes) -> bool:
    return data.startswith(_BEGINNINGS)


def workbook_sheets(data: bytes) -> list[Sheet]:
    """Return the visible sheets."""
    try:
        import openpyxl
    except ImportError:
        raise TableError(f"is a workbook; save it as CSV, or {installing('excel')}") from None
    try:
        _check_size(data)
        with warnings.catch_warnings(action="ignore"):  # They are about styles, and what saving it again would lose.
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            return [_Worksheet(sheet.title, _filled_cells(sheet)) for sheet in visible]
    except TableError:
        raise
    except Exception:  # A damaged archive fails in any of several libraries.
        raise TableError("cannot be opened as an .xlsx workbook; save it as one, or as CSV") from None


def _check_size(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        size = sum(member.file_size for member in archive.infolist())
    if size > _MOST_BYTES:
        raise TableError(f"unpacks to {file_size(size)}, above the limit of {file_size(_MOST_BYTES)}; save it as CSV")


def _filled_cells(sheet: Any) -> _Cells:
    sheet.reset_dimensions()  # Otherwise every row is made as wide as the widest.
    rows: _Cells = {}
    for number, row in enumerate(sheet.iter_rows(max_row=_MOST_ROWS), 1):
        if row:
            cells = {position: _shown(cell) for position, cell in enumerate(row) if cell.value not in (None, "")}
            if cells:
                rows[number] = cells
    return rows


def _shown(cell: Any) -> Any:
    """Return a cell's value. Excel keeps 1:04 as an hour and four minutes, and 007 as 7. Those are read as shown."""
    if isinstance(cell.value, datetime.time) and "s" not in cell.number_format.lower() and not cell.value.second:
        return f"{cell.value:%H:%M}"
    if isinstance(cell.value, int) and len(cell.number_format) > 1 and set(cell.number_format) == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))
    return cell.value


class _Worksheet(Sheet):
    def __init__(self, name: str, cells: _Cells) -> None:
        self.name = name
        self._cells = cells
        self.head = [
            Line(number, [text_of(row.get(position, "")) for position in range(max(row) + 1)])
            for number, row in islice(cells.items(), HEAD_LINES)
        ]

    def parse(self, under: Line | None, text: Collection[int] | None, decimal: str | None) -> "pd.DataFrame":
        """Cells to the right of the header belong to no column, and are left out."""
        import pandas as pd

        skipped = under.number if under else 0
        width = len(under.cells) if under else _WIDEST_WITHOUT_HEADER
        rows = {number: row for number, row in self._cells.items() if number > skipped and min(row) < width}
        filled_positions = set[int]().union(*rows.values())
        positions = sorted(position for position in filled_positions if position < width)
        columns = {position: [row.get(position) for row in rows.values()] for position in positions}
        return pd.DataFrame(columns, index=list(rows), dtype=object)
