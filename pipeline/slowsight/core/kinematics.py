"""The one definition of a subject's smoothed path, of the distance along it, and of its speed.

A tracker's jitter adds length to a path, the more so the slower the subject and the higher the frame rate. A fixed
filter that removes it from a slow subject cuts the corners of a fast one. So the path is a smoothing spline (a
Whittaker smoother) whose stiffness follows the ratio of the jitter to the speed, both measured from the track.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.clock import ASSUMED_RATE, Clock
from slowsight.core.jit import jit


@dataclass(frozen=True)
class PathRule:
    """How a track becomes a path."""

    # Seconds. Jitter is measured between frames this far apart, so that it is the same at every rate from 10 a second.
    tick: float = 0.1
    # The jitter is the median over this many ticks, since a tracker's jitter changes with what the subject does.
    jitter_ticks: int = 30
    # Pixels. No tracker is more exact.
    least_jitter: float = 0.1
    # Body lengths. What is rougher than this is movement that the camera was too slow for.
    most_jitter: float = 0.15
    # The spline smooths over `gain * (jitter / distance in a tick) ** 0.75` ticks. Jitter then adds about 1% to the
    # distance, at any speed.
    gain: float = 2.3
    # The speed is measured on the spline, and the spline fitted again, this many times.
    passes: int = 3
    # Ticks. The spline smooths over no longer than this, even at rest.
    longest: float = 30.0
    # The spline may bend freely at a corner. That is where the moves in this many ticks before and after a point
    corner_ticks: float = 2.0
    # differ in direction by more than this many radians,
    corner_angle: float = math.pi / 3
    # and both are more than this many times the jitter.
    corner_move: float = 4.0
    # A step is a leap if it is over a body length, and this many times as long as the step beside it.
    leap_ratio: float = 4.0
    # Seconds, by `Clock.weights`. The path goes straight on where the subject is not found for up to this long, and
    # where the track leaps away and is back so soon. A longer absence breaks the path.
    longest_gap: float = 0.5


PATHS = PathRule()

_MOST_STIFFNESS = 1e10  # A stiffer spline cannot be solved to a hundredth of a pixel in float64.
# The median length of an error that has a standard deviation of 1 on each axis.
_MEDIAN_JITTER_LENGTH = math.sqrt(2 * math.log(2))


class SmoothPath(NamedTuple):
    """A subject's path, with a row for each frame. Lengths are in pixel widths."""

    xy: Array  # In the source's pixels. NaN where the subject was not found.
    speed: Array  # A second, or a frame if the clip has no times, by central differences. NaN where not found.
    steps: Array  # The distance from this frame to the next in which it is found. 0 where the path breaks.
    is_followed: Array  # Whether the path goes on from this frame to the next, with the subject found or not.


def smooth_path(
    xy: Array, clock: Clock, *, aspect: float = 1.0, body_length: float = math.inf, smoothing: float = 1.0
) -> SmoothPath:
    """Return the path through a track's positions, which are NaN where the subject was not found.

    A pixel is ``aspect`` times as wide as high. ``smoothing`` multiplies the time over which the path is smoothed,
    and 0 keeps the positions as they are.
    """
    frames = len(xy)
    is_found = ~np.isnan(xy[:, 0])
    path = SmoothPath(
        xy=np.full((frames, 2), np.nan),
        speed=np.full(frames, np.nan),
        steps=np.zeros(frames),
        is_followed=np.zeros(frames, bool),
    )
    for found in _unbroken_runs(is_found, clock):
        times = clock.starts[found]
        points = np.array([xy[:, 0][found], xy[:, 1][found] / aspect], float)
        if smoothing:
            seconds = times if clock.timed else times / ASSUMED_RATE
            points = _smoothed(points, seconds, body_length, smoothing)
        path.is_followed[found[0] : found[-1]] = True
        _fill(path.xy, path.speed, path.steps, found, points, times, float(aspect))
    return path


def _unbroken_runs(is_found: Array, clock: Clock) -> list[Array]:
    """Return the frames in which the subject was found, split at long absences and at gaps in the recording."""
    found = np.flatnonzero(is_found)
    breaks = found.searchsorted(clock.after_gaps)
    if len(found) < len(is_found):
        absences = np.diff(np.cumsum(clock.weights * ~is_found)[found])
        breaks = np.union1d(breaks, np.flatnonzero(absences > PATHS.longest_gap + clock.rounding) + 1)
    return [run for run in np.split(found, breaks) if len(run)]


