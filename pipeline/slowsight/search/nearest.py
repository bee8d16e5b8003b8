"""The best hits for some queries: through the index where there is one, and by a scan of the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from slowsight.corpus import index
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.search import refining
from slowsight.search.hits import Hit
from slowsight.search.measures import BLOCK_FRAMES, ByFrame, IndexedMeasure, Measure, codes_of
from slowsight.search.queries import Query
from slowsight.search.scan import Scan
from slowsight.search.shortlist import shortlist
from slowsight.search.windows import ByMean
from slowsight.store.records import ClipRecord

_HELD_DISTANCES = 1 << 24


def nearest(
    corpus: Corpus,
    ranges: Sequence[FrameRange],
    queries: Sequence[Query],
    k: int,
    engine: Engine,
    *,
    by_motion: bool = False,
    all_frames: bool = False,
    other_clips: bool = False,
    exact: bool = False,
) -> list[list[Hit]]:
    """Return the k best hits for each query, best first. A hit's ``clip`` is the place of its range."""
    best: list[list[Hit]] = [[] for _ in queries]

    def merge(numbers: list[int], found: list[list[Hit]]) -> None:
        for number, hits in zip(numbers, found, strict=True):
            best[number] = sorted(best[number] + hits)[:k]

    covered, rest = ([], dict(enumerate(ranges))) if exact or by_motion else index.divide(corpus, ranges)
    for numbers, measure in _passes(
        corpus, queries, by_motion, _HELD_DISTANCES // max(BLOCK_FRAMES, *map(len, ranges))
    ):
        same = 0.0 if by_motion else corpus.model.squared_threshold
        scan = Scan(corpus, measure, [queries[n].frames for n in numbers], k, all_frames, other_clips, same)
        unread: dict[int, FrameRange] = {}
        if covered:
            vectors = cast(IndexedMeasure, measure).vectors
            near, unread = shortlist(corpus, covered, vectors, refining.ranges_for(k), engine)
            alone = [ByFrame(row[None]) for row in vectors] if isinstance(measure, ByFrame) else [measure]
            scans = [replace(scan, measure=m, origins=[o]) for m, o in zip(alone, scan.origins, strict=True)]
            homes = [home for part in covered for home in part if home.number not in unread]
            merge(numbers, refining.hits(scans, near, homes, engine))
        engine.each(scan.tasks(rest | unread), partial(merge, numbers), None, "Searching")
    if by_motion and not all_frames:
        trimmed: dict[int, list[Hit]] = {}
        tasks = (
            Task(_trimmed, corpus=corpus, number=n, hits=[(ranges[hit.clip].clip, hit) for hit in hits])
            for n, hits in enumerate(best)
        )
        engine.each(tasks, trimmed.update, len(best))
        return [trimmed[number] for number in range(len(best))]
    return best


def _trimmed(corpus: Corpus, number: int, hits: list[tuple[ClipRecord, Hit]]) -> dict[int, list[Hit]]:
    from slowsight.search.by_motion import without_still_ends

    bouts = [without_still_ends(corpus, FrameRange(clip, hit.start, hit.stop), hit.frame) for clip, hit in hits]
    return {number: [hit._replace(start=b.start, stop=b.stop) for (_, hit), b in zip(hits, bouts, strict=True)]}


def _passes(
    corpus: Corpus, queries: Sequence[Query], by_motion: bool, most: int
) -> Iterator[tuple[list[int], Measure]]:
    """Frames share a pass. Hits are found along a whole clip, so a long one leaves room for fewer in each."""
    frames = []
    for number, query in enumerate(queries):
        if query.frames and by_motion:
            from slowsight.search.by_motion import ByMotion  # Numba takes a while to import.

            yield [number], ByMotion.of(corpus, query.frames)
        elif query.frames and len(query.frames) > 1:
            yield [number], ByMean.of(corpus, query.frames)
        else:
            frames.append(number)
    for first in range(0, len(frames), batch := max(most, 1)):
        numbers = frames[first : first + batch]
        yield numbers, ByFrame(codes_of(corpus, np.stack([queries[number].seen for number in numbers])))
