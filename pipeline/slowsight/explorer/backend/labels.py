"""Changing the stored labels. The page names each change, so that it can be sent again, or undone."""

import threading
from bisect import bisect_left, bisect_right
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel

from slowsight.annotations import editing, stored
from slowsight.annotations.marks import Mark
from slowsight.api.labels import add_table
from slowsight.core.errors import SettingsError
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.explorer.backend.answers import Answers, Shown
from slowsight.explorer.backend.held import HeldStore
from slowsight.store import labels
from slowsight.store.records import ClipRecord


class Selection(BaseModel):
    """Frames of a clip, which had this ``version`` when the page listed it."""

    clip: str
    start: int
    stop: int
    version: str


class Labels:
    """Reads and changes the stored labels. A change returns the ids of the changed clips, once it is on disk."""

    def __init__(self, store: HeldStore, answers: Answers) -> None:
        self._store = store
        self._answers = answers
        self._changing = threading.Lock()

    def totals(self) -> list[dict[str, Any]]:
        """Return the number of ranges and of frames that each label has."""
        frames = Counter[str]()
        ranges = Counter[str]()
        for mark in self._marks():
            frames[mark.label] += len(mark.frames)
            ranges[mark.label] += 1
        return [{"label": label, "ranges": ranges[label], "frames": frames[label]} for label in sorted(ranges)]

    def of_clip(self, clip: str) -> list[tuple[int, int, str]]:
        """Return the start, the stop and the label of each labelled range of one clip."""
        marks = stored.marks_of_clip(self._store.corpus(), self._store.clip(clip))
        return sorted((mark.frames.start, mark.frames.stop, mark.label) for mark in marks)

    def of_states(self, shown: Shown) -> dict[int, dict[str, Any]]:
        """Return the label that covers most of each state, and its share of the state's frames."""
        table = self._answers.table(shown)
        frames_of_state = (table["stop_frame"] - table["start_frame"]).groupby(table["state"]).sum()
        best: dict[int, dict[str, Any]] = {}
        for (state, label), frames in _frames_by_state_and_label(table, self._marks()).most_common():
            best.setdefault(state, {"label": label, "share": float(frames / frames_of_state[state])})
        return best

    def mark(
        self, change: str, marks: list[Selection], label: str | None, overlap: bool = False, only: str | None = None
    ) -> list[str]:
        """Give ranges a label, or clear them of all labels or ``only`` one."""
        return self._put(change, [self._frames(selection) for selection in marks], label, overlap, only)

    def mark_shown(self, change: str, shown: Shown, label: str | None, overlap: bool = False) -> list[str]:
        """Label all the bouts that the page shows of an answer, such as those of one state."""
        table = self._answers.table(shown)
        if table.empty:
            raise SettingsError("These clips have been read again since they were examined. Ask the question again.")
        names = self._store.corpus().names
        ranges = []
        for bout in table.to_dict("records"):
            ranges.append(FrameRange(names.one(bout["clip"]), bout["start_frame"], bout["stop_frame"]))
        return self._put(change, ranges, label, overlap)

    def add_file(self, change: str, file: Path) -> list[str]:
        """Add the labels in a table that the user uploaded."""
        with self._changing:
            return _ids(add_table(self._store.corpus(), change, file, None))

    def rename(self, change: str, old: str, new: str) -> list[str]:
        with self._changing:
            return _ids(editing.rename(self._store.corpus(), change, old, new))

    def undo(self, change: str, clips: list[str]) -> list[str]:
        """Take back a change wherever it was made. ``clips`` are what it returned."""
        with self._changing:
            labels.withdraw(self._store.corpus().storage, change)
        return clips

    def _marks(self) -> list[Mark]:
        return stored.marks_of_store(self._store.corpus(), warn=False)

    def _put(
        self, change: str, ranges: list[FrameRange], label: str | None, overlap: bool, only: str | None = None
    ) -> list[str]:
        corpus = self._store.corpus()
        with self._changing:
            clips = {frames.clip.name: frames.clip for frames in ranges}
            for clip in clips.values():
                self._require_still_stored(corpus, clip)
            if label is None:
                return _ids(editing.clear(corpus, change, ranges, only))
            marks = [Mark.of_frames(corpus.clock(frames.clip), frames, label) for frames in ranges]
            return _ids(editing.add(corpus, change, marks, overlap))

    def _require_still_stored(self, corpus: Corpus, clip: ClipRecord) -> None:
        """Raise if a run that is under way has replaced the clip since the corpus was listed."""
        source = corpus.storage.source(corpus.source_of(clip).name)
        stored_versions = [stored_clip.version for stored_clip in source.clips] if source else []
        if clip.version not in stored_versions:
            self._store.list_again()
            raise _read_again(clip)

    def _frames(self, selection: Selection) -> FrameRange:
        clip = self._store.clip(selection.clip)
        if clip.version != selection.version:
            raise _read_again(clip)
        return self._store.range(selection.clip, selection.start, selection.stop)


def _frames_by_state_and_label(bouts: pd.DataFrame, marks: list[Mark]) -> Counter[tuple[int, str]]:
    """Count the frames of each state that have each label."""
    starts = bouts["start_frame"].to_numpy()
    stops = bouts["stop_frame"].to_numpy()
    states = bouts["state"].to_numpy()
    rows_by_clip = bouts.groupby("clip").indices
    counts = Counter[tuple[int, str]]()
    for mark in marks:
        frames = mark.frames
        # A clip's bouts follow one another, so bisection finds the ones that the mark overlaps.
        rows = rows_by_clip.get(frames.clip.name, [])
        first = bisect_right(rows, frames.start, key=lambda row: stops[row])
        after_last = bisect_left(rows, frames.stop, key=lambda row: starts[row])
        for row in rows[first:after_last]:
            counts[int(states[row]), mark.label] += min(stops[row], frames.stop) - max(starts[row], frames.start)
    return counts


def _read_again(clip: ClipRecord) -> SettingsError:
    return SettingsError(
        f"{clip.name} has been read again, so these may be other frames now. "
        "Discard this change, reload the page, and give the label again."
    )


def _ids(clips: list[ClipRecord]) -> list[str]:
    return [clip.id for clip in clips]
