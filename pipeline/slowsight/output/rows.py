"""Any table of bouts or of frames, from Python or from a file, as ranges of stored frames."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from slowsight.annotations.marks import mark_table
from slowsight.annotations.tables import columns
from slowsight.annotations.tables.joined import sheets_without_metadata
from slowsight.annotations.tables.placing import EndsOfRows, place_table
from slowsight.annotations.tables.reading import NoLabelsError, read_label_table
from slowsight.annotations.tables.row import LabelRow, RowSpan
from slowsight.annotations.tables.source import TableSource, naming, open_source, say_code_page
from slowsight.annotations.tables.spans import SpanColumns
from slowsight.annotations.tables.timing import ClipTiming
from slowsight.annotations.tables.values import LineError
from slowsight.core import tables
from slowsight.core.errors import SettingsError
from slowsight.core.logs import log
from slowsight.core.table_writing import unguarded
from slowsight.core.tables import Rows, TableError, title
from slowsight.core.text import short_list
from slowsight.core.times import Timecode
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.within import named
from slowsight.store.records import ClipRecord

UserTable: TypeAlias = pd.DataFrame | str | os.PathLike[str]

_FRAME_COLUMNS = ({"startframe", "stopframe"}, {"frame"})
_TIME_COLUMNS = ({"start", "end"}, {"time"})
_TEXT_COLUMNS = ("clip", "label", "query", "other", "subject")
_OUR_TITLES = {
    title(name): name
    for name in ("clip", "start", "end", "start_frame", "stop_frame", "frame", "time", "label", "state", "group")
}
_LEADING_ZERO = re.compile(r"0\d")


class FootageRow(NamedTuple):
    """The frames of a bout if the row is one, the frame that stands for the row, and all of its cells."""

    bout: FrameRange | None
    frame: FrameRange
    cells: Mapping[str, Any]


def read_rows(
    corpus: Corpus, table: UserTable, encoding: str | None = None, skip_removed: bool = False
) -> list[FootageRow]:
    """Read a table of bouts or frames row by row. Any other table is read as labels.

    With ``skip_removed``, the rows of clips that the store lacks are left out with a warning, unless that is all rows.
    """
    source = open_source(table, "table")
    with naming(source.name):
        bout_tables = _tables_of_bouts(corpus, source, encoding)
    if not bout_tables:
        return _of_labels(corpus, source, encoding)
    say_code_page(source.name, bout_tables[0].sheet.code_page)
    rows = []
    for bout_table in bout_tables:
        rows += _rows(corpus, bout_table, source, skip_removed)
    return rows


def _tables_of_bouts(corpus: Corpus, source: TableSource, encoding: str | None) -> list[tables.Table]:
    """Return the table of bouts or frames in a text or a DataFrame, or the one on each worksheet."""
    if source.is_boris_project or source.is_elan_document:
        return []
    bout_tables = []
    for sheet in sheets_without_metadata(corpus, source, encoding):
        table = next((table for table in sheet.tables() if _is_header(table.header)), None)
        if table is None:
            continue
        bout_tables.append(table)
        if not sheet.name:  # The other sheets of a text are the same text, divided at other separators.
            break
    return bout_tables


def _of_labels(corpus: Corpus, source: TableSource, encoding: str | None) -> list[FootageRow]:
    try:
        labels = read_label_table(corpus, source, encoding)
    except NoLabelsError:
        raise SettingsError(
            "The table needs the column clip, with start_frame and stop_frame, frame, start and end, or time. "
            "Nor is it a table of labels."
        ) from None
    say_code_page(source.name, labels.code_page)
    marked = place_table(corpus, labels)
    rows = []
    for cells in mark_table(marked.marks, marked.column).to_dict("records"):
        bout = FrameRange(corpus.names.one(cells["clip"]), cells["start_frame"], cells["stop_frame"])
        rows.append(FootageRow(bout, _middle(bout), cells))
    return rows


def _is_header(cells: list[str]) -> bool:
    """Return whether a line heads bouts or frames. Labels that have only times do not: they may name clips loosely."""
    titles = set(map(title, cells))
    has_frames = any(map(titles.issuperset, _FRAME_COLUMNS))
    has_times = any(map(titles.issuperset, _TIME_COLUMNS))
    has_labels = bool(titles & {"label", "behavior", "behaviour"})
    return "clip" in titles and (has_frames or (has_times and not has_labels))


def _rows(corpus: Corpus, table: tables.Table, source: TableSource, skip_removed: bool) -> list[FootageRow]:
    is_file = source.path is not None
    with naming(source.name, table.sheet):
        columns.check_not_summary(table)
        rows = table.rows(text=None)
        if is_file:
            rows = rows.without_remarks()
        rows, _ = columns.split_kept_apart(table, rows)
    names = columns.texts_of(table, rows, "clip")
    cells = _cells_of_file(table, rows) if is_file else _cells_of_frame(table, rows)
    lines = rows.lines.tolist()

    finder = _FrameFinder(corpus, SpanColumns(table, rows))
    by_index: dict[int, FootageRow] = {}
    indices = _of_stored_clips(corpus, names) if skip_removed else range(len(rows))
    for index in sorted(indices, key=lambda index: names[index]):
        place = f"Row {index + 1:,} (line {lines[index]:,})"
        try:
            bout, frame = finder.find(index, LabelRow(lines[index], names[index], "", place=place))
        except SettingsError as error:
            sentences = error.sentences if isinstance(error, LineError) else error
            raise SettingsError(f"{place} of the table: {sentences}") from None
        by_index[index] = FootageRow(bout, frame, cells[index])
    finder.ends.check("table")
    return [by_index[index] for index in indices]


def _of_stored_clips(corpus: Corpus, names: Sequence[str]) -> Sequence[int]:
    """Return the rows whose clips are in the store. If none is, the table is another store's, and no row is spared."""
    unknown = {name for name in set(names) if name and not corpus.names.matching(name)}
    if unknown == set(names):
        return range(len(names))
    if unknown:
        log.warning("Left out the rows of clips that are not in the store: %s.", short_list(sorted(unknown)))
    return [index for index, name in enumerate(names) if name not in unknown]


