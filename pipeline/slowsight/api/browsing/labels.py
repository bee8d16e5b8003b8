"""Changing the stored labels. The page names each change, so that it can be sent again, or undone."""

import math
import threading
from bisect import bisect_left, bisect_right
from collections import Counter
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from slowsight.api.browsing.answers import Answers
from slowsight.api.browsing.held import HeldStore
from slowsight.api.labels import ranges_in
from slowsight.corpus.ranges import FrameRange
from slowsight.errors import SettingsError
from slowsight.store import labels
from slowsight.store.records import ClipRecord
from slowsight.timeline import labelling


class Mark(BaseModel):
    """Frames of a clip, which had this ``rate`` and so many ``frames`` when the page listed it."""

    clip: str
    start: int
    stop: int
    rate: float
    frames: int


class Labels:
    """A method that changes labels returns, once they are on disk, the ids of the clips that `undo` needs."""

    def __init__(self, store: HeldStore, answers: Answers) -> None:
        self._store, self._answers, self._changing = store, answers, threading.Lock()

    def totals(self) -> list[dict[str, Any]]:
        stored, frames = labelling.of_store(self._store.corpus()), Counter[str]()
        for own, label in stored:
            frames[label] += len(own)
        ranges = Counter(label for _, label in stored)
        return [{"label": label, "ranges": ranges[label], "frames": frames[label]} for label in sorted(ranges)]

    def of_clip(self, clip: str) -> list[tuple[int, int, str]]:
        placed = labelling.of_clip(self._store.corpus(), self._store.clip(clip))
        return [(frames.start, frames.stop, stored.label) for frames, stored in placed if frames]

    def of_states(self) -> dict[int, dict[str, Any]]:
        """Return the label that covers most of each state, and its share of the state's frames."""
        table, covered = self._answers.table("states"), Counter[tuple[int, str]]()
        starts, stops, states = (table[name].to_numpy() for name in ("start_frame", "stop_frame", "state"))
        rows = table.groupby("clip").indices
        for frames, label in labelling.of_store(self._store.corpus()):
            if (own := rows.get(frames.clip.name)) is not None:  # A clip's bouts follow one another.
                first = bisect_right(own, frames.start, key=stops.__getitem__)
                for row in own[first : bisect_left(own, frames.stop, key=starts.__getitem__)]:
                    covered[int(states[row]), label] += min(stops[row], frames.stop) - max(starts[row], frames.start)
        return {
            state: {"label": label, "share": float(frames / (stops - starts)[states == state].sum())}
            for (state, label), frames in reversed(covered.most_common())
        }

    def mark(
        self, change: str, marks: list[Mark], label: str | None, overlap: bool = False, only: str | None = None
    ) -> list[str]:
        """Give ranges a label, or clear them of all labels or ``only`` one."""
        return self._put(change, [(self._frames(mark), label) for mark in marks], overlap, only)

    def mark_state(self, change: str, answer: str, state: int, label: str | None, overlap: bool = False) -> list[str]:
        """Label all of a state. ``answer`` is the id of the states that the page showed."""
        table, names = self._answers.table("states"), self._store.corpus().names
        if self._answers.id_of("states") != answer:
            raise SettingsError("The states have changed since this page showed them. Discard this, and reload it.")
        own = table[table.state == state]
        columns = own["clip"], own.start_frame.tolist(), own.stop_frame.tolist()
        ranges = (FrameRange(names.one(name), start, stop) for name, start, stop in zip(*columns, strict=True))
        return self._put(change, [(frames, label) for frames in ranges], overlap)

    def add_file(self, change: str, file: Path) -> list[str]:
        return self._put(change, [*ranges_in(self._store.corpus(), file, None)], overlap=True)

    def rename(self, change: str, old: str, new: str) -> list[str]:
        with self._changing:
            return _ids(labelling.rename(self._store.corpus(), change, old, new))

    def undo(self, change: str, clips: list[str]) -> list[str]:
        with self._changing:
            labels.withdraw(self._store.corpus().storage, change, [self._store.clip(clip).name for clip in clips])
        return clips

    def _put(
        self, change: str, marks: list[tuple[FrameRange, str | None]], overlap: bool, only: str | None = None
    ) -> list[str]:
        with self._changing:
            return _ids(labelling.put(self._store.corpus(), change, marks, overlap, only))

    def _frames(self, mark: Mark) -> FrameRange:
        clip = self._store.clip(mark.clip)
        if clip.frames != mark.frames and not math.isclose(clip.rate, mark.rate, rel_tol=1e-3):
            raise SettingsError(
                f"{clip.name} has been read again at another rate, so its frames have other numbers. "
                "Discard this change, reload the page, and give the label again."
            )
        return self._store.range(mark.clip, mark.start, mark.stop)


def _ids(clips: list[ClipRecord]) -> list[str]:
    return [clip.id for clip in clips]
