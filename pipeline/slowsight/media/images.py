"""Still images, animations and folders of numbered images."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import IO

import numpy as np
from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError
from tifffile import TiffFileError

from slowsight.media import clock, framing, tiff
from slowsight.media.recording import Picture, Pixels, Recording, UnreadableError, check_frame_size, spread
from slowsight.media.sources import Source, kind_of

_FORMATS = ("AVIF", "BMP", "GIF", "JPEG", "JPEG2000", "PNG", "PPM", "WEBP")
_UNSTATED_DELAY = 0.1  # What viewers take a delay of zero to mean.
_PLAIN_MODES = ("L", "RGB", "I", "F", "I;16", "I;16B", "I;16L")


def recordings(source: Source, stack: ExitStack) -> list[Recording]:
    """The one clip of an image, an animation or a sequence."""

    def pictures() -> Iterator[Picture]:
        with suppress(Exception), source.open(source.members[0] if source.members else None) as file:
            # Damaged EXIF costs only the date. A damaged picture is reported below.
            recording.facts |= clock.of_exif(Image.open(file, formats=(*_FORMATS, "TIFF")).getexif())
        return drawable(_sequence(source, source.members) if source.members else _animation(source))

    def some(most: int) -> Iterator[tuple[int, Picture]]:
        numbers = spread(len(source.members), most)
        return zip(numbers, drawable(_sequence(source, [source.members[n] for n in numbers])), strict=True)

    def drawable(frames: Iterable[tuple[float | None, Pixels]]) -> Iterator[Picture]:
        for time, pixels in frames:
            recording.facts |= {"source_size": pixels.shape[:2], "bits": 8 * pixels.itemsize}
            yield Picture(time, partial(framing.render, pixels))

    def estimate() -> tuple[int, None]:
        if source.members:
            return len(source.members), None
        with source.open() as file:
            return getattr(Image.open(file, formats=_FORMATS), "n_frames", 1), None

    recording = Recording(pictures, estimate, some=some if source.members else None)
    if source.members:
        recording.stamps = lambda: [None] * len(source.members)
        recording.resume = lambda first: drawable(_sequence(source, source.members[first:]))
    return [recording]


def _sequence(source: Source, members: Sequence[str]) -> Iterator[tuple[None, Pixels]]:
    for member in members:
        with source.open(member) as file:
            try:
                pixels = tiff.still(file) if kind_of(member) == "tiff" else next(_frames(file))[1]
            except (UnreadableError, OSError, ValueError, TiffFileError) as error:
                raise UnreadableError(f"its image {member} cannot be read: {error}") from None
        yield None, pixels


def _animation(source: Source) -> Iterator[tuple[float | None, Pixels]]:
    with source.open() as file:
        yield from _frames(file)


def _frames(file: IO[bytes]) -> Iterator[tuple[float | None, Pixels]]:
    header = file.read(26)
    try:
        image = Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        raise UnreadableError("it is not an image that can be opened") from None
    check_frame_size(image.height, image.width)
    if image.format == "PNG" and header[24] == 16 and image.mode in ("RGB", "RGBA"):
        import imagecodecs  # Pillow would drop the low byte, which may hold most of the signal.

        file.seek(0)
        yield None, imagecodecs.png_decode(file.read())
    elif getattr(image, "is_animated", False) and image.format != "MPO":  # MPO is a JPEG with previews.
        time = 0.0
        for frame in ImageSequence.Iterator(image):
            yield time, _pixels(frame)
            time += frame.info.get("duration", 0) / 1000 or _UNSTATED_DELAY
    else:
        yield None, _pixels(image)


def _pixels(image: Image.Image) -> Pixels:
    upright = ImageOps.exif_transpose(image)
    if upright.mode not in _PLAIN_MODES or (upright.has_transparency_data and upright.mode in ("L", "RGB")):
        upright = upright.convert("RGBA")
    return np.atleast_3d(np.asarray(upright))
