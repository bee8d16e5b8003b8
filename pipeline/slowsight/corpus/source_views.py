"""A source's picture as one clip shows it: small as it was stored, or at the source's resolution."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.readers import framing, reading
from slowsight.readers.recording import Box, Canvas, Picture, Recording
from slowsight.readers.samples import canvas_of
from slowsight.settings.reading import Options, Subjects
from slowsight.store.records import ClipRecord, SourceRecord

_UPRIGHT = -np.pi / 2  # The heading of a subject that has none.


@dataclass(frozen=True)
class SameFrameTolerance:
    """How far a picture may differ from the stored frame that was made from it, in levels from 0 to 255."""

    # In any one pixel. A frame that is made again in the same way differs only by rounding.
    exact: int = 1
    # On average. The stored frame was made with the decoder's short cuts.
    fast_decoding: int = 4
    # On average. A subject's crop is cut again from its stored track.
    recut_crop: int = 3


_TOLERANCE = SameFrameTolerance()


class _Sightings(NamedTuple):
    """The times at which a subject was found, and its x, y, length and unwrapped heading as four rows."""

    times: Array
    poses: Array


class SourceView:
    """The whole picture, a region, or the crop that follows a subject."""

    def __init__(self, corpus: Corpus, clip: ClipRecord, record: SourceRecord, recording: Recording) -> None:
        self._corpus = corpus
        self._clip = clip
        self._recording = recording
        self._options = _ingest_options(clip, record)

    def matches(self, picture: Picture, frame: int, stored: Array) -> bool:
        """Return whether a picture is the one that a stored frame was made from."""
        was_decoded_fast = self._clip.reading.is_fast_decoded
        if self._clip.has_track:
            pose = self._poses_as_cut[frame]
            if np.isnan(pose[0]):
                return True
            allowed = _TOLERANCE.recut_crop
            if was_decoded_fast:
                allowed += _TOLERANCE.fast_decoding
            errors = np.abs(self.small_crop(picture, pose) - stored.astype(int))
            return bool(errors.mean() <= allowed)

        errors = np.abs(self._small_frame(picture) - stored.astype(int))
        if was_decoded_fast:
            return bool(errors.mean() <= _TOLERANCE.fast_decoding)
        return bool(errors.max() <= _TOLERANCE.exact)

    def draw(self, picture: Picture, time: float, whole: bool) -> Array:
        """Return upright uint8 pixels, in colour if the source has it. With ``whole``, nothing is cut away."""
        pixels = self._full_frame(picture)
        if whole:
            return pixels
        if self._clip.has_track and self._is_found.any():
            return self._full_crop(pixels, time)
        box = self._clip.reading.arena or self._options.crop
        if not box:
            return pixels
        top, left, height, width = box
        return pixels[top : top + height, left : left + width]

    # At the stored size

    def _small_frame(self, picture: Picture) -> Array:
        values = picture.render(self._options)
        return framing.finish(values, self._stored_window(values), self._options)

    def small_crop(self, picture: Picture, pose: Array) -> Array:
        """Return a subject's crop as it would be stored."""
        canvas = canvas_of(picture, self._recording, self._options)
        windowed = canvas.windowed(self._stored_window(canvas.values))
        return self._cut(windowed, pose, self._options)

    # At the source's size

    def _full_frame(self, picture: Picture) -> Array:
        values = self._render_full(picture)
        keeps_window = values.dtype == np.uint8 or self._options.intensity
        window = self._stored_window(values) if keeps_window else self._wide_window
        is_colour = values.shape[2] == 3
        return framing.finish(values, window, Options(values.shape[:2], is_colour))

    def _full_crop(self, pixels: Array, time: float) -> Array:
        stored_height, stored_width = self._options.size
        width = self._clip.reading.subject_width
        assert width is not None
        size = max(1, round(width * stored_height / stored_width)), max(1, round(width))
        rows, columns, channels = pixels.shape
        canvas = Canvas(np.ascontiguousarray(pixels).reshape(rows, -1), columns, channels)
        return self._cut(canvas, self._pose_at(time), replace(self._options, size=size, colour=channels == 3))

    def _render_full(self, picture: Picture) -> Array:
        size = self._recording.facts["source_size"]
        return picture.render(Options(size, colour=True, intensity=self._options.intensity))

    # The values that become black and white

    def _stored_window(self, values: Array) -> tuple[float, float]:
        if values.dtype == np.uint8 and not self._options.intensity:
            return 0, 255
        window = self._clip.reading.intensity
        assert window is not None
        return window

    @cached_property
    def _wide_window(self) -> tuple[float, float]:
        """The stored window, widened to take in the first frame. In small frames, bright spots are averaged away."""
        first = self._render_full(next(self._recording.pictures()))
        low, high = self._stored_window(first)
        darkest, brightest = reading.window_of([first])
        return min(low, darkest), max(high, brightest)

    # Following a subject

    def _cut(self, canvas: Canvas, pose: Array, options: Options) -> Array:
        from slowsight.tracking.subjects.cutter import crops_of  # Numba takes a while to import.

        facts = self._clip.reading
        if canvas.size != facts.source_size:  # The arena may lie outside a picture of another size.
            return np.zeros(options.shape, np.uint8)
        assert facts.arena is not None
        assert facts.subject_width is not None
        crop: Array = crops_of(canvas, pose[None], [facts.arena], facts.subject_width, options, self._recording)[0]
        return crop

    @cached_property
    def _is_found(self) -> Array:
        return np.isfinite(self._track[:, 0])

    @cached_property
    def _poses_as_cut(self) -> Array:
        return self._corpus.tracks.as_cut(self._clip)

    @cached_property
    def _track(self) -> Array:
        return self._corpus.track(FrameRange.whole(self._clip))

    @cached_property
    def _sightings(self) -> _Sightings:
        times = self._corpus.times(FrameRange.whole(self._clip))[self._is_found]
        x, y, length, heading = self._track[self._is_found].astype(float).T
        heading = np.unwrap(np.nan_to_num(heading, nan=_UPRIGHT))
        return _Sightings(times, np.stack([x, y, length, heading]))

    def _pose_at(self, time: float) -> Array:
        """Return the subject's pose. Between sightings, it glides from one to the next."""
        times, poses = self._sightings
        return np.array([np.interp(time, times, row) for row in poses])


def stored_layout(clip: ClipRecord, record: SourceRecord) -> tuple[Box | None, tuple[slice, slice]]:
    """Return the box of the source that a clip's stored frames show, if it is fixed, and where it lies in them."""
    if clip.has_track or clip.reading.source_size is None:
        return None, (slice(None), slice(None))
    layout = framing.layout(clip.reading.source_size, _ingest_options(clip, record), clip.reading.pixel_aspect)
    height, width = layout.size
    top = (clip.shape[0] - height) // 2
    left = (clip.shape[1] - width) // 2
    return layout.region, (slice(top, top + height), slice(left, left + width))


def _ingest_options(clip: ClipRecord, record: SourceRecord) -> Options:
    """Return the options with which a clip's stored frames were made."""
    intensity = record.options.get("intensity")
    subjects = Subjects(turn_subjects=record.options.get("turn_subjects", True)) if clip.has_track else None
    return Options(
        clip.shape[:2],
        colour=clip.shape[2] == 3,
        crop=clip.reading.crop,
        intensity=tuple(intensity) if intensity else None,
        resize=clip.reading.resize,
        subjects=subjects,
    )
