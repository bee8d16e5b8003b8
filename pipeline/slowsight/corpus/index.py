"""Reading the index: which ranges it covers, and their runs."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.runs import LONGEST_RUN, Runs
from slowsight.errors import SettingsError
from slowsight.hierarchy import Array
from slowsight.logs import log
from slowsight.store import index
from slowsight.store.kinds import Item
from slowsight.store.shards import Reader
from slowsight.store.storage import Storage
from slowsight.text import installing

_EXTRA = f"The index is an extra: {installing('index')}."


def require_library() -> None:
    if not find_spec("faiss"):
        raise SettingsError(_EXTRA)


class Indexed(NamedTuple):
    """A range, its place among those that a question is about, and the rows of a part that hold its clip's runs."""

    number: int
    frames: FrameRange
    part: Item
    part_rows: int
    first: int
    stop: int

    def runs(self, storage: Storage) -> Runs:
        """Return the range's runs. The first and the last are cut to it."""
        starts = self.array(storage, "starts").rows(self.first, self.stop)
        first, stop = self.rows(starts)
        centres, radii = (self.array(storage, name).rows(first, stop) for name in ("centres", "radii"))
        edges = np.r_[self.frames.start, starts[first - self.first + 1 : stop - self.first], self.frames.stop]
        return Runs(self.frames, edges, centres.astype(np.float32), radii)

    def rows(self, starts: Array) -> tuple[int, int]:
        """Return the start and stop of the rows that are the range's own, given the starts of all its clip's runs."""
        before, stop = starts.searchsorted([self.frames.start + 1, self.frames.stop]).tolist()
        return self.first + before - 1, self.first + stop

    def array(self, storage: Storage, name: str) -> Reader:
        return storage.reader(self.part, name, "The index", self.part_rows)


def divide(corpus: Corpus, ranges: Sequence[FrameRange]) -> tuple[list[list[Indexed]], dict[int, FrameRange]]:
    """Return the ranges that each part of the index covers, and by their numbers those that none does.

    A part is used only for the versions of clips that it names, so a stale one neither hides a clip nor adds one.
    """
    parts = index.parts(corpus.storage, corpus.model_id)
    if parts and not find_spec("faiss"):
        log.warning("This store has an index, but it cannot be used, so every embedding is read. %s", _EXTRA)
        parts = []
    if not parts:
        return [], dict(enumerate(ranges))
    homes: dict[tuple[str, str], tuple[Item, int, int, int]] = {}
    for part in parts:
        stop, rows = 0, part.runs
        for clip, version, runs in part.entries:
            homes[clip, version] = part.item, rows, stop, (stop := stop + runs)
    covered, rest = dict[Item, list[Indexed]](), {}
    for number, frames in enumerate(ranges):
        is_scrap = len(frames) < min(2 * LONGEST_RUN, frames.clip.frames)  # It may have no run of its own.
        if not is_scrap and (home := homes.get((frames.clip.id, frames.clip.version))):
            covered.setdefault(home[0], []).append(Indexed(number, frames, *home))
        else:
            rest[number] = frames
    return list(covered.values()), rest
