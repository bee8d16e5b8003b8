"""A bounded sample of any amount of footage, which holds its rare frames as well as its usual ones."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, batches
from slowsight.engines.graph import Task, tree_sum
from slowsight.features.reader import FeatureReader
from slowsight.features.source import FeatureSource
from slowsight.questions.select.describing import balanced, describe_frames, spectra_of
from slowsight.questions.select.farthest import add_farthest
from slowsight.questions.select.flaws import Inspection

_TASK_FRAMES = 1 << 13
_BLOCK_FRAMES = 512
_COLUMNS = ("clips", "frames", "codes", "weights", "flaws", "is_empty")  # Each has a row for each candidate.


@dataclass(frozen=True)
class FrameSampleRule:
    """Which frames a task keeps."""

    # Levels from 0 to 255. A frame whose pixels span no more is blank, and has nothing to label.
    blank_range: int = 2
    # A task keeps this many times its share of the candidates, since rare frames are not spread evenly.
    oversampling: int = 2
    # Frames that a task keeps, however small its share.
    least_kept: int = 256
    # At most this share of the kept frames show only an empty scene.
    empty_share: float = 0.25
    # An empty or wholly blurred frame counts for this much of a good one.
    least_merit: float = 0.02


_RULE = FrameSampleRule()


@dataclass(frozen=True, eq=False)
class Candidates:
    """Some frames that stand for many. Adding two sets gives one that holds no more than ``most``."""

    clips: Array  # The name of each one's clip.
    frames: Array  # Each one's number in its clip.
    codes: Array  # As `describe_frames` gives them.
    weights: Array  # How many frames each stands for.
    flaws: Array  # From 0 to 1: how blurred each is, or how little of a subject it shows.
    is_empty: Array  # Whether each shows only its empty scene.
    most: int
    feature_width: int  # The columns of features with which the codes begin.

    @property
    def merits(self) -> Array:
        """How much each frame is worth beside one without a flaw."""
        return np.asarray(np.maximum(1 - self.flaws, _RULE.least_merit))

    def __len__(self) -> int:
        return len(self.frames)

    def __add__(self, other: "Candidates") -> "Candidates":
        return _joined([self, other]).thinned(self.most)

    def __getitem__(self, rows: Array) -> "Candidates":
        return replace(self, **{name: getattr(self, name)[rows] for name in _COLUMNS})

    def thinned(self, count: int) -> "Candidates":
        """Keep up to ``count`` frames. Empty frames are thinned apart, so that they never stand for a small subject."""
        if len(self) <= count:
            return self
        showing, empty = self[~self.is_empty], self[self.is_empty]
        empty_count = min(len(empty), math.ceil(_RULE.empty_share * count))
        return _joined([showing._thinned_alike(count - empty_count), empty._thinned_alike(empty_count)])

    def _thinned_alike(self, count: int) -> "Candidates":
        """Keep half of ``count`` frames spread evenly over time, and half that are least like the others.

        Each frame's weight goes to the nearest one that is kept.
        """
        if len(self) <= count:
            return self
        points, mean = balanced(self.codes, self.weights, self.feature_width)
        points -= mean
        evenly_spread = _spread_by_weight(self.weights * self.merits, math.ceil(count / 2))
        nearest_kept = add_farthest(points, self.merits, evenly_spread, count)
        weights = np.bincount(nearest_kept, self.weights, len(self))
        return replace(self, weights=weights)[weights > 0]


def _joined(parts: Sequence[Candidates]) -> Candidates:
    columns: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS}
    return replace(parts[0], **columns)


def candidates(
    corpus: Corpus, ranges: Sequence[FrameRange], most: int, taken: Mapping[str, list[int]], source: FeatureSource
) -> Task[Candidates]:
    """Return the graph that looks at every frame with something to see, except the frames ``taken`` in each clip."""
    total_frames = sum(map(len, ranges))
    blocks = []
    for number, frames in enumerate(ranges):
        blocks += [(number, block) for block in frames.blocks(_TASK_FRAMES)]
    tasks = []
    for batch in batches(blocks, _TASK_FRAMES):
        share = sum(len(frames) for _, frames in batch) / total_frames
        kept = min(most, max(_RULE.least_kept, round(_RULE.oversampling * share * most)))
        taken_here = {frames.clip.name: taken.get(frames.clip.name, []) for _, frames in batch}
        tasks.append(Task(_of_batch, corpus=corpus, batch=batch, kept=kept, most=most, taken=taken_here, source=source))
    return tree_sum(tasks)


def _of_batch(
    corpus: Corpus,
    batch: list[tuple[int, FrameRange]],
    kept: int,
    most: int,
    taken: Mapping[str, list[int]],
    source: FeatureSource,
) -> Candidates:
    parts = [_of_range(corpus, frames, most, taken[frames.clip.name], source) for _, frames in batch]
    return _joined(parts).thinned(kept)


def _of_range(corpus: Corpus, frames: FrameRange, most: int, taken: list[int], source: FeatureSource) -> Candidates:
    """Return every frame of a range that has something to see, and is not taken."""
    reader = FeatureReader(corpus, frames.clip)
    inspection = Inspection(corpus, frames)
    codes = []
    is_blank = []
    for block in frames.blocks(_BLOCK_FRAMES):
        pixels = corpus.frames(block)
        spectra = spectra_of(pixels)
        inspection.add(pixels, spectra)
        is_blank.append(np.ptp(pixels, axis=(1, 2)).max(axis=1) <= _RULE.blank_range)
        codes.append(describe_frames(reader.read(block, source), spectra, source))

    numbers = np.arange(frames.start, frames.stop)
    names = np.array([frames.clip.name], object).repeat(len(frames))
    weights = np.ones(len(frames))
    flaws, is_empty = inspection.flaws()
    every_frame = Candidates(names, numbers, np.concatenate(codes), weights, flaws, is_empty, most, source.width)
    return every_frame[frames.found() & ~np.concatenate(is_blank) & ~np.isin(numbers, taken)]


def _spread_by_weight(weights: Array, count: int) -> list[int]:
    """Return the rows at the middles of ``count`` parts of equal weight."""
    totals = np.cumsum(weights)
    middles = (np.arange(count) + 0.5) * totals[-1] / count
    rows: list[int] = np.unique(np.searchsorted(totals, middles)).tolist()
    return rows
