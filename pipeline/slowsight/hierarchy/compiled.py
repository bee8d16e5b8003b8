"""The usual layers, compiled for float32 on a CPU. `layers.py` defines what they compute, and tests compare."""

import math
from functools import cache, lru_cache

import numpy as np

from slowsight.hierarchy import Array, simd
from slowsight.hierarchy.bases import LandmarkBasis
from slowsight.hierarchy.geometry import Window, child_index
from slowsight.hierarchy.kernels import GaussianUnits
from slowsight.hierarchy.layers import ContrastEncoding, Features, Layer, PixelLayer, ProjectionLayer, Step
from slowsight.jit import jit

_EACH_CELL = Window((1, 1), (1, 1))


def compile_layer(part: Layer | Features) -> Step:
    """A faster function with the same result, or the part itself if there is none."""
    match part:
        case PixelLayer(window, ContrastEncoding() as encoding, sharpness):
            return _pixel_codes(window, encoding, math.sqrt(sharpness / 2))
        case ProjectionLayer(window, LandmarkBasis(landmarks), weights, sharpness):
            respond, project = _gaussian_units(landmarks), _product(window, weights * math.sqrt(sharpness))
            return lambda codes: project(respond(codes))
        case Features(LandmarkBasis(landmarks), window):
            respond = _gaussian_units(landmarks)
            return lambda codes: (children := window.gather(respond(codes))).reshape(*children.shape[:3], -1)
    return part


def _product(window: Window, matrix: Array, exponentiate: bool = False) -> Step:
    """The function that multiplies each patch's stacked children by a matrix."""
    panels, children = simd.packed(matrix), len(window.offsets)

    def multiply(cells: Array) -> Array:
        n, height, width, depth = cells.shape
        if children * depth != len(matrix):
            raise ValueError(f"{children} children of {depth} features cannot multiply {len(matrix)} rows.")
        starts, runs, length = _addresses(window, cells.shape)
        rows, columns = window.grid((height, width))
        out = simd.product(cells.ravel(), starts, runs, length, panels, matrix.shape[1], exponentiate)
        return out[: n * rows * columns].reshape(n, rows, columns, -1)

    return multiply


@lru_cache(maxsize=128)
def _addresses(window: Window, shape: tuple[int, int, int, int]) -> tuple[Array, Array, int]:
    """Where in a flat grid each patch begins, where its runs of neighbouring children do, and their length."""
    n, height, width, depth = shape
    index = child_index(window, (height, width)) * depth
    first = index[..., 0].ravel()
    starts = (np.arange(n)[:, None] * (height * width * depth) + first).ravel()
    together = 1 if window.disk else window.size[1]
    return np.pad(starts, (0, -len(starts) % simd.ROWS)), index[0, 0, ::together] - first[0], together * depth


def _gaussian_units(centres: Array) -> Step:
    units = GaussianUnits(centres)
    respond = _product(_EACH_CELL, units.exponent, exponentiate=True)
    return lambda codes: respond(
        _extended(codes.reshape(-1, len(units.origin)), units.origin).reshape(*codes.shape[:3], -1)
    )


@jit
def _extended(codes: Array, origin: Array) -> Array:
    count, depth = codes.shape
    out = np.empty((count, depth + 2), np.float32)
    for row in range(count):
        square = np.float32(0)
        for k in range(depth):
            out[row, k] = value = codes[row, k] - origin[k]
            square += value * value
        out[row, depth], out[row, depth + 1] = square, 1
    return out


def _pixel_codes(window: Window, encoding: ContrastEncoding, scale: float) -> Step:
    @cache
    def centring(channels: int) -> Step:
        size = len(window.offsets) * channels
        return _product(window, (np.eye(size) - encoding.mean_removal / size) / (127.5 * math.sqrt(size)))

    def encode(pixels: Array) -> Array:
        vectors = centring(pixels.shape[3])(pixels - 127.5)
        codes = _normalised(vectors.reshape(-1, vectors.shape[3]), encoding.contrast_floor, scale)
        return codes.reshape(*vectors.shape[:3], -1)

    return encode


@jit
def _normalised(vectors: Array, floor: float, length: float) -> Array:
    """Each row with the floor as one more column, brought to this length."""
    count, depth = vectors.shape
    out, factors = np.empty((count, depth + 1), np.float32), np.empty(count, np.float32)
    for row in range(count):
        square = np.float32(floor * floor)
        for k in range(depth):
            square += vectors[row, k] * vectors[row, k]
        factors[row] = square
    for row in range(count):
        factors[row] = np.float32(length) / np.sqrt(factors[row])
    for row in range(count):
        factor = factors[row]
        for k in range(depth):
            out[row, k] = vectors[row, k] * factor
        out[row, depth] = np.float32(floor) * factor
    return out
