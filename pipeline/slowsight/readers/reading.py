"""Any source as clips of uint8 frames at the stored size, with strictly increasing times."""

import math
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, islice
from typing import TypeVar

import numpy as np

from slowsight.core.errors import SlowsightError
from slowsight.core.remote import cause_of, is_access_error
from slowsight.readers import framing, timing
from slowsight.readers.images import image_files
from slowsight.readers.recording import Picture, Pixels, Recording, initial_facts
from slowsight.readers.stacks import arrays, hdf5, microscopes, tiff
from slowsight.readers.video import video_file
from slowsight.settings.reading import Options
from slowsight.sources import formats
from slowsight.sources.errors import UnreachableError, UnreadableError
from slowsight.sources.formats import Kind
from slowsight.sources.sources import Source

T = TypeVar("T")
Views = Pixels | list[Pixels]  # A frame for each region.

_READERS: dict[Kind, Callable[[Source, ExitStack], list[Recording]]] = {
    "video": video_file.recordings,
    "image": image_files.recordings,
    "tiff": tiff.recordings,
    "npy": arrays.npy_recordings,
    "zarr": arrays.zarr_recordings,
    "array": arrays.memory_recordings,
    "hdf5": hdf5.recordings,
    "nd2": microscopes.nd2_recordings,
    "czi": microscopes.czi_recordings,
    "lif": microscopes.lif_recordings,
}
# What the libraries for ND2, CZI and HEIC say of a truncated file.
_TRUNCATION_MESSAGE = re.compile("Invalid ChunkMap signature|Not enough data read|Unexpected end of file")
_BATCH_PICTURES = 16
_BYTE_RANGE = (0, 255)
_UNSTATED_STEP = 1e-3  # Seconds by which a repeated time is moved on, in a source that states no rate.


@dataclass(frozen=True)
class WindowRule:
    """When stray pixels are left out of a clip's intensity window."""

    # The share of a frame's pixels that may be hot or dead.
    strays: float = 1e-3
    # Strays are left out only if the other pixels take up less than this share of the whole range.
    narrow: float = 1 / 4


@dataclass(frozen=True)
class SmallMotionRule:
    """When what moves in a clip is too small for the stored size."""

    # Motion is looked for at up to this many times the stored size.
    detail: int = 8
    # A pixel moves if it changes by this share of the picture's range.
    visible: float = 0.1
    # Stored pixels that motion should cover: one patch of layer 1.
    least_pixels: int = 16
    # Frames. Checks become rarer as a clip goes on, until this many frames lie between two.
    longest_wait: int = 500


_WINDOW = WindowRule()
_MOTION = SmallMotionRule()


@contextmanager
def blaming_source() -> Iterator[None]:
    """Turn any failure into a reason to set the source aside. Decoders fail on damaged input in every way there is."""
    try:
        yield
    except (SlowsightError, MemoryError, CancelledError):
        raise
    except Exception as error:
        cause = cause_of(error)
        if is_access_error(error):
            raise UnreachableError(f"it cannot be read: {cause}") from error
        truncation = _TRUNCATION_MESSAGE.search(cause)
        if truncation:
            raise UnreadableError(f"it is truncated: reading it gives '{truncation[0]}'") from error
        raise UnreadableError(f"it cannot be read: {cause}") from error


@contextmanager
def opened(source: Source) -> Iterator[list[Recording]]:
    """Open the source's recordings, which are readable until the block ends."""
    if not source.size:
        raise UnreadableError("it is empty")
    if source.kind not in ("video", "array", "zarr"):
        remedy = formats.lacking(source.address)
        if remedy:
            raise UnreachableError(remedy)
    with ExitStack() as stack:
        with blaming_source():
            recordings = _READERS[source.kind](source, stack)
        if len(recordings) == 1:
            recordings[0].part = ""
        for recording in recordings:
            recording.facts |= initial_facts(source.options)
            if source.options.rate:
                _set_rate(recording, source.options.rate)
        yield recordings


