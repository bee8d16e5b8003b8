"""How the front of a body differs from its back."""

import math

from slowsight.core.jit import jit
from slowsight.readers.recording import Pixels
from slowsight.tracking.subjects.blobs import AXIS, FLOOR, LENGTH, LEVEL, WIDTH, X, Y

# A `profile` has this many bands along the body's axis, and as many beside it.
_BANDS = 6
PROFILE = 2 * _BANDS


@jit
def profile(contrast: Pixels, body: Pixels, out: Pixels) -> None:
    """Fill ``out`` with how the front of a body differs from its back, out to a body's length from the centre.

    The first half is the bands along its axis, and the second half the bands beside it. Turning the body round negates
    them all. The samples lie in seven lines along the body, of which the middle three span two thirds of its width.
    Each band takes three samples from each line.
    """
    height, width = contrast.shape
    cos = math.cos(body[AXIS])
    sin = math.sin(body[AXIS])
    samples = 3 * _BANDS
    scale = math.copysign(max(abs(body[LEVEL] - body[FLOOR]), 1), body[LEVEL] - body[FLOOR])
    out[:] = 0
    for sample in range(-samples, samples):
        along = (sample + 0.5) / samples * body[LENGTH]
        from_centre = sample if sample >= 0 else -1 - sample
        for line in range(-3, 4):
            across = line / 4.5 * body[WIDTH]
            x = body[X] + along * cos - across * sin
            y = body[Y] + along * sin + across * cos
            if 0 <= y < height - 1 and 0 <= x < width - 1:
                band = from_centre // 3
                if abs(line) > 1:
                    band += _BANDS
                out[band] += math.copysign(1 / 9, along) * min(max(_interpolated(contrast, x, y) / scale, -2), 2)


@jit
def _interpolated(picture: Pixels, x: float, y: float) -> float:
    row = int(y)
    column = int(x)
    upper = picture[row, column] + (x - column) * (picture[row, column + 1] - picture[row, column])
    lower = picture[row + 1, column] + (x - column) * (picture[row + 1, column + 1] - picture[row + 1, column])
    return float(upper + (y - row) * (lower - upper))
