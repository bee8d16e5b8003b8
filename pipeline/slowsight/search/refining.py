"""Hits in shortlisted ranges. The index estimates every distance, and those that decide a hit are then measured."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from slowsight.corpus import ranges
from slowsight.corpus.index import Indexed
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.runs import LONGEST_RUN, Runs
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.errors import DamagedStoreError
from slowsight.search import measures
from slowsight.search.hits import Hit, Profile
from slowsight.search.measures import IndexedMeasure
from slowsight.search.scan import Scan, own_part, to_beat
from slowsight.search.shortlist import Near

_BLOCK_FRAMES = 1024  # About as many as one chunk of embeddings holds.
_SHORT_FRAMES = 8 * _BLOCK_FRAMES  # A range of no more than this is measured whole.
_RANGES_FOR_A_TASK = 3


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

    A glance at the nearest runs tells which k ranges have the best hits, and a distance that those all reach.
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

    others = [near for near in shortlist if not own_part(scan.origins[0], near.home.frames)]
    if len(others) < scan.k:
        return {number: (np.inf, [_Candidate(near.home) for near in others])}

    def measured(spot: tuple[float, int, int]) -> tuple[float, int, FrameRange]:
        _, place, frame = spot
        length, step = scan.measure.window(frames := others[place].home.frames)
        last = measures.window_count(frames, length, step) - 1
        first = min(max(frame - frames.start - length // 2 - LONGEST_RUN // 2, 0) // step, last)
        part = measures.part(frames, length, step, first, 2 * LONGEST_RUN // step + 1)
        return float(scan.measure.distances(scan.corpus, part, length, step).min()), place, part

    spots = [(distance, place, frame) for place, near in enumerate(others) for distance, frame in near.spots]
    firsts = {(near.distance, place, near.spots[0][1]) for place, near in enumerate(others[: 2 * scan.k])}
    seen = list(scan.corpus.storage.files.each(measured, firsts.union(sorted(spots)[: 2 * ranges_for(scan.k)])))
    seen.sort(key=lambda each: each[:2], reverse=True)
    best = {place: (least, part) for least, place, part in seen}
    limit = to_beat(sorted(least for least, _ in best.values())[scan.k - 1 :]) * (1 + 1e-4)  # Blocks round differently.
    return {number: (limit, [_Candidate(others[n].home, part) for n, (least, part) in best.items() if least < limit])}


def _refined(number: int, scan: Scan, candidates: list[_Candidate], limit: float) -> tuple[int, list[Hit]]:
    found = scan.corpus.storage.files.each(partial(_hits_in, scan, limit), candidates)
    return number, sorted(hit for own in found for hit in own)[: scan.k]


def _hits_in(scan: Scan, limit: float, candidate: _Candidate) -> list[Hit]:
    if len((home := candidate.home).frames) > _SHORT_FRAMES:
        with suppress(DamagedStoreError, ImportError):  # If it is the embedding that is damaged, the scan says so.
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

    def measure(blocks: tuple[int, int]) -> None:
        first, stop = (block * size for block in blocks)
        part = measures.part(frames, length, step, first, stop - first)
        distances[first:stop] = scan.measure.distances(scan.corpus, part, length, step)[0]

    likeliest, measured = np.argsort(bounds, kind="stable")[: 4 * scan.k + 16].tolist(), set[int]()
    profile = replace(profile, measured=slice(likeliest[0] * size, (likeliest[0] + 1) * size))
    wanted = {likeliest[0]} | {block for block in likeliest[: scan.k] if bounds[block] < limit**0.5}
    if known := candidate.known:
        wanted.update(range(profile.place_of(known.start) // size, profile.place_of(known.stop) // size + 1))
    while wanted:
        list(scan.corpus.storage.files.each(measure, ranges.runs(np.bincount(list(wanted)) > 0)))
        measured |= wanted
        found = scan.hits(profile, candidate.home.number, limit, own)
        worst = min(limit, to_beat([hit.distance for hit in found[scan.k - 1 :]]))
        ends = {profile.place_of(at) // size for hit in found for at in (hit.start - 2, hit.frame, hit.stop + 1)}
        wanted = (ends | {block for block in likeliest if bounds[block] < max(worst, 0) ** 0.5}) - measured
    return found