def _set_rate(recording: Recording, rate: float) -> None:
    """Space the frames evenly at this rate, whatever the source says."""
    original = replace(recording)
    resume = original.resume

    def at_rate(pictures: Iterator[Picture], first: int) -> Iterator[Picture]:
        start = None
        duration = 0.0
        number = first
        for number, picture in enumerate(pictures, first):
            if picture.time is not None:
                if start is None:
                    start = picture.time
                duration = picture.time - start
            yield picture._replace(time=number / rate)
        source_rate = (number - first) / duration if duration > 0 else 1
        recording.facts.setdefault("pace", source_rate / rate)

    def estimate() -> tuple[int, float]:
        count, _ = original.estimate()
        recording.clock = "the setting rate"
        return count, count / rate

    recording.step = 1 / rate
    recording.estimate = estimate
    recording.pictures = lambda: at_rate(original.pictures(), 0)
    recording.stamps = lambda: [number / rate for number in range(len(original.stamps()))]
    if resume:
        recording.resume = lambda first: at_rate(resume(first), first)


def frames(
    recording: Recording, options: Options, pulse: Callable[[], None] = lambda: None
) -> Generator[tuple[float, Views], None, None]:
    """Yield each frame's seconds from the first, and each view of it. ``pulse`` is called for every frame decoded."""
    views = list(options.views().values())
    with blaming_source():
        pictures = pulsing(recording, pulse)
        first = next(pictures)
        check_regions(options, recording.facts["source_size"])
        draw = _draw_function(first, recording, views)

        # The window is in the units of the drawn pixels, and the source's window is in the source's units.
        window: tuple[float, float]
        if options.intensity:
            window = options.intensity
            source_window = window
        elif first.render(views[0]).dtype == np.uint8:
            window = _BYTE_RANGE
            source_window = (0, 2 ** max(recording.facts["bits"], 8) - 1)
        else:  # Finding the window takes a first pass over every picture.
            pictures.close()
            window = window_of(np.concatenate(draw(picture), axis=None) for picture in pulsing(recording, pulse))
            source_window = window
            pictures = pulsing(recording, pulse)
            first = next(pictures)

        watched = _noting_small_motion(chain([first], pictures), recording, views)
        for time, drawn in timed(recording, watched, options, draw):
            if isinstance(drawn, np.ndarray) and window == _BYTE_RANGE:
                yield time, drawn  # Regions that were drawn in one call are already as they are stored.
            else:
                yield time, [framing.finish(view, window, options) for view in drawn]
        recording.facts["intensity"] = source_window


def _draw_function(first: Picture, recording: Recording, views: Sequence[Options]) -> Callable[[Picture], Views]:
    """Return a function that draws every view of a picture. Many regions of a luma plane are drawn in one call."""

    def draw_apart(picture: Picture) -> Views:
        return [picture.render(view) for view in views]

    if len(views) == 1 or views[0].colour:
        return draw_apart
    first_canvas = first.luma()
    if not first_canvas:
        return draw_apart
    size = views[0].size
    layouts = [framing.layout(first_canvas.size, view, recording.facts["pixel_aspect"]) for view in views]
    regions = [layout.region for layout in layouts]
    is_padded = any(layout.size != size for layout in layouts)
    is_enlarged = any(height < size[0] or width < size[1] for _, _, height, width in regions)
    if is_padded or is_enlarged:
        return draw_apart

    from slowsight.readers.video.luma import Shrinker  # Numba takes a while to import.

    shrinker_for = cache(partial(Shrinker, regions, size))

    def draw_together(picture: Picture) -> Views:
        canvas = picture.luma()
        if not canvas or canvas.size != first_canvas.size:
            return draw_apart(picture)
        shrink = shrinker_for((int(canvas.black), int(canvas.white)))
        return shrink(canvas.values)

    return draw_together


def nominal_step(recording: Recording, first_time: float | None, fps: float | None) -> float:
    """Return the seconds after a frame at which to put one that has no usable time."""
    if recording.step:
        return recording.step
    if first_time is not None:
        return _UNSTATED_STEP
    return 1 / (fps or 1)


