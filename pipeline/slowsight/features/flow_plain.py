"""The flow of every pixel between two frames, and its counts, written against the array API for any device."""

import numpy as np

from slowsight.core.arrays import Array
from slowsight.features.flow import DIRECTIONS, FLOW, PLACES, ROUNDING, SPEEDS, Counts, shared, turns_and_speeds
from slowsight.hierarchy.device import beside, namespace


def counted(grey: Array, first: Array, second: Array, unit: float) -> Counts:
    """Count the moving pixels between pairs of grey frames, whose edges are repeated once."""
    xp = namespace(grey)
    blurred = _blurred(grey)
    before = xp.take(blurred, beside(grey, first, xp.int64), axis=0)
    after = xp.take(blurred, beside(grey, second, xp.int64), axis=0)
    count, height, width = before.shape
    change = xp.reshape(after - before, (count, -1))
    weights = _weights(change)
    rows, columns = np.indices((height, width)).reshape(2, -1)
    mean_x, deviation_x, across = _places(beside(grey, columns), weights)
    mean_y, deviation_y, down = _places(beside(grey, rows), weights)

    u, v = _flow(before, after)
    turns, speeds = turns_and_speeds(xp.reshape(u, (count, -1)), xp.reshape(v, (count, -1)), unit)
    directions = _shared_around(turns) * weights[:, None, :]
    places = shared(down, PLACES)[..., :, None] * shared(across, PLACES)[..., None, :]
    light = [xp.sum(xp.where(is_counted, weights, 0.0), axis=1) for is_counted in (change > 0, change < 0)]
    return Counts(
        speed=directions @ shared(speeds, SPEEDS),
        place=directions @ xp.reshape(places, (count, -1, PLACES**2)),
        light=xp.stack(light, axis=1),
        moments=xp.concat([mean_x, mean_y, deviation_x, deviation_y], axis=1),
    )


def _blurred(grey: Array) -> Array:
    """Return frames smoothed by the kernel (1, 2, 1) / 4, down and then across, without their repeated edges."""
    lines = (grey[:, :-2, :] + grey[:, 2:, :] + 2 * grey[:, 1:-1, :]) / 4
    blurred: Array = (lines[:, :, :-2] + lines[:, :, 2:] + 2 * lines[:, :, 1:-1]) / 4
    return blurred


def _weights(change: Array) -> Array:
    """Return how much each pixel counts. It must change by one grey level more than four times the median change."""
    xp = namespace(change)
    sizes = xp.abs(change)
    median = xp.sort(sizes, axis=1, stable=False)[:, (sizes.shape[1] - 1) // 2, None]
    eighths = xp.floor(8 * (median + ROUNDING))
    noise = xp.minimum((eighths + 0.5) / 2, FLOW.most_noise)
    excess = xp.maximum(sizes - (noise + 1), 0.0)
    weights: Array = excess / (excess + FLOW.half_weight)
    return weights


def _places(coordinates: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Return the mean and the deviation of what moves along one axis, and where each pixel lies among the bins."""
    xp = namespace(weights)
    shares = weights / xp.maximum(xp.sum(weights, axis=1, keepdims=True), 1e-30)
    mean = xp.sum(shares * coordinates, axis=1, keepdims=True)
    offsets = coordinates - mean
    deviation = xp.sqrt(xp.sum(shares * offsets * offsets, axis=1, keepdims=True)) + 0.5
    return mean, deviation, offsets / (deviation * FLOW.place_step) + PLACES // 2


def _flow(before: Array, after: Array) -> tuple[Array, Array]:
    """Return each pixel's flow in x and y (Lucas and Kanade, 1981). The pixels at the edges have no slopes."""
    xp = namespace(before)
    both = before + after
    across = (both[:, 1:-1, 2:] - both[:, 1:-1, :-2]) / 4
    down = (both[:, 2:, 1:-1] - both[:, :-2, 1:-1]) / 4
    later = (after - before)[:, 1:-1, 1:-1]
    xx = _window_sums(across * across) + FLOW.ridge
    yy = _window_sums(down * down) + FLOW.ridge
    xy = _window_sums(across * down)
    xt = _window_sums(across * later)
    yt = _window_sums(down * later)
    determinant = xp.maximum(xx * yy - xy * xy, 1.0)
    return (xy * yt - yy * xt) / determinant, (xy * xt - xx * yt) / determinant


def _window_sums(inner: Array) -> Array:
    """Return the sum over the window around each pixel, of values that are given for all but the edges."""
    _, rows, columns = inner.shape
    sums: Array = beside(inner, _band(rows)) @ inner @ beside(inner, _band(columns).T)
    return sums


def _band(inner: int) -> Array:
    """Return which of the inner pixels of a line lie in the window of each of its pixels."""
    distances = np.abs(np.arange(inner + 2)[:, None] - np.arange(1, inner + 1))
    is_in_window: Array = distances <= FLOW.window // 2
    return is_in_window


def _shared_around(turns: Array) -> Array:
    """Return each pixel's share in each direction, as ``(pair, direction, pixel)``."""
    xp = namespace(turns)
    half = DIRECTIONS / 2
    offsets = turns[:, None, :] - beside(turns, np.arange(DIRECTIONS)[:, None])
    shares: Array = xp.maximum(1 - xp.abs((offsets + half) % DIRECTIONS - half), 0.0)
    return shares
