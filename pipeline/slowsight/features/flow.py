"""Which way things move between two frames, counted into histograms that say nothing of who moves, or where.

`flow_plain` defines how a pair's pixels are counted, on any device, and `flow_compiled` does the same on a CPU.
"""

import math
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.hierarchy.device import HOST, Device, beside, clipped, namespace

SIDE = 64  # Speeds and sizes are in pixels of a frame this wide, and larger frames are first reduced to about that.
DIRECTIONS = 8  # Clockwise from rightward.
SPEEDS = 5
PLACES = 3  # Down and across.
_SIDEWAYS = 9
_VERTICAL = 3
_SIZES = 5

SHAPES = {
    "speed": (DIRECTIONS, SPEEDS),  # The direction and the speed of each moving pixel.
    "place": (DIRECTIONS, PLACES, PLACES),  # Its direction, and its row and column within all that moves.
    "travel": (_SIDEWAYS, _VERTICAL),  # The sideways and the vertical speed of the centre of all that moves.
    "extent": (_SIZES, _SIZES),  # The height and the width of all that moves.
    "light": (2,),  # How many pixels brighten, and how many darken.
}
WIDTH = sum(math.prod(shape) for shape in SHAPES.values())

ROUNDING = 1e-4  # Grey levels. A median change this near below a whole eighth of a level is that eighth.
_HOST_BLOCK_PIXELS = 1 << 18


class FlowRule(NamedTuple):
    """How flow is measured and binned. It is a tuple and not a dataclass, so that Numba can read it.

    A change here needs a new version of `layers.MOTION` and of the sketch.
    """

    # Pixels: the side of the window in which one flow is fitted.
    window: int = 5
    # Added to the window's sums of squared slopes, so that a flat window has little flow.
    ridge: float = 25
    # Grey levels. Where the whole picture moves, the median change is no measure of noise, so noise is at most this.
    most_noise: float = 12.0
    # Grey levels above the noise at which a changing pixel counts half.
    half_weight: float = 6
    # The bin of a speed of one pixel a frame. Each bin doubles the speed.
    unit_speed_bin: float = 2.5
    # Standard deviations of all that moves, from one bin of place to the next.
    place_step: float = 1.2
    # The base-2 logarithms of the height and of the width, as deviations in pixels, that fall in the first bin.
    least_height: float = 1
    least_width: float = 0.5
    # Octaves from one bin of size to the next.
    size_step: float = 0.75
    # Frames over which the centre's travel is measured.
    travel_frames: int = 4
    # Pixels a frame, from one bin of travel to the next.
    travel_step: float = 0.7


FLOW = FlowRule()


class Counts(NamedTuple):
    """The weights of the moving pixels of some pairs of frames, with a row for each pair."""

    speed: Array
    place: Array
    light: Array
    # The mean x and y of those pixels, and their deviations in x and y plus half a pixel.
    moments: Array


