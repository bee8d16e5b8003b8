"""Portions as the frames of a video, each with the seconds for which it is shown."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import groupby
from typing import NamedTuple

import av
import numpy as np

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.originals import NoOriginalError, Original
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.source_views import stored_layout
from slowsight.output.videos.painting import Painter
from slowsight.output.videos.pen import WHITE, Pen
from slowsight.output.videos.portions import Portion, shown_size, whole_box
from slowsight.output.videos.screen import Screen, as_picture, size_for_text
from slowsight.readers.recording import Box

_BLOCK_FRAMES = 256
_NO_FRAMES = ", and its stored frames were dropped, so a card stands for it"
_CARD_TEXT = "This footage is gone."
_STORED_REMARK = "stored frames, not the source"


@dataclass(frozen=True)
class PaceRule:
    """For how long a frame is shown. That is its own length, wherever that can be watched."""

    # Seconds. A longer frame belongs to a time-lapse. No usual interval is near this, so jitter does not matter.
    longest: float = 2.5
    # Frames a second. Faster footage cannot be watched at its true rate.
    fastest: float = 1000
    # Seconds, for a frame of footage that is untimed, too slow or too fast.
    default: float = 0.1
    # Seconds for which a single frame is held.
    still: float = 1.0


PACE = PaceRule()


@dataclass
class Played:
    """What became of a portion. It is filled in while the portion plays."""

    begins: float  # Seconds into the video.
    source_frame: int | None = None  # The source's number for its first frame.
    note: str = ""  # Why stored frames were used, if they were.


class _Origin(Enum):
    SOURCE = auto()
    STORE = auto()
    CARD = auto()  # It stands for footage of which nothing is left.


class _TimedPicture(NamedTuple):
    frame: int  # The stored frame that it belongs to.
    time: float
    picture: av.VideoFrame
    box: Box | None  # The part of the source's picture that it shows.
    origin: _Origin


@dataclass
class Showing:
    """One video's screen, and the portions that have been played on it. With no screen, the first picture sets it."""

    screen: Screen | None
    has_square_pixels: bool = True  # If not, every picture is stretched over the whole screen.
    seconds: float = 0.0
    played: list[Played] = field(default_factory=list)


