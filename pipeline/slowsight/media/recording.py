"""What every reader provides, and what it is told."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from numpy.typing import NDArray

from slowsight.errors import FootageError

Pixels = NDArray[Any]
MOST_SOURCE_PIXELS = 1 << 26


class UnreadableError(FootageError):
    """A source gives no frames, or not all of them. The message is the reason for setting it aside."""


class UnreachableError(UnreadableError):
    """A source's bytes could not be had. That may pass, and is no fault of theirs."""


@dataclass(frozen=True)
class Options:
    """How frames are to be read. ``crop`` is (top, left, height, width) in the upright source's pixels."""

    size: tuple[int, int]
    colour: bool = False
    fps: float | None = None
    crop: tuple[int, int, int, int] | None = None
    intensity: tuple[float, float] | None = None
    resize: Literal["stretch", "crop", "pad"] = "stretch"

    @property
    def shape(self) -> tuple[int, int, int]:
        """The ``(y, x, channel)`` of a stored frame."""
        return (*self.size, 3 if self.colour else 1)


class Picture(NamedTuple):
    """A frame, its time in seconds if it has one, and the means to draw it upright at a size.

    ``render`` gives ``(y, x, channel)`` without padding: uint8, or floats in the source's own units.
    """

    time: float | None
    render: Callable[[Options], Pixels]


@dataclass
class Recording:
    """One clip of a source. ``pictures`` starts from the first each time, and may add facts and notes.

    ``estimate`` gives the frames and seconds that the header leads one to expect. It is for planning only.
    """

    pictures: Callable[[], Iterator[Picture]]
    estimate: Callable[[], tuple[int, float | None]] = lambda: (0, None)
    part: str = ""  # Tells apart the clips of a source that has several.
    facts: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    step: float | None = None  # The stated seconds between frames, for those without a time.
    origin: float | None = None  # For a part of a clip, the time of the clip's first frame.

    def clip_name(self, source_name: str) -> str:
        return f"{source_name}:{self.part}" if self.part else source_name

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


def check_frame_size(height: int, width: int) -> None:
    """Refuse from the header, before memory is asked for."""
    if height * width > MOST_SOURCE_PIXELS:
        raise UnreadableError(
            f"its {height}×{width} frames exceed the limit of {MOST_SOURCE_PIXELS:,} pixels; downscale it first"
        )