class _FrameFinder:
    """Finds the stored frames of a table's rows. It holds one clip's times, so rows should come clip by clip."""

    def __init__(self, corpus: Corpus, spans: SpanColumns) -> None:
        self._corpus = corpus
        self._spans = spans
        self._timings: dict[str, ClipTiming] = {}
        self.ends = EndsOfRows()

    def find(self, index: int, row: LabelRow) -> tuple[FrameRange | None, FrameRange]:
        """Return a row's bout if it has one, and the frame that it names or else the middle of its bout."""
        if not row.clip:
            raise SettingsError("It names no clip.")
        clip = self._corpus.names.one(row.clip)
        times, frames = self._spans.range(index)
        bout = self._bout(clip, replace(row, times=times, frames=frames))
        moment = self._spans.moment(index)
        if moment.frames is not None:
            return bout, self._numbered_frame(clip, moment.frames, moment.times)
        if bout is not None:
            return bout, _middle(bout)
        if moment.times is not None:
            return None, self._frame_at(clip, moment.times)
        self._spans.check_not_half(index)
        raise SettingsError("Its frames and times are empty.")

    def _timing(self, clip: ClipRecord) -> ClipTiming:
        if clip.name not in self._timings:
            self._timings = {clip.name: ClipTiming(self._corpus, clip)}
        return self._timings[clip.name]

    def _bout(self, clip: ClipRecord, row: LabelRow) -> FrameRange | None:
        if row.times is None and row.frames is None:
            return None
        placed = self._timing(clip).place(row)
        self.ends.add(row, placed)
        if row.frames is not None and row.frames.unit == "stored frames" and row.times is None:
            start = _frame_number(clip, "start_frame", row.frames.start, 0, clip.frames - 1)
            _frame_number(clip, "stop_frame", row.frames.end, start + 1, clip.frames)
        if placed.first == placed.stop:
            raise SettingsError(f"{clip.name} has no frame in that range. It lasts {clip.duration:.1f} s.")
        return FrameRange(clip, placed.first, placed.stop)

    def _frame_at(self, clip: ClipRecord, time: RowSpan) -> FrameRange:
        """Return the frame that is shown at a time or a timecode."""
        if not isinstance(time.start, Timecode):
            return named(self._corpus, f"{clip.name}@{time.start:f}")
        frames = self._bout(clip, LabelRow(0, clip.name, "", time))
        assert frames is not None
        return frames

    def _numbered_frame(self, clip: ClipRecord, frame: RowSpan, time: RowSpan | None) -> FrameRange:
        """Return a stored frame by its number. Raise if the row also has a time, and the two disagree."""
        self._timing(clip).place(LabelRow(0, clip.name, "", time, replace(frame, unit="stored frames")))
        return FrameRange.single(clip, _frame_number(clip, "frame", frame.start, 0, clip.frames - 1))


def _middle(bout: FrameRange) -> FrameRange:
    return FrameRange.single(bout.clip, (bout.start + bout.stop - 1) // 2)


def _frame_number(clip: ClipRecord, name: str, number: Any, least: int, most: int) -> int:
    if not least <= number <= most:
        raise SettingsError(f"{name} is {number:.0f}, and should be from {least} to {most} for {clip.name}.")
    return int(number)


def _named_positions(table: tables.Table) -> dict[str, int]:
    """Return the first column of each name. The columns that we know get our spelling."""
    positions: dict[str, int] = {}
    for position, name in enumerate(table.header):
        if name:
            positions.setdefault(_OUR_TITLES.get(title(name), name), position)
    return positions


def _cells_of_frame(table: tables.Table, rows: Rows) -> Sequence[Mapping[str, Any]]:
    positions = _named_positions(table)
    named_columns = rows.frame[list(positions.values())].set_axis(list(positions), axis=1)
    records: list[dict[str, Any]] = named_columns.to_dict("records")
    return records


def _cells_of_file(table: tables.Table, rows: Rows) -> Sequence[Mapping[str, Any]]:
    rows = replace(rows, decimal=table.decimal)
    typed = {unguarded(name): _typed(rows, name, position) for name, position in _named_positions(table).items()}
    return [dict(zip(typed, cells, strict=True)) for cells in zip(*typed.values(), strict=True)]


def _typed(rows: Rows, name: str, position: int) -> list[Any]:
    """Return a file's column as numbers if that loses nothing, as it would the zeros of 007."""
    texts = rows.texts(position)
    if name not in _TEXT_COLUMNS and not any(map(_LEADING_ZERO.match, texts)):
        try:
            numbers = rows.numbers(position).tolist()
        except TableError:
            pass
        else:
            is_whole = all(re.fullmatch(r"-?[0-9]{1,100}", text) for text in texts)
            return list(map(int, texts)) if is_whole else list(numbers)
    return [unguarded(text) if text else np.nan for text in texts]
