"""`Animal`: one subject's clip, with what every measure reads of it."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.clock import ASSUMED_RATE
from slowsight.core.kinematics import SmoothPath
from slowsight.core.polygons import Zone
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.paths import body_length, path_of
from slowsight.corpus.ranges import FrameRange
from slowsight.questions.measures.thresholds import Length, Thresholds
from slowsight.store.records import ClipRecord


class Setting(NamedTuple):
    """What a task must be told of a clip, since finding it out takes the records of the whole store."""

    clip: ClipRecord
    ranges: list[FrameRange]  # The frames to measure. There are none if it is only another subject's neighbour.
    zones: Mapping[str, Zone]
    px_per_cm: float | None

    @property
    def unit(self) -> str:
        return "cm" if self.px_per_cm else "px"


class Runs(NamedTuple):
    """Runs of frames. Unlike `Intervals` they may touch, as they do at a gap in the recording."""

    starts: Array
    stops: Array

    @classmethod
    def of(cls, is_chosen: Array) -> "Runs":
        padded = np.zeros(len(is_chosen) + 2, bool)
        padded[1:-1] = is_chosen
        (edges,) = (padded[1:] != padded[:-1]).nonzero()
        return cls(edges[::2], edges[1::2])

    def where(self, is_kept: Array) -> "Runs":
        return Runs(self.starts[is_kept], self.stops[is_kept])

    def mask(self, frames: int) -> Array:
        """Return whether each of this many frames lies in a run."""
        edges = np.full(2 * len(self.starts) + 2, frames)
        edges[0] = 0
        edges[1:-1:2] = self.starts
        edges[2:-1:2] = self.stops
        is_run = np.arange(len(edges) - 1) % 2 == 1
        return np.asarray(is_run.repeat(edges[1:] - edges[:-1]))


class Animal:
    """A subject over its whole clip. Bouts are found there and then cut, so they do not depend on what is asked for."""

    def __init__(self, corpus: Corpus, setting: Setting, thresholds: Thresholds) -> None:
        self.corpus = corpus
        self.setting = setting
        self.thresholds = thresholds
        self.clip = setting.clip
        self.clock = corpus.clock(self.clip)
        self.poses = corpus.track(FrameRange.whole(self.clip))
        self.is_found: Array = ~np.isnan(self.poses[:, 0])
        self.body_length = body_length(self.clip, self.poses)

    @cached_property
    def path(self) -> SmoothPath:
        return path_of(self.corpus, self.clip, poses=self.poses, smoothing=self.thresholds.smoothing)

    @cached_property
    def is_asked(self) -> Array:
        """Whether each frame is to be measured."""
        is_asked = np.zeros(self.clip.frames, bool)
        for frames in self.setting.ranges:
            is_asked[frames.start : frames.stop] = True
        return is_asked

    @cached_property
    def is_slow(self) -> Array:
        """Whether it is slow until the next frame. The path's own speed would take a frame from every rest."""
        has_step = self.path.is_followed & self.is_found & np.append(self.is_found[1:], False)
        speed = np.where(has_step, self.path.steps / self.clock.lengths, self.path.speed)
        return np.asarray(speed < self.pixels(self.thresholds.immobile_below))

    @cached_property
    def distance_before(self) -> Array:
        """The length of the path up to each frame."""
        return np.append(0, np.cumsum(self.path.steps))

    def pixels(self, length: Length) -> float:
        return length.pixels(self.setting.px_per_cm, self.body_length)

    def runs(self, is_chosen: Array) -> Runs:
        """Return the runs of chosen frames, cut at the gaps in the recording."""
        runs = Runs.of(is_chosen)
        gaps = self.clock.after_gaps
        if not len(gaps):
            return runs
        cuts = gaps[is_chosen[gaps] & is_chosen[gaps - 1]]
        return Runs(np.union1d(runs.starts, cuts), np.union1d(runs.stops, cuts))

    def seconds_found(self, runs: Runs) -> Array:
        """Return for how long the subject was found in each run. A clip without times counts as video."""
        seconds: Array = self._found_before[runs.stops] - self._found_before[runs.starts]
        return seconds if self.clock.timed else seconds / ASSUMED_RATE

    def lasting(self, is_chosen: Array, seconds: float) -> Array:
        """Keep the runs of chosen frames that last this long. A brief absence neither ends a run nor counts in it."""
        runs = self.runs(is_chosen | (self.path.is_followed & ~self.is_found))
        long_runs = runs.where(self.seconds_found(runs) >= seconds - self.clock.rounding)
        is_kept: Array = long_runs.mask(self.clip.frames) & self.is_found
        return is_kept

    @cached_property
    def _found_before(self) -> Array:
        return np.append(0, np.cumsum(self.clock.lengths * self.is_found))
