"""Still images, animations and folders of numbered images."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from typing import IO

import numpy as np
from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError
from tifffile import TiffFileError

from slowsight.media import clock, film, formats, framing, ordering, tiff
from slowsight.media.formats import kind_of
from slowsight.media.recording import (
    Options,
    Picture,
    Pixels,
    Recording,
    UnreachableError,
    UnreadableError,
    check_frame_size,
    spread,
)
from slowsight.media.sources import Source
from slowsight.remote import is_of_access

_FORMATS = ("AVIF", "BMP", "GIF", "JPEG", "JPEG2000", "PNG", "PPM", "WEBP")
_BY_EXTENSION = ("PCX", "QOI", "SGI", "TGA")  # Some have no mark by which to tell them from other data.
_UNSTATED_DELAY = 0.1  # What viewers take a delay of zero to mean.
_PLAIN_MODES = ("L", "RGB", "I", "F", "I;16", "I;16B", "I;16L")
_PROBED = 5


def recordings(source: Source, stack: ExitStack) -> list[Recording]:
    """The one clip of an image, an animation or a sequence."""
    if source.members:
        return [_Sequence(source).recording]

    def pictures() -> Iterator[Picture]:
        recording.facts |= _started(source, None)
        with source.open() as file:
            for time, pixels in _frames(file, source.address):
                recording.facts |= {"source_size": pixels.shape[:2], "bits": 8 * pixels.itemsize}
                yield Picture(time, partial(framing.render, pixels))

    def estimate() -> tuple[int, None]:
        if formats.extension_of(source.address) in film.CODECS:
            return 1, None
        with source.open() as file:
            image = _opened(file, source.address)
            recording.facts["source_size"], recording.clock = image.size[::-1], "its delays" * _is_animated(image)
            return getattr(image, "n_frames", 1) if recording.clock else 1, None

    recording = Recording(pictures, estimate)
    return [recording]


class _Sequence:
    """Images in the order in which they were taken, all at the first one's bit depth."""

    def __init__(self, source: Source) -> None:
        self._source, self._earlier = source, source.hints.earlier
        self.recording = Recording(self._from, self._estimate, some=self._some, resume=self._from)
        self.recording.stamps = lambda: self._timeline[1]

    @cached_property
    def _timeline(self) -> tuple[Sequence[str], Sequence[float | None]]:
        """The images in order, and their times. EXIF counts for more than names do."""
        source, recording, members = self._source, self.recording, self._source.members
        times: Sequence[float | None] = source.naming.seconds
        notes, recording.clock = source.naming.notes, "its names" * bool(times)
        has_exif = not self._earlier and any(self._taken([members[n] for n in spread(len(members), _PROBED)]))
        if has_exif and (found := ordering.by_exif(members, list(self._taken(members)))):
            order, times, remarks = found
            members, notes, recording.clock = tuple(members[n] for n in order), (*notes, *remarks), "EXIF"
        if times and source.hints.fps and not source.hints.rate:
            notes = (
                *notes,
                f"has times in {recording.clock}, but `fps` was taken for its rate; leave it out to use them",
            )
            times, recording.clock = (), ""
        recording.notes += notes
        recording.facts |= _started(source, members[0]) or clock.of_text(source.naming.started)
        return members, times or [None] * len(members)

    def _taken(self, members: Sequence[str]) -> Iterator[float | None]:
        for member, file in zip(members, self._source.open_in_turn(members), strict=True):
            time = None
            with file, _ignoring_damage():
                time = clock.taken(_opened(file, member, "TIFF").getexif())
            yield time

    def _estimate(self) -> tuple[int, float | None]:
        members, times = self._timeline
        with self._source.open(members[0]) as file, suppress(UnreadableError):
            self.recording.facts["source_size"] = _opened(file, members[0], "TIFF").size[::-1]
        return len(members), times[-1]

    def _from(self, first: int = 0) -> Iterator[Picture]:
        return self._pictures(range(first, len(self._source.members)))

    def _some(self, most: int) -> Iterator[tuple[int, Picture]]:
        numbers = spread(len(self._source.members), most)
        return zip(numbers, self._pictures(numbers), strict=True)

    def _pictures(self, numbers: Sequence[int]) -> Iterator[Picture]:
        members, times = self._timeline
        files = self._source.open_in_turn(members[number] for number in numbers if number)
        for number in numbers:
            pixels = _still(next(files), members[number], self._earlier) if number else self._first
            first = pixels if self._earlier else self._first
            self.recording.facts |= {"source_size": first.shape[:2], "bits": 8 * first.itemsize}
            yield Picture(times[number], partial(self._render, self._at_depth(pixels, first.dtype), first.shape[:2]))

    @cached_property
    def _first(self) -> Pixels:
        member = self._timeline[0][0]
        return _still(self._source.open(member), member, self._earlier)

    def _at_depth(self, pixels: Pixels, depth: np.dtype[np.generic]) -> Pixels:
        if pixels.dtype.name == depth.name or pixels.dtype.kind == depth.kind == "f":
            return pixels
        if "f" in (pixels.dtype.kind, depth.kind):
            raise UnreadableError(
                "its images mix whole and floating-point values, which have no common scale; convert them"
            )
        self.recording.note("mixes bit depths, and each image was scaled from the whole range of its own")
        # Pillow holds 16 bits in 32.
        have, want = (min(np.iinfo(kind.name).max, 65535) for kind in (pixels.dtype, depth))
        return np.asarray(np.rint(pixels * (want / have)).clip(0, want), depth)

    def _render(self, pixels: Pixels, first: tuple[int, int], options: Options) -> Pixels:
        if options.crop and pixels.shape[:2] != first:
            self.recording.note(framing.RESCALED)
        return framing.render(pixels, framing.rescaled(options, first, pixels.shape[:2]))


