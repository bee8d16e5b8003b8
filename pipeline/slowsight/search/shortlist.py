"""The ranges in which the index has runs near some vectors. Each of its parts is searched by faiss, in one task."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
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

_RUNS_AT_ONCE, _SPOTS, _APART_FRAMES = 256, 6, 256


class Near(NamedTuple):
    """A range, with the squared distances and the first frames of its nearest few runs that lie apart."""

    home: Indexed
    spots: list[tuple[float, int]]

    @property
    def distance(self) -> float:
        return self.spots[0][0]


def shortlist(
    corpus: Corpus, parts: Sequence[list[Indexed]], vectors: Array, most: int, engine: Engine
) -> tuple[list[list[Near]], dict[int, FrameRange]]:
    """Return the ranges that are nearest to each vector, and by their numbers those whose part cannot be read."""
    best, unread = [list[Near]() for _ in vectors], dict[int, FrameRange]()

    def done(result: list[list[Near]] | dict[int, FrameRange]) -> None:
        if isinstance(result, dict):
            unread.update(result)
            return
        for own, more in zip(best, result, strict=True):
            own[:] = sorted(own + more, key=lambda near: (near.distance, near.home.number))[:most]

    tasks = (Task(_nearest, storage=corpus.storage, ranges=ranges, vectors=vectors, most=most) for ranges in parts)
    engine.each(tasks, done, len(parts), "Shortlisting")
    if unread:
        log.warning(
            "The index of %s cannot be read, so their embeddings are. Check that each worker has the extra `index`, or "
            "run `slowsight verify --repair` and then `slowsight index`.",
            count(len({frames.clip.name for frames in unread.values()}), "clip"),
        )
    return best, unread


def in_reach(corpus: Corpus, parts: Sequence[list[Indexed]], vectors: Array, limits: Array, engine: Engine) -> set[int]:
    """Return the numbers of the ranges that have a run within the squared distance that is any vector's limit."""
    numbers = set[int]()
    tasks = (Task(_in_reach, storage=corpus.storage, ranges=ranges, vectors=vectors, limits=limits) for ranges in parts)
    engine.each(tasks, numbers.update, len(parts), "Shortlisting")
    return numbers


def _nearest(
    storage: Storage, ranges: list[Indexed], vectors: Array, most: int
) -> list[list[Near]] | dict[int, FrameRange]:
    if not (part := _loaded(storage, ranges)):
        return {each.number: each.frames for each in ranges}
    return [list(islice(part.nearest(vector, set()), most)) for vector in vectors]


def _in_reach(storage: Storage, ranges: list[Indexed], vectors: Array, limits: Array) -> set[int]:
    if not (part := _loaded(storage, ranges)):
        return {each.number for each in ranges}
    numbers = set[int]()
    for vector, limit in zip(vectors, limits, strict=True):
        for near in part.nearest(vector, numbers):
            if near.distance >= limit:
                break
            numbers.add(near.home.number)
    return numbers


def _loaded(storage: Storage, ranges: list[Indexed]) -> "_Part | None":
    """A part that seems damaged may also be one that a run has just replaced."""
    with suppress(DamagedStoreError, ImportError):
        return _Part(storage, ranges)
    return None


class _Part:
    """One part of the index in memory, for searches of some of its ranges."""

    def __init__(self, storage: Storage, ranges: list[Indexed]) -> None:
        self._ranges = sorted(ranges, key=lambda each: (each.first, each.frames.start))
        self._part = ranges[0].loaded(storage)
        # The place of each run's range, or for a run that is not searched, the place after the last.
        self._homes = np.full(ranges[0].part_rows, len(ranges))
        for place, each in enumerate(self._ranges):
            self._homes[each.rows(self._part)] = place

    def nearest(self, vector: Array, known: set[int]) -> Iterator[Near]:
        """Yield each range once, nearest first, but for those whose numbers are ``known``.

        One long scene can fill any list of nearest runs, so the ranges that were found are left out of the next.
        """
        import faiss

        faiss.omp_set_num_threads(1)  # Tasks fill the cores.
        left = np.array([*(each.number not in known for each in self._ranges), False])
        while (wanted := left[self._homes]).any():
            stop_if_cancelled()
            only = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(np.packbits(wanted, bitorder="little")))
            (distances,), (rows,) = self._part.searcher.search(vector[None], _RUNS_AT_ONCE, params=only)
            if not len(rows := rows[rows >= 0]):
                return
            # Of two runs that are as far, the wider is likely to come nearer.
            distances = np.square((np.sqrt(distances[: len(rows)]) - self._part.radii[rows] / 3).clip(0))
            rows, distances = rows[order := distances.argsort(kind="stable")], distances[order]
            found: dict[int, dict[int, tuple[float, int]]] = {}
            columns = self._homes[rows].tolist(), distances.tolist(), self._part.starts[rows].tolist()
            for place, distance, frame in zip(*columns, strict=True):
                found.setdefault(place, {}).setdefault(frame // _APART_FRAMES, (distance, frame))
            left[list(found)] = False
            yield from (Near(self._ranges[place], list(spots.values())[:_SPOTS]) for place, spots in found.items())
