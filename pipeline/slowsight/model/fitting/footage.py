"""Clips as the fit sees them, wherever their frames are, and their division into fitted and held-out parts."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from slowsight.core.arrays import Array
from slowsight.readers.survey import Survey
from slowsight.settings.layers import LayerSettings


@dataclass(frozen=True)
class HoldoutRule:
    """When `split` holds out whole clips, and how it otherwise cuts the end from a clip."""

    # Whole clips are held out only if this many clips give pairs to every layer.
    least_clips: int = 20
    # The holdout must then come to this many clips. Calibration and test each need two, to draw a pair across clips.
    least_held_clips: int = 4
    # In units of the longest lag. A held-out stretch is at least this long, so that it holds pairs.
    least_lags: int = 2


HOLDOUT = HoldoutRule()


class Frames(Protocol):
    """Where a clip's frames come from: the one difference between arrays in memory and a store."""

    def __getitem__(self, indices: Array, /) -> Array:
        """Return the uint8 frames, ``(n, y, x, channel)``, at increasing indices."""


@dataclass(frozen=True, eq=False)
class Clip:
    """A clip to fit on. ``rate`` is in frames a second, and is 0 if the clip has no timestamps."""

    name: str
    frames: Frames
    survey: Survey
    rate: float = 0.0
    follows_subject: bool = False
    # Each read of its frames waits for a network.
    is_remote: bool = False

    def whole(self) -> "Stretch":
        return Stretch(self, 0, self.survey.frames)


@dataclass(frozen=True, eq=False)
class Stretch:
    """Frames ``start`` to ``stop`` of a clip."""

    clip: Clip
    start: int
    stop: int

    def starts(self, layer: LayerSettings) -> "Starts":
        """Return the frames of this stretch that begin a similar pair for this layer."""
        lag = layer.lag_in_frames(self.clip.rate)
        run_frames = []
        run_numbers = [0]
        for shot_start, shot_stop in self.clip.survey.shots(self.start, self.stop):
            starts_in_shot = shot_stop - shot_start - lag
            if starts_in_shot > 0:
                run_frames.append(shot_start)
                run_numbers.append(run_numbers[-1] + starts_in_shot)
        return Starts(self.clip, lag, np.array(run_frames, np.int64), np.array(run_numbers, np.int64))


@dataclass(frozen=True, eq=False)
class Starts:
    """The frames t of a stretch with no cut, end or missing subject between t and t + lag, numbered from 0."""

    clip: Clip
    lag: int
    # The first frame of each run of consecutive starts.
    run_frames: Array
    # The number of each run's first start, followed by the total number of starts.
    run_numbers: Array

    def __len__(self) -> int:
        return int(self.run_numbers[-1])

    def __getitem__(self, numbers: Array) -> Array:
        run = np.searchsorted(self.run_numbers, numbers, side="right") - 1
        frames: Array = self.run_frames[run] + numbers - self.run_numbers[run]
        return frames


class Labelled(NamedTuple):
    """A stretch of a clip with its label."""

    stretch: Stretch
    label: str


def joined(ranges: Sequence[Labelled]) -> list[Labelled]:
    """Sort the ranges, and join each to the one before it if they touch and have the same label."""
    in_order = sorted(ranges, key=lambda labelled: (labelled.stretch.clip.name, labelled.stretch.start))
    merged: list[Labelled] = []
    for labelled in in_order:
        if merged and _continues(merged[-1], labelled):
            previous = merged[-1].stretch
            stop = max(previous.stop, labelled.stretch.stop)
            merged[-1] = Labelled(replace(previous, stop=stop), labelled.label)
        else:
            merged.append(labelled)
    return merged


def _continues(earlier: Labelled, later: Labelled) -> bool:
    same_clip = earlier.stretch.clip.name == later.stretch.clip.name
    return same_clip and earlier.label == later.label and earlier.stretch.stop >= later.stretch.start


def starts_in(footage: Sequence[Stretch], layer: LayerSettings) -> list[Starts]:
    """Return the starts of each stretch that has any."""
    all_starts = [stretch.starts(layer) for stretch in footage]
    return [starts for starts in all_starts if len(starts) > 0]


def gives_pairs(stretch: Stretch, layers: Sequence[LayerSettings]) -> bool:
    """Return whether a stretch holds a similar pair for every one of these layers."""
    return all(len(stretch.starts(layer)) > 0 for layer in layers)


@dataclass(frozen=True)
class Split:
    """Separate footage to fit on, to choose the threshold on, and to measure the rates on."""

    fitted: list[Stretch]
    calibration: list[Stretch]
    test: list[Stretch]
    whole_clips: bool = False


def split(clips: Sequence[Clip], layers: Sequence[LayerSettings], holdout: float, seed: int) -> Split:
    """Hold out whole clips where there are enough, and otherwise the end of each, behind a gap of one lag.

    Only content decides, so the names and the order of clips do not change a model.
    """
    distinct = {clip.survey.digest: clip for clip in clips}
    shuffled = sorted(distinct.values(), key=lambda clip: random(seed, clip.survey.digest).random())
    footage = [clip.whole() for clip in shuffled]
    if not holdout:
        return Split(footage, [], [])

    usable = [stretch for stretch in footage if gives_pairs(stretch, layers)]
    held = usable[: round(holdout * len(usable))]
    if len(usable) >= HOLDOUT.least_clips and len(held) >= HOLDOUT.least_held_clips:
        held_names = {stretch.clip.name for stretch in held}
        fitted = [stretch for stretch in footage if stretch.clip.name not in held_names]
        return Split(fitted, calibration=held[1::2], test=held[::2], whole_clips=True)

    parts = _hold_out_ends(footage, layers, holdout)
    if not parts.calibration:
        return Split(footage, [], [])
    return parts


def _hold_out_ends(footage: Sequence[Stretch], layers: Sequence[LayerSettings], holdout: float) -> Split:
    """Hold out the end of each clip that can spare it. A long end is shared between calibration and test."""
    parts = Split([], [], [])
    for whole in footage:
        gap = max(layer.lag_in_frames(whole.clip.rate) for layer in layers)
        shortest = HOLDOUT.least_lags * gap
        length = max(round(holdout * whole.stop), shortest)
        kept = replace(whole, stop=whole.stop - length - gap)
        end = replace(whole, start=whole.stop - length)

        keeps_half_its_share = kept.stop >= (1 - holdout) * whole.stop / 2
        if not (keeps_half_its_share and gives_pairs(kept, layers) and gives_pairs(end, layers)):
            parts.fitted.append(whole)
            continue
        parts.fitted.append(kept)

        half_length = (length - gap) // 2
        first_half = replace(end, stop=end.start + half_length)
        second_half = replace(end, start=first_half.stop + gap)
        if half_length >= shortest and gives_pairs(first_half, layers) and gives_pairs(second_half, layers):
            parts.calibration.append(first_half)
            parts.test.append(second_half)
        elif len(parts.test) <= len(parts.calibration):
            parts.test.append(end)
        else:
            parts.calibration.append(end)
    return parts


def random(*key: object) -> np.random.Generator:
    """Return a generator that depends on the key alone, and so on no engine, worker or order of work."""
    text = ":".join(str(part) for part in key)
    digest = hashlib.sha256(text.encode()).digest()
    return np.random.default_rng(int.from_bytes(digest[:16]))