def _still(file: IO[bytes], name: str, earlier: bool) -> Pixels:
    with file:
        try:
            return tiff.still(file, earlier) if kind_of(name) == "tiff" else next(_frames(file, name))[1]
        except (UnreadableError, OSError, ValueError, TiffFileError) as error:
            kind = UnreachableError if is_of_access(error) else UnreadableError
            raise kind(f"its image {name} cannot be read: {error}") from None


@contextmanager
def _ignoring_damage() -> Iterator[None]:
    """Damaged EXIF costs only the time. A damaged picture is reported when it is read."""
    try:
        yield
    except Exception as error:
        if is_of_access(error):
            raise


def _started(source: Source, member: str | None) -> dict[str, str]:
    with source.open(member) as file, _ignoring_damage():
        return clock.of_exif(_opened(file, member or source.address, "TIFF").getexif())
    return {}


def _opened(file: IO[bytes], name: str, *more_formats: str) -> Image.Image:
    """Read an image's header."""
    file.seek(0)
    extension = formats.extension_of(name)
    is_heif = extension in formats.HEIF and file.read(8)[4:] == b"ftyp"
    more_formats += tuple(each for each in _BY_EXTENSION if each == extension.upper())
    file.seek(0)
    try:
        if is_heif:
            from pillow_heif import HeifImageFile

        image: Image.Image = HeifImageFile(file) if is_heif else Image.open(file, formats=(*_FORMATS, *more_formats))
    except (UnidentifiedImageError, SyntaxError):
        raise UnreadableError("it is not an image that can be opened") from None
    check_frame_size(image.height, image.width)
    return image


def _is_animated(image: Image.Image) -> bool:
    # MPO and HEIF hold previews or bursts.
    return getattr(image, "is_animated", False) and image.format not in ("MPO", "HEIF")


def _frames(file: IO[bytes], name: str) -> Iterator[tuple[float | None, Pixels]]:
    if (extension := formats.extension_of(name)) in film.CODECS:
        yield None, film.pixels_of(file.read(), extension)
        return
    header, image = file.read(26), _opened(file, name)
    if image.format == "PNG" and header[24] == 16 and image.mode in ("RGB", "RGBA"):
        import imagecodecs  # Pillow would drop the low byte, which may hold most of the signal.

        file.seek(0)
        yield None, imagecodecs.png_decode(file.read())
    elif _is_animated(image):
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
