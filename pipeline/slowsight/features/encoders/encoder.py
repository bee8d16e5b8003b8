"""What every encoder can do, and the checks of what it gives."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.errors import EncoderError

MOST_NUMBERS = 1 << 14  # In one vector. A piece of footage holds thousands of vectors in memory.


class Words(NamedTuple):
    """A vector for each of some phrases. ``scale`` × cosine + ``bias`` is the log of the odds that a picture fits one.

    The defaults suit models that were trained as CLIP was, and state no bias.
    """

    vectors: Array
    scale: float = 100
    bias: float = -30

    def log_odds(self, cosines: Array) -> Array:
        return self.scale * cosines + self.bias


class Encoder(Protocol):
    """It can be sent to a task. ``device`` is cpu, gpu or auto."""

    def of_pictures(self, pictures: Array, device: str) -> Array:
        """Return ``(n, width)`` in float32 for uint8 RGB pictures, ``(n, y, x, 3)``."""

    def of_phrases(self, phrases: Sequence[str], device: str) -> Words:
        """Return the vectors of phrases, if the encoder reads words."""


def cosines(first: Array, second: Array) -> Array:
    """Return ``(first, second)`` for two sets of rows. It is in float64, since near 1 the last digits matter."""
    products: Array = _unit_length(first.astype(float)) @ _unit_length(second.astype(float)).T
    return products


def _unit_length(vectors: Array) -> Array:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    unit: Array = vectors / np.maximum(lengths, np.finfo(np.float32).tiny)
    return unit


def checked_vectors(values: Any, rows: int, owner: str, noun: str = "frame") -> Array:
    """Return values as ``(rows, width)`` in float32, or raise with a sentence about their ``owner``."""
    if hasattr(values, "detach"):  # PyTorch's tensors may lie on a GPU, or have a type that NumPy lacks.
        values = values.detach().float().cpu()
    try:
        array = np.asarray(values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise EncoderError(f"{owner} gave a {type(values).__name__} that is no array of numbers: {error}") from error
    if array.dtype.kind not in "biuf":
        raise EncoderError(f"{owner} gave {values!r:.40}, and should give an array of real numbers.")
    if array.ndim != 2 or len(array) != rows or not array.shape[1]:
        raise EncoderError(f"{owner} gave the shape {array.shape}, not ({rows}, width), with a row for each {noun}.")
    if array.shape[1] > MOST_NUMBERS:
        raise EncoderError(f"{owner} gave vectors of {array.shape[1]:,} numbers. Reduce them to {MOST_NUMBERS:,}.")
    with np.errstate(over="ignore"):
        vectors = array.astype(np.float32)
    if not np.isfinite(vectors).all():
        raise EncoderError(f"{owner} gave NaN or infinite values. Every number must be finite in float32.")
    return vectors
