"""The sources of features that come from the model's middle layers, in one pass over the frames.

`FINE` and `COARSE` are the codes of the two layers under the top, projected at random to a fixed width.
`MOTION` is how the fine layer's codes change, feature by feature, and then the histograms of optical flow.
They are exact for every frame. Most questions go by the cheaper `sketch` of them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.threads import stop_if_cancelled
from slowsight.features import flow
from slowsight.features.source import FeatureSource, Request
from slowsight.hierarchy.device import Device
from slowsight.hierarchy.network import Hierarchy
from slowsight.model.fitted import Model
from slowsight.model.fitting.foreground import Foreground, computed_on
from slowsight.settings.placement import device_here
from slowsight.store.records import ClipRecord

_BLOCK_PIXELS = 1 << 21
_LEAST_BLOCK_FRAMES = 256


@dataclass(frozen=True)
class ChangeRule:
    """How the change of the codes is measured. A change here needs a new version of `MOTION` and of the sketch."""

    # Strides. Codes are compared over each of these, to see both quick and slow movements.
    lags: tuple[int, ...] = (1, 2, 4, 8)
    # Columns for each lag. The features of a wider layer share columns.
    columns: int = 32
    # Frames a second. A stride is one frame at about this rate, so fast cameras are compared over the same times.
    usual_rate: float = 27

    @property
    def width(self) -> int:
        return len(self.lags) * self.columns


CHANGE = ChangeRule()


@dataclass(frozen=True)
class Layer:
    """One of the model's layers, counted down from the top, and the width to which its codes are projected."""

    below_top: int
    width: int

    def depth(self, model: Model) -> int:
        return max(1, len(model.plans) - self.below_top)

    def project(self, codes: Array) -> Array:
        """Return codes as they are stored."""
        flat = codes.reshape(len(codes), -1).astype(np.float32, copy=False)
        length = flat.shape[1]
        if length <= self.width:
            return np.pad(flat, ((0, 0), (0, self.width - length))).astype(np.float16)
        projected: Array = flat @ _random_signs(length, self.width)
        return projected.astype(np.float16)

    def of_pixels(self, model: Model, seen: Array) -> Array:
        """Return the vectors of frames as they are stored. The frames are given as the model sees them."""
        return self.project(model.embed(seen, self.depth(model)))

    def at(self, corpus: Corpus, clip: ClipRecord, numbers: Array) -> Array:
        return self.of_pixels(corpus.model, corpus.seen(FrameRange.whole(clip), numbers))

    def in_words(self, corpus: Corpus) -> str:
        return f"appearance in layer {self.depth(corpus.model)}"


FINE_LAYER = Layer(below_top=2, width=256)
COARSE_LAYER = Layer(below_top=1, width=192)


@lru_cache(maxsize=4)
def _random_signs(length: int, width: int) -> Array:
    """Return a projection that keeps distances nearly as they are (Achlioptas, 2003).

    It is made from a generator's raw bits, which are the same in every release of NumPy.
    """
    bits = np.random.PCG64(0).random_raw(length * width).reshape(length, width) & 1
    signs: Array = (2 * bits.astype(np.float32) - 1) / np.float32(math.sqrt(width))
    return signs


