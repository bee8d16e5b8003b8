"""From what a user names or hands in to typed queries. No later step of a search reads a name."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.errors import FootageError, SettingsError
from slowsight.core.text import printable
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.within import FORMS, named
from slowsight.sources.formats import kind_of
from slowsight.sources.sources import Source

_FORMS = f"{FORMS}, or give an image file"
_IMAGE_KINDS = ("image", "tiff")
_MOST_CHANNELS = 4  # An array whose last axis is longer is a stack of grey frames.
_ENDS_IN_A_MOMENT = re.compile(r"[@#][\d:.,]+$")


@dataclass(frozen=True, eq=False)
class Query:
    """A frame as it looks and as the model sees it. If it is from the store, it is the middle of ``frames``.

    A query that is a ``vector``, or whose label ``is_phrase``, has empty pictures.
    """

    label: str
    pixels: Array
    seen: Array
    frames: FrameRange | None = None
    cameras: frozenset[str] = frozenset()  # Those whose scene a picture from outside was found to show.
    vector: Array | None = None
    is_phrase: bool = False


def is_image(name: str) -> bool:
    return kind_of(name) in _IMAGE_KINDS


def stored(corpus: Corpus, frames: FrameRange, label: str = "") -> Query:
    """Return the query for a stored frame or range."""
    if not label:
        label = f"{frames.clip.name}#{frames.start}"
    middle = frames.found_spread(1)
    if not len(middle):
        raise SettingsError(f"The subject was not found at {label}. `slowsight track` shows where it was.")
    return Query(label, corpus.frames(frames, middle)[0], corpus.seen(frames, middle)[0], frames)


def of_footage(corpus: Corpus, query: Any) -> list[Query]:
    """Return the queries for the name of a frame, a range or a whole clip, or for a list of such names."""
    queries = []
    if isinstance(query, str | os.PathLike):
        name = os.fspath(query)
        if corpus.names.matching(name):
            queries.append(stored(corpus, FrameRange.whole(corpus.clip(name)), name))
        elif not is_image(name):
            queries.append(stored(corpus, named(corpus, name), name))
    elif isinstance(query, Iterable):
        for item in query:
            queries += of_footage(corpus, item)
    if not queries:
        raise SettingsError(f"Unless it is by appearance, a search takes stored footage, and not a picture. {FORMS}.")
    return queries


def of_appearance(corpus: Corpus, query: Any, background: str | None) -> list[Query]:
    """Return the queries for a name, an array, a stack of arrays, or a list of these."""
    queries = []
    for number, item in enumerate(names_and_frames(query)):
        if not isinstance(item, str):
            queries.append(_outside(corpus, f"array {number}", item, background))
        elif is_image(item):
            queries.append(_outside(corpus, printable(item), image_source(item), background))
        else:
            queries.append(stored(corpus, named(corpus, item), item))
    return queries


def names_and_frames(query: Any) -> Iterator[str | Array]:
    """Yield each name and each ``(y, x, channel)`` frame in a query, however its lists are nested."""
    if isinstance(query, str | os.PathLike):
        yield os.fspath(query)
        return
    if hasattr(query, "__array__") or hasattr(query, "__array_interface__"):
        from slowsight.readers.stacks.axes import in_standard_order

        array = np.asarray(in_standard_order(query))
        holds_names = array.dtype.kind in "OUT"
        if not holds_names:
            yield from _frames_of(array)
            return
    items = list(query) if isinstance(query, Iterable) else []
    if not items:
        raise SettingsError(f"{_FORMS} or an array.")
    for item in items:
        yield from names_and_frames(item)


def _frames_of(array: Array) -> list[Array]:
    """Return the frames of an array that is one frame, or a stack of them."""
    has_channels = array.ndim > 2 and array.shape[-1] <= _MOST_CHANNELS
    with_channels = array if has_channels else array[..., None]
    if array.dtype != np.uint8 or with_channels.ndim not in (3, 4) or not array.size:
        raise FootageError(f"A frame is a uint8 array, (y, x[, channel]), not {array.dtype} of shape {array.shape}.")
    return list(with_channels) if with_channels.ndim == 4 else [with_channels]


def image_source(name: str) -> Source:
    from slowsight.readers.probes import PROBES
    from slowsight.sources import discovery

    sources = discovery.discover(name, PROBES)
    if len(sources) != 1 or sources[0].kind not in _IMAGE_KINDS:
        raise SettingsError(f"There is no image file {name}. {_FORMS}.")
    return sources[0]


def _outside(corpus: Corpus, label: str, image: Source | Array, background: str | None) -> Query:
    """Return the query for a picture that is not in the store. It is read as its background's clip, or all, were."""
    from slowsight.questions.search.pictures import as_if_stored
    from slowsight.questions.search.scenes import placed

    if background:
        frames = _background_frames(corpus, background)
        pixels = as_if_stored(label, image, corpus.model, [frames.clip])
        return Query(label, pixels, corpus.seen_as_if_at(pixels, frames.clip, frames.start))
    if corpus.model.resolved.applied_background:
        pixels, seen, cameras = placed(corpus, label, image)
        return Query(label, pixels, seen, cameras=cameras)
    pixels = as_if_stored(label, image, corpus.model, corpus.clips)
    return Query(label, pixels, pixels)


def _background_frames(corpus: Corpus, background: str) -> FrameRange:
    """Return the frames whose background a picture is said to share."""
    if not corpus.model.resolved.applied_background:
        raise SettingsError("This model does not remove backgrounds, so it has no use for one. Leave background out.")
    if _ENDS_IN_A_MOMENT.search(background):
        return named(corpus, background)
    return FrameRange.whole(corpus.clip(background))
