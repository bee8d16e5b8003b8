"""A file that the user dropped on the page: whether it is a picture or a video, and how it looks."""

import io
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from slowsight.core.arrays import Array
from slowsight.core.errors import FootageError
from slowsight.readers import framing, reading
from slowsight.readers.recording import Recording
from slowsight.settings.reading import Options
from slowsight.sources import formats
from slowsight.sources.errors import UnreadableError
from slowsight.sources.sources import Source

# The readers go by a file's extension. A file that its own does not fit is tried under each of these.
_OTHER_EXTENSIONS = (".png", ".tif", ".mp4")
# A stated intensity spares a deep stack the first pass over all its frames.
_PROBE = Options((1, 1), True, intensity=(0, 255))

_PREVIEW_SIDE = 256
_PREVIEW_FRAMES = 100
_LONGEST_STEP = 0.2  # Seconds. A time-lapse, or a stack without times, is shown at this pace.


class DroppedFile(NamedTuple):
    """A file under a name by which the readers can read it. It is a video if it has more than one frame."""

    source: Source
    is_video: bool


def read_dropped(path: Path) -> DroppedFile:
    """Return what a file holds, whatever its name says. Raise if it is neither a picture nor a video."""
    reason = formats.unsupported(path.name)
    for source in _sources_for(path):
        try:
            with reading.opened(source) as (recording, *_):
                frames = _first_frames(recording, 2, _PROBE)
        except UnreadableError as error:
            if source.address == str(path):
                reason = str(error)
        else:
            return DroppedFile(source, len(frames) > 1)
    refusal = f"{path.name} is not a picture or a video that can be read"
    raise FootageError(f"{refusal}: {reason}." if reason else f"{refusal}.")


def preview_of(dropped: DroppedFile) -> bytes:
    """Return a small WebP of a picture, or of the start of a video, as the readers decode it."""
    with reading.opened(dropped.source) as (recording, *_):
        _first_frames(recording, 1, _PROBE)  # This fills in the recording's facts.
        frames = _first_frames(recording, _PREVIEW_FRAMES, Options(_preview_size(recording), True))
    images = [framing.image_of(pixels) for _, pixels in frames]
    last_time, _ = frames[-1]
    step = min(last_time / max(len(frames) - 1, 1), _LONGEST_STEP)
    file = io.BytesIO()
    images[0].save(file, "webp", save_all=True, append_images=images[1:], duration=round(1000 * step), method=0)
    return file.getvalue()


def _sources_for(path: Path) -> Iterator[Source]:
    """Yield the file as each kind of source that it may be, starting with the kind that its name announces."""
    for extension in dict.fromkeys([path.suffix, *_OTHER_EXTENSIONS]):
        named = path.with_suffix(extension)
        kind = formats.kind_of(named.name)
        if kind is None:
            continue
        with suppress(FileExistsError):
            named.hardlink_to(path)
        yield Source(str(named), path.name, kind, path.stat().st_size, 0.0)


def _first_frames(recording: Recording, count: int, options: Options) -> list[tuple[float, Array]]:
    with closing(reading.frames(recording, options)) as frames:
        return [(time, views[0]) for time, views in islice(frames, count)]


def _preview_size(recording: Recording) -> tuple[int, int]:
    height, stored_width = recording.facts["source_size"]
    width = stored_width * recording.facts.get("pixel_aspect", 1)
    scale = min(_PREVIEW_SIDE / max(height, width), 1)
    return max(round(height * scale), 1), max(round(width * scale), 1)
