"""Clips as the fit sees them, wherever their frames are, and their division into fitted and held-out parts."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from slowsight.hierarchy import Array
from slowsight.media.survey import Survey
from slowsight.settings.layers import LayerSettings

_CLIPS_TO_HOLD_OUT_WHOLE = 20


class Frames(Protocol):
    """Where a clip's frames come from: the one difference between arrays in memory and a store."""

    def __getitem__(self, indices: Array, /) -> Array:
        """The uint8 frames, ``(n, y, x, channel)``, at increasing indices."""


@dataclass(frozen=True, eq=False)
class Clip:
    """A clip, with its frames a second where it has timestamps."""

    name: str
    frames: Frames
    survey: Survey
    rate: float = 0.0

    def whole(self) -> "Stretch":
        return Stretch(self, 0, self.survey.frames)


@dataclass(frozen=True, eq=False)
class Stretch:
    """Frames ``start`` to ``stop`` of a clip."""

    clip: Clip
    start: int
    stop: int

    def starts(self, layer: LayerSettings) -> "Starts":
        """The frames here that begin a similar pair for this layer."""
        lag = layer.lag_in_frames(self.clip.rate)
        runs = [
            (low, high - lag - low) for low, high in self.clip.survey.shots(self.start, self.stop) if high - low > lag
        ]
        firsts, lengths = np.array(runs, np.int64).reshape(-1, 2).T
        return Starts(self.clip, lag, firsts, np.concatenate([[0], np.cumsum(lengths)]))


@dataclass(frozen=True, eq=False)
class Starts:
    """The frames t of a stretch with no cut, end or missing subject between t and t + lag, numbered from 0."""

    clip: Clip
    lag: int
    firsts: Array  # The first frame of each run of starts,
    bounds: Array  # and its number, followed by the number of starts in all.

    def __len__(self) -> int:
        return int(self.bounds[-1])

    def __getitem__(self, numbers: Array) -> Array:
        run = np.searchsorted(self.bounds, numbers, side="right") - 1
        frames: Array = self.firsts[run] + numbers - self.bounds[run]
        return frames


class Labelled(NamedTuple):
    stretch: Stretch
    label: str


def joined(ranges: Sequence[Labelled]) -> list[Labelled]:
    """Return the ranges in order, with those that touch and share a label as one."""
    kept: list[Labelled] = []
    for stretch, label in sorted(ranges, key=lambda each: (each.stretch.clip.name, each.stretch.start)):
        last = kept[-1].stretch if kept and kept[-1].label == label else None
        if last and last.clip.name == stretch.clip.name and last.stop >= stretch.start:
            stretch = replace(kept.pop().stretch, stop=max(last.stop, stretch.stop))
        kept.append(Labelled(stretch, label))
    return kept


def starts_in(footage: Sequence[Stretch], layer: LayerSettings) -> list[Starts]:
    """The starts of each stretch that has any."""
    return [starts for stretch in footage if len(starts := stretch.starts(layer))]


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
    ordered = sorted(distinct.values(), key=lambda clip: random(seed, clip.survey.digest).random())
    everything = Split([clip.whole() for clip in ordered], [], [])
    if not holdout:
        return everything

    def serves(stretch: Stretch) -> bool:
        return all(len(stretch.starts(layer)) for layer in layers)

    full = [stretch for stretch in everything.fitted if serves(stretch)]
    held = full[: round(holdout * len(full))]
    if len(full) >= _CLIPS_TO_HOLD_OUT_WHOLE and len(held) >= 4:
        names = {stretch.clip.name for stretch in held}
        fitted = [stretch for stretch in everything.fitted if stretch.clip.name not in names]
        return Split(fitted, held[1::2], held[::2], whole_clips=True)

    parts = Split([], [], [])
    for whole in everything.fitted:
        gap = max(layer.lag_in_frames(whole.clip.rate) for layer in layers)
        length = max(round(holdout * whole.stop), 2 * gap)
        kept, end = replace(whole, stop=whole.stop - length - gap), replace(whole, start=whole.stop - length)
        middle = end.start + (length - gap) // 2
        halves = replace(end, stop=middle), replace(end, start=middle + gap)
        if kept.stop < (1 - holdout) * whole.stop / 2 or not (serves(kept) and serves(end)):
            parts.fitted.append(whole)
            continue
        parts.fitted.append(kept)
        if middle - end.start >= 2 * gap and all(map(serves, halves)):
            parts.calibration.append(halves[0])
            parts.test.append(halves[1])
        else:
            min(parts.test, parts.calibration, key=len).append(end)
    return parts if parts.calibration else everything


def random(*key: object) -> np.random.Generator:
    """A generator that depends on the key alone, and so on no engine, worker or order of work."""
    return np.random.default_rng(int.from_bytes(hashlib.sha256(":".join(map(str, key)).encode()).digest()[:16]))
