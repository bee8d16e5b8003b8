"""Hits in shortlisted ranges. The index estimates every distance, and those that decide a hit are then measured."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import cast

import numpy as np

from slowsight.corpus.index import Indexed
from slowsight.corpus.runs import Runs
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


def hits(scans: Sequence[Scan], shortlists: Sequence[list[Near]], engine: Engine) -> list[list[Hit]]:
    """Return hits among which are the best of each scan, which has one query.

    A glance at the nearest ranges gives a distance that k hits reach. Only what may be nearer is then read.
    """
    limits, found = dict[int, float](), [list[Hit]() for _ in scans]
    glances = (Task(_limit, number=n, scan=scan, shortlist=shortlists[n]) for n, scan in enumerate(scans))
    engine.each(glances, limits.update, len(scans))
    tasks = []
    for number, scan in enumerate(scans):
        limit = limits[number]
        homes = [near.home for near in shortlists[number] if _may_hold_hit(scan, near, limit)]
        shares = -(-len(homes) // _RANGES_FOR_A_TASK)
        tasks += [Task(_refined, number=number, scan=scan, homes=homes[n::shares], limit=limit) for n in range(shares)]
    engine.each(tasks, lambda result: found[result[0]].extend(result[1]), len(tasks), "Searching")
    return found


def _may_hold_hit(scan: Scan, near: Near, limit: float) -> bool:
    """A window's mean may be near the query although none of its frames is, so only frames can be ruled out."""
    if scan.other_clips and own_part(scan.origins[0], near.home.frames):
        return False
    return not isinstance(scan.measure, ByFrame) or near.distance**0.5 - 2 * near.radius < limit**0.5


def _limit(number: int, scan: Scan, shortlist: list[Near]) -> dict[int, float]:
    """Each range has a hit that is at least as near as any of its windows. The query's own may not, and is left out."""

    def least(near: Near) -> float:
        length, step = scan.measure.window(frames := near.home.frames)
        last = measures.window_count(frames, length, step) - 1
        first = min(max(near.frame - frames.start - length // 2, 0) // step, last)
        around = measures.part(frames, length, step, first, max(_BLOCK_FRAMES // 8 // step, 1))
        return float(scan.measure.distances(scan.corpus, around, length, step).min())

    others = [near for near in shortlist if not own_part(scan.origins[0], near.home.frames)][: 2 * scan.k]
    distances = sorted(scan.corpus.storage.files.each(least, others)) if len(others) >= scan.k else []
    return {number: to_beat(distances[scan.k - 1 :]) * (1 + 1e-4)}  # Sums over other blocks round differently.


def _refined(number: int, scan: Scan, homes: list[Indexed], limit: float) -> tuple[int, list[Hit]]:
    found = scan.corpus.storage.files.each(partial(_hits_in, scan, limit), homes)
    return number, sorted(hit for own in found for hit in own)[: scan.k]


def _hits_in(scan: Scan, limit: float, home: Indexed) -> list[Hit]:
    if len(home.frames) > _SHORT_FRAMES:
        with suppress(DamagedStoreError):  # If it is the embedding that is damaged, the scan says so.
            return _from_runs(scan, limit, home.number, home.runs(scan.corpus.storage))
    return scan.scan({home.number: home.frames}, limit)[0]


def _from_runs(scan: Scan, limit: float, number: int, runs: Runs) -> list[Hit]:
    """Measure the blocks that may hold a hit, and those in which one ends, until the hits rest on no estimate."""
    frames, own = runs.frames, own_part(scan.origins[0], runs.frames)
    length, step = scan.measure.window(frames)
    distances, bounds = cast(IndexedMeasure, scan.measure).estimates(runs, length, step)
    profile, size = Profile(frames, distances, length, step), max(_BLOCK_FRAMES // step, 16)
    if frames.clip.missing:
        lost = ~frames.found()[profile.middles(np.arange(len(distances))) - frames.start]
        distances[lost] = bounds[lost] = np.inf
    bounds = np.square(np.minimum.reduceat(bounds, np.arange(0, len(bounds), size)).clip(0))
    if not own and bounds.min() >= limit:
        return []

    def measure(block: int) -> None:
        part = measures.part(frames, length, step, block * size, size)
        distances[block * size : (block + 1) * size] = scan.measure.distances(scan.corpus, part, length, step)[0]

    last = set(range(max(len(distances) - SAMPLE, 0) // size, len(bounds)))  # A range's noise is judged by these.
    likeliest, measured = np.argsort(bounds, kind="stable")[: 4 * scan.k + 16].tolist(), set[int]()
    wanted = last | {block for block in likeliest[: scan.k] if bounds[block] < limit}
    while wanted:
        list(scan.corpus.storage.files.each(measure, sorted(wanted)))
        measured |= wanted
        found = scan.hits(profile, number, limit, own)
        worst = min(limit, to_beat([hit.distance for hit in found[scan.k - 1 :]]))
        ends = {profile.place_of(at) // size for hit in found for at in (hit.start - 2, hit.frame, hit.stop + 1)}
        wanted = (ends | {block for block in likeliest if bounds[block] < worst}) - measured
    return found
