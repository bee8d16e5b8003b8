"""A picture from outside the store, drawn as the stored frames were."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from slowsight.core.arrays import Array
from slowsight.core.errors import FootageError
from slowsight.model.fitted import Model
from slowsight.readers import framing
from slowsight.settings.reading import Options
from slowsight.sources.errors import UnreadableError
from slowsight.sources.sources import Source
from slowsight.store.records import ClipRecord

T = TypeVar("T")
_OptionsFor = Callable[[tuple[int, int], int], Options]  # Given an image's size and its bits.


def as_if_stored(label: str, image: Source | Array, model: Model, clips: Sequence[ClipRecord]) -> Array:
    """Return an image file or a uint8 frame in the model's shape, read with the settings that some clips share."""
    height, width, channels = model.shape
    plain = Options((height, width), channels == 3)
    if isinstance(image, Source):
        return _read_image(label, image, plain, partial(_options_like, clips, plain))
    if image.shape == model.shape:
        return image
    options = _options_like(clips, plain, image.shape[:2], bits=8)
    return framing.finish(framing.render(image, options), options.intensity or (0, 255), options)


def at_full_size(label: str, source: Source) -> Array:
    """Return an image file upright and in uint8 colour, at its own size."""
    return _read_image(label, source, Options((1, 1), True), lambda size, _: Options(size, True))


def _read_image(label: str, source: Source, plain: Options, options_for: _OptionsFor) -> Array:
    from slowsight.readers import reading

    try:
        with reading.opened(source) as (recording, *_):
            next(reading.frames(recording, plain))  # This fills in the recording's facts.
            options = options_for(recording.facts["source_size"], recording.facts["bits"])
            _, (frame, *_) = next(reading.frames(recording, options))
            return frame
    except UnreadableError as error:
        raise FootageError(f"The image {label} cannot be used: {error}.") from None


def _options_like(clips: Sequence[ClipRecord], plain: Options, size: Sequence[int], bits: int) -> Options:
    """Return the options that the clips share. A crop or a window of counts applies only to a like camera."""
    readings = [clip.reading for clip in clips]
    options = replace(plain, resize=_shared(reading.resize for reading in readings) or "stretch")
    if tuple(size) == _shared(reading.source_size for reading in readings):
        options = replace(options, crop=_shared(reading.crop for reading in readings))
    if bits == _shared(reading.bits for reading in readings):
        options = replace(options, intensity=_shared(reading.intensity for reading in readings))
    return options


def _shared(values: Iterable[T]) -> T | None:
    """Return the one value that all have, or None if they differ."""
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None
