"""Hits in shortlisted ranges. The index estimates every distance, and those that decide a hit are then measured."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, repeat
from typing import NamedTuple, cast

import numpy as np

from slowsight.corpus.index import Indexed
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.runs import LONGEST_RUN, Runs
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.errors import DamagedStoreError
from slowsight.search import measures
from slowsight.search.hits import SAMPLE, Hit, Profile
from slowsight.search.measures import ByFrame, IndexedMeasure
from slowsight.search.scan import Scan, own_part, to_beat
from slowsight.search.shortlist import Near

_BLOCK_FRAMES = 1024  # About as many as one chunk of embeddings holds.
_SHORT_FRAMES = 2 * SAMPLE  # A range of no more than this is measured whole.
_RANGES_FOR_A_TASK = 8


def ranges_for(k: int) -> int:
    """Return how many ranges to shortlist for k hits."""
    return 3 * k + 32


class _Candidate(NamedTuple):
    """A range to look in, and any frames of it near which a hit is known to be."""

    home: Indexed
    known: FrameRange | None = None


def hits(
    scans: Sequence[Scan], shortlists: Sequence[list[Near]], homes: Sequence[Indexed], engine: Engine
) -> list[list[Hit]]:
    """Return hits among which are the best of each scan, which has one query.

    A glance at the nearest ranges gives a distance that k hits reach. Only what may be nearer is then read.
    """
    glanced, found, tasks = dict[int, tuple[float, list[_Candidate]]](), [list[Hit]() for _ in scans], []
    glances = (Task(_glance, number=n, scan=scan, shortlist=shortlists[n]) for n, scan in enumerate(scans))
    engine.each(glances, glanced.update, len(scans))
    for number, scan in enumerate(scans):
        (limit, candidates), origin = glanced[number], scan.origins[0]
        if origin and not scan.other_clips:  # A frame finds itself, however many other clips look like it.
            candidates += [_Candidate(home) for home in homes if own_part(origin, home.frames)]
        for share in range(shares := -(-len(candidates) // _RANGES_FOR_A_TASK)):
            tasks.append(Task(_refined, number=number, scan=scan, candidates=candidates[share::shares], limit=limit))
    engine.each(tasks, lambda result: found[result[0]].extend(result[1]), len(tasks), "Searching")
    return found


def _glance(number: int, scan: Scan, shortlist: list[Near]) -> dict[int, tuple[float, list[_Candidate]]]:
    """Each range has a hit that is at least as near as any of its windows. The query's own may not, and is left out."""

    def around(near: Near) -> tuple[float, FrameRange]:
        length, step = scan.measure.window(frames := near.home.frames)
        last = measures.window_count(frames, length, step) - 1
        first = min(max(near.frame - frames.start - length // 2, 0) // step, last)
        part = measures.part(frames, length, step, first, max(LONGEST_RUN // step, 1))
        return float(scan.measure.distances(scan.corpus, part, length, step).min()), part

    others = [near for near in shortlist if not own_part(scan.origins[0], near.home.frames)]
    seen = list(scan.corpus.storage.files.each(around, others[: 2 * scan.k] if len(others) >= scan.k else []))
    limit = to_beat(sorted(least for least, _ in seen)[scan.k - 1 :]) * (1 + 1e-4)  # Other blocks round differently.
    candidates = []
    for near, (least, part) in zip(others, chain(seen, repeat((np.inf, None))), strict=False):
        # A window's mean may be near the query although none of its frames is, so only frames can be ruled out.
        if least < limit or not isinstance(scan.measure, ByFrame) or near.distance**0.5 - near.radius < limit**0.5:
            candidates.append(_Candidate(near.home, part if least < limit else None))
    return {number: (limit, candidates)}


def _refined(number: int, scan: Scan, candidates: list[_Candidate], limit: float) -> tuple[int, list[Hit]]:
    found = scan.corpus.storage.files.each(partial(_hits_in, scan, limit), candidates)
    return number, sorted(hit for own in found for hit in own)[: scan.k]


def _hits_in(scan: Scan, limit: float, candidate: _Candidate) -> list[Hit]:
    if len((home := candidate.home).frames) > _SHORT_FRAMES:
        with suppress(DamagedStoreError):  # If it is the embedding that is damaged, the scan says so.
            return _from_runs(scan, limit, candidate, home.runs(scan.corpus.storage))
    return scan.scan({home.number: home.frames}, limit)[0]


def _from_runs(scan: Scan, limit: float, candidate: _Candidate, runs: Runs) -> list[Hit]:
    """Measure the blocks that may hold a hit, and those in which one ends, until the hits rest on no estimate."""
    frames, own = runs.frames, own_part(scan.origins[0], runs.frames)
    length, step = scan.measure.window(frames)
    distances, bounds = cast(IndexedMeasure, scan.measure).estimates(runs, length, step)
    profile, size = Profile(frames, distances, length, step), max(_BLOCK_FRAMES // step, 16)
    if frames.clip.missing:
        lost = ~frames.found()[profile.middles(np.arange(len(distances))) - frames.start]
        distances[lost] = bounds[lost] = np.inf
    bounds = np.minimum.reduceat(bounds, np.arange(0, len(bounds), size))
    if not (own or candidate.known) and bounds.min() >= limit**0.5:
        return []

    def measure(block: int) -> None:
        part = measures.part(frames, length, step, block * size, size)
        distances[block * size : (block + 1) * size] = scan.measure.distances(scan.corpus, part, length, step)[0]

    last = set(range(max(len(distances) - SAMPLE, 0) // size, len(bounds)))  # A range's noise is judged by these.
    likeliest, measured = np.argsort(bounds, kind="stable")[: 4 * scan.k + 16].tolist(), set[int]()
    wanted = last | {block for block in likeliest[: scan.k] if bounds[block] < limit**0.5}
    if known := candidate.known:
        wanted.update(range(profile.place_of(known.start) // size, profile.place_of(known.stop) // size + 1))
    while wanted:
        list(scan.corpus.storage.files.each(measure, sorted(wanted)))
        measured |= wanted
        found = scan.hits(profile, candidate.home.number, limit, own)
        worst = min(limit, to_beat([hit.distance for hit in found[scan.k - 1 :]]))
        ends = {profile.place_of(at) // size for hit in found for at in (hit.start - 2, hit.frame, hit.stop + 1)}
        wanted = (ends | {block for block in likeliest if bounds[block] < max(worst, 0) ** 0.5}) - measured
    return found
