"""Have the encoder itself confirm a query's hits, which were found by vectors that are mostly filled in.

In each round it looks at those frames around the hits that are most likely to be better than they seem. What it finds
corrects the distances of the frames that are like them, and the hits are cut again. In the end a hit stands on the best
frame that the encoder has seen.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.features.encoded import StoredVectors
from slowsight.features.encoders import filling
from slowsight.features.encoders.looking import Looks
from slowsight.questions.search.by_vector import ByVector
from slowsight.questions.search.hits import Hit, Profile
from slowsight.questions.search.promising import Measured, Stretch, most_promising
from slowsight.questions.search.scan import Scan
from slowsight.questions.search.windows import Windows


@dataclass(frozen=True)
class ConfirmingRule:
    """How many frames the encoder looks at. For ten hits it comes to about fifty."""

    # The hits that are kept in play for each one that is shown.
    shortlist: float = 1.5
    # The rounds of looking for better frames, with a frame in each for every hit that is shown.
    rounds: int = 5
    # Only this many of the best hits get those rounds. The rest have just their best frames confirmed.
    most_hits: int = 20
    # The frames that are taken together around a hit. Memory grows with them.
    stretch: int = 2048
    # A network's vector flickers, so the frames beside a query may be far from it. They belong to its bout if their
    # squared distance is under this share of that of unlike frames,
    flicker: float = 0.5
    # which is taken to be this quantile of the range's.
    unlike: float = 0.9

    def candidates(self, k: int) -> int:
        return math.ceil(self.shortlist * k)


CONFIRMING = ConfirmingRule()


class Confirmed(NamedTuple):
    hit: Hit
    is_confirmed: bool


class Confirming:
    """The work on a scan's only query, in the numbered ranges that hold its candidates."""

    def __init__(
        self, scan: Scan, ranges: dict[int, FrameRange], vectors: StoredVectors, looks: Looks, engine: Engine
    ) -> None:
        assert isinstance(scan.measure, ByVector)
        self._scan = scan
        self._measure = scan.measure
        self._looks = looks
        self._engine = engine
        self._stretches: dict[tuple[int, int], Stretch] = {}  # By the number of the range, and the first frame.
        self._measured: dict[int, Measured] = {}
        tasks = [
            Task(_measured, corpus=scan.corpus, measure=scan.measure, vectors=vectors, number=number, frames=frames)
            for number, frames in ranges.items()
        ]
        engine.each(tasks, self._keep, len(tasks))

    def _keep(self, results: dict[int, Measured]) -> None:
        """Keep copies, since an engine may give arrays that cannot be written."""
        for number, (frames, cosines, was_seen) in results.items():
            self._measured[number] = Measured(frames, cosines.copy(), was_seen.copy())

    def best(self, k: int) -> list[Confirmed]:
        count = min(k, CONFIRMING.most_hits)
        for _ in range(CONFIRMING.rounds):
            self._add_stretches(self._hits()[: CONFIRMING.most_hits])
            shown = self._hits()[:count]
            stretches = [stretch for _, stretch in sorted(self._stretches.items())]
            self._looks.look_at(most_promising(stretches, {hit: self._cosine_of(hit) for hit in shown}, count))

        hits = self._hits()
        unseen = [hit for hit in hits if not self._was_seen(hit)]
        self._looks.look_at((self._measured[hit.range_number].frames.clip, hit.frame) for hit in unseen)
        self._take_in_looks()
        return sorted(map(self._on_best_seen, hits))[:k]

    def _hits(self) -> list[Hit]:
        """Return the candidates, by all that the encoder has seen so far."""
        self._take_in_looks()
        for stretch in self._stretches.values():
            stretch.fill_in()
        (origin,) = self._scan.origins
        hits = []
        for number, measured in self._measured.items():
            distances = self._distances_at(measured.cosines)
            scan = replace(self._scan, same=_flicker(distances))
            hits += scan.hits(Profile(Windows(measured.frames), distances), number, np.inf, origin)
        return sorted(hits)[: self._scan.k]

    def _distances_at(self, cosines: Array) -> Array:
        distances: Array = self._measure.distances_at(cosines[None])[0]
        return distances

    def _take_in_looks(self) -> None:
        for frames, cosines, was_seen in self._measured.values():
            looked = self._looks.of(frames.clip)
            new = [frame for frame in looked if frames.start <= frame < frames.stop]
            if new:
                rows = np.array(new) - frames.start
                (cosines[rows],) = self._measure.cosines_with(np.stack([looked[frame] for frame in new]))
                was_seen[rows] = True

    def _add_stretches(self, hits: Sequence[Hit]) -> None:
        """Describe the footage around each hit, where the encoder may have more to see."""
        wanted = {}
        for hit in hits:
            measured = self._measured[hit.range_number]
            block = _block_around(measured.frames, hit.frame)
            key = hit.range_number, block.start
            if key not in self._stretches and self._looks.can_see(block.clip) and measured.has_unseen(block):
                wanted[key] = block

        def keep(result: tuple[tuple[int, int], Array]) -> None:
            key, codes = result
            number, _ = key
            self._stretches[key] = Stretch(number, self._measured[number], wanted[key], codes)

        tasks = [Task(_described, corpus=self._scan.corpus, key=key, frames=block) for key, block in wanted.items()]
        if tasks:
            self._engine.each(tasks, keep, len(tasks))

    def _cosine_of(self, hit: Hit) -> float:
        frames, cosines, _ = self._measured[hit.range_number]
        return float(cosines[hit.start - frames.start : hit.stop - frames.start].max())

    def _was_seen(self, hit: Hit) -> bool:
        frames, _, was_seen = self._measured[hit.range_number]
        return bool(was_seen[hit.frame - frames.start])

    def _on_best_seen(self, hit: Hit) -> Confirmed:
        """Return a hit with the best frame of its bout that was seen, if its own was."""
        if not self._was_seen(hit):
            return Confirmed(hit, False)
        if hit.distance < 0:  # The query has found itself.
            return Confirmed(hit, True)
        frames, cosines, was_seen = self._measured[hit.range_number]
        bout = slice(hit.start - frames.start, hit.stop - frames.start)
        row = int(np.where(was_seen[bout], cosines[bout], -np.inf).argmax())
        distance = float(self._distances_at(cosines[bout])[row])
        return Confirmed(hit._replace(distance=distance, frame=hit.start + row), True)


