"""What `flow_plain` defines, compiled for a CPU, where only the pixels that move are followed. Tests compare the two.

A frame is one line of numbers here, with ``pitch`` numbers from each row to the next, since long loops are the fast
ones. Offsets are unsigned, or Numba would check each index for a sign.
"""

import math

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.jit import jit
from slowsight.features.flow import DIRECTIONS, FLOW, PLACES, ROUNDING, SPEEDS, Counts, turns_and_speeds

_ONE = np.uint64(1)
_TWO = np.uint64(2)
_REACH = np.uint64(FLOW.window // 2)
_STRIP_ROWS = np.uint64(8)  # Rows in which nothing moves are passed over this many at a time.
_MOST_EIGHTHS = math.ceil(2 * FLOW.most_noise)  # A median change of more eighths of a grey level makes no more noise.

# The rows of the room in which one pair is worked on.
_ACROSS, _DOWN, _LATER, _SIZE, _XX, _YY, _XY, _XT, _YT = np.arange(9, dtype=np.uint64)
# Two slopes, and where their product is summed down each pixel's window. Only pixels that move are summed across.
_PRODUCTS = np.array(
    [(_ACROSS, _ACROSS, _XX), (_DOWN, _DOWN, _YY), (_ACROSS, _DOWN, _XY), (_ACROSS, _LATER, _XT), (_DOWN, _LATER, _YT)]
)
# The rows of the moving pixels.
_X, _Y, _WEIGHT, _U, _V = range(5)


def counted(grey: Array, first: Array, second: Array, unit: float) -> Counts:
    """Count the moving pixels between pairs of grey frames, whose edges are repeated once."""
    frames, rows, pitch = grey.shape
    pairs = len(first)
    blurred = np.zeros((frames, rows * pitch), np.float32)
    _blur(grey.reshape(frames, -1), np.uint64(pitch), blurred)

    masks = np.zeros((2, rows, pitch), np.float32)
    masks[0, 1:-1, 1:-1] = 1
    masks[1, 2:-2, 2:-2] = 1
    in_frame, has_slopes = masks.reshape(2, -1)
    room = np.zeros((int(_YT) + 1, (rows + FLOW.window) * pitch), np.float32)
    points = np.empty((_V + 1, pairs * rows * pitch), np.float32)
    edges = np.zeros(pairs + 1, np.uint64)
    pixels = (rows - 2) * (pitch - 2)
    _follow(blurred, first, second, np.uint64(pitch), pixels, in_frame, has_slopes, room, points, edges)

    moving = int(edges[-1])
    points[_U, :moving], points[_V, :moving] = turns_and_speeds(points[_U, :moving], points[_V, :moving], unit)
    # Each histogram has one more bin along each axis, which only ever gets a share of 0.
    speed = np.zeros((pairs, DIRECTIONS, SPEEDS + 1), np.float32)
    place = np.zeros((pairs, DIRECTIONS, PLACES + 1, PLACES + 1), np.float32)
    light = np.zeros((pairs, 2), np.float32)
    moments = np.zeros((pairs, 4), np.float32)
    _count(points, edges, speed, place, light, moments)
    return Counts(speed[:, :, :-1], place[:, :, :-1, :-1], light, moments)


@jit
def _blur(grey: Array, pitch: np.uint64, blurred: Array) -> None:
    """Smooth frames by the kernel (1, 2, 1) / 4, down and across."""
    frames, length = grey.shape
    for n in range(frames):
        for left in range(pitch, np.uint64(length) - pitch - _TWO):
            middle = left + _ONE
            right = left + _TWO
            corners = grey[n, left - pitch] + grey[n, right - pitch] + grey[n, left + pitch] + grey[n, right + pitch]
            sides = grey[n, left] + grey[n, right] + grey[n, middle - pitch] + grey[n, middle + pitch]
            blurred[n, middle] = (corners + np.float32(2) * sides + np.float32(4) * grey[n, middle]) / np.float32(16)


@jit
def _follow(
    blurred: Array,
    first: Array,
    second: Array,
    pitch: np.uint64,
    pixels: int,
    in_frame: Array,
    has_slopes: Array,
    room: Array,
    points: Array,
    edges: Array,
) -> None:
    """Write the pixels that change in each pair into ``points``, between two of the ``edges``.

    A pixel's weight is negative where it darkens. In ``room``, its slopes lie half a window lower than the pixel.
    """
    length = np.uint64(blurred.shape[1])
    rows = length // pitch
    lower = _REACH * pitch
    count = np.uint64(0)
    for n in range(len(first)):
        before = np.uint64(first[n])
        after = np.uint64(second[n])
        for i in range(length):
            room[_SIZE, i] = abs(blurred[after, i] - blurred[before, i]) * in_frame[i]
        floor = np.float32(_noise(room, length, pixels) + 1)
        if _count_above(room, np.uint64(0), length, floor):
            for i in range(pitch, length - pitch):
                right = blurred[before, i + _ONE] + blurred[after, i + _ONE]
                left = blurred[before, i - _ONE] + blurred[after, i - _ONE]
                room[_ACROSS, i + lower] = (right - left) * has_slopes[i] / np.float32(4)
            for i in range(pitch, length - pitch):
                below = blurred[before, i + pitch] + blurred[after, i + pitch]
                above = blurred[before, i - pitch] + blurred[after, i - pitch]
                room[_DOWN, i + lower] = (below - above) * has_slopes[i] / np.float32(4)
            for i in range(pitch, length - pitch):
                room[_LATER, i + lower] = blurred[after, i] - blurred[before, i]
            for top in range(_ONE, rows - _ONE, _STRIP_ROWS):
                bottom = top + _STRIP_ROWS if top + _STRIP_ROWS < rows else rows
                if _count_above(room, top * pitch, bottom * pitch, floor):
                    count = _write_points(room, np.uint64(top), bottom, pitch, floor, points, count)
        edges[n + 1] = count


@jit
def _noise(room: Array, length: np.uint64, pixels: int) -> float:
    """Return four times the median change, which is sought in eighths of a grey level."""
    most_above = pixels // 2
    low = 0
    high = _MOST_EIGHTHS
    while low < high:
        middle = (low + high) // 2
        limit = np.float32((middle + 1) / 8 - ROUNDING)
        if _count_above(room, np.uint64(0), length, limit) <= most_above:
            high = middle
        else:
            low = middle + 1
    return FLOW.most_noise if low == _MOST_EIGHTHS else (low + 0.5) / 2


@jit
def _count_above(room: Array, start: np.uint64, stop: np.uint64, limit: np.float32) -> np.float32:
    """Return how many of some pixels change by more than a limit."""
    count = np.float32(0)
    for i in range(start, stop):
        count += np.float32(room[_SIZE, i] > limit)
    return count


@jit
def _write_points(
    room: Array, top: np.uint64, bottom: np.uint64, pitch: np.uint64, floor: np.float32, points: Array, count: np.uint64
) -> np.uint64:
    """Write the pixels of some rows that change by more than the floor, after ``count`` others. Return the total."""
    for product in range(len(_PRODUCTS)):
        one = _PRODUCTS[product, 0]
        other = _PRODUCTS[product, 1]
        sums = _PRODUCTS[product, 2]
        for i in range(top * pitch, bottom * pitch):
            column = np.float32(0)
            for row in range(FLOW.window):
                at = i + np.uint64(row) * pitch
                column += room[one, at] * room[other, at]
            room[sums, i] = column
    for y in range(top, bottom):
        for x in range(pitch):
            pixel = y * pitch + x
            excess = room[_SIZE, pixel] - floor
            if excess > 0:
                xx = yy = np.float32(FLOW.ridge)
                xy = xt = yt = np.float32(0)
                for step in range(FLOW.window):
                    at = pixel + np.uint64(step) - _REACH
                    xx += room[_XX, at]
                    yy += room[_YY, at]
                    xy += room[_XY, at]
                    xt += room[_XT, at]
                    yt += room[_YT, at]
                determinant = xx * yy - xy * xy
                if determinant < 1:
                    determinant = np.float32(1)
                weight = excess / (excess + np.float32(FLOW.half_weight))
                points[_X, count] = x - _ONE
                points[_Y, count] = y - _ONE
                points[_WEIGHT, count] = math.copysign(weight, room[_LATER, pixel + _REACH * pitch])
                points[_U, count] = (xy * yt - yy * xt) / determinant
                points[_V, count] = (xy * xt - xx * yt) / determinant
                count += _ONE
    return count


@jit
def _count(points: Array, edges: Array, speed: Array, place: Array, light: Array, moments: Array) -> None:
    """Count each pair's points, whose flows are now their places among the bins of direction and of speed."""
    one = np.float32(1)
    for n in range(len(moments)):
        start = edges[n]
        stop = edges[n + 1]
        total = signed_total = 0.0
        for axis in range(2):
            total = signed_total = plain = squared = 0.0
            for i in range(start, stop):
                weight = abs(points[_WEIGHT, i])
                total += weight
                signed_total += points[_WEIGHT, i]
                plain += np.float64(weight) * points[axis, i]
                squared += np.float64(weight) * points[axis, i] * points[axis, i]
            mean = plain / (total + 1e-30)
            deviation = math.sqrt(abs(squared / (total + 1e-30) - mean * mean)) + 0.5
            moments[n, axis] = mean
            moments[n, 2 + axis] = deviation
            scale = np.float32(1 / (deviation * FLOW.place_step))
            for i in range(start, stop):
                points[axis, i] = _within(
                    (points[axis, i] - np.float32(mean)) * scale + np.float32(PLACES // 2), PLACES
                )
        light[n, 0] = abs(total + signed_total) / 2
        light[n, 1] = abs(total - signed_total) / 2

        for i in range(start, stop):
            pace = _within(points[_V, i], SPEEDS)
            turn = np.uint32(points[_U, i])
            slow = np.uint32(pace)
            top = np.uint32(points[_Y, i])
            left = np.uint32(points[_X, i])
            further = points[_U, i] - np.float32(turn)
            faster = pace - np.float32(slow)
            down = points[_Y, i] - np.float32(top)
            across = points[_X, i] - np.float32(left)
            weight = abs(points[_WEIGHT, i])
            for side in range(2):
                direction = (turn + np.uint64(side)) % np.uint64(DIRECTIONS)
                share = weight * (further if side else one - further)
                speed[n, direction, slow] += share * (one - faster)
                speed[n, direction, slow + _ONE] += share * faster
                place[n, direction, top, left] += share * (one - down) * (one - across)
                place[n, direction, top, left + _ONE] += share * (one - down) * across
                place[n, direction, top + _ONE, left] += share * down * (one - across)
                place[n, direction, top + _ONE, left + _ONE] += share * down * across


@jit
def _within(place: np.float32, bins: int) -> np.float32:
    """Return a place among some bins, or the nearest bin if it lies beyond them."""
    last = np.float32(bins - 1)
    if place > last:
        return last
    return place if place > 0 else np.float32(0)