def timed(
    recording: Recording, pictures: Iterator[Picture], options: Options, draw: Callable[[Picture], T]
) -> Iterator[tuple[float, T]]:
    """Draw every picture in turn, and yield the drawings that ``fps`` keeps, with their seconds from the first."""
    first = next(pictures)
    has_times = first.time is not None or recording.step is not None
    step = nominal_step(recording, first.time, options.fps)
    stamped = ((picture.time, draw(picture)) for picture in chain([first], pictures))
    kept = timing.repaired(_in_batches(stamped), step)
    start = recording.origin
    if has_times and options.fps:
        kept = timing.thinned(kept, options.fps, start, options.rate)
    for time, drawn in kept:
        if start is None:
            start = time
        yield time - start, drawn

    recording.facts["offset"] = start
    recording.facts["timed"] = has_times or bool(options.fps)
    if options.fps and not has_times:
        recording.facts["thinned"] = False  # For frames without times, fps is only their rate.


def _in_batches(items: Iterator[T]) -> Iterator[T]:
    """Make several items before passing any on. Reading a picture pushes the caller's code out of the cache."""
    while True:
        batch = list(islice(items, _BATCH_PICTURES))
        if not batch:
            return
        yield from batch


def pulsing(recording: Recording, pulse: Callable[[], None]) -> Generator[Picture, None, None]:
    """Yield the recording's pictures, of which there must be one, and call ``pulse`` for each."""
    picture = None
    for picture in recording.pictures():
        pulse()
        yield picture
    if picture is None:
        raise UnreadableError("it has no frames")


def check_regions(options: Options, size: tuple[int, int]) -> None:
    """Raise if a region or the crop does not lie inside frames of this size."""
    for name, view in options.views().items():
        if not view.crop:
            continue
        top, left, height, width = view.crop
        if top + height > size[0] or left + width > size[1]:
            noun = f"region {name!r}" if name else "crop"
            raise UnreadableError(
                f"the {noun} (top, left, height, width) = {view.crop} lies outside its frames, which are "
                f"{size[0]} high and {size[1]} wide; correct it, and check with `slowsight preview`"
            )


def window_of(drawn: Iterable[Pixels]) -> tuple[float, float]:
    """Return a clip's least and greatest values, unless a few stray pixels would take up most of that range."""
    lowest = math.inf
    highest = -math.inf
    trimmed_lowest = math.inf
    trimmed_highest = -math.inf
    for frame in drawn:
        values = np.sort(frame, axis=None)
        strays = min(math.ceil(_WINDOW.strays * values.size), values.size - 1)
        lowest = min(lowest, float(values[0]))
        highest = max(highest, float(values[-1]))
        trimmed_lowest = min(trimmed_lowest, float(values[strays]))
        trimmed_highest = max(trimmed_highest, float(values[-1 - strays]))
    if highest == lowest:
        return lowest, lowest + 1
    if 0 < trimmed_highest - trimmed_lowest < _WINDOW.narrow * (highest - lowest):
        return trimmed_lowest, trimmed_highest
    return lowest, highest


def _noting_small_motion(
    pictures: Iterator[Picture], recording: Recording, views: Sequence[Options]
) -> Iterator[Picture]:
    """Pass the pictures on, and note if what moves in them is too small for the stored size, in every view."""
    height, width = views[0].size
    region_size = views[0].crop[2:] if views[0].crop else recording.facts["source_size"]
    zoom = min(_MOTION.detail, min(region_size) // min(height, width))
    detailed_views = [replace(view, size=(height * zoom, width * zoom), colour=False) for view in views]

    previous: list[Pixels] = []
    moving_pixels = 0.0  # The most that were seen to move, counted in stored pixels.
    next_check = 0
    for number, picture in enumerate(pictures):
        if zoom > 1 and number == next_check and moving_pixels < _MOTION.least_pixels:
            next_check = number + 1 + min(number // 2, _MOTION.longest_wait)
            drawn = [picture.render(view).astype(np.float32) for view in detailed_views]
            for before, after in zip(previous, drawn, strict=False):
                if before.shape == after.shape:
                    changed = np.abs(after - before) > _MOTION.visible * max(np.ptp(after), np.ptp(before))
                    moving_pixels = max(moving_pixels, changed.sum() / zoom**2)
            previous = drawn
        yield picture

    if 0 < moving_pixels < _MOTION.least_pixels:
        recording.note(
            f"moves only in parts too small to survive the resize to {height}×{width}; cut the subjects out "
            "with --follow N, crop to them, or use a larger size"
        )
