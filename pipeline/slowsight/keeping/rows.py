"""Any table of bouts or of frames, from Python or from a file, as ranges of stored frames."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.tables import unguarded
from slowsight.corpus.within import named
from slowsight.delimited import DelimitedError, NoHeaderError, Sheet, decoded
from slowsight.errors import SettingsError
from slowsight.store.records import ClipRecord
from slowsight.text import shortened
from slowsight.timeline.matching import read_bouts
from slowsight.urls import local_path

Table: TypeAlias = pd.DataFrame | str | os.PathLike[str]

_FRAME_COLUMNS = ({"start_frame", "stop_frame"}, {"frame"})
_TIME_COLUMNS = ({"start", "end"}, {"time"})
_TEXT_COLUMNS = ("clip", "label", "query", "other")


class Row(NamedTuple):
    """The frames of a bout if the row is one, the frame that stands for the row, and all of its cells."""

    bout: FrameRange | None
    frame: FrameRange
    cells: Mapping[str, Any]


def read_rows(corpus: Corpus, given: Table, encoding: str | None = None) -> list[Row]:
    """Columns of frames decide over those of seconds. A table that has neither, or only labels, is read as labels."""
    if not isinstance(given, pd.DataFrame | str | os.PathLike):
        raise SettingsError(f"The table should be a DataFrame or the path of a file, not a {type(given).__name__}.")
    table = given if isinstance(given, pd.DataFrame) else _read(given, encoding)
    columns = set(table.columns)
    is_timed = "label" not in columns and any(map(columns.issuperset, _TIME_COLUMNS))
    if "clip" not in columns or not (is_timed or any(map(columns.issuperset, _FRAME_COLUMNS))):
        try:
            table = read_bouts(corpus, given, encoding)
        except SettingsError as error:
            raise SettingsError(
                "The table needs the column clip, with start_frame and stop_frame, frame, start and end, or time. "
                f"Nor can it be read as labels: {error}"
            ) from None
    rows = []
    for number, cells in enumerate(table.loc[:, ~table.columns.duplicated()].to_dict("records"), 1):
        try:
            rows.append(_row(corpus, cells))
        except SettingsError as error:
            raise SettingsError(f"Row {number:,} of the table: {error}") from None
    return rows


def _read(file: str | os.PathLike[str], encoding: str | None) -> pd.DataFrame:
    """Return a table without columns if the file is not CSV with the column ``clip``."""
    path = local_path(file)
    try:
        content = path.read_bytes()
    except OSError as error:
        raise SettingsError(f"The table {path} cannot be read: {error.strerror}.") from None
    try:
        decoded(content, encoding)
    except DelimitedError:
        return pd.DataFrame()
    try:
        with suppress(NoHeaderError):
            sheet = Sheet(content, lambda cells: "clip" in cells and len(cells) > 1, encoding)
            rows = sheet.rows([place for place, name in enumerate(sheet.header) if name in _TEXT_COLUMNS])
            table = rows.iloc[:, : len(sheet.header)].set_axis(sheet.header, axis=1)
            return table.map(lambda cell: unguarded(cell) if isinstance(cell, str) else cell)
    except DelimitedError as error:
        raise SettingsError(f"{path} {error}.") from None
    return pd.DataFrame()


def _row(corpus: Corpus, cells: Mapping[str, Any]) -> Row:
    given = {name for name, cell in cells.items() if not (pd.api.types.is_scalar(cell) and pd.isna(cell))}
    if "clip" not in given:
        raise SettingsError("It names no clip.")
    clip, bout = corpus.names.one(str(cells["clip"])), None
    if given >= {"start_frame", "stop_frame"}:
        start = _number(clip, cells, "start_frame", 0, clip.frames - 1)
        bout = FrameRange(clip, start, _number(clip, cells, "stop_frame", start + 1, clip.frames))
    elif given >= {"start", "end"}:
        end = "" if cells["start"] == cells["end"] else f"-{cells['end']}"
        bout = named(corpus, f"{clip.name}@{cells['start']}{end}")
    if "frame" in given:
        return Row(bout, FrameRange.single(clip, _number(clip, cells, "frame", 0, clip.frames - 1)), cells)
    if bout is not None:
        return Row(bout, FrameRange.single(clip, (bout.start + bout.stop - 1) // 2), cells)
    if "time" in given:
        return Row(None, FrameRange.single(clip, named(corpus, f"{clip.name}@{cells['time']}").start), cells)
    raise SettingsError("Its frames and times are empty.")


def _number(clip: ClipRecord, cells: Mapping[str, Any], name: str, least: int, most: int) -> int:
    number = pd.to_numeric(str(cells[name]), errors="coerce")
    if not (least <= number <= most and number == np.floor(number)):
        raise SettingsError(
            f"{name} is {shortened(str(cells[name]))}, and should be a whole number from {least} to {most} "
            f"for {clip.name}."
        )
    return int(number)