def _flicker(distances: Array) -> float:
    """Return the squared distance within which frames may differ by an encoder's noise alone."""
    finite = distances[np.isfinite(distances)]
    return CONFIRMING.flicker * float(np.quantile(finite, CONFIRMING.unlike)) if len(finite) else 0


def _measured(
    corpus: Corpus, measure: ByVector, vectors: StoredVectors, number: int, frames: FrameRange
) -> dict[int, Measured]:
    (cosines,) = np.hstack(list(measure.stored_cosines(corpus, frames)))
    was_seen = vectors.were_seen(corpus, frames.clip, np.arange(frames.start, frames.stop))
    return {number: Measured(frames, cosines, was_seen)}


def _described(corpus: Corpus, key: tuple[int, int], frames: FrameRange) -> tuple[tuple[int, int], Array]:
    return key, filling.codes_of(corpus, frames)


def _block_around(frames: FrameRange, frame: int) -> FrameRange:
    """Return the one that holds a frame, of the blocks of about one length into which a range is cut."""
    length = math.ceil(len(frames) / math.ceil(len(frames) / CONFIRMING.stretch))
    start = frame - (frame - frames.start) % length
    return FrameRange(frames.clip, start, min(start + length, frames.stop))


def for_one_query(scan: Scan, number: int) -> Scan:
    """Return the scan for one of a scan's queries."""
    assert isinstance(scan.measure, ByVector)
    return replace(scan, measure=scan.measure.only([number]), origins=[scan.origins[number]])
