"""Reading a recording from a given time on, without decoding all that comes before it."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import cached_property
from itertools import chain
from typing import TypeVar

import numpy as np

from slowsight.media import packets, reading, timing, video
from slowsight.media.recording import Picture, Pixels, Recording
from slowsight.media.renderer import Renderer
from slowsight.media.sources import Source

T = TypeVar("T")
Timed = Generator[tuple[float, Picture], None, None]

SAME_TIME = 1e-7  # Seconds that differ by less than this are those of one frame.
_EARLIER = (0, 1, 4, 16, 64)  # A seek that lands too late is tried again so many seconds earlier.


class Tape:
    """All of a recording's pictures, on the clock of a clip that was read from it with this ``fps`` and ``offset``.

    It is not ``steady`` if that clock was repaired, so that the container's stamps no longer say where a frame is.
    """

    def __init__(
        self,
        source: Source,
        recording: Recording,
        fps: float | None,
        offset: float,
        pulse: Callable[[], None],
        steady: bool = True,
    ) -> None:
        self._steady = steady
        self._source, self._recording, self._fps, self._offset, self._pulse = source, recording, fps, offset, pulse

    def since(self, time: float, seek: bool) -> Timed:
        """Yield pictures with their times, beginning at this time or before it.

        Only with ``seek`` are a video's earlier frames skipped. That can give the wrong frames, so check them.
        """
        if self._recording.resume:
            first = int(np.searchsorted(self._listed, time - SAME_TIME))
            yield from zip(map(float, self._listed[first:]), self._recording.resume(first), strict=False)
            return
        sought = seek and self._source.kind == "video" and time > 0
        with closing(self._sought(time) if sought else reading.pulsing(self._recording, self._pulse)) as pictures:
            yield from self._clocked((picture.time, picture) for picture in pictures)

    def numbers(self, times: Pixels) -> Pixels | None:
        """Return the recording's own number for the frame at each time, or None if it has no such frames."""
        if (found := _places(self._listed, times)) is not None or self._recording.resume:
            return found
        return _places(self._decoded, times)

    @cached_property
    def _decoded(self) -> Pixels:
        """The time of every frame, from decoding them all."""
        return np.fromiter((time for time, _ in self.since(0, seek=False)), float)

    @cached_property
    def _listed(self) -> Pixels:
        """The time of every frame, where that can be had without decoding."""
        stamps = self._packet_times() if self._source.kind == "video" else self._recording.stamps()
        return np.fromiter((time for time, _ in self._clocked((stamp, None) for stamp in stamps)), float)

    def _clocked(self, stamped: Iterator[tuple[float | None, T]]) -> Iterator[tuple[float, T]]:
        if first := next(stamped, None):
            step = self._recording.step or (1 / (self._fps or 1) if first[0] is None else 1e-3)
            yield from ((time - self._offset, item) for time, item in timing.repaired(chain([first], stamped), step))

    def _sought(self, time: float) -> Generator[Picture, None, None]:
        recording, wanted = self._recording, time + self._offset
        with video.opened(self._source) as container:
            stream = video.main_stream(container, recording)
            recording.step, base = video.step_of(self._source, container, stream, recording), stream.time_base
            video.decode_on_threads(stream)
            # Only the first frame tells a decoder which old encoder's faults to allow for.
            opening = next(video.decoded(container, stream, recording), None)
            if not (opening and base):
                return
            renderer = Renderer(opening, stream, recording, self._source.hints.earlier)
            # Where the rate was given, a frame's time comes from its place among the stamps.
            rate = self._source.hints.rate or (None if recording.step else self._fps or 1)
            stamps, room = np.empty(0), time
            if rate:
                stamps, number = (
                    self._stamps[self._stamps >= (video.seconds(opening.pts, base) or 0)],
                    round(time * rate),
                )
                wanted, room = (stamps[number], stamps[number] - stamps[0]) if number < len(stamps) else (0, 0)
            for earlier in (each for each in _EARLIER if each < room):
                container.seek(round((wanted - earlier) / base), stream=stream)
                first = next(frames := video.decoded(container, stream, recording, wanted - SAME_TIME), None)
                if first and (landed := video.seconds(first.pts, base)) is not None and landed <= wanted + SAME_TIME:
                    for frame in chain([first], frames):
                        self._pulse()
                        stamp = video.seconds(frame.pts, base)
                        if rate and stamp is not None:
                            stamp = int(np.searchsorted(stamps, stamp - SAME_TIME)) / rate
                        yield renderer.picture(stamp, frame)
                    return
        if (room or time) <= _EARLIER[-1]:
            yield from reading.pulsing(recording, self._pulse)

    def _packet_times(self) -> Iterable[float | None]:
        if rate := self._source.hints.rate:
            return (number / rate for number in range(len(self._stamps)))
        # Packets before the first keyframe give no frames.
        return map(float, self._stamps[self._stamps > self._offset - SAME_TIME]) if self._steady else ()

    @cached_property
    def _stamps(self) -> Pixels:
        """The container's seconds for each frame, or none unless the packets say plainly which frames there are."""
        with video.opened(self._source) as container:
            stream = video.main_stream(container, self._recording)
            stamps = packets.stamps_and_keys(container, stream, self._pulse)[0]
            ordered, base = np.unique(stamps), stream.time_base
        if len(ordered) != len(stamps) or not base:
            return np.empty(0)
        return np.fromiter((video.seconds(int(stamp), base) for stamp in ordered), float)


def _places(listed: Pixels, times: Pixels) -> Pixels | None:
    places = np.searchsorted(listed, times - SAME_TIME)
    return places if (places < len(listed)).all() and (np.abs(listed[places] - times) < SAME_TIME).all() else None
