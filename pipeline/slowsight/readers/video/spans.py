"""Dividing a long video into spans that can be decoded apart, where its packets prove that this is safe."""

import hashlib
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from slowsight.readers import timing
from slowsight.readers.recording import Picture, Pixels, Recording, initial_facts
from slowsight.readers.video import containers, video_file
from slowsight.readers.video.decoding import VideoReader, open_video, seconds
from slowsight.readers.video.packets import PacketIndex
from slowsight.readers.video.renderer import holds_counts
from slowsight.readers.video.shortcuts import Skipping
from slowsight.settings.reading import Options
from slowsight.sources.errors import UnreadableError
from slowsight.sources.sources import Source


@dataclass(frozen=True)
class VideoSpan:
    """A run of a video's frames. Its last frame is also the first frame of the next span."""

    seek: int | None  # The stamp of the keyframe to begin at, or None for the video's beginning.
    first: int  # The stamp of the first frame.
    last: int | None  # The stamp of the last frame, or None for the video's end.
    checksum: str  # Of the stamps that decoding should give.
    origin: float  # The time of the video's first frame, in seconds.
    number: int  # How many frames come before the span.
    frames: int  # How many frames the span has.
    lead_in: int  # The frames from this stamp up to the first are decoded too.
    skipping: Skipping | None = None


def divide(source: Source, options: Options, frames: int, lead_in: int = 0) -> list[VideoSpan]:
    """Return spans that each give this many stored frames, or none if the video must be read whole.

    It takes one pass over the packets, and decodes nothing. ``lead_in`` is a number of frames.
    """
    with open_video(source, video_file.blank(source)) as reader:
        time_base = reader.time_base
        if not time_base or not _draws_frames_alone(reader, options):
            return []
        step = reader.nominal_step()
        index = reader.read_index(step) if step else None
        if not index:
            return []
        skipping = Skipping.plan(source, reader.stream, index)
        # Transport streams have no index, so a seek may overshoot.
        keyframes_back = 2 if containers.has_mpeg_clock(reader.container) else 1

    stamps = index.stamps
    origin = 0.0 if source.options.rate else index.origin
    if skipping:
        kept = skipping.kept(index, time_base)
        decoded_stamps = stamps[kept]
    else:
        kept = _kept_by_fps(index, time_base, options.fps, origin, source.options.rate)
        decoded_stamps = stamps
    starts = kept[::frames].tolist()
    if len(starts) < 2:
        return []

    spans = []
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        lead_in_stamp = int(stamps[max(start - lead_in, 0)])
        keyframe = max(int(np.searchsorted(index.keyframes, lead_in_stamp, side="right")) - keyframes_back, 0)
        frames_before = start - np.searchsorted(stamps, index.keyframes[keyframe])
        if frames_before > starts[1] + lead_in:
            return []  # Keyframes are so far apart that spans would decode each other's frames over and over.
        first = int(stamps[start])
        last = None if end is None else int(stamps[end])
        stop = len(stamps) if end is None else end + 1
        span = VideoSpan(
            seek=int(index.keyframes[keyframe]) if start and keyframe else None,
            first=first,
            last=last,
            checksum=_checksum(_between(decoded_stamps, first, last)),
            origin=origin,
            number=start,
            frames=stop - start,
            lead_in=lead_in_stamp,
            skipping=skipping,
        )
        spans.append(span)
    return spans


def recording(source: Source, span: VideoSpan, on_lead_in: Callable[[Picture], object] = lambda _: None) -> Recording:
    """Return a span as a recording. Reading it fails unless the decoder gives exactly the frames that were listed."""
    rate = source.options.rate

    def pictures() -> Iterator[Picture]:
        stamps = array("q")
        with open_video(source, span_recording) as reader:
            reader.nominal_step()  # For the facts that it records.
            reader.take_shortcuts()
            if span.seek is not None:
                reader.seek(span.seek)
            frames = reader.kept_frames(span.skipping, span.first) if span.skipping else reader.frames()
            for frame in frames:
                stamp = frame.pts
                if stamp is None or frame.is_corrupt or (stamps and stamp <= stamps[-1]):
                    break
                stamped_time = seconds(stamp, reader.time_base) or 0.0
                time = (span.number + len(stamps)) / rate if rate else stamped_time
                picture = reader.picture(time, frame)
                # A frame before the video's first listed frame is taken too, so that the checksum fails.
                if stamp >= span.first or time < span.origin or span.number == 0:
                    stamps.append(stamp)
                    yield picture
                elif stamp >= span.lead_in:
                    on_lead_in(picture)
                if span.last is not None and stamp >= span.last:
                    break
        if _checksum(stamps) != span.checksum:
            raise UnreadableError(
                f"decoding gave {len(stamps):,} frames whose times differ from those in the container"
            )
        if not span.skipping:
            span_recording.facts["ordered_stamps"] = True

    stream = video_file.blank(source).stream
    span_recording = Recording(pictures, facts=initial_facts(source.options), origin=span.origin, stream=stream)
    return span_recording


def _draws_frames_alone(reader: VideoReader, options: Options) -> bool:
    """Return whether each frame can be drawn without seeing the others, on which an intensity window may depend."""
    pixel_format = reader.stream.codec_context.format
    if not pixel_format:
        return False
    return bool(options.intensity or options.subjects) or not holds_counts(pixel_format)


def _kept_by_fps(
    index: PacketIndex, time_base: Fraction, fps: float | None, origin: float, rate: float | None
) -> Pixels:
    """Return the numbers of the frames that ``fps`` keeps when every frame is decoded."""
    count = len(index.stamps)
    if not fps:
        return np.arange(count)
    if rate:
        times = (number / rate for number in range(count))
    else:
        times = (float(int(stamp) * time_base) for stamp in index.stamps)
    kept = timing.thinned(zip(times, range(count), strict=True), fps, origin, rate)
    return np.fromiter((number for _, number in kept), np.int64)


def _between(stamps: Pixels, first: int, last: int | None) -> Pixels:
    """Return the sorted stamps from ``first`` to ``last``, with both."""
    stop = None if last is None else stamps.searchsorted(last, "right")
    return stamps[stamps.searchsorted(first) : stop]


def _checksum(stamps: "array[int] | np.ndarray") -> str:
    return hashlib.sha256(stamps.tobytes()).hexdigest()[:16]
