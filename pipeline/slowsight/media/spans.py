"""Dividing a long video into spans that can be decoded apart, where its packets prove that this is safe."""

import hashlib
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from slowsight.media import containers, packets, timing, video
from slowsight.media.recording import Options, Picture, Recording, UnreadableError
from slowsight.media.renderer import Renderer, holds_counts
from slowsight.media.shortcuts import Skipping
from slowsight.media.sources import Source


@dataclass(frozen=True)
class Span:
    """The frames stamped ``first`` to ``last``, which is also the next span's first. None is the video's end.

    ``checksum`` is of the stamps that decoding should give, and ``origin`` the time of the video's first frame.
    ``number`` counts the frames before it, and ``frames`` its own. Those from the stamp ``lead_in`` on are
    decoded too.
    """

    seek: int | None
    first: int
    last: int | None
    checksum: str
    origin: float
    number: int
    frames: int
    lead_in: int
    skipping: Skipping | None = None


def _checksum(stamps: "array[int] | np.ndarray") -> str:
    return hashlib.sha256(stamps.tobytes()).hexdigest()[:16]


def divide(source: Source, options: Options, frames: int, lead_in: int = 0) -> list[Span]:
    """Spans that each give this many stored frames, from one pass that decodes nothing. Empty if it must not be."""
    if source.hints.stream == "all":
        return []
    rate = source.hints.rate
    with video.opened(source) as container:
        stream = video.main_stream(container, blank := video.blank(source))
        form, base = stream.codec_context.format, stream.time_base
        seconds = (container.duration or 0) / 1e6
        stated = float(stream.guessed_rate or 0)
        if not form or not base or seconds * (stated if rate else options.fps or stated) < 1.5 * frames:
            return []
        if not (step := video.step_of(source, container, stream, blank)):
            return []
        if holds_counts(form) and not (options.intensity or options.subjects):  # Its window depends on every frame.
            return []
        if not (listing := packets.listed(source, container, stream, step)):
            return []
        (ordered, keyframes, origin, _), skipping = listing, Skipping.of(source, stream, listing)
        # Transport streams have no index, so a seek may overshoot.
        margin = 2 if containers.has_mpeg_clock(container) else 1

    origin = 0.0 if rate else origin
    kept = np.arange(len(ordered))
    if skipping:
        kept = skipping.kept(listing, base)
    elif options.fps:
        timed = (
            (index / rate if rate else float(stamp * base), index) for index, stamp in enumerate(map(int, ordered))
        )
        kept = np.fromiter((index for _, index in timing.thinned(timed, options.fps, origin, rate)), np.int64)
    starts, given = kept[::frames].tolist(), ordered[kept] if skipping else ordered
    spans = []
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        early = int(ordered[max(start - lead_in, 0)])
        key = int(np.searchsorted(keyframes, early, side="right")) - margin
        if start - np.searchsorted(ordered, keyframes[max(key, 0)]) > starts[min(1, len(starts) - 1)] + lead_in:
            return []  # Keyframes are so far apart that spans would decode each other's frames over and over.
        seek = int(keyframes[key]) if start and key > 0 else None
        last = None if end is None else int(ordered[end])
        checksum = _checksum(
            given[given.searchsorted(ordered[start]) : None if last is None else given.searchsorted(last, "right")]
        )
        count = (len(ordered) if end is None else end + 1) - start
        spans.append(Span(seek, int(ordered[start]), last, checksum, origin, start, count, early, skipping))
    return spans if len(spans) > 1 else []


def recording(source: Source, span: Span, on_lead_in: Callable[[Picture], object] = lambda _: None) -> Recording:
    """One span as a clip. Reading it fails unless the decoder gives exactly the frames that the container lists."""

    def pictures() -> Iterator[Picture]:
        stamps = array("q")
        with video.opened(source) as container:
            stream = video.main_stream(container, found)
            video.step_of(source, container, stream, found)
            size = video.hurry(source, stream)
            if span.seek is not None:
                container.seek(span.seek, stream=stream)
            renderer, base, rate = None, stream.time_base, source.hints.rate
            way = span.skipping
            for frame in (
                video.kept_frames(container, stream, way, span.first)
                if way
                else video.decoded(container, stream, found)
            ):
                if (stamp := frame.pts) is None or frame.is_corrupt or (stamps and stamp <= stamps[-1]):
                    break
                time = (span.number + len(stamps)) / rate if rate else video.seconds(stamp, base) or 0.0
                renderer = renderer or Renderer(frame, stream, found, source.hints.earlier, size)
                if stamp >= span.first or time < span.origin or not span.number:
                    stamps.append(stamp)
                    yield renderer.picture(time, frame)
                elif stamp >= span.lead_in:
                    on_lead_in(renderer.picture(time, frame))
                if span.last is not None and stamp >= span.last:
                    break
        if _checksum(stamps) != span.checksum:
            raise UnreadableError(
                f"decoding gave {len(stamps):,} frames whose times differ from those in the container"
            )

    found = Recording(pictures, facts=source.hints.facts(), origin=span.origin, stream=video.blank(source).stream)
    return found
