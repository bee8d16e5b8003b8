"""Which frames a video has, from one pass over its packets that decodes nothing."""

from array import array
from collections.abc import Callable
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer

from slowsight.media import truncation
from slowsight.media.recording import Pixels
from slowsight.media.sources import Source
from slowsight.media.stamps import is_false_wrap, is_long_gap


class Listing(NamedTuple):
    """The stamps of the frames and of the keyframes, in order, and the first frame's second.

    ``reordering`` is the most places by which a frame is stored away from where it is shown.
    """

    stamps: Pixels
    keyframes: Pixels
    origin: float
    reordering: int


def stamps_and_keys(
    container: InputContainer, stream: av.VideoStream, pulse: Callable[[], None] = lambda: None
) -> tuple[Pixels, Pixels]:
    """Return the stamps of the frames and of the keyframes, as stored. Both are empty if a packet is in doubt."""
    stamps, keys = array("q"), array("q")
    for packet in container.demux(stream):
        pulse()
        if packet.size and (packet.pts is None or packet.is_corrupt):
            return np.empty(0), np.empty(0)
        if packet.size and packet.pts is not None:
            keys.extend([packet.pts] * packet.is_keyframe)
            stamps.extend([packet.pts] * (not packet.is_discard))
    return np.asarray(stamps), np.asarray(keys)


def listed(source: Source, container: InputContainer, stream: av.VideoStream, step: float) -> Listing | None:
    """Return the listing, if the packets plainly tell the frames and their times. Raise if the video is cut short."""
    (stamps, keys), base = stamps_and_keys(container, stream), stream.time_base
    ordered = stamps[order := np.argsort(stamps)]
    if not base or len(ordered) < 2 or not len(keys) or (steps := np.diff(ordered)).min() <= 0:
        return None
    origin, widest = float(int(ordered[0]) * base), int(steps.argmax())
    before, after = (float(int(stamp) * base) for stamp in ordered[widest : widest + 2])
    if not source.hints.rate and (is_false_wrap(before, after) or is_long_gap(after - before, step)):
        return None  # Its clock may need repair, which takes the frames in turn.
    lasted = float(int(ordered[-1] + steps[-1] - ordered[0]) * base)
    truncation.check_whole(source, container, stream, lasted, origin, after - before)
    return Listing(ordered, np.sort(keys), origin, int(np.abs(order - np.arange(len(order))).max()))
