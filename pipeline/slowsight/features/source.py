"""`FeatureSource`: one way to give each frame a vector.

To add a source, write a module like this one, and list its source in `registry.SOURCES`::

    def _compute(request: Request) -> dict[str, Array]:
        pixels = request.corpus.frames(request.frames)
        return {"brightness": pixels.mean(axis=(1, 2, 3))[:, None]}

    BRIGHTNESS = FeatureSource("brightness", version=1, width=1, compute=_compute)

Its vectors are then stored, verified and pruned, and questions take ``by="brightness"``.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.store.kinds import SOURCE_NAME
from slowsight.store.records import ClipRecord

STORED_TYPE = "float16"


@dataclass(frozen=True)
class Request:
    """The frames for which vectors are wanted, the names of the wanted sources, and the device to compute on."""

    corpus: Corpus
    frames: FrameRange
    names: Sequence[str]
    device: str = "cpu"


def as_float32(stored: Array) -> Array:
    return stored.astype(np.float32)


@dataclass(frozen=True)
class FeatureSource:
    """A vector of ``width`` numbers for each frame.

    Attributes
    ----------
    name
        What users give as ``by``, and the name of the stored array: lower-case letters, digits and underscores.
    version
        Raise it with any change to the vectors. Stored vectors are then computed again, and kept classifiers are
        learned again.
    compute
        Returns ``(frames, width)`` for each of the request's names. A frame's vector must not depend on where the
        request begins or ends, and must fit in float16. Sources with the same function share one pass over the
        frames, and are stored together.
    compute_at
        Optionally, a quicker way to the vectors of a clip's scattered frames.
    decode
        Turns stored vectors into the float32 vectors that questions use.
    in_words
        Optionally, what a classifier says that it learned from. By default that is the name.
    is_encoded
        Whether `encode` added it to one store. Its vectors are then only read, by ``compute_at``.
    """

    name: str
    version: int
    width: int
    compute: Callable[[Request], Mapping[str, Array]]
    compute_at: Callable[[Corpus, ClipRecord, Array], Array] | None = None
    decode: Callable[[Array], Array] = as_float32
    in_words: Callable[[Corpus], str] | None = None
    is_encoded: bool = False

    def __post_init__(self) -> None:
        if not self.is_encoded and not re.fullmatch(SOURCE_NAME, self.name):
            raise ValueError(f"Name a source of features in lower-case letters, digits and _, not {self.name!r}.")


def by_pass(sources: Iterable[FeatureSource]) -> list[list[FeatureSource]]:
    """Group the sources that share a pass over the frames."""
    groups = defaultdict[object, list[FeatureSource]](list)
    for source in sources:
        groups[source.compute].append(source)
    return list(groups.values())


def compute_pass(
    corpus: Corpus, frames: FrameRange, sources: Sequence[FeatureSource], device: str = "cpu"
) -> dict[str, Array]:
    """Return the vectors of sources that share a pass, by name and as they are stored."""
    names = [source.name for source in sources]
    computed = sources[0].compute(Request(corpus, frames, names, device))
    vectors = {}
    for source in sources:
        rows = np.asarray(computed[source.name], STORED_TYPE)
        expected = (len(frames), source.width)
        if rows.shape != expected:
            raise ValueError(f"The source of features {source.name!r} gave the shape {rows.shape}, not {expected}.")
        vectors[source.name] = rows
    return vectors
