"""The queries that only an encoder or a vector can answer: phrases, vectors, and pictures at their own size."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.errors import SettingsError
from slowsight.core.text import one_line, printable
from slowsight.corpus.corpus import Corpus
from slowsight.features.encoded import encoder_records
from slowsight.questions.search import queries
from slowsight.questions.search.queries import Query

_NO_PICTURE = np.zeros((0, 0, 1), np.uint8)


def of_phrases(text: Any) -> list[Query]:
    """Return the queries for a phrase, or for a list of them."""
    return [Query(phrase, _NO_PICTURE, _NO_PICTURE, is_phrase=True) for phrase in phrases_in("text", text)]


def phrases_in(name: str, value: Any) -> list[str]:
    """Return the distinct phrases in an argument, or raise."""
    given = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not given or not all(isinstance(phrase, str) and phrase.strip() for phrase in given):
        raise SettingsError(f"{name} should be a phrase or a list of phrases, not {value!r:.40}.")
    return list(dict.fromkeys(printable(one_line(phrase)) for phrase in given))


def vectors_in(query: Any) -> Array | None:
    """Return a query as rows of vectors, or None if it is not that. A picture is uint8, and has at least two axes."""
    if isinstance(query, list | tuple) and len(query) == 1 and isinstance(query[0], str | os.PathLike):
        query = query[0]
    if isinstance(query, str | os.PathLike):
        return _in_file(query)
    try:
        array = np.asarray(query)
    except (TypeError, ValueError, RuntimeError):
        return None
    if array.dtype.kind not in "iuf" or not array.size:
        return None
    is_vectors = array.ndim == 1 or (array.ndim == 2 and array.dtype.kind == "f")
    return np.atleast_2d(array) if is_vectors else None


def _in_file(path: str | os.PathLike[str]) -> Array | None:
    """Return the vectors in a .npy file. A clip may have such a name too, and its file then holds frames."""
    if not (str(path).lower().endswith(".npy") and Path(path).is_file()):
        return None
    try:
        return vectors_in(np.load(path, mmap_mode="r", allow_pickle=False))
    except (OSError, ValueError, EOFError) as error:
        raise SettingsError(f"{os.fspath(path)} is not a NumPy file of numbers.") from error


def of_vectors(corpus: Corpus, vectors: Array, by: str) -> list[Query]:
    """Return the queries for rows of vectors, or raise unless they are like those that a search goes by."""
    widths = {"appearance": corpus.model.features}
    widths |= {name: record.width for name, record in encoder_records(corpus).items()}
    if by not in widths:
        raise SettingsError(f"A vector is matched by appearance or by an encoder's name, and not by {by}.")
    width = vectors.shape[1]
    if width != widths[by]:
        fitting = [name for name in widths if widths[name] == width]
        hint = f"Give by={fitting[0]!r}." if fitting else "A frame is a uint8 array."
        raise SettingsError(f"The query is a vector of {width} numbers, and those of {by} have {widths[by]}. {hint}")
    with np.errstate(over="ignore"):
        rows = np.array(vectors, np.float32)
    if not np.isfinite(rows).all() or not rows.any(axis=1).all():
        raise SettingsError("A vector that is a query must be finite, and not all zeros.")
    return [Query(f"vector {number}", _NO_PICTURE, _NO_PICTURE, vector=row) for number, row in enumerate(rows)]


def for_an_encoder(corpus: Corpus, query: Any) -> list[Query]:
    """Return the queries for names of footage, image files and uint8 arrays. A picture keeps its size, in RGB."""
    from slowsight.features.encoders.pictures import in_rgb
    from slowsight.questions.search.pictures import at_full_size

    asked = []
    for number, item in enumerate(queries.names_and_frames(query)):
        if isinstance(item, str) and (corpus.names.matching(item) or not queries.is_image(item)):
            asked += queries.of_footage(corpus, item)
            continue
        label = printable(item) if isinstance(item, str) else f"array {number}"
        pixels = at_full_size(label, queries.image_source(item)) if isinstance(item, str) else item
        colours = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., :1]
        asked.append(Query(label, in_rgb(colours), _NO_PICTURE))
    return asked