def histograms(frames: Array, first: Array, second: Array, device: Device = HOST) -> Array:
    """Return a row of all the histograms for each pair of frames, given by their numbers. Pairs follow each other."""
    _, height, width, _ = frames.shape
    step = max(1, min(height, width) // SIDE)
    unit = SIDE / math.sqrt((height // step) * (width // step))  # A pixel, in pixels of a frame that is `SIDE` wide.
    speed, place, light, moments = _counts(frames, first, second, step, unit, device)
    centres, deviations = np.hsplit(moments * unit, 2)
    totals = light.sum(axis=1)
    columns = [speed, place, _travel(centres, totals, first), _extent(deviations, totals), light]
    rows: Array = np.hstack([column.reshape(len(first), -1) for column in columns], dtype=np.float32)
    rows *= unit**2
    return rows


def _counts(frames: Array, first: Array, second: Array, step: int, unit: float, device: Device) -> Counts:
    """Count the moving pixels of each pair, a block of pairs at a time."""
    if device is HOST:
        from slowsight.features.flow_compiled import counted  # Numba takes a while to import.
    else:
        from slowsight.features.flow_plain import counted

    block_pixels = _HOST_BLOCK_PIXELS if device is HOST else device.block_pixels
    block_pairs = max(1, block_pixels * step**2 // math.prod(frames.shape[1:3]))
    blocks = []
    for start in range(0, len(first), block_pairs):
        pairs = slice(start, start + block_pairs)
        earliest = first[pairs].min()
        grey = _grey(device.array(frames[earliest : second[pairs].max() + 1]), step)
        counts = counted(grey, first[pairs] - earliest, second[pairs] - earliest, unit)
        blocks.append([device.download(values) for values in counts])
    return Counts(*map(np.concatenate, zip(*blocks, strict=True)))


def _grey(frames: Array, step: int) -> Array:
    """Return ``(n, y, x, channel)`` frames in grey and in float32, reduced by a step, with their edges repeated."""
    xp = namespace(frames)
    count, height, width, channels = frames.shape
    rows = height // step
    columns = width // step
    lines = xp.astype(frames[:, : rows * step, : columns * step, :], xp.float32)
    if step > 1:
        lines = xp.sum(xp.reshape(lines, (count, rows, step, -1)), axis=2)
    terms = step * channels
    if terms > 1:
        lines = xp.reshape(lines, (-1, terms)) @ beside(lines, np.ones(terms)) / (step * terms)
    grey = xp.reshape(lines, (count, rows, columns))
    padded = xp.empty((count, rows + 2, columns + 2), dtype=grey.dtype, device=grey.device)
    padded[:, 1:-1, 1:-1] = grey
    padded[:, 1:-1, 0] = grey[:, :, 0]
    padded[:, 1:-1, -1] = grey[:, :, -1]
    padded[:, 0, :] = padded[:, 1, :]
    padded[:, -1, :] = padded[:, -2, :]
    result: Array = padded
    return result


def turns_and_speeds(u: Array, v: Array, unit: float) -> tuple[Array, Array]:
    """Return where flows lie among the bins of direction, from half a turn to one and a half, and of speed."""
    xp = namespace(u)
    turns = xp.atan2(v, u) * (DIRECTIONS / (2 * math.pi)) + DIRECTIONS
    speeds = xp.log2((u * u + v * v) * unit**2 + 1e-6) / 2 + FLOW.unit_speed_bin
    return turns, speeds


def shared(places: Array, bins: int) -> Array:
    """Return each place's share in each bin, along a new last axis. Beyond the last bin, a place counts there."""
    xp = namespace(places)
    distances = xp.abs(clipped(places, 0.0, bins - 1.0)[..., None] - beside(places, np.arange(bins)))
    shares: Array = xp.maximum(1 - distances, 0.0)
    return shares


def _travel(centres: Array, totals: Array, first: Array) -> Array:
    """Count the step between the centres of two pairs, by the smaller of their weights, in the row between them."""
    span = FLOW.travel_frames
    travel = np.zeros((len(first), *SHAPES["travel"]), np.float32)
    steps = (centres[span:] - centres[:-span]) / (span * FLOW.travel_step)
    weights = np.minimum(totals[span:], totals[:-span]) * (first[span:] - first[:-span] == span)
    sideways = shared(steps[:, 0] + _SIDEWAYS // 2, _SIDEWAYS) * weights[:, None]
    vertical = shared(steps[:, 1] + _VERTICAL // 2, _VERTICAL)
    travel[span - span // 2 :][: len(steps)] = sideways[:, :, None] * vertical[:, None]
    return travel


def _extent(deviations: Array, totals: Array) -> Array:
    octaves = np.log2(deviations)
    heights = shared((octaves[:, 1] - FLOW.least_height) / FLOW.size_step, _SIZES) * totals[:, None]
    widths = shared((octaves[:, 0] - FLOW.least_width) / FLOW.size_step, _SIZES)
    extent: Array = heights[:, :, None] * widths[:, None]
    return extent
