"""Unusual motion: how much faster a thing moves than things usually do at that height in the picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from slowsight.core.arrays import Array
from slowsight.core.smoothing import running_rank
from slowsight.model.patches import CELL, halved


@dataclass(frozen=True)
class SpeedRule:
    """How speed is measured, by the method of Lucas and Kanade (1981), and how it becomes a score."""

    # Pixels: the blur before slopes are taken.
    blur: float = 0.5
    # Seconds over which one flow is fitted. The swing of limbs cancels in a whole stride, and travel does not.
    fitted: float = 1.1
    # Added to a window's squared slopes: squared grey levels, so that a flat window has no flow,
    ridge: float = 1.0
    # and a share of its squared change, so that what appears or flickers has little.
    change_share: float = 0.5
    # Flow is measured at this many sizes, each half the last, since fast things can only be followed in a small one.
    sizes: int = 3
    # Pixels from one frame to the next. A slower flow is taken from the next larger size, which is more exact.
    least_flow: float = 0.45
    # A row's usual speed is at least this share of the whole picture's, and this many pixels a second.
    least_share: float = 0.8
    least_speed: float = 0.5
    # A score is a speed over this many times the usual one, to a power. That gives the scale of appearance's scores.
    margin: float = 1.2
    power: float = 4.0
    # Seconds. A tick's greatest score is the median of those in this time, since an unusual thing stays so.
    sustained: float = 2.1


SPEED = SpeedRule()

_WINDOW = CELL // 2  # Pixels: the side of the square in which one flow is fitted.
_SMALLEST_SIDE = 8  # Pixels.
_TICKS_AT_ONCE = 256  # The flow of a whole block would take a gigabyte at the largest size.


def speeds(grey: Array, seconds: Array) -> Array:
    """Return the speed, in pixels a second, in each window of consecutive grey frames."""
    count, height, width = grey.shape
    if count < 2:
        return np.zeros((count, height // _WINDOW, width // _WINDOW), np.float32)
    steps = np.diff(seconds).astype(np.float32)
    usual_step = np.median(steps)
    fitted_ticks = _ticks_in(SPEED.fitted, seconds)
    flows = []
    for start in range(0, len(steps), _TICKS_AT_ONCE):
        first = max(start - fitted_ticks, 0)
        stop = start + _TICKS_AT_ONCE + fitted_ticks
        flow = _flow_at_best_size(grey[first : stop + 1], steps[first:stop] / usual_step, fitted_ticks)
        flows.append(flow[start - first :][:_TICKS_AT_ONCE])
    flows.append(flows[-1][-1:])  # The last frame has no next one.
    by_second: Array = np.concatenate(flows) / usual_step
    return by_second


def usual_speeds(samples: Sequence[Array]) -> Array:
    """Return the usual speed of what moves in each row of windows, from samples of `speeds`.

    Rows differ, since what is nearer to the camera seems faster. Weighting by squared speed leaves out what is still.
    """
    sampled = np.stack(samples).astype(np.float64)
    weights = np.square(sampled) + 1e-9
    by_row = np.average(sampled, axis=(0, 2), weights=weights)
    overall = np.average(sampled, weights=weights)
    return np.maximum(by_row, max(SPEED.least_share * overall, SPEED.least_speed)).astype(np.float32)


def motion_scores(window_speeds: Array, usual: Array, seconds: Array) -> Array:
    """Return how unusual the motion in each cell is: ``(n, row, column)``."""
    count, rows, columns = window_speeds.shape
    by_window = window_speeds / (SPEED.margin * usual[:, None])
    ratios = by_window.reshape(count, rows // 2, 2, columns // 2, 2).max(axis=(2, 4))
    greatest = ratios.max(axis=(1, 2))
    sustained = running_rank(greatest, _ticks_in(SPEED.sustained, seconds), mode="mirror")
    scores: Array = (ratios * (sustained / np.maximum(greatest, 1e-6))[:, None, None]) ** SPEED.power
    return scores


def _flow_at_best_size(grey: Array, steps: Array, fitted_ticks: int) -> Array:
    """Return the `_flow` in each window, from the size at which it can be followed."""
    frames = ndimage.gaussian_filter(grey.astype(np.float32), (0, SPEED.blur, SPEED.blur))
    fastest = _flow(frames, steps, fitted_ticks)
    for halvings in range(1, SPEED.sizes):
        if any(side % (2 * _WINDOW) or side < 2 * _SMALLEST_SIDE for side in frames.shape[1:]):
            break
        frames = halved(frames)
        scale = 2**halvings
        flow = _flow(frames, steps, fitted_ticks)
        flow[flow < SPEED.least_flow] = 0
        np.maximum(fastest, scale * flow.repeat(scale, axis=1).repeat(scale, axis=2), out=fastest)
    return fastest


def _flow(frames: Array, steps: Array, fitted_ticks: int) -> Array:
    """Return the size of the flow from each frame to the next, in pixels a usual step. A usual step is 1 long."""
    change = np.diff(frames, axis=0) / steps[:, None, None]
    # What comes in at the border has come from nowhere, and would seem very fast.
    change[:, [0, -1]] = 0
    change[:, :, [0, -1]] = 0
    down, across = np.gradient((frames[1:] + frames[:-1]) / 2, axis=(1, 2))

    def mean(product: Array) -> Array:
        rows = product[:, ::2] + product[:, 1::2]
        windows = (rows[:, :, ::2] + rows[:, :, 1::2]) / 4
        means: Array = ndimage.uniform_filter1d(windows, fitted_ticks, axis=0)
        return means

    ridge = SPEED.ridge + SPEED.change_share * mean(change * change)
    xx = mean(across * across) + ridge
    yy = mean(down * down) + ridge
    xy = mean(across * down)
    xt = mean(across * change)
    yt = mean(down * change)
    flow = np.hypot(yy * xt - xy * yt, xx * yt - xy * xt) / (xx * yy - xy * xy)
    pooled: Array = ndimage.uniform_filter(flow, (1, 2, 2))
    return pooled


def _ticks_in(length: float, seconds: Array) -> int:
    """Return the odd number of ticks that last about this many seconds."""
    if len(seconds) < 2:
        return 1
    ticks = length * (len(seconds) - 1) / (seconds[-1] - seconds[0])
    return 2 * int(ticks / 2) + 1
