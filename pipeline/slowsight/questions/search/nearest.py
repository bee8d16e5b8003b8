"""The best hits for some queries: through the index where there is one, and by a scan of the rest."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple, cast

import numpy as np

from slowsight.core.arrays import Array
from slowsight.corpus import index
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.index import IndexedRange
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.features.registry import sources_by_name
from slowsight.questions.search import own_scene, refining
from slowsight.questions.search.by_frame import ByFrame
from slowsight.questions.search.by_mean import ByMean
from slowsight.questions.search.by_source import BySource
from slowsight.questions.search.hits import Hit
from slowsight.questions.search.measures import BLOCK_FRAMES, EmbeddingMeasure, Measure, embed_queries
from slowsight.questions.search.queries import Query
from slowsight.questions.search.scan import Scan
from slowsight.questions.search.shortlist import shortlist
from slowsight.store.records import ClipRecord

_HELD_DISTANCES = 1 << 24  # The most distances of one range that are in memory at once, over all queries.


class _QueryBatch(NamedTuple):
    """The numbers of the queries that share one pass over the footage, and their measure."""

    numbers: list[int]
    measure: Measure


def nearest(
    corpus: Corpus,
    ranges: Sequence[FrameRange],
    queries: Sequence[Query],
    k: int,
    engine: Engine,
    *,
    by: str = "appearance",
    all_frames: bool = False,
    other_clips: bool = False,
    exact: bool = False,
) -> list[list[Hit]]:
    """Return the k best hits for each query, best first. The options are those of `Store.search`."""
    if by != "appearance" or not corpus.model.resolved.applied_background:
        return _nearest(corpus, ranges, queries, k, engine, by, all_frames, other_clips, exact)
    queries_by_ranges = defaultdict[tuple[int, ...], list[int]](list)
    for number, query in enumerate(queries):
        queries_by_ranges[own_scene.ranges_for(corpus, query, ranges, other_clips)].append(number)
    best: list[list[Hit]] = [[] for _ in queries]
    for range_numbers, numbers in queries_by_ranges.items():
        searched = [ranges[number] for number in range_numbers]
        asked = [queries[number] for number in numbers]
        found = _nearest(corpus, searched, asked, k, engine, by, all_frames, other_clips, exact)
        for number, hits in zip(numbers, found, strict=True):
            best[number] = [hit._replace(range_number=range_numbers[hit.range_number]) for hit in hits]
    return best


def _nearest(
    corpus: Corpus,
    ranges: Sequence[FrameRange],
    queries: Sequence[Query],
    k: int,
    engine: Engine,
    by: str,
    all_frames: bool,
    other_clips: bool,
    exact: bool,
) -> list[list[Hit]]:
    best: list[list[Hit]] = [[] for _ in queries]

    def merge(numbers: list[int], new_hits: list[list[Hit]]) -> None:
        for number, hits in zip(numbers, new_hits, strict=True):
            best[number] = sorted(best[number] + hits)[:k]

    indexed: list[list[IndexedRange]] = []
    unindexed = dict(enumerate(ranges))
    if by == "appearance" and not exact:
        indexed, unindexed = index.divide(corpus, ranges)

    same = corpus.model.squared_threshold if by == "appearance" else 0.0
    for numbers, measure in _query_batches(corpus, ranges, queries, by):
        origins = [queries[number].frames for number in numbers]
        scan = Scan(corpus, measure, origins, k, all_frames, other_clips, same)
        unreadable: dict[int, FrameRange] = {}
        if indexed:
            hits, unreadable = _through_index(scan, indexed, engine)
            merge(numbers, hits)
        engine.each(scan.tasks(unindexed | unreadable), partial(merge, numbers), None, "Searching")
    if by == "motion" and not all_frames:
        return _without_still_ends(corpus, ranges, best, engine)
    return best


def _query_batches(
    corpus: Corpus, ranges: Sequence[FrameRange], queries: Sequence[Query], by: str
) -> Iterator[_QueryBatch]:
    """Yield a batch for each range query, and then batches of the queries that are single frames."""
    single_frames = []
    for number, query in enumerate(queries):
        if query.frames and by == "motion":
            from slowsight.questions.search.by_motion import ByMotion  # Numba takes a while to import.

            yield _QueryBatch([number], ByMotion.of(corpus, query.frames))
        elif query.frames and by != "appearance":
            yield _QueryBatch([number], BySource.of(corpus, query.frames, sources_by_name(corpus)[by]))
        elif query.frames and len(query.frames) > 1:
            yield _QueryBatch([number], ByMean.of(corpus, query.frames))
        else:
            single_frames.append(number)

    for numbers in query_groups(single_frames, ranges):
        yield _QueryBatch(numbers, ByFrame(_embeddings(corpus, [queries[number] for number in numbers])))


def query_groups(numbers: list[int], ranges: Sequence[FrameRange]) -> list[list[int]]:
    """Share queries among passes. Hits are found along a whole range, so a long range leaves room for fewer in each."""
    longest = max(BLOCK_FRAMES, *map(len, ranges))
    size = max(_HELD_DISTANCES // longest, 1)
    return [numbers[first : first + size] for first in range(0, len(numbers), size)]


def _embeddings(corpus: Corpus, queries: Sequence[Query]) -> Array:
    """Return the embeddings of queries that are all frames, or all vectors."""
    vectors = [query.vector for query in queries if query.vector is not None]
    return np.stack(vectors) if vectors else embed_queries(corpus, np.stack([query.seen for query in queries]))


def _through_index(
    scan: Scan, parts: list[list[IndexedRange]], engine: Engine
) -> tuple[list[list[Hit]], dict[int, FrameRange]]:
    """Return each query's hits in the indexed ranges, and by their numbers the ranges whose index cannot be read."""
    vectors = cast(EmbeddingMeasure, scan.measure).vectors
    shortlists, unreadable = shortlist(scan.corpus, parts, vectors, refining.ranges_for(scan.k), engine)
    scans = [scan]
    if isinstance(scan.measure, ByFrame):  # Each query has a shortlist, so each is refined alone.
        scans = [
            replace(scan, measure=ByFrame(vector[None]), origins=[origin])
            for vector, origin in zip(vectors, scan.origins, strict=True)
        ]
    readable = [indexed for indexed in chain.from_iterable(parts) if indexed.number not in unreadable]
    return refining.hits(scans, shortlists, readable, engine), unreadable


def _without_still_ends(
    corpus: Corpus, ranges: Sequence[FrameRange], best: list[list[Hit]], engine: Engine
) -> list[list[Hit]]:
    tasks = []
    for number, hits in enumerate(best):
        clips = [ranges[hit.range_number].clip for hit in hits]
        tasks.append(Task(_trim_hits, corpus=corpus, number=number, hits=hits, clips=clips))
    trimmed: dict[int, list[Hit]] = {}
    engine.each(tasks, trimmed.update, len(tasks))
    return [trimmed[number] for number in range(len(best))]


def _trim_hits(corpus: Corpus, number: int, hits: list[Hit], clips: list[ClipRecord]) -> dict[int, list[Hit]]:
    from slowsight.questions.search.by_motion import without_still_ends

    trimmed = []
    for hit, clip in zip(hits, clips, strict=True):
        moving = without_still_ends(corpus, FrameRange(clip, hit.start, hit.stop), hit.frame)
        trimmed.append(hit._replace(start=moving.start, stop=moving.stop))
    return {number: trimmed}
