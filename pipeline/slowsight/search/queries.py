"""Queries as people name them: a moment or a range of a clip, an image file, or an array."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.within import FORMS, named
from slowsight.errors import FootageError, SettingsError
from slowsight.hierarchy import Array
from slowsight.media.formats import kind_of
from slowsight.media.recording import Options, UnreadableError
from slowsight.media.sources import Source
from slowsight.model.fitted import Model
from slowsight.store.records import ClipRecord
from slowsight.text import printable

_FORMS = f"{FORMS}, or give an image file"


@dataclass(frozen=True, eq=False)
class Query:
    """A frame as it looks and as the model sees it. If it is from the store, it is the middle of ``frames``."""

    label: str
    pixels: Array
    seen: Array
    frames: FrameRange | None = None


def stored(corpus: Corpus, frames: FrameRange, label: str = "") -> Query:
    label = label or f"{frames.clip.name}#{frames.start}"
    if not len(middle := frames.found_spread(1)):
        raise SettingsError(f"The subject was not found at {label}. `slowsight track` shows where it was.")
    return Query(label, corpus.frames(frames, middle)[0], corpus.seen(frames, middle)[0], frames)


def of_motion(corpus: Corpus, given: Any) -> list[Query]:
    """Return the queries that names of frames, of ranges or of whole clips stand for."""
    if isinstance(given, str | os.PathLike):
        name = os.fspath(given)
        if corpus.names.matching(name):
            return [stored(corpus, FrameRange.whole(corpus.clip(name)), name)]
        if kind_of(name) not in ("image", "tiff"):
            return [stored(corpus, named(corpus, name), name)]
    elif isinstance(given, Iterable) and (found := [one for each in given for one in of_motion(corpus, each)]):
        return found
    raise SettingsError(f"A search by motion takes stored footage, and not a picture. {FORMS}.")


def of_appearance(corpus: Corpus, given: Any, background: str | None) -> list[Query]:
    """Return the queries that a name, an array, a stack of arrays or a list of these stands for."""
    if isinstance(given, str | os.PathLike):
        name = os.fspath(given)
        if kind_of(name) in ("image", "tiff"):
            return [_outside(corpus, printable(name), _image(name), background)]
        return [stored(corpus, named(corpus, name), name)]
    if hasattr(given, "__array__") or hasattr(given, "__array_interface__"):
        from slowsight.media.axes import in_standard_order

        array = np.asarray(in_standard_order(given))
        if array.dtype.kind not in "OUT":
            if (
                array.dtype != np.uint8
                or array.ndim not in (2, 3, 4)
                or not array.size
                or (array.ndim == 4 and array.shape[3] > 4)
            ):
                raise FootageError(
                    f"A frame is a uint8 array, (y, x[, channel]), not {array.dtype} of shape {array.shape}."
                )
            several = array.ndim == 4 or (array.ndim == 3 and array.shape[2] > 4)
            stack = map(np.atleast_3d, array if several else array[None])
            return [_outside(corpus, f"array {n}", one, background) for n, one in enumerate(stack)]
    if isinstance(given, Iterable) and (
        found := [one for each in given for one in of_appearance(corpus, each, background)]
    ):
        return [
            replace(frame, label=f"array {n}")
            if not frame.frames and re.fullmatch(r"array \d+", frame.label)
            else frame
            for n, frame in enumerate(found)
        ]
    raise SettingsError(f"{_FORMS} or an array.")


def _image(name: str) -> Source:
    from slowsight.media import discovery

    found = discovery.discover(name)
    if len(found) != 1 or found[0].kind not in ("image", "tiff"):
        raise SettingsError(f"There is no image file {name}. {_FORMS}.")
    return found[0]


def _outside(corpus: Corpus, label: str, image: Source | Array, background: str | None) -> Query:
    """Return a picture that is not in the store, read as the background's clip was, or as all clips were."""
    model = corpus.model
    setting = model.resolved.applied_background
    if setting and not background:
        raise SettingsError(
            f"This model removes each clip's background, and {label} belongs to no clip. Name one from the same "
            "camera with --background CLIP or CLIP@TIME (in Python, background=)."
        )
    if background and not setting:
        raise SettingsError("This model does not remove backgrounds, so it has no use for one. Leave background out.")
    if background:
        timed = re.search(r"[@#][\d:.,]+$", background)
        like = named(corpus, background) if timed else FrameRange.whole(corpus.clip(background))
        pixels = _drawn(label, image, model, [like.clip])
        return Query(label, pixels, corpus.seen_as_if_at(pixels, like.clip, like.start))
    pixels = _drawn(label, image, model, corpus.clips)
    return Query(label, pixels, pixels)


def _drawn(label: str, image: Source | Array, model: Model, like: list[ClipRecord]) -> Array:
    from slowsight.media import framing, reading

    options = Options((model.shape[0], model.shape[1]), model.shape[2] == 3)
    if not isinstance(image, Source) and image.shape == model.shape:
        return image

    def shared(key: str) -> Any:
        values = [clip.reading.get(key) for clip in like]
        return values[0] if values and values.count(values[0]) == len(values) else None

    def as_they_were(size: tuple[int, ...], bits: int) -> Options:
        # A crop, or a window of counts, means something only for a picture from the same kind of camera.
        crop = shared("crop") if list(size) == shared("source_size") else None
        window = shared("intensity") if bits == shared("bits") else None
        return replace(
            options, resize=shared("resize") or "stretch", crop=crop and tuple(crop), intensity=window and tuple(window)
        )

    if not isinstance(image, Source):
        chosen = as_they_were(image.shape[:2], 8)
        return framing.finish(framing.render(image, chosen), chosen.intensity or (0, 255), chosen)
    try:
        with reading.opened(image) as (recording, *_):
            next(reading.frames(recording, options))
            chosen = as_they_were(recording.facts["source_size"], recording.facts["bits"])
            return next(reading.frames(recording, chosen))[1][0]
    except UnreadableError as error:
        raise FootageError(f"The image {label} cannot be used: {error}.") from None
