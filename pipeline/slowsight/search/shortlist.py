"""The ranges in which the index has runs near some vectors. Each of its parts is searched by faiss, in one task."""

from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

import numpy as np

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.index import Indexed
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.engines.threads import stop_if_cancelled
from slowsight.errors import DamagedStoreError
from slowsight.hierarchy import Array
from slowsight.logs import log
from slowsight.store.storage import Storage
from slowsight.text import count

_RUNS_AT_ONCE = 512


class Near(NamedTuple):
    """A range's run that is nearest to a vector: the squared distance of its centre, its radius and its first frame."""

    distance: float
    radius: float
    frame: int
    home: Indexed


def shortlist(
    corpus: Corpus, parts: Sequence[list[Indexed]], vectors: Array, least: int, engine: Engine, margin: float = 0.0
) -> tuple[list[list[Near]], dict[int, FrameRange]]:
    """Return each vector's nearest ranges: the ``least`` first, and all within a ``margin`` of the very first.

    The ranges of any part that cannot be read are returned too, by their numbers.
    """
    best, unread = [list[Near]() for _ in vectors], dict[int, FrameRange]()

    def done(result: list[list[Near]] | dict[int, FrameRange]) -> None:
        if isinstance(result, dict):
            unread.update(result)
            return
        for own, more in zip(best, result, strict=True):
            own[:] = _first(iter(sorted(own + more, key=lambda near: (near.distance, near.home.number))), least, margin)

    how = {"storage": corpus.storage, "vectors": vectors, "least": least, "margin": margin}
    engine.each((Task(_shortlist, ranges=ranges, **how) for ranges in parts), done, len(parts), "Shortlisting")
    if unread:
        log.warning(
            "The index of %s cannot be read, so their embeddings are. Run `slowsight verify --repair` and then "
            "`slowsight index`.",
            count(len({frames.clip.name for frames in unread.values()}), "clip"),
        )
    return best, unread


def _first(ordered: Iterator[Near], least: int, margin: float) -> list[Near]:
    first = list(islice(ordered, least))
    return first + list(takewhile(lambda near: near.distance < first[0].distance + margin, ordered if margin else ()))


def _shortlist(
    storage: Storage, ranges: list[Indexed], vectors: Array, least: int, margin: float
) -> list[list[Near]] | dict[int, FrameRange]:
    try:
        part = _Part(storage, ranges)
    except DamagedStoreError:  # A run may also have replaced it just now.
        return {each.number: each.frames for each in ranges}
    return [_first(part.nearest(vector), least, margin) for vector in vectors]


class _Part:
    """One part of the index in memory, for searches of some of its ranges."""

    def __init__(self, storage: Storage, ranges: list[Indexed]) -> None:
        import faiss

        self._ranges = sorted(ranges, key=lambda each: (each.first, each.frames.start))
        self._starts, self._radii = (ranges[0].array(storage, name).rows() for name in ("starts", "radii"))
        centres = ranges[0].array(storage, "centres")
        faiss.omp_set_num_threads(1)  # Tasks fill the cores.
        self._centres = faiss.IndexScalarQuantizer(centres.format.shape[1], faiss.ScalarQuantizer.QT_fp16)
        for block in centres.blocks():
            self._centres.add_sa_codes(block.view(np.uint8))
        # The place of each run's range, or for a run that is not searched, the place after the last.
        self._homes = np.full(len(centres), len(ranges))
        for place, each in enumerate(self._ranges):
            self._homes[slice(*each.rows(self._starts[each.first : each.stop]))] = place

    def nearest(self, vector: Array) -> Iterator[Near]:
        """Yield each range once, nearest first.

        One long scene can fill any list of nearest runs, so the ranges that were found are left out of the next.
        """
        import faiss

        left = np.r_[np.ones(len(self._ranges), bool), False]
        while (wanted := left[self._homes]).any():
            stop_if_cancelled()
            only = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(np.packbits(wanted, bitorder="little")))
            (distances,), (rows,) = self._centres.search(vector[None], _RUNS_AT_ONCE, params=only)
            if not len(rows := rows[rows >= 0]):
                return
            for at in np.sort(np.unique(self._homes[rows], return_index=True)[1]).tolist():
                left[place := self._homes[row := rows[at]]] = False
                yield Near(float(distances[at]), float(self._radii[row]), int(self._starts[row]), self._ranges[place])
