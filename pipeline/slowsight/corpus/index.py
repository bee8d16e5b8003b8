"""Reading the index: which ranges it covers, and their runs."""

from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.runs import LONGEST_RUN, Runs
from slowsight.errors import SettingsError
from slowsight.hierarchy import Array
from slowsight.logs import log
from slowsight.store import index
from slowsight.store.kinds import Item
from slowsight.store.storage import Storage
from slowsight.text import installing

_EXTRA = f"The index is an extra: {installing('index')}."
_KEPT_PARTS, _KEPT_RUNS = 24, 1 << 16  # A process keeps the parts that it last used, unless they have more runs.


def require_library() -> None:
    if not find_spec("faiss"):
        raise SettingsError(_EXTRA)


class Loaded(NamedTuple):
    """A part in memory. ``centres`` is a view of the memory of ``searcher``, which is an index of faiss."""

    starts: Array
    radii: Array
    centres: Array
    searcher: Any


def _load(address: str, part: Item, rows: int) -> Loaded:
    import faiss

    storage = Storage(address)
    starts, radii, centres = (storage.reader(part, name, "The index", rows) for name in ("starts", "radii", "centres"))
    searcher = faiss.IndexScalarQuantizer(centres.format.shape[1], faiss.ScalarQuantizer.QT_fp16)
    # The rows are read straight into the index. Adding them would take as long again.
    searcher.codes.resize(size := rows * searcher.code_size)
    searcher.ntotal = rows
    room = faiss.rev_swig_ptr(searcher.codes.data(), size).view(np.float16).reshape(rows, -1)
    return Loaded(starts.rows(), radii.rows(), centres.rows(out=room), searcher)


_kept = lru_cache(_KEPT_PARTS)(_load)  # A part is named by what it holds, so it never changes.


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
        own = self.rows(part := self.loaded(storage))
        edges = np.r_[self.frames.start, part.starts[own][1:], self.frames.stop]
        return Runs(self.frames, edges, part.centres[own].astype(np.float32), part.radii[own])

    def rows(self, part: Loaded) -> slice:
        """Return the rows of its part that are the range's own."""
        before, stop = part.starts[self.first : self.stop].searchsorted([self.frames.start + 1, self.frames.stop])
        return slice(self.first + before - 1, self.first + stop)

    def loaded(self, storage: Storage) -> Loaded:
        return (_kept if self.part_rows <= _KEPT_RUNS else _load)(storage.address, self.part, self.part_rows)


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
