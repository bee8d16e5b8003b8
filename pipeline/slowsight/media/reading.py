"""Any source as clips of uint8 frames at the stored size, with strictly increasing times."""

import math
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain, islice
from typing import TypeVar

import numpy as np

from slowsight.errors import SlowsightError
from slowsight.media import arrays, formats, framing, hdf5, images, microscopes, tiff, timing, video
from slowsight.media.formats import Kind
from slowsight.media.recording import Options, Picture, Pixels, Recording, UnreachableError, UnreadableError
from slowsight.media.sources import Source
from slowsight.remote import cause_of, is_of_access

T = TypeVar("T")
Views = Pixels | list[Pixels]  # A frame for each region.

_READERS: dict[Kind, Callable[[Source, ExitStack], list[Recording]]] = {
    "video": video.recordings,
    "image": images.recordings,
    "tiff": tiff.recordings,
    "npy": arrays.npy_recordings,
    "zarr": arrays.zarr_recordings,
    "array": arrays.memory_recordings,
    "hdf5": hdf5.recordings,
    "nd2": microscopes.nd2_recordings,
    "czi": microscopes.czi_recordings,
    "lif": microscopes.lif_recordings,
}
_OF_TRUNCATION = re.compile("Invalid ChunkMap signature|Not enough data read|Unexpected end of file")  # ND2, CZI, HEIC
_RUN = 16
_OUTLIERS = 1e-3  # The share of a frame's pixels that may be hot or dead.
_DETAIL = 8  # Motion is also looked for at this many times the stored size,
_VISIBLE = 0.1  # as a change of this share of the picture's range,
_LEAST_MOVING_PIXELS = 16  # and should cover this many stored pixels: one patch of layer 1.


@contextmanager
def blaming_source() -> Iterator[None]:
    """Decoders fail on damaged input in every way there is. Each becomes a reason to set the source aside."""
    try:
        yield
    except (SlowsightError, MemoryError, CancelledError):
        raise
    except Exception as error:
        kind = UnreachableError if is_of_access(error) else UnreadableError
        cause = cause_of(error)
        if kind is UnreadableError and (end := _OF_TRUNCATION.search(cause)):
            raise kind(f"it is truncated: reading it gives '{end[0]}'") from error
        raise kind(f"it cannot be read: {cause}") from error


@contextmanager
def opened(source: Source) -> Iterator[list[Recording]]:
    """The source's clips, readable until the block ends."""
    if not source.size:
        raise UnreadableError("it is empty")
    if source.kind not in ("video", "array", "zarr") and (remedy := formats.lacking(source.address)):
        raise UnreachableError(remedy)
    with ExitStack() as stack:
        with blaming_source():
            found = _READERS[source.kind](source, stack)
        if len(found) == 1:
            found[0].part = ""
        for recording in found:
            recording.facts |= source.hints.facts()
            if source.hints.rate:
                _set_rate(recording, source.hints.rate)
        yield found


def _set_rate(recording: Recording, rate: float) -> None:
    """Space the frames evenly at this rate, whatever the source says."""
    pictures, estimate, stamps, resume = recording.pictures, recording.estimate, recording.stamps, recording.resume

    def paced(stream: Iterator[Picture], first: int) -> Iterator[Picture]:
        began, lasted, number = None, 0.0, first
        for number, picture in enumerate(stream, first):
            if picture.time is not None:
                began = picture.time if began is None else began
                lasted = picture.time - began
            yield picture._replace(time=number / rate)
        recording.facts.setdefault("pace", ((number - first) / lasted if lasted > 0 else 1) / rate)

    def expected() -> tuple[int, float]:
        count = estimate()[0]
        recording.clock = "the setting rate"
        return count, count / rate

    recording.pictures, recording.estimate, recording.step = lambda: paced(pictures(), 0), expected, 1 / rate
    recording.stamps = lambda: [number / rate for number in range(len(stamps()))]
    recording.resume = resume and (lambda first: paced(resume(first), first))


def frames(
    recording: Recording, options: Options, pulse: Callable[[], None] = lambda: None
) -> Generator[tuple[float, Views], None, None]:
    """Each frame's seconds from the first, and each view of it. ``pulse`` is called for every frame decoded."""
    views = list(options.views().values())

    with blaming_source():
        pictures = pulsing(recording, pulse)
        first = next(pictures)
        check_regions(options, recording.facts["source_size"])
        draw, window, full = _drawing(first, recording, views), options.intensity or (0, 255), None
        if not options.intensity and first.render(views[0]).dtype == np.uint8:
            full = (0, 2 ** max(recording.facts["bits"], 8) - 1)
        elif not options.intensity:
            pictures.close()
            window = window_of(np.concatenate(draw(picture), axis=None) for picture in pulsing(recording, pulse))
            first = next(pictures := pulsing(recording, pulse))
        for time, drawn in timed(recording, _watch_motion(chain([first], pictures), recording, views), options, draw):
            as_stored = isinstance(drawn, np.ndarray) and window == (0, 255)
            yield time, drawn if as_stored else [framing.finish(each, window, options) for each in drawn]
        recording.facts["intensity"] = full or window


