"""The loops that read a frame's own pixels. They take the fields of a `Canvas`, and give levels from 0 to 255."""

import math

import numpy as np

from slowsight.jit import jit
from slowsight.media.recording import Box, Canvas, Pixels


def reduced(canvas: Canvas, box: Box, factor: int) -> Pixels:
    """Return a box in grey and in float32, with each square of ``factor`` pixels averaged into one."""
    sums = np.empty(box[3] // factor * factor * canvas.channels, np.float32)
    return _reduced(canvas.values, canvas.channels, canvas.black, canvas.white, box, factor, sums)


@jit
def _reduced(values: Pixels, channels: int, black: float, white: float, box: Box, factor: int, sums: Pixels) -> Pixels:
    out, run = np.empty((box[2] // factor, box[3] // factor), np.float32), factor * channels
    gain, floor = np.float32(255 / (white - black) / (factor * run)), np.float32(black * factor * run)
    for row in range(out.shape[0]):
        sums[:] = 0
        for y in range(box[0] + row * factor, box[0] + (row + 1) * factor):
            line = values[y, box[1] * channels :]
            for x in range(len(sums)):
                sums[x] += line[x]
        target = out[row]
        target[:] = -floor
        for offset in range(run):
            for column in range(len(target)):
                target[column] += sums[np.uint64(column * run + offset)]
        target *= gain
    return out


@jit
def cut(
    values: Pixels,
    channels: int,
    black: float,
    white: float,
    box: Box,
    centre: complex,
    right: complex,
    down: complex,
    out: Pixels,
) -> None:
    """Fill ``out`` with the pixels around a centre. Beyond the box, its edge is repeated.

    Points are x + iy. ``right`` and ``down`` are the steps in the source from one pixel of ``out`` to the next.
    Each is the mean of the source's pixels under it, or is interpolated where there are too few.
    """
    rows, columns = out.shape[:2]
    scale = max(abs(right), abs(down))
    n = 1 if scale < 1.5 else math.ceil(scale - 0.1)
    corner = centre - (columns - 1 / n) / 2 * right - (rows - 1 / n) / 2 * down
    low_x, low_y = np.float32(box[1]), np.float32(box[0])
    high_x, high_y = np.float32(box[1] + box[3] - 1), np.float32(box[0] + box[2] - 1)
    step_x, step_y, half = np.float32(right.real), np.float32(right.imag), np.float32(0.5)
    flat, stride = values.reshape(-1), values.shape[1]
    sums, places = np.empty(columns, np.float32), np.empty(columns, np.uint32)
    gain, floor = np.float32(255 / (white - black) / n**2), np.float32(black * n**2)
    for row in range(rows):
        for channel in range(out.shape[2]):
            sums[:], own = 0, min(channel, channels - 1)
            for sample in range(n * n):
                start = corner + (row + sample // n / n) * down + sample % n / n * right
                x0, y0 = np.float32(start.real), np.float32(start.imag)
                if n > 1:
                    for column in range(columns):
                        x = min(max(x0 + np.float32(column) * step_x, low_x), high_x)
                        y = min(max(y0 + np.float32(column) * step_y, low_y), high_y)
                        places[column] = np.int32(y + half) * stride + np.int32(x + half) * channels + own
                    for column in range(columns):
                        sums[column] += flat[places[column]]
                    continue
                for column in range(columns):
                    x = min(max(x0 + np.float32(column) * step_x, low_x), high_x)
                    y = min(max(y0 + np.float32(column) * step_y, low_y), high_y)
                    at, a, b = int(y) * stride + int(x) * channels + own, x - int(x), y - int(y)
                    beside, below = channels * (x < high_x), stride * (y < high_y)
                    upper = (1 - a) * flat[at] + a * flat[at + beside]
                    sums[column] = (1 - b) * upper + b * ((1 - a) * flat[at + below] + a * flat[at + below + beside])
            for column in range(columns):
                out[row, column, channel] = min(max((sums[column] - floor) * gain + half, 0), 255)