class Player(ExitStack):
    """Plays portions from their sources, or else from their stored frames. The last source is kept open."""

    def __init__(self, corpus: Corpus) -> None:
        super().__init__()
        self._corpus = corpus
        self._open: tuple[str, Original] | None = None

    def frames(self, portions: Iterable[Portion], showing: Showing) -> Iterator[tuple[float, av.VideoFrame]]:
        """Yield each frame with its length in seconds."""
        for portion in portions:
            played = Played(showing.seconds)
            showing.played.append(played)
            pictures = self._with_lengths(portion, self._pictures(portion, played))
            for length, frame in self._on_screen(portion, pictures, showing):
                showing.seconds += length
                yield length, frame
            played.source_frame = self.source_frame(portion, portion.frames.start)

    def image(self, portion: Portion) -> tuple[Array, Played]:
        """Return the exact pixels of a portion's first frame, with nothing drawn on them."""
        frame = portion.frames.start
        played = Played(0)
        try:
            pixels = _cut(self._original(portion).image(frame, whole=portion.box is not None), portion)
        except NoOriginalError as error:
            played.note = str(error)
            if self._corpus.has_frames(portion.frames.clip):
                pixels = self._corpus.frames(FrameRange.single(portion.frames.clip, frame))[0]
            else:
                played.note += _NO_FRAMES
                pixels = _card(portion).to_ndarray(format="rgb24")
        played.source_frame = self.source_frame(portion, frame)
        return pixels, played

    def source_frame(self, portion: Portion, frame: int) -> int | None:
        with suppress(NoOriginalError):
            return int(self._original(portion).numbers(np.array([frame]))[0])
        return None

    def _original(self, portion: Portion) -> Original:
        clip = portion.frames.clip
        if self._open is None or self._open[0] != clip.name:
            self.close()
            self._open = clip.name, self.enter_context(Original(self._corpus, clip, portion.source))
        return self._open[1]

    # Pictures

    def _pictures(self, portion: Portion, played: Played) -> Iterator[_TimedPicture]:
        """Yield the source's pictures. From the first frame that it cannot give, yield the stored frames."""
        frames = portion.frames
        next_frame = frames.start
        try:
            for timed in self._source_pictures(portion):
                next_frame = timed.frame + 1
                yield timed
        except NoOriginalError as error:
            played.note = str(error)
            rest = FrameRange(frames.clip, next_frame, frames.stop)
            if self._corpus.has_frames(frames.clip):
                yield from self._stored_pictures(portion, rest)
            elif rest:
                played.note += _NO_FRAMES
                time = self._corpus.clock_over(rest).starts[0]
                yield _TimedPicture(next_frame, time, _card(portion), portion.box, _Origin.CARD)

    def _source_pictures(self, portion: Portion) -> Iterator[_TimedPicture]:
        original = self._original(portion)
        is_unaltered = portion.box == whole_box(portion.frames.clip) and not portion.source.options.get("intensity")
        for frame in range(portion.frames.start, portion.frames.stop):
            for time, picture in original.pictures(frame):
                decoded = picture.yuv if is_unaltered else None
                if decoded is None or decoded.height % 2 or decoded.width % 2:
                    decoded = as_picture(_cut(original.draw(picture, time, whole=portion.box is not None), portion))
                yield _TimedPicture(frame, time, decoded, portion.box, _Origin.SOURCE)
                if portion.is_still:
                    break

    def _stored_pictures(self, portion: Portion, frames: FrameRange) -> Iterator[_TimedPicture]:
        box, inner = stored_layout(frames.clip, portion.source)
        for block in frames.blocks(_BLOCK_FRAMES):
            numbers = range(block.start, block.stop)
            for frame, time, pixels in zip(numbers, self._corpus.times(block), self._corpus.frames(block), strict=True):
                yield _TimedPicture(frame, time, as_picture(pixels[inner]), box, _Origin.STORE)

    # Lengths

    def _with_lengths(
        self, portion: Portion, pictures: Iterator[_TimedPicture]
    ) -> Iterator[tuple[float, _TimedPicture]]:
        frames = portion.frames
        if portion.is_still or not self._has_playable_rate(portion):
            length = PACE.still if portion.is_still else PACE.default
            yield from ((length, timed) for timed in pictures)
            return

        clock = self._corpus.clock_over(frames)
        resumptions = set(clock.starts[clock.after_gaps].tolist())
        latest = next(pictures)
        step = 0.0
        for timed in pictures:
            step = timed.time - latest.time
            is_pause = timed.time in resumptions
            yield (step if is_pause else _watchable(step)), latest
            latest = timed
        # A stored frame may stand for several of the source's, and where a clip ends there may be fewer than usual.
        last_step = clock.end - latest.time
        is_left_out = latest.time > clock.starts[-1]
        if is_left_out and (frames.stop == frames.clip.frames or last_step <= 0):
            last_step = step
        yield (PACE.still if latest.origin is _Origin.CARD else _watchable(last_step)), latest

    def _has_playable_rate(self, portion: Portion) -> bool:
        clip = portion.frames.clip
        if not clip.is_timed:
            return False
        steps = self.source_frame(portion, clip.frames - 1) or clip.frames - 1
        return round(steps / PACE.fastest, 6) <= round(clip.seconds, 6)

    # The screen

    def _on_screen(
        self, portion: Portion, pictures: Iterator[tuple[float, _TimedPicture]], showing: Showing
    ) -> Iterator[tuple[float, av.VideoFrame]]:
        for box, same_box in groupby(pictures, lambda pair: pair[1].box):
            painter = None
            for length, timed in same_box:
                screen = showing.screen or Screen(timed.picture.height, timed.picture.width)
                showing.screen = screen
                area = (
                    screen.fitted(*shown_size(portion.frames.clip, box)) if showing.has_square_pixels else screen.whole
                )
                if portion.overlay is None:
                    yield length, screen.frame(timed.picture, area)
                    continue
                painter = painter or Painter(self._corpus, portion.frames, portion.overlay, Pen(screen), box, area)
                inks = painter.inks(timed.frame, timed.time, _STORED_REMARK if timed.origin is _Origin.STORE else "")
                yield length, screen.frame(timed.picture, area, inks)


def _card(portion: Portion) -> av.VideoFrame:
    screen = Screen(*size_for_text(*shown_size(portion.frames.clip, portion.box), reduce=True))
    return screen.frame(None, screen.whole, Pen(screen).name(_CARD_TEXT, (0, screen.height), WHITE))


def _watchable(seconds: float) -> float:
    return seconds if seconds <= PACE.longest else PACE.default


def _cut(pixels: Array, portion: Portion) -> Array:
    """Return the part of a whole picture that a portion shows. A subject's crop is already cut."""
    if portion.box is None or portion.box == whole_box(portion.frames.clip):
        return pixels
    top, left, height, width = portion.box
    return pixels[top : top + height, left : left + width]
