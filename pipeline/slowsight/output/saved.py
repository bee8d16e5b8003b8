"""What `save` was asked to write, and the table of what it wrote."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from slowsight.core.logs import log
from slowsight.core.text import count, escaped, printable
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.metadata import with_metadata
from slowsight.corpus.ranges import FrameRange
from slowsight.output.rows import FootageRow
from slowsight.output.videos.playing import Played

_COLUMNS = [
    "file", "clip", "start", "end", "start_frame", "stop_frame", "file_time", "source_frame", "from_source", "note",
]  # fmt: skip
_MOST_WARNINGS = 10

Cells = dict[str, Any]  # A row of saved.csv.


@dataclass(frozen=True)
class SaveRequest:
    """The checked arguments of `save`."""

    path: Path  # A digest's file, or else a folder.
    is_digest: bool
    pad_seconds: float
    images: bool
    whole: bool
    shown: frozenset[str]

    def frames_of(self, row: FootageRow) -> FrameRange:
        """Return the frames to save for a row, before any padding."""
        return row.frame if self.images or row.bout is None else row.bout

    def is_single_frame(self, row: FootageRow) -> bool:
        return self.images or (row.bout is None and not self.pad_seconds)


def cells_of(corpus: Corpus, path: Path, frames: FrameRange, played: Played, is_single_frame: bool) -> Cells:
    """Return the cells that describe the frames of a row's own clip in a file."""
    clock = corpus.clock_over(frames)
    cells: Cells = {"file": path.name, "clip": frames.clip.name}
    if is_single_frame:
        cells.update(frame=frames.start, time=clock.starts[0])
    else:
        cells.update(start=clock.starts[0], end=clock.end, start_frame=frames.start, stop_frame=frames.stop)
    if path.suffix != ".png":
        cells.update(file_time=round(played.begins, 6))
    cells.update(source_frame=played.source_frame, from_source=not played.note, note=played.note)
    return cells


def saved_table(corpus: Corpus, written: Sequence[Cells], rows: Sequence[FootageRow]) -> pd.DataFrame:
    """Return what was written, and beside it the user's other columns and metadata. Warn of stored frames."""
    if not rows:
        return pd.DataFrame(columns=_COLUMNS)
    ours = _printable_table(written).astype({"source_frame": "Int64"})
    theirs = _printable_table([row.cells for row in rows])
    new_names = {name: f"your_{name}" for name in ("file", "note") if f"your_{name}" not in theirs}
    theirs = theirs.rename(columns=new_names)
    _warn_of_stored_frames(ours)
    return with_metadata(corpus, ours.join(theirs.drop(columns=ours.columns, errors="ignore")))


def _printable_table(rows: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """Return rows as a DataFrame. The strings of pandas must be valid Unicode, and a file's name need not be."""
    printable_rows = []
    for row in rows:
        printable_rows.append({name: printable(cell) if isinstance(cell, str) else cell for name, cell in row.items()})
    return pd.DataFrame(printable_rows)


def _warn_of_stored_frames(table: pd.DataFrame) -> None:
    row_counts = table[~table.from_source].groupby(["clip", "note"]).size()
    for (clip, note), rows in row_counts.head(_MOST_WARNINGS).items():
        log.warning(
            "For %s of %s, a source cannot be used: %s. Any small stored frames were saved in its place.",
            count(rows, "row"),
            escaped(clip),
            note,
        )
    if len(row_counts) > _MOST_WARNINGS:
        others = count(len(row_counts) - _MOST_WARNINGS, "more clip")
        log.warning("The same goes for %s. See the column note.", others)
