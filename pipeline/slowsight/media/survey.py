"""What one pass over a clip's frames tells: its digest, whether anything moves, and where it is cut."""

import hashlib
from bisect import bisect_right
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slowsight.media.cuts import CutFinder, around

_BLOCK_VALUES = 1 << 19
_THUMBNAIL = 16
_STILL_LEVELS = 3  # A still picture wavers this much, in grey levels, through lossy coding.
_CUT_LEVELS = 12.0
_GAP_STEPS = 4.0


@dataclass(frozen=True)
class Survey:
    """A clip in brief. ``cuts`` are the frames that do not continue the one before.

    ``missing`` gives the start and stop of each run of frames in which its subject was not found.
    """

    frames: int
    digest: str
    static: bool
    cuts: tuple[int, ...]
    missing: tuple[tuple[int, int], ...] = ()

    def shots(self, start: int, stop: int) -> list[tuple[int, int]]:
        """Return the runs of these frames that have no cut in them, and in which any subject is found."""
        edges = sorted({start, stop, *(at for at in chain(self.cuts, *self.missing) if start < at < stop)})
        lows = [low for low, _ in self.missing]
        return [
            (low, high)
            for low, high in pairwise(edges)
            if not (before := bisect_right(lows, low)) or self.missing[before - 1][1] <= low
        ]


class FrameDigest:
    """A hash of frames of one shape, taken one at a time or in blocks."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._hash = hashlib.sha256(repr(shape).encode())

    def add(self, frames: NDArray[Any]) -> None:
        self._hash.update(np.ascontiguousarray(frames).data)

    def text(self) -> str:
        return self._hash.hexdigest()[:32]


class Surveyor:
    """Takes uint8 frames, ``(n, y, x, channel)``, a block at a time."""

    def __init__(self) -> None:
        self._extremes: NDArray[Any] | None = None
        self._static, self._frames = True, 0

    def add(self, frames: NDArray[Any]) -> None:
        step = max(1, _BLOCK_VALUES // frames[0].size)
        for start in range(0, len(frames), step):
            self._add(frames[start : start + step])

    def _add(self, frames: NDArray[Any]) -> None:
        if self._extremes is None:
            self._digest, self._cuts = FrameDigest(frames.shape[1:]), CutFinder(_CUT_LEVELS)
            self._extremes = np.stack([frames[0], frames[0]])
        self._digest.add(frames)
        self._frames += len(frames)
        if self._static:
            np.minimum(self._extremes[0], frames.min(axis=0), out=self._extremes[0])
            np.maximum(self._extremes[1], frames.max(axis=0), out=self._extremes[1])
            self._static = bool((self._extremes[1] - self._extremes[0]).max() <= _STILL_LEVELS)
        self._cuts.add(_thumbnails(frames).reshape(len(frames), min(frames.shape[1], _THUMBNAIL), -1))

    def finish(self, times: NDArray[Any] | None = None) -> Survey:
        cuts = set(self._cuts.finish())
        if times is not None and len(times) > 2:
            steps = np.diff(times)
            cuts.update((1 + np.flatnonzero(steps > _GAP_STEPS * np.median(around(steps), axis=1))).tolist())
        return Survey(self._frames, self._digest.text(), self._static, tuple(sorted(cuts)))


def with_missing(survey: Survey, found: NDArray[Any]) -> Survey:
    """Return the survey of a subject that is ``found`` in some frames. Losing or finding it is not a cut."""
    runs = np.flatnonzero(np.diff(~found, prepend=False, append=False)).reshape(-1, 2).tolist()
    cuts = tuple(cut for cut in survey.cuts if found[cut] and found[cut - 1])
    return replace(survey, cuts=cuts, missing=tuple((start, stop) for start, stop in runs))


def _thumbnails(frames: NDArray[Any]) -> NDArray[Any]:
    """Block means on a coarse grid, flattened: ``(n, cells)``."""
    n, height, width, channels = frames.shape
    if height % _THUMBNAIL or height > 256 * _THUMBNAIL:
        rows = _averaging(height) @ frames.reshape(n, height, width * channels).astype(np.float32)
    else:  # Adding bytes is twice as fast as converting them.
        first, *others = np.moveaxis(frames.reshape(n, _THUMBNAIL, -1, width * channels), 2, 0)
        sums = first.astype(np.uint16)
        for lines in others:
            sums += lines
        rows = sums.astype(np.float32)
        rows *= np.float32(_THUMBNAIL / height)
    cells = rows.reshape(-1, width * channels) @ np.repeat(_averaging(width).T, channels, axis=0) / channels
    return np.asarray(cells.reshape(n, -1))


@lru_cache(maxsize=16)
def _averaging(size: int) -> NDArray[Any]:
    cells = min(size, _THUMBNAIL)
    member = np.arange(cells)[:, None] == np.arange(size) * cells // size
    weights: NDArray[Any] = (member / member.sum(axis=1, keepdims=True)).astype(np.float32)
    return weights
