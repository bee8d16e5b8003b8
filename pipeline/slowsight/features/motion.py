"""What is being done in a window of frames, as a vector that says little of who does it, where, or facing which way.

Each frame's `MOTION` is a row of histograms, so a window's is their mean. Frames are first summed into cells, and a
window is a run of cells.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.jit import jit
from slowsight.features.flow import DIRECTIONS, SHAPES
from slowsight.features.layers import CHANGE


@dataclass(frozen=True)
class HistogramRule:
    """How a window's histograms become one vector. A weight is the length of that part, before the whole is scaled."""

    # The weight of how the model's codes change.
    codes: float = 1.0
    # The weight of the directions and speeds of the flow.
    speed: float = 1.0
    # The weight of where in the moving thing each direction is.
    place: float = 1.0
    # The weight of how the moving thing travels as a whole.
    travel: float = 0.5
    # The weight of its height and width.
    extent: float = 0.5
    # The weight of how much brightens and how much darkens.
    light: float = 0.3
    # The weight of which half of the window has each speed. It tells rising from falling.
    order: float = 0.3
    # A factor on a histogram's weight, for how much it differs from its mirror image.
    one_sided: float = 0.7
    # Moving pixels in each frame. With fewer, a window is more still than not.
    still: float = 1.0

    @property
    def weights(self) -> dict[str, float]:
        """The weight of each histogram, by its name."""
        return {name: getattr(self, name) for name in ("codes", *SHAPES)}


HISTOGRAMS = HistogramRule()


class _MirrorPairs(NamedTuple):
    """The bins of a histogram that a mirror swaps, with each pair once. A bin that stays is paired with itself."""

    bins: Array
    mirrored: Array


def _columns() -> dict[str, slice]:
    """Return the columns of `MOTION` that each histogram takes."""
    columns = {"codes": slice(0, CHANGE.width)}
    start = CHANGE.width
    for name, shape in SHAPES.items():
        stop = start + math.prod(shape)
        columns[name] = slice(start, stop)
        start = stop
    return columns


def _mirror_pairs(name: str) -> _MirrorPairs:
    bins = np.arange(math.prod(SHAPES[name])).reshape(SHAPES[name])
    if name == "travel":
        mirrored = bins[::-1]
    else:
        mirrored_directions = (DIRECTIONS // 2 - np.arange(DIRECTIONS)) % DIRECTIONS
        mirrored = bins[mirrored_directions]
    if name == "place":
        mirrored = mirrored[..., ::-1]
    mirrored = mirrored.ravel()
    firsts = np.flatnonzero(bins.ravel() <= mirrored)
    return _MirrorPairs(firsts, mirrored[firsts])


_COLUMNS = _columns()
_MIRRORS = {name: _mirror_pairs(name) for name in ("speed", "place", "travel")}


def windows(sums: Array, counts: Array, starts: Array, stops: Array) -> tuple[Array, Array]:
    """Return the mean of each run of cells, and its order: how much more of its ``speed`` is in its second half.

    Each column of both is contiguous, since `described` works on whole columns.
    """
    speed = _COLUMNS["speed"]
    frames_before = np.append(0, np.cumsum(counts))
    frames = np.maximum(frames_before[stops] - frames_before[starts], 1).astype(np.float32)
    means = np.empty((sums.shape[1], len(starts)), np.float32)
    order = np.empty((speed.stop - speed.start, len(starts)), np.float32)
    halves = np.empty((3, sums.shape[1]), np.float32)
    _average(sums, starts, stops, frames, speed.start, halves, means, order)
    return means.T, order.T


@jit
def _average(
    sums: Array, starts: Array, stops: Array, frames: Array, speed: int, halves: Array, means: Array, order: Array
) -> None:
    """Write each window's column of means and of order. ``halves`` is room for its two halves and its middle cell."""
    width = sums.shape[1]
    for n in range(len(starts)):
        for half in range(3):
            for column in range(width):
                halves[half, column] = 0
        for cell in range(starts[n], stops[n]):
            past_middle = 2 * cell + 1 - starts[n] - stops[n]
            half = 0 if past_middle < 0 else 1 if past_middle > 0 else 2
            for column in range(width):
                halves[half, column] += sums[cell, column]
        share = np.float32(1) / frames[n]
        for column in range(width):
            means[column, n] = (halves[0, column] + halves[1, column] + halves[2, column]) * share
        for column in range(len(order)):
            order[column, n] = (halves[1, speed + column] - halves[0, speed + column]) * share


def amount(means: Array) -> Array:
    """Return about how many pixels move in a frame."""
    total: Array = means[:, _COLUMNS["light"]].sum(axis=1)
    return total


def described(means: Array, order: Array, moving: Array | None = None) -> Array:
    """Return a vector of about unit length for each window. ``moving`` may replace the windows' `amount`.

    A histogram is given as the square roots of its shares, so that distances are Hellinger distances. The last column
    says how still the window is, and the others fade as it grows.
    """
    pieces = {name: _weighted_roots(means, name, weight) for name, weight in HISTOGRAMS.weights.items()}
    columns = []
    for histogram_pieces in pieces.values():
        columns += histogram_pieces
    columns.append(_weighted_order(means, order, pieces["speed"][0]))

    if moving is None:
        moving = amount(means)
    moving = moving[:, None]
    stillness = np.sqrt(HISTOGRAMS.still / (moving + HISTOGRAMS.still))
    squared_length = sum(weight**2 for weight in HISTOGRAMS.weights.values())
    vectors = np.hstack([*columns, stillness], dtype=np.float32)
    vectors[:, :-1] *= np.sqrt(moving / (moving + HISTOGRAMS.still) / squared_length)
    return vectors


def _weighted_roots(means: Array, name: str, weight: float) -> list[Array]:
    """Return a histogram's roots. One that has sides gives the roots of both sides together, and their difference."""
    shares = _shares(means, name)
    if name not in _MIRRORS:
        return [weight * np.sqrt(shares)]
    pairs = _MIRRORS[name]
    one_side = shares[:, pairs.bins]
    other_side = shares[:, pairs.mirrored]
    counted_once = np.where(pairs.bins == pairs.mirrored, np.float32(0.5), np.float32(1))
    roots = np.sqrt((one_side + other_side) * counted_once)
    one_sidedness = weight * HISTOGRAMS.one_sided * np.abs(one_side - other_side) / (roots + 1e-4)
    return [weight * roots, one_sidedness]


def _weighted_order(means: Array, order: Array, speed_roots: Array) -> Array:
    pairs = _MIRRORS["speed"]
    total = means[:, _COLUMNS["speed"]].sum(axis=1, keepdims=True) + 1e-6
    later_shares = (order[:, pairs.bins] + order[:, pairs.mirrored]) / total
    weighted: Array = HISTOGRAMS.order * later_shares / (speed_roots + 1e-2)
    return weighted


def direction(means: Array) -> Array:
    """Return what `described` leaves out: how much more goes to the right than to the left."""
    differences = []
    for name in ("speed", "travel"):
        shares = _shares(means, name)
        pairs = _MIRRORS[name]
        differences.append(np.sqrt(shares[:, pairs.bins]) - np.sqrt(shares[:, pairs.mirrored]))
    moving = amount(means)[:, None]
    signed: Array = np.hstack(differences) * np.sqrt(moving / (moving + HISTOGRAMS.still))
    return signed


def _shares(means: Array, name: str) -> Array:
    histogram = means[:, _COLUMNS[name]]
    shares: Array = histogram / (histogram.sum(axis=1, keepdims=True) + 1e-9)
    return shares