def _smoothed(points: Array, seconds: Array, body_length: float, smoothing: float) -> Array:
    """Return the spline through points, which are a row of x and a row of y."""
    count = len(seconds)
    if count < 5:
        return points
    frame_length = (seconds[-1] - seconds[0]) / (count - 1)
    _mend_slips(points, float(body_length), PATHS.leap_ratio, max(round(PATHS.longest_gap / frame_length), 1))
    tick_frames = float(min(max(PATHS.tick / frame_length, 1), count // 5))
    times = (seconds - seconds[0]) / frame_length
    jitter = _jitter(points, times, round(tick_frames), body_length)
    # A spline's stiffness is the fourth power of the frames that it smooths over.
    scale = (smoothing * PATHS.gain * tick_frames) ** 4
    stiffest = min((smoothing * PATHS.longest * tick_frames) ** 4, _MOST_STIFFNESS)
    smooth = points
    for number in range(PATHS.passes):
        stiffness = _stiffness(smooth, times, jitter, tick_frames, scale, stiffest)
        if number == PATHS.passes - 1:
            reach = round(PATHS.corner_ticks * tick_frames)
            _free_corners(stiffness, smooth, PATHS.corner_move * jitter, reach, math.cos(PATHS.corner_angle))
        smooth = _spline(points, times, stiffness)
    return smooth


@jit
def _mend_slips(points: Array, body_length: float, ratio: float, most_frames: int) -> None:
    """Where the track leaps away and soon leaps back, put its points on the line between those before and after."""
    count = points.shape[1]
    for start in range(2, count - 2):
        away = _squared_distance(points, start - 1, start)
        if away <= body_length**2 or away <= ratio**2 * _squared_distance(points, start - 2, start - 1):
            continue
        for stop in range(start + 1, min(start + most_frames + 1, count - 1)):
            back = _squared_distance(points, stop - 1, stop)
            is_leap = back > body_length**2 and back > ratio**2 * _squared_distance(points, stop, stop + 1)
            is_back = _squared_distance(points, start - 1, stop) < min(away, back) / 4
            if is_leap and is_back:
                for row in range(start, stop):
                    share = (row - start + 1) / (stop - start + 1)
                    for axis in range(2):
                        points[axis, row] = (1 - share) * points[axis, start - 1] + share * points[axis, stop]
                break


@jit
def _squared_distance(points: Array, first: int, second: int) -> float:
    right: float = points[0, second] - points[0, first]
    down: float = points[1, second] - points[1, first]
    return right * right + down * down


def _jitter(points: Array, times: Array, lag: int, body_length: float) -> Array:
    """Return the standard deviation of the jitter around each point, from fourth differences over ``lag`` frames."""
    sizes = _fourth_differences(_samples(points, lag), _samples(times[None], lag)[0])
    block = min(PATHS.jitter_ticks, len(sizes))
    blocks = sizes[: len(sizes) // block * block].reshape(-1, block)
    medians = np.sort(blocks, axis=1)[:, block // 2] / _MEDIAN_JITTER_LENGTH
    jitter = np.maximum(np.minimum(medians, PATHS.most_jitter * body_length), PATHS.least_jitter)
    frames = np.full(len(jitter), block * lag)
    frames[-1] += len(times) - frames.sum()
    return np.repeat(jitter, frames)


@jit
def _samples(rows: Array, lag: int) -> Array:
    """Return the mean of the first half of each ``lag`` values along each row.

    The more frames a tick has, the less smoothing white jitter needs. Jitter that lasts for several is kept whole.
    """
    size = (lag + 1) // 2
    means = np.zeros((len(rows), rows.shape[1] // lag))
    for row in range(len(rows)):
        for number in range(means.shape[1]):
            for column in range(number * lag, number * lag + size):
                means[row, number] += rows[row, column] / size
    return means


@jit
def _fourth_differences(points: Array, times: Array) -> Array:
    """Return the lengths of the fourth divided differences, scaled to keep the size of independent errors."""
    sizes = np.empty(len(times) - 4)
    for first in range(len(sizes)):
        x = y = squares = 0.0
        for point in range(first, first + 5):
            product = 1.0
            for other in range(first, first + 5):
                if other != point:
                    product *= times[point] - times[other]
            weight = 1 / product
            x += weight * points[0, point]
            y += weight * points[1, point]
            squares += weight * weight
        sizes[first] = math.sqrt((x * x + y * y) / squares)
    return sizes


@jit
def _stiffness(points: Array, times: Array, jitter: Array, tick_frames: float, scale: float, stiffest: float) -> Array:
    """Return the spline's stiffness at each point, by the longer of its moves in the ticks before and after it."""
    count = len(times)
    reach = round(tick_frames)
    moves = np.zeros(count + reach)  # The squared distance in the tick before each point.
    for row in range(count - reach):
        ticks = (times[row + reach] - times[row]) / tick_frames
        moves[row + reach] = _squared_distance(points, row, row + reach) / (ticks * ticks)
    stiffness = np.empty(count)
    for row in range(count):
        ratio = jitter[row] / math.sqrt(max(moves[row], moves[row + reach]))
        stiffness[row] = min(scale * ratio * ratio * ratio, stiffest)
    return stiffness


@jit
def _free_corners(stiffness: Array, points: Array, least_moves: Array, reach: int, cosine: float) -> None:
    """Take the stiffness from the sharpest point of each corner."""
    sharpest_row = 0
    sharpest_bend = 0.0
    for row in range(reach, len(stiffness) - reach):
        before = _squared_distance(points, row - reach, row)
        after = _squared_distance(points, row, row + reach)
        across = _squared_distance(points, row - reach, row + reach)
        product = (across - before - after) / 2  # The dot product of the two moves.
        if product < cosine * math.sqrt(before * after) and min(before, after) > least_moves[row] ** 2:
            bend = before + after - 2 * product
            if bend > sharpest_bend:
                sharpest_row, sharpest_bend = row, bend
        elif sharpest_bend:
            stiffness[sharpest_row] = sharpest_bend = 0.0


@jit
def _spline(points: Array, times: Array, stiffness: Array) -> Array:
    """Return the points that minimise the squared errors, plus each squared second difference times its stiffness.

    The equations have five diagonals, and are solved by an LDL factorisation. Each row is made as it is needed.
    """
    count = len(times)
    smooth = np.empty((2, count))
    first_factors = np.empty(count)
    second_factors = np.empty(count)
    diagonal = next_diagonal = 1.0
    beside = 0.0
    x, y = points[0, 0], points[1, 0]
    next_x, next_y = points[0, 1], points[1, 1]
    for row in range(count):
        last_diagonal = 1.0
        next_beside = corner = last_x = last_y = 0.0
        if row + 2 < count:  # Add the second difference over this row and the next two.
            before = 1 / (times[row + 1] - times[row])
            after = 1 / (times[row + 2] - times[row + 1])
            middle = -before - after
            weight = stiffness[row + 1]
            diagonal += weight * before * before
            beside += weight * before * middle
            corner = weight * before * after
            next_diagonal += weight * middle * middle
            next_beside = weight * middle * after
            last_diagonal += weight * after * after
            last_x, last_y = points[0, row + 2], points[1, row + 2]
        inverse = 1 / diagonal
        first = first_factors[row] = beside * inverse
        second = second_factors[row] = corner * inverse
        smooth[0, row], smooth[1, row] = x * inverse, y * inverse
        diagonal = next_diagonal - first * beside
        beside = next_beside - first * corner
        next_diagonal = last_diagonal - second * corner
        x, next_x = next_x - first * x, last_x - second * x
        y, next_y = next_y - first * y, last_y - second * y

    x = y = next_x = next_y = 0.0
    for row in range(count - 1, -1, -1):
        x, next_x = smooth[0, row] - second_factors[row] * next_x - first_factors[row] * x, x
        y, next_y = smooth[1, row] - second_factors[row] * next_y - first_factors[row] * y, y
        smooth[0, row], smooth[1, row] = x, y
    return smooth


@jit
def _fill(xy: Array, speed: Array, steps: Array, found: Array, points: Array, times: Array, aspect: float) -> None:
    """Put one unbroken run of points into the arrays of a `SmoothPath`. Speeds are those of `numpy.gradient`."""
    last = len(found) - 1
    before = velocity_x = velocity_y = 0.0
    for row in range(last + 1):
        frame = found[row]
        xy[frame, 0] = points[0, row]
        xy[frame, 1] = points[1, row] * aspect
        if row == last:
            speed[frame] = math.sqrt(velocity_x**2 + velocity_y**2) if last else np.nan
            break
        after = times[row + 1] - times[row]
        step_x = points[0, row + 1] - points[0, row]
        step_y = points[1, row + 1] - points[1, row]
        steps[frame] = math.sqrt(step_x**2 + step_y**2)
        share = after / (before + after) if row else 0.0  # The share of the step before this frame.
        mean_x = share * velocity_x + (1 - share) * step_x / after
        mean_y = share * velocity_y + (1 - share) * step_y / after
        speed[frame] = math.sqrt(mean_x**2 + mean_y**2)
        before, velocity_x, velocity_y = after, step_x / after, step_y / after
