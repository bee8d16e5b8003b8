"""What every reader provides: recordings, their pictures, and the facts that are learned about them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

from numpy.typing import NDArray

from slowsight.settings.reading import Options
from slowsight.sources.errors import UnreadableError

if TYPE_CHECKING:
    import av

Pixels = NDArray[Any]
Box = tuple[int, int, int, int]  # Top, left, height and width, in the upright source's pixels.
MOST_SOURCE_PIXELS = 1 << 26
MOST_PLANES = 1 << 26
_RULES = 2  # The version of the reading rules. Release 0.1.0 had the first.


class Facts(TypedDict, total=False):
    """What is learned about a recording while it is read. A clip keeps it, and `ClipReading` reads it back."""

    rules: int  # The version of the reading rules.
    stated: dict[str, Any]  # Whichever of `rate`, `axes` and `stream` the user gave.
    source_size: tuple[int, int]  # The height and width of its upright frames.
    bits: int  # Of one value of a pixel.
    pixel_aspect: float  # A pixel's width over its height.
    rotation: int  # Degrees by which a video says that it is to be turned.
    mirrored: bool
    axes: str  # The letters of an array's axes, as they were read.
    stream: int  # The number of the video stream that was read.
    intensity: tuple[float, float]  # The source's values that are stored as black and as white.
    started: str  # The date and time of its first frame, in ISO 8601.
    timed: bool  # Whether its times are seconds. If not, they count frames.
    offset: float | None  # The time of its first frame on the source's clock.
    pace: float  # With the setting `rate`, its seconds for each second on the source's clock.
    thinned: bool  # False if `fps` only named the rate of frames that have no times, and left none out.
    clock_repaired: bool  # Whether its clock jumped or started again, and was made to run on.
    ordered_stamps: bool  # Whether every frame of a video was decoded, and had a later stamp than the one before.


def initial_facts(options: Options) -> Facts:
    """Return the facts that every recording begins with, from which it can be read in the same way again."""
    settings = {"rate": options.rate, "axes": options.axes, "stream": options.stream}
    stated = {name: value for name, value in settings.items() if value is not None}
    return Facts(rules=_RULES, stated=stated) if stated else Facts(rules=_RULES)


class Canvas(NamedTuple):
    """An upright frame at its full size, in uint8 or float32, with the values that show as black and as white.

    Each row of ``values`` holds ``width`` pixels of ``channels`` values each, and perhaps padding after them.
    """

    values: Pixels
    width: int
    channels: int
    black: float = 0.0
    white: float = 255.0

    @property
    def size(self) -> tuple[int, int]:
        return len(self.values), self.width

    @property
    def pixels(self) -> Pixels:
        """The values as ``(y, x, channel)``."""
        return self.values[:, : self.width * self.channels].reshape(*self.size, self.channels)

    def windowed(self, window: tuple[float, float]) -> "Canvas":
        """Return the same frame under an intensity window."""
        low, high = window
        level = (self.white - self.black) / 255
        return self._replace(black=self.black + level * low, white=self.black + level * high)


class Picture(NamedTuple):
    """A frame, its time in seconds if it has one, and the means to draw it upright at a size.

    ``render`` gives ``(y, x, channel)`` without padding: uint8, or floats in the source's own units.
    ``luma`` gives it in grey without copying it, where the decoder allows that.
    ``yuv`` is the decoder's own frame, where that is upright and in 8-bit YUV, which an encoder takes as it is.
    """

    time: float | None
    render: Callable[[Options], Pixels]
    luma: Callable[[], Canvas | None] = lambda: None
    yuv: "av.VideoFrame | None" = None


class Workload(NamedTuple):
    """About how many frames a video has, how many of them are to be stored, and how large they are."""

    source_frames: float
    stored_frames: float
    frame_pixels: int


@dataclass
class Recording:
    """One run of frames in a source: a video's stream, a sequence of images, or one position of a stack."""

    # Gives every picture, from the first each time it is called. Reading them adds to `facts` and `notes`.
    pictures: Callable[[], Iterator[Picture]]
    # Gives the frames and seconds that the header leads one to expect. It is for planning only.
    estimate: Callable[[], tuple[int, float | None]] = lambda: (0, None)
    part: str = ""  # Tells apart the recordings of a source that has several.
    facts: Facts = field(default_factory=Facts)
    notes: list[str] = field(default_factory=list)
    step: float | None = None  # The stated seconds between frames, for frames without a time.
    origin: float | None = None  # For a span of a long video, the time of the video's first frame.
    # Gives up to a number of pictures from all over it, each with its frame number, without decoding the rest.
    sample: Callable[[int], Iterator[tuple[int, Picture]]] | None = None
    # Where any picture can be read alone, this gives the time of each.
    stamps: Callable[[], Sequence[float | None]] = tuple
    # Where any picture can be read alone, this gives the pictures from a frame number on.
    resume: Callable[[int], Iterator[Picture]] | None = None
    # For a video, this gives what its header promises.
    workload: Callable[[], Workload] | None = None
    stream: int | None = None  # The number of a video's stream, if one was asked for.
    clock: str = ""  # Where its times come from, if it has any. It is known once `estimate` has been called.

    def clip_name(self, source_name: str) -> str:
        """Return the name of its clip. The names of its regions and subjects begin with this."""
        return f"{source_name}:{self.part}" if self.part else source_name

    def note(self, text: str) -> None:
        """Add a remark for the user, unless it has been made already."""
        if text not in self.notes:
            self.notes.append(text)


def spread(length: int, count: int) -> list[int]:
    """Return up to ``count`` evenly spaced numbers below ``length``, with the first and the last."""
    steps = max(count - 1, 1)
    return sorted({number * (length - 1) // steps for number in range(count)})


def check_planes(count: int) -> None:
    """Raise if a header states too many planes. Call this before a table of the planes is made."""
    if count > MOST_PLANES:
        raise UnreadableError(f"its {count:,} planes exceed the limit of {MOST_PLANES:,}; split it first")


def check_frame_size(height: int, width: int) -> None:
    """Raise if a header states frames that are too large. Call this before memory is asked for."""
    if height * width > MOST_SOURCE_PIXELS:
        raise UnreadableError(
            f"its {height}×{width} frames exceed the limit of {MOST_SOURCE_PIXELS:,} pixels; downscale it first"
        )
