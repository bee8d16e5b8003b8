"""Any source as clips of uint8 frames at the stored size, with strictly increasing times."""

import errno
import math
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain

import numpy as np

from slowsight.errors import SlowsightError
from slowsight.media import arrays, framing, images, tiff, timing, video
from slowsight.media.recording import Options, Picture, Pixels, Recording, UnreachableError, UnreadableError
from slowsight.media.sources import Kind, Source

_READERS: dict[Kind, Callable[[Source, ExitStack], list[Recording]]] = {
    "video": video.recordings,
    "image": images.recordings,
    "tiff": tiff.recordings,
    "npy": arrays.npy_recordings,
    "zarr": arrays.zarr_recordings,
    "array": arrays.memory_recordings,
}
_NETWORK_LIBRARIES = ("aiobotocore", "aiohttp", "botocore", "requests")
_PASSING_ERRORS = (errno.EBUSY, errno.EIO, errno.EMFILE, errno.ESTALE)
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
        kind = UnreachableError if _of_access(error) else UnreadableError
        raise kind(f"it cannot be read: {getattr(error, 'strerror', None) or error}") from error


def _of_access(error: Exception) -> bool:
    """Decoders raise OSError too, but with no number, or as FFmpeg's."""
    library = type(error).__module__.partition(".")[0]
    if isinstance(error, PermissionError | FileNotFoundError | ConnectionError | TimeoutError):
        return True
    return library in _NETWORK_LIBRARIES or (library != "av" and getattr(error, "errno", None) in _PASSING_ERRORS)


@contextmanager
def opened(source: Source) -> Iterator[list[Recording]]:
    """The source's clips, readable until the block ends."""
    if not source.size:
        raise UnreadableError("it is empty")
    with ExitStack() as stack:
        with blaming_source():
            found = _READERS[source.kind](source, stack)
        if len(found) == 1:
            found[0].part = ""
        yield found


def frames(
    recording: Recording, options: Options, pulse: Callable[[], None] = lambda: None
) -> Generator[tuple[float, Pixels], None, None]:
    """Each frame with its seconds from the first. ``pulse`` is called for every frame decoded, kept or not."""
    with blaming_source():
        pictures = _pulsing(recording, pulse)
        if (first := next(pictures, None)) is None:
            raise UnreadableError("it has no frames")
        window, full = options.intensity or (0, 255), None
        if not options.intensity and first.render(options).dtype == np.uint8:
            full = (0, 2 ** max(recording.facts["bits"], 8) - 1)
        elif not options.intensity:
            pictures.close()
            window = _window(picture.render(options) for picture in _pulsing(recording, pulse))
            first = next(pictures := _pulsing(recording, pulse))

        timed = first.time is not None or recording.step is not None
        step = (recording.step or 1e-3) if timed else 1 / (options.fps or 1)
        watched = _watch_motion(chain([first], pictures), recording, options)
        stream = timing.repaired(((picture.time, picture.render(options)) for picture in watched), step)
        start = recording.origin
        for time, drawn in timing.thinned(stream, options.fps, start) if timed and options.fps else stream:
            start = time if start is None else start
            yield time - start, framing.finish(drawn, window, options)
        recording.facts |= {"offset": start, "timed": timed or bool(options.fps), "intensity": full or window}


def _pulsing(recording: Recording, pulse: Callable[[], None]) -> Generator[Picture, None, None]:
    for picture in recording.pictures():
        pulse()
        yield picture


def _window(drawn: Iterator[Pixels]) -> tuple[float, float]:
    """A clip's least and greatest values, unless a few stray pixels would take up most of that range."""
    lowest, highest = np.full(2, math.inf), np.full(2, -math.inf)
    for frame in drawn:
        values = np.sort(frame, axis=None)
        stray = min(math.ceil(_OUTLIERS * values.size), values.size - 1)
        lowest, highest = (np.minimum(lowest, values[[0, stray]]), np.maximum(highest, values[[-1, -1 - stray]]))
    whole, trimmed = highest - lowest
    chosen = int(0 < trimmed < whole / 4)
    return float(lowest[chosen]), float(highest[chosen] if whole else lowest[0] + 1)


def _watch_motion(pictures: Iterator[Picture], recording: Recording, options: Options) -> Iterator[Picture]:
    """Pass the pictures on, and note if what moves in them is too small for the stored size."""
    finer = min(_DETAIL, min(recording.facts["source_size"]) // min(options.size))
    detail = replace(options, size=(options.size[0] * finer, options.size[1] * finer), colour=False)
    before, moving, due = None, 0.0, 0
    for index, picture in enumerate(pictures):
        if finer > 1 and index == due and moving < _LEAST_MOVING_PIXELS:
            due = index + 1 + min(index // 2, 500)
            now = picture.render(detail).astype(np.float32)
            if before is not None and before.shape == now.shape:
                changed = np.abs(now - before) > _VISIBLE * max(np.ptp(now), np.ptp(before))
                moving = max(moving, changed.sum() / finer**2)
            before = now
        yield picture
    if 0 < moving < _LEAST_MOVING_PIXELS:
        recording.note(
            f"moves only in parts too small to survive the resize to {options.size[0]}×{options.size[1]}; "
            "crop to them, or use a larger size"
        )