def _drawing(first: Picture, recording: Recording, views: Sequence[Options]) -> Callable[[Picture], Views]:
    """Return the way to draw every view of a picture. Many regions of a luma plane are drawn in one call."""

    def each(picture: Picture) -> Views:
        return [picture.render(view) for view in views]

    if len(views) == 1 or views[0].colour or not (plane := first.luma()):
        return each
    size, places = views[0].size, [framing.layout(plane.size, view, recording.facts["pixel_aspect"]) for view in views]
    regions = np.array([place.region for place in places])
    if any(place.size != size for place in places) or (regions[:, 2:] < size).any():
        return each
    from slowsight.media.luma import shrink  # Numba takes a while to import.

    def together(picture: Picture) -> Views:
        if not (canvas := picture.luma()) or canvas.size != plane.size:
            return each(picture)
        return shrink(canvas.values, regions, size, int(canvas.black), int(canvas.white))

    return together


def timed(
    recording: Recording, pictures: Iterator[Picture], options: Options, draw: Callable[[Picture], T]
) -> Iterator[tuple[float, T]]:
    """Draw every picture in turn, and yield those that ``fps`` keeps, with their seconds from the first."""
    first = next(pictures)
    stamped = first.time is not None or recording.step is not None
    step = (recording.step or 1e-3) if stamped else 1 / (options.fps or 1)
    stream = timing.repaired(_in_runs((picture.time, draw(picture)) for picture in chain([first], pictures)), step)
    start = recording.origin
    for time, drawn in timing.thinned(stream, options.fps, start, options.rate) if stamped and options.fps else stream:
        start = time if start is None else start
        yield time - start, drawn
    recording.facts |= {"offset": start, "timed": stamped or bool(options.fps)}
    if options.fps and not stamped:
        recording.facts["thinned"] = False  # For frames without times, fps is only their rate.


def _in_runs(items: Iterator[T]) -> Iterator[T]:
    """Draw several pictures before passing any on. Reading one pushes the caller's code out of the cache."""
    while run := list(islice(items, _RUN)):
        yield from run


def pulsing(recording: Recording, pulse: Callable[[], None]) -> Generator[Picture, None, None]:
    """Yield the recording's pictures, of which there must be one, and call ``pulse`` for each."""
    picture = None
    for picture in recording.pictures():
        pulse()
        yield picture
    if picture is None:
        raise UnreadableError("it has no frames")


def check_regions(options: Options, size: tuple[int, int]) -> None:
    for name, box in options.regions or ((None, options.crop),):
        if box and (box[0] + box[2] > size[0] or box[1] + box[3] > size[1]):
            raise UnreadableError(
                f"the {f'region {name!r}' if name else 'crop'} (top, left, height, width) = {box} lies outside its "
                f"frames, which are {size[0]} high and {size[1]} wide; correct it, and check with `slowsight preview`"
            )


def window_of(drawn: Iterable[Pixels]) -> tuple[float, float]:
    """A clip's least and greatest values, unless a few stray pixels would take up most of that range."""
    lowest, highest = np.full(2, math.inf), np.full(2, -math.inf)
    for frame in drawn:
        values = np.sort(frame, axis=None)
        stray = min(math.ceil(_OUTLIERS * values.size), values.size - 1)
        lowest, highest = (np.minimum(lowest, values[[0, stray]]), np.maximum(highest, values[[-1, -1 - stray]]))
    whole, trimmed = highest - lowest
    chosen = int(0 < trimmed < whole / 4)
    return float(lowest[chosen]), float(highest[chosen] if whole else lowest[0] + 1)


def _watch_motion(pictures: Iterator[Picture], recording: Recording, views: Sequence[Options]) -> Iterator[Picture]:
    """Pass the pictures on, and note if what moves in them is too small for the stored size, in every view."""
    size, seen = views[0].size, views[0].crop[2:] if views[0].crop else recording.facts["source_size"]
    finer = min(_DETAIL, min(seen) // min(size))
    details = [replace(view, size=(size[0] * finer, size[1] * finer), colour=False) for view in views]
    before, moving, due = list[Pixels](), 0.0, 0
    for index, picture in enumerate(pictures):
        if finer > 1 and index == due and moving < _LEAST_MOVING_PIXELS:
            due = index + 1 + min(index // 2, 500)
            drawn = [picture.render(detail).astype(np.float32) for detail in details]
            for then, now in zip(before, drawn, strict=False):
                if then.shape == now.shape:
                    changed = np.abs(now - then) > _VISIBLE * max(np.ptp(now), np.ptp(then))
                    moving = max(moving, changed.sum() / finer**2)
            before = drawn
        yield picture
    if 0 < moving < _LEAST_MOVING_PIXELS:
        recording.note(
            f"moves only in parts too small to survive the resize to {size[0]}×{size[1]}; cut the subjects out "
            "with --follow N, crop to them, or use a larger size"
        )
