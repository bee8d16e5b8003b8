"""An outside video, read as a stream of reels."""

import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from slowsight.errors import FootageError, SettingsError
from slowsight.hierarchy import Array
from slowsight.media import discovery, reading
from slowsight.media.recording import Options, Picture, UnreadableError
from slowsight.media.sources import Source
from slowsight.search.excerpts.pieces import USUAL_RATE
from slowsight.search.excerpts.reels import Reel

REEL_FRAMES, OVERLAP_FRAMES = 1024, 64
_SIDE, _LEAST_STEP = 96, 1 / 40


def source_of(video: Any) -> Source:
    if hasattr(video, "ndim"):
        return Source("the array", "the array", "array", video.nbytes, 0.0, array=video)
    if not isinstance(video, str | os.PathLike):
        raise SettingsError(f"The query is a video's path or an array of frames, not a {type(video).__name__}.")
    found = discovery.discover(name := os.fspath(video))
    if len(found) != 1:
        cause = f"holds {len(found):,} videos. Name one" if found else "is not there, or holds no video. Check the path"
        raise SettingsError(f"The query {name} {cause}.")
    return replace(found[0], name=name)


def reels(source: Source, colour: bool, fps: float | None) -> Iterator[Reel]:
    """Yield a video's frames in blocks that overlap a little. ``fps`` is the rate of one that has no times."""
    try:
        with reading.opened(source) as (recording, *_):
            frames, seconds, is_new, timed = list[Array](), list[float](), False, False

            def pictures() -> Iterator[Picture]:
                nonlocal timed
                for number, picture in enumerate(recording.pictures()):
                    if not number:
                        timed = picture.time is not None or recording.step is not None
                    yield picture

            def reel() -> Reel:
                height, width = recording.facts["source_size"]
                aspect = width * recording.facts.get("pixel_aspect", 1) / height
                return Reel(np.stack(frames), np.array(seconds), bool(timed or fps), aspect)

            options = Options((_SIDE, _SIDE), colour)
            with closing(reading.frames(replace(recording, pictures=pictures), options)) as stream:
                for time, (frame,) in stream:
                    time = time if timed else time / (fps or USUAL_RATE)
                    if not seconds or time - seconds[-1] >= _LEAST_STEP:
                        frames, seconds, is_new = [*frames, frame], [*seconds, time], True
                    if len(frames) == REEL_FRAMES:
                        yield reel()
                        frames, seconds, is_new = frames[-OVERLAP_FRAMES:], seconds[-OVERLAP_FRAMES:], False
            if is_new:
                yield reel()
    except UnreadableError as error:
        raise FootageError(f"The query {source.name} cannot be used: {error}.") from None
