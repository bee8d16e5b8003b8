"""Hiding the metadata in our own bouts, whose ``group`` or ``animal`` would pass for a label or a subject."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from slowsight.annotations.tables.source import TableSource
from slowsight.core.table_writing import unguarded
from slowsight.core.tables import Line, Sheet, sheets_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.metadata import joined_columns

if TYPE_CHECKING:
    import pandas as pd

_OUR_COLUMNS = {"clip", "start", "end", "start_frame", "stop_frame"}


def without_metadata(corpus: Corpus, bouts: "pd.DataFrame") -> "pd.DataFrame":
    """Return our own bouts without their metadata, and any other table as it is."""
    joined = _joined(corpus, [str(name) for name in bouts.columns])
    return bouts.drop(columns=list(joined)) if joined else bouts


def sheets_without_metadata(corpus: Corpus, source: TableSource, encoding: str | None) -> Iterator[Sheet]:
    """Yield a source's sheets. Those that hold our own bouts lack their metadata."""
    if not isinstance(source.content, bytes):
        yield from sheets_of(without_metadata(corpus, source.content))
        return
    for sheet in sheets_of(source.content, encoding):
        header = next((line.cells for line in sheet.head if _OUR_COLUMNS.issubset(line.cells)), [])
        header = list(map(unguarded, header))
        joined = _joined(corpus, header)
        hidden = {position for position, name in enumerate(header) if name in joined}
        yield _NarrowedSheet(sheet, hidden) if hidden else sheet


def _joined(corpus: Corpus, header: list[str]) -> set[str]:
    return joined_columns(corpus, header) if _OUR_COLUMNS.issubset(header) else set()


class _NarrowedSheet(Sheet):
    """A sheet without the columns at some positions."""

    def __init__(self, sheet: Sheet, hidden: set[int]) -> None:
        self._sheet = sheet
        width = max(len(line.cells) for line in sheet.head)
        self._shown = [position for position in range(width + 1) if position not in hidden]
        self._hidden = hidden
        self.name = sheet.name
        self.separator = sheet.separator
        self.code_page = sheet.code_page
        self.head = []
        for line in sheet.head:
            cells = [cell for position, cell in enumerate(line.cells) if position not in hidden]
            self.head.append(Line(line.number, cells))

    def parse(self, under: Line | None, text: Collection[int] | None, decimal: str | None) -> "pd.DataFrame":
        whole_header = next(line for line in self._sheet.head if line.number == under.number) if under else None
        whole_text = None if text is None else [self._shown[position] for position in text]
        frame = self._sheet.parse(whole_header, whole_text, decimal)
        frame = frame.drop(columns=list(self._hidden), errors="ignore")
        return frame.rename(columns={position: place for place, position in enumerate(self._shown)})
