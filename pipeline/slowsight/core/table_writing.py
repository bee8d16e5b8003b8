"""Tables as JSON values, and as CSV that is safe to open in a spreadsheet.

It lies outside `core.tables`, which imports NumPy, because `slowsight --help` loads it.
"""

import csv
import re
from datetime import datetime
from typing import IO, TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

# What a spreadsheet would not keep as text.
_NOT_TEXT = re.compile(
    r"""
    '*                                # Such text gets one more apostrophe, so that one can always be taken off.
    (?: \s*[=+\-@] | [\t\r]           # A formula.
      | (?=\D*\d)[\d\s.,:/eE%-]*$     # A number or a date.
    )
    """,
    re.VERBOSE,
)


def write_csv(table: "pd.DataFrame", file: IO[str], header: bool = True) -> None:
    """Write a table, with an apostrophe before any heading or text that a spreadsheet would not keep as text."""
    table = with_dates_as_text(table)
    texts = table.select_dtypes(["object", "string"])
    safe = table.assign(**texts.map(guarded)).rename(columns=guarded)
    # Where lines end in a line feed, Python leaves a carriage return unquoted, and readers take it for a line's end.
    has_carriage_return = any(map(_has_carriage_return, [table.columns, *(texts[name] for name in texts)]))
    quoting = csv.QUOTE_NONNUMERIC if has_carriage_return else csv.QUOTE_MINIMAL
    safe.to_csv(file, index=False, header=header, lineterminator="\n", quoting=quoting)


def unguarded(cell: str) -> str:
    """Return a cell without the apostrophe that `write_csv` may have put before it."""
    if cell.startswith("'") and _NOT_TEXT.match(cell, 1):
        return cell[1:]
    return cell


def records(table: "pd.DataFrame") -> list[dict[str, Any]]:
    """Return a table's rows, with None for NaN, and dates as text."""
    with_none = with_dates_as_text(table).astype(object).where(table.notna(), None)
    rows: list[dict[str, Any]] = with_none.to_dict("records")
    return rows


def with_dates_as_text(table: "pd.DataFrame") -> "pd.DataFrame":
    """Return a table whose ``clock`` is in ISO 8601. It has milliseconds in every row, or in none."""
    if list(table.columns).count("clock") != 1:
        return table
    cells = table["clock"].astype(object).where(table["clock"].notna(), None).tolist()
    has_fractions = any(isinstance(cell, datetime) and cell.microsecond for cell in cells)
    digits = "milliseconds" if has_fractions else "seconds"
    texts = [cell.isoformat(timespec=digits) if isinstance(cell, datetime) else cell for cell in cells]
    return table.assign(clock=texts)


def guarded(cell: object) -> object:
    """Return a cell as `write_csv` writes it."""
    if isinstance(cell, str) and _NOT_TEXT.match(cell):
        return f"'{cell}"
    return cell


def _has_carriage_return(cells: "pd.Series | pd.Index") -> bool:
    return any("\r" in str(cell) for cell in cells.unique())
