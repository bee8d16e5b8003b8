"""Choose the few frames that an encoder sees, and fill in the vectors of the rest. This is not from the paper.

An encoder's vector is taken to be a Gaussian process over the frames, in which two frames are alike if the hierarchy
and their coarse pixels find them alike, or if they are near in time. Filling in is then kernel ridge regression, and
each frame is chosen to leave the least variance unexplained.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from skimage.measure import block_reduce

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange

_BLOCK_FRAMES = 256


@dataclass(frozen=True)
class FillingRule:
    """The process. Two frames' covariance is exp(-distance), where the codes of a piece have a variance of 1."""

    # Cells along each side of a frame's coarse pixels. They hold the light and the places that the hierarchy ignores.
    cells: int = 16
    # The variance that is shared by frames that are near in time,
    in_time: float = 0.2
    # and that falls by a factor of e over this many of the mean gaps between seen frames.
    gaps: float = 2
    # The variance of the mean, which is unknown.
    of_mean: float = 10
    # The variance that belongs to one frame alone.
    noise: float = 0.04
    # The most frames among which to choose. They are evenly spaced.
    candidates: int = 1024


FILLING = FillingRule()


def codes_of(corpus: Corpus, frames: FrameRange) -> Array:
    """Return the embedding and the coarse pixels of each frame that shows the subject, scaled to count alike."""
    height, width, _ = frames.clip.shape
    cell = (1, math.ceil(height / FILLING.cells), math.ceil(width / FILLING.cells), 1)
    coarse = [block_reduce(corpus.frames(block), cell, np.mean) for block in frames.blocks(_BLOCK_FRAMES)]
    parts = [corpus.embedding(frames), np.concatenate(coarse).reshape(len(frames), -1)]
    is_found = frames.found()
    return np.hstack([_standardised(part[is_found]) for part in parts], dtype=np.float32) / np.float32(math.sqrt(2))


def _standardised(values: Array) -> Array:
    centred: Array = values - values.mean(axis=0, dtype=np.float64)
    spread = math.sqrt(np.square(centred).sum(axis=1).mean())
    return centred / spread if spread else centred


def choose(codes: Array, count: int) -> Array:
    """Return ``count`` increasing rows. Each in turn is the one that explains the most of the variance that is left."""
    rows = np.linspace(0, len(codes) - 1, min(len(codes), max(FILLING.candidates, count))).round().astype(int)
    left = _covariance(codes, rows, rows, count)
    is_chosen = np.zeros(len(rows), bool)
    for _ in range(count):
        variances = left.diagonal() + FILLING.noise
        gains = np.einsum("ij,ij->i", left, left) / variances
        best = np.where(is_chosen, -np.inf, gains).argmax()
        is_chosen[best] = True
        left -= np.outer(left[best], left[best] / variances[best])
    chosen: Array = rows[is_chosen]
    return chosen


def fill(codes: Array, seen: Array, vectors: Array) -> Array:
    """Return a vector for every row, given the ``vectors`` of the rows ``seen``. Those stay as they are."""
    covariance = _covariance(codes, np.arange(len(codes)), seen, len(seen))
    mean = vectors.mean(axis=0, dtype=np.float64)
    weights = np.linalg.solve(covariance[seen] + FILLING.noise * np.eye(len(seen)), vectors - mean)
    filled: Array = (mean + covariance @ weights).astype(np.float32)
    filled[seen] = vectors
    return filled


class Estimate(NamedTuple):
    """A number for each row. Its variance is ``doubts`` times a scale, which is about ``misfit`` for each seen row."""

    values: Array
    doubts: Array
    misfit: float


class Process:
    """The process over some rows, for one number that is nearly linear in their vectors, such as a cosine."""

    def __init__(self, codes: Array, seen_count: int) -> None:
        self._codes = codes
        self._seen_count = max(seen_count, 1)
        self._columns: dict[int, Array] = {}  # Each seen row's covariance with every row.

    def estimate(self, values: Array, was_seen: Array) -> Estimate:
        """Return the estimate from the ``values`` that were seen. The others count only if none was."""
        seen = np.flatnonzero(was_seen)
        own_variance = 1 + FILLING.in_time + FILLING.of_mean + FILLING.noise
        if not len(seen):
            return Estimate(values, np.full(len(values), own_variance), 0)
        covariance = self._covariance_of(seen)
        whitening = np.linalg.inv(np.linalg.cholesky(covariance[:, seen] + FILLING.noise * np.eye(len(seen))))
        factors = whitening @ covariance
        mean = values[seen].mean(dtype=np.float64)
        surprises = whitening @ (values[seen] - mean)
        filled = np.where(was_seen, values, mean + surprises @ factors)
        doubts = np.where(was_seen, 0, own_variance - np.square(factors).sum(axis=0))
        return Estimate(filled, doubts, float(surprises @ surprises))

    def _covariance_of(self, seen: Array) -> Array:
        new = np.setdiff1d(seen, list(self._columns))
        covariance = _covariance(self._codes, new, np.arange(len(self._codes)), self._seen_count)
        self._columns |= zip(new.tolist(), covariance, strict=True)
        return np.stack([self._columns[row] for row in seen.tolist()])


def _covariance(codes: Array, rows: Array, columns: Array, seen_count: int) -> Array:
    by_looks = np.exp(-cdist(codes[rows], codes[columns]))
    mean_gap = len(codes) / seen_count
    by_time = np.exp(-np.abs(rows[:, None] - columns) / (FILLING.gaps * mean_gap))
    covariance: Array = by_looks + FILLING.in_time * by_time + FILLING.of_mean
    return covariance
