"""What ``decode: fast`` leaves undone: the loop filter, fine detail, and frames that ``fps`` would not keep."""

import heapq
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

import av
import numpy as np

from slowsight.media import timing
from slowsight.media.packets import Listing
from slowsight.media.recording import Options, Pixels, UnreadableError
from slowsight.media.sources import Source

_Packet: TypeAlias = "av.Packet[av.VideoStream]"

_SHRINKING_CODECS = ("dvvideo", "mjpeg", "mpeg1video", "mpeg2video", "mpeg4")
_MOST_HALVINGS, _LEAST_DETAIL = 3, 4  # A frame is decoded at no less than so many times the stored size.


class MissedFrameError(UnreadableError):
    """Skipping lost a frame that was wanted."""


def decoder_options(decoder: av.VideoCodecContext, options: Options) -> dict[str, str]:
    """Crops, regions and subjects are placed in the source's own pixels, so those are decoded at the full size."""
    halvings = 0
    if decoder.name in _SHRINKING_CODECS and not (options.crop or options.regions or options.subjects):
        spare = min(decoder.height, decoder.width) // (_LEAST_DETAIL * max(options.size))
        halvings = min(max(spare.bit_length() - 1, 0), _MOST_HALVINGS)
    return {"skip_loop_filter": "all", "lowres": str(halvings)}


def may_skip(source: Source) -> bool:
    """Subjects are followed through every frame, and a stated ``rate`` counts them all."""
    return bool((fast := source.hints.fast) and fast.fps and not (fast.subjects or fast.rate))


@dataclass(frozen=True)
class Skipping:
    """Decodes the first frame of each 1/fps seconds from ``origin``, and of the others only those that it needs.

    Up to the stamp ``last_key``, if there is one, each such interval has a keyframe, and that is taken instead.
    """

    fps: float
    origin: float
    last_key: int | None

    @classmethod
    def of(cls, source: Source, stream: av.VideoStream, listing: Listing) -> "Skipping | None":
        """Return the way to skip, if the stamps tell which packet gives which frame."""
        # Some files stamp their packets in the order in which they are stored, and not that in which they are shown.
        is_misstamped = stream.codec_context.has_b_frames and not listing.reordering
        fps, base = source.hints.fps, stream.time_base
        if is_misstamped or listing.reordering > timing.REORDERING or not (fps and base and may_skip(source)):
            return None
        plain, by_keys = cls(fps, listing.origin, None), cls(fps, listing.origin, int(listing.keyframes[-1]))
        every, keys = plain.kept(listing, base), by_keys.kept(listing, base)
        if len(every) == len(listing.stamps):
            return None
        return by_keys if len(keys) == len(every) and not keys[0] else plain

    def kept(self, listing: Listing, base: Fraction) -> Pixels:
        """Return the numbers of the frames that `frames` gives."""
        numbers = np.arange(len(stamps := listing.stamps))
        if self.last_key is not None:
            numbers = numbers[np.isin(stamps, listing.keyframes) | (stamps > self.last_key)]
        slots = np.fromiter((self._slot(stamp, base) for stamp in map(int, stamps[numbers])), np.int64)
        kept: Pixels = numbers[np.diff(slots, prepend=-1) > 0]
        return kept

    def frames(
        self, packets: Iterable[_Packet], decoder: av.VideoCodecContext, base: Fraction, first: float
    ) -> Iterator[av.VideoFrame]:
        """Yield the kept frames from the stamp ``first`` on. Raise if the decoder does not give one in its turn."""
        due: list[int] = []

        def given(packet: "_Packet | None") -> Iterator[av.VideoFrame]:
            try:
                frames = decoder.decode(packet)
            except av.FFmpegError as error:
                raise MissedFrameError(str(error)) from error
            for frame in (frame for frame in frames if frame.pts in due):
                if frame.pts != heapq.heappop(due) or frame.is_corrupt:
                    raise MissedFrameError("a frame is out of turn")
                yield frame

        for packet, stamp, opens_slot in self._marked(packets, base):
            is_kept, is_alone = opens_slot and stamp >= first, self.last_key is not None and stamp < self.last_key
            if is_kept:
                heapq.heappush(due, stamp)
            elif is_alone:
                continue
            decoder.skip_frame = "DEFAULT" if is_kept else "NONREF"
            yield from given(packet)
            if is_alone:
                yield from given(None)
                decoder.flush_buffers()
        yield from given(None)
        if due:
            raise MissedFrameError("a frame is missing")

    def _slot(self, stamp: int, base: Fraction) -> int:
        return timing.slot_of(stamp * base.numerator / base.denominator - self.origin, self.fps)

    def _marked(self, packets: Iterable[_Packet], base: Fraction) -> Iterator[tuple[_Packet, int, bool]]:
        """Yield each packet that may be needed, with its stamp and whether it is the first of its interval."""
        waiting, first_in = deque[tuple[_Packet, int, int]](), dict[int, int]()

        def oldest() -> tuple[_Packet, int, bool]:
            packet, stamp, slot = waiting.popleft()
            return packet, stamp, first_in.get(slot) == stamp

        for packet in packets:
            if not packet.size or (stamp := packet.pts) is None:
                continue
            if self.last_key is None or packet.is_keyframe or stamp > self.last_key:
                waiting.append((packet, stamp, slot := self._slot(stamp, base)))
                if not packet.is_discard:
                    first_in[slot] = min(first_in.get(slot, stamp), stamp)
                if len(first_in) > 8 * timing.REORDERING:
                    del first_in[next(iter(first_in))]
                if len(waiting) > 2 * timing.REORDERING:
                    yield oldest()
        while waiting:
            yield oldest()
