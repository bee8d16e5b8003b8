"""What commands print in the same way: paths, long lists, tables of bouts, and CSV."""

import io
import math
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slowsight.api.descriptions import clips_without_times
from slowsight.core.table_writing import records, write_csv
from slowsight.core.text import clock, escaped, table

if TYPE_CHECKING:
    import pandas as pd

# A JSON object that a method of `Store` returned, or a row of a table.
Data = Mapping[str, Any]

_MOST_ROWS = 60
# Hundredths of a second. An edge that lies this little below a hundredth is taken to lie on it.
_EDGE_TOLERANCE = 0.09


class Csv(str):
    """Text for a program to read. Names in it are escaped only if it goes to a terminal."""


def relative(address: str) -> str:
    """Return an address relative to the working folder, if it lies below that folder."""
    path = Path(address)
    if path.is_relative_to(Path.cwd()):
        return str(path.relative_to(Path.cwd()))
    return address


def shown(address: str) -> str:
    """Return an address as it is printed in a sentence."""
    return escaped(relative(address))


def quoted(address: str) -> str:
    """Return an address as it is typed in a shell."""
    return shlex.quote(shown(address))


def listing(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Return a table, cut short if it is long. Without rows, return nothing."""
    if not rows:
        return ""
    text = table(header, rows[:_MOST_ROWS])
    if len(rows) > _MOST_ROWS:
        text += f"\n… and {len(rows) - _MOST_ROWS:,} more, which --json lists."
    return text


def titled(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Return a table under a title, or say that it has no rows."""
    return f"{title}:\n{listing(header, rows)}" if rows else f"{title}: none."


def bouts(title: str, answer: "pd.DataFrame", more_columns: Sequence[str]) -> str:
    """Return the first rows of a table of bouts: the clip, the start, the end, any clock and ``more_columns``."""
    has_clock = "clock" in answer and "clock" not in more_columns
    return first_rows(title, answer, ["clip", "start", "end", *(["clock"] if has_clock else []), *more_columns])


def first_rows(title: str, answer: "pd.DataFrame", columns: Sequence[str] | None = None) -> str:
    """Return the first rows of a table, with times as they may be typed back. By default, print every column."""
    if columns is None:
        columns = list(answer)
    untimed = clips_without_times(answer)
    rows = []
    for row in records(answer.head(_MOST_ROWS)):
        is_timed = row.get("clip") not in untimed
        rows.append([_cell(column, row[column], is_timed) for column in columns])
    return titled(title, columns, rows) + more_rows(len(answer) - len(rows))


def date_and_time(iso_text: str | None) -> str:
    """Return a date and time to the second, with its offset from UTC if it has one."""
    return re.sub(r"\.\d+", "", iso_text or "").replace("T", " ")


def more_rows(left_out: int) -> str:
    """Return the line that ends a table of which some rows were left out."""
    return f"\n… and {left_out:,} more, which --csv and --json list." if left_out else ""


def csv(rows: "pd.DataFrame") -> Csv:
    text = io.StringIO()
    write_csv(rows, text)
    return Csv(text.getvalue().removesuffix("\n"))


def _cell(column: str, value: Any, is_timed: bool) -> object:
    """Return a value as it is printed. The end of the column's name says whether the value is a time."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if column == "clock":
        return date_and_time(value)
    if not isinstance(value, float):
        return value
    if column in ("start", "end", "time") and not is_timed:
        return f"#{value:.0f}"
    if column.endswith(("start", "end")):
        # An edge that is rounded down still lies after the frame before it, so the range types back exactly.
        return clock(math.floor(value * 100 + _EDGE_TOLERANCE) / 100)
    if column.endswith("time"):
        return clock(value)
    if column.endswith("frames"):
        return f"{value:,.0f}"
    return f"{value:.2f}"