def codes_of(model: Model, seen: Array, device: Device) -> tuple[Array, Array]:
    """Return the codes of the fine and of the coarse layer, for frames as the model sees them."""
    hierarchy = model.hierarchy
    fine_depth = FINE_LAYER.depth(model)
    up_to_fine = hierarchy.up_to(fine_depth)
    fine_to_coarse = Hierarchy(hierarchy.layers[fine_depth : COARSE_LAYER.depth(model)], hierarchy.precision)
    # The coarse layer would size its blocks by the few positions of its input, and they would not fit in cache.
    frames, height, width, _ = seen.shape
    block_frames = max(1, 2 * device.block_pixels // (height * width))
    fine = []
    coarse = []
    for start in range(0, frames, block_frames):
        fine.append(up_to_fine(seen[start : min(start + block_frames, frames), ...], device))
        coarse.append(fine_to_coarse(fine[-1], device))
    return np.concatenate(fine), np.concatenate(coarse)


def as_seen(corpus: Corpus, clip: ClipRecord, pixels: Array, numbers: Array, device: Device) -> Array:
    """Return a clip's frames of these numbers as the model sees them. They may be left on the device."""
    seen = computed_on(device, corpus.footage(FrameRange.whole(clip)).clip.frames)
    return seen.of(pixels, numbers) if isinstance(seen, Foreground) else pixels


def _compute(request: Request) -> dict[str, Array]:
    """Return the wanted sources' vectors, a block of frames at a time."""
    corpus = request.corpus
    clip = request.frames.clip
    device = device_here(request.device)
    margin = longest_lag(clip) if MOTION.name in request.names else 0
    block_frames = max(_LEAST_BLOCK_FRAMES, 4 * margin, _BLOCK_PIXELS // math.prod(corpus.model.shape))

    blocks: dict[str, list[Array]] = {name: [] for name in request.names}
    for block in request.frames.blocks(block_frames):
        stop_if_cancelled()
        wide = block.widened(margin)
        inner = block.rows_in(wide)
        pixels = corpus.frames(wide)
        seen = as_seen(corpus, clip, pixels, np.arange(wide.start, wide.stop), device)
        fine, coarse = codes_of(corpus.model, seen, device)
        if FINE.name in blocks:
            blocks[FINE.name].append(FINE_LAYER.project(fine[inner]))
        if COARSE.name in blocks:
            blocks[COARSE.name].append(COARSE_LAYER.project(coarse[inner]))
        if MOTION.name in blocks:
            motion = np.hstack([code_changes(fine, wide, inner), flow_of(pixels, wide, device)[inner]])
            blocks[MOTION.name].append(np.sqrt(motion))  # float16 has room for the square roots.
    return {name: np.concatenate(rows) for name, rows in blocks.items()}


def _stride(clip: ClipRecord) -> int:
    frames = round(clip.rate / CHANGE.usual_rate)
    return min(max(1, frames), clip.frames)


def longest_lag(clip: ClipRecord) -> int:
    """Return the most frames by which a frame's motion reaches to either side."""
    return max(CHANGE.lags) * _stride(clip)


def code_changes(codes: Array, frames: FrameRange, rows: Array | slice) -> Array:
    """Return the first columns of `MOTION` for some rows of a range, given the fine layer's codes of all of it."""
    from slowsight.features.changes import changes  # Numba takes a while to import.

    shots = _shot_ends(frames)
    grids = codes.reshape(len(codes), -1, codes.shape[-1]).astype(np.float32, copy=False)
    columns = []
    for lag in CHANGE.lags:
        first, second = _pairs(shots, lag * _stride(frames.clip))
        columns.append(changes(grids, first[rows], second[rows], CHANGE.columns))
    return np.hstack(columns)


def flow_of(pixels: Array, frames: FrameRange, device: Device) -> Array:
    """Return the other columns of `MOTION` for a range, given its pixels."""
    first, second = _pairs(_shot_ends(frames), _stride(frames.clip))
    return flow.histograms(pixels, first, second, device)


def _shot_ends(frames: FrameRange) -> tuple[Array, Array]:
    """Return the first and the last row of each frame's shot. A frame without its subject is a shot alone."""
    firsts = np.arange(len(frames))
    lasts = np.arange(len(frames))
    for shot in frames.shots():
        rows = shot.rows_in(frames)
        firsts[rows] = rows.start
        lasts[rows] = rows.stop - 1
    return firsts, lasts


def _pairs(shots: Sequence[Array], lag: int) -> tuple[Array, Array]:
    """Return the rows of two frames around each frame. They are ``lag`` apart if the frame's shot has room."""
    shot_firsts, shot_lasts = shots
    centred = np.arange(len(shot_firsts)) - lag // 2
    first = np.maximum(np.minimum(centred, shot_lasts - lag), shot_firsts)
    second = np.minimum(first + lag, shot_lasts)
    return first, second


def _squared(roots: Array) -> Array:
    values = roots.astype(np.float32)
    return np.square(values, out=values)


def _appearance_source(name: str, layer: Layer, version: int) -> FeatureSource:
    return FeatureSource(name, version, layer.width, _compute, compute_at=layer.at, in_words=layer.in_words)


FINE = _appearance_source("fine", FINE_LAYER, version=1)
COARSE = _appearance_source("coarse", COARSE_LAYER, version=1)
MOTION = FeatureSource("motion", version=1, width=CHANGE.width + flow.WIDTH, compute=_compute, decode=_squared)
