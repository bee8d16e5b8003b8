"""Have the encoder itself confirm a query's hits, which were found by vectors that are mostly filled in.

In each round it looks at every hit's best frame, and at the frame of the bout that may hide a better one. What it finds
corrects the distances nearby, and the hits are cut again. In the end a hit stands on the best frame that it has seen.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import distance_transform_edt

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.features.encoded import StoredVectors
from slowsight.features.encoders.looking import Looks, Place
from slowsight.questions.search.by_vector import ByVector
from slowsight.questions.search.hits import Hit, Profile
from slowsight.questions.search.scan import Scan
from slowsight.questions.search.windows import Windows


@dataclass(frozen=True)
class ConfirmingRule:
    """How many frames the encoder looks at. For ten hits it comes to about thirty."""

    # The hits that are looked at for each one that is shown.
    shortlist: float = 1.5
    # The rounds in which a bout's other frames are tried too. One more confirms the hits that are left.
    rounds: int = 2
    # A frame may be nearer than it seems by this many standard deviations of its bout's distances,
    optimism: float = 2
    # if it is this many frames from any that was seen. The doubt grows as the root of that gap.
    gap: float = 15

    def candidates(self, k: int) -> int:
        return math.ceil(self.shortlist * k)


CONFIRMING = ConfirmingRule()


class _Stored(NamedTuple):
    """A range's squared distances by the stored vectors, and whether the encoder saw each frame."""

    frames: FrameRange
    distances: Array
    was_seen: Array


class Confirmed(NamedTuple):
    hit: Hit
    is_confirmed: bool


def confirmed_hits(
    scan: Scan, ranges: dict[int, FrameRange], k: int, vectors: StoredVectors, looks: Looks, engine: Engine
) -> list[Confirmed]:
    """Return the k best hits of a scan's only query, in the numbered ranges that hold its candidates."""
    measure = scan.measure
    assert isinstance(measure, ByVector)
    stored: dict[int, _Stored] = {}
    tasks = [
        Task(_measured, corpus=scan.corpus, measure=measure, vectors=vectors, number=number, frames=frames)
        for number, frames in ranges.items()
    ]
    engine.each(tasks, stored.update, len(tasks))

    def corrected() -> dict[int, _Stored]:
        return {number: _corrected(profile, measure, looks) for number, profile in stored.items()}

    hits: list[Hit] = []
    for turn in range(CONFIRMING.rounds + 1):
        profiles = corrected()
        hits = _cut(scan, profiles)
        places = [place for hit in hits for place in _best_unseen(hit, profiles[hit.range_number])]
        if turn < CONFIRMING.rounds:
            places += [place for hit in hits[:k] for place in _most_promising(hit, profiles[hit.range_number])]
        looks.look_at(places)
    profiles = corrected()
    return sorted(_on_best_seen(hit, profiles[hit.range_number]) for hit in hits)[:k]


def _measured(
    corpus: Corpus, measure: ByVector, vectors: StoredVectors, number: int, frames: FrameRange
) -> dict[int, _Stored]:
    (distances,) = measure.distances(corpus, Windows(frames))
    was_seen = vectors.were_seen(corpus, frames.clip, np.arange(frames.start, frames.stop))
    return {number: _Stored(frames, distances, was_seen)}


def _corrected(stored: _Stored, measure: ByVector, looks: Looks) -> _Stored:
    """Return the distances with what the encoder has seen since. Each error fades towards the next seen frame."""
    frames = stored.frames
    looked = {frame: vector for frame, vector in looks.of(frames.clip).items() if frames.start <= frame < frames.stop}
    if not looked:
        return stored
    rows = np.array(list(looked)) - frames.start
    (true,) = measure.distances_to(np.stack(list(looked.values())))
    errors = np.zeros(len(frames), np.float32)
    errors[rows] = true - stored.distances[rows]
    was_seen = stored.was_seen.copy()
    was_seen[rows] = True
    seen_rows = np.flatnonzero(was_seen)
    distances = stored.distances + np.interp(np.arange(len(frames)), seen_rows, errors[seen_rows])
    return _Stored(frames, distances.clip(0).astype(np.float32), was_seen)


def _cut(scan: Scan, profiles: dict[int, _Stored]) -> list[Hit]:
    (origin,) = scan.origins
    hits = []
    for number, profile in profiles.items():
        hits += scan.hits(Profile(Windows(profile.frames), profile.distances.copy()), number, np.inf, origin)
    return sorted(hits)[: scan.k]


def _best_unseen(hit: Hit, profile: _Stored) -> Sequence[Place]:
    """Return a hit's best frame, unless that has been seen."""
    frames = profile.frames
    return [] if profile.was_seen[hit.frame - frames.start] else [(frames.clip, hit.frame)]


def _most_promising(hit: Hit, profile: _Stored) -> Sequence[Place]:
    """Return the unseen frame of a bout that could be the nearest, if any is not beside a seen one."""
    frames = profile.frames
    bout = slice(hit.start - frames.start, hit.stop - frames.start)
    is_unseen = ~profile.was_seen[bout]
    is_unseen[hit.frame - hit.start] = False
    gaps = distance_transform_edt(is_unseen)
    distances = profile.distances[bout]
    doubts = CONFIRMING.optimism * distances[np.isfinite(distances)].std() * np.sqrt(gaps / CONFIRMING.gap)
    row = int((distances - doubts).argmin())
    return [(frames.clip, hit.start + row)] if gaps[row] > 1 else []


def _on_best_seen(hit: Hit, profile: _Stored) -> Confirmed:
    """Return a hit with the best frame of its bout that was seen, if its own was."""
    first = profile.frames.start
    if not profile.was_seen[hit.frame - first]:
        return Confirmed(hit, False)
    if hit.distance < 0:  # The query has found itself.
        return Confirmed(hit, True)
    bout = slice(hit.start - first, hit.stop - first)
    distances = np.where(profile.was_seen[bout], profile.distances[bout], np.inf)
    row = int(distances.argmin())
    return Confirmed(hit._replace(distance=float(distances[row]), frame=hit.start + row), True)


def for_one_query(scan: Scan, number: int) -> Scan:
    """Return the scan for one of a scan's queries."""
    assert isinstance(scan.measure, ByVector)
    return replace(scan, measure=scan.measure.only([number]), origins=[scan.origins[number]])
