"""Whether a video was cut short. Most demuxers stop quietly there, and headers often miscount frames."""

import struct

import av
from av.container import InputContainer

from slowsight.media.containers import opened
from slowsight.media.recording import UnreadableError
from slowsight.media.sources import Source

# FFmpeg works out the length of other formats from the packets that are there, or guesses it.
_STATE_A_LENGTH = ("asf", "avi", "cine", "flv", "ivf", "matroska", "mov", "mxf", "rm", "ser")
_TAIL_BYTES = 64
_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")


def check_whole(
    source: Source, container: InputContainer, stream: av.VideoStream, lasted: float, first: float, longest: float
) -> None:
    """Raise if the video ``lasted`` less than it states, from its ``first`` frame, and the file does not explain why.

    ``longest`` is its longest step.
    """
    form = container.format.name.partition(",")[0]
    if form == "mpegts" and all(source.size % packet for packet in (188, 192, 204)):
        raise UnreadableError("it is truncated: its last transport packet is incomplete")
    if form == "asf" and source.size < (size := _stated_asf_bytes(source)) and not stream.duration:
        raise UnreadableError(f"it is truncated: it has {source.size:,} of the {size:,} bytes that it states")
    if form not in _STATE_A_LENGTH or not lasted > 0:
        return
    stated, of_all = _stated(form, container, stream, first)
    slack = max(min(1, stated / 5), 3 * longest)
    if stated - lasted <= slack:
        return
    if form == "mov" and not _is_fragmented(stream):
        is_whole = all(entry.pos + entry.size <= source.size for entry in stream.index_entries)
    else:
        is_whole = (form == "avi" and _has_whole_chunks(source)) or (
            stated - (_reach(source, stream, of_all) - first) <= slack
        )
    if not is_whole:
        raise UnreadableError(f"it is truncated: it ends after {lasted:.1f} s of the {stated:.1f} s that it states")


def stated_seconds(container: InputContainer, stream: av.VideoStream) -> float:
    """Return the length that the header leads one to expect."""
    first = float((stream.start_time or 0) * (stream.time_base or 0))
    return max(_stated(container.format.name.partition(",")[0], container, stream, first)[0], 0)


def _stated(form: str, container: InputContainer, stream: av.VideoStream, first: float) -> tuple[float, bool]:
    """Return the stated seconds from the first frame on, and whether they are those of the longest stream."""

    def from_first(seconds: float) -> float:
        """Writers differ on whether a length counts from the first frame or from 0."""
        return seconds - first if seconds > first else seconds

    if form == "avi" and stream.frames and stream.time_base:
        return float(stream.frames * stream.time_base) - first, False  # FFmpeg shrinks `duration` to fit the file.
    if form == "matroska" and (tag := stream.metadata.get("DURATION")):
        return from_first(sum(float(part) * 60**power for power, part in enumerate(reversed(tag.split(":"))))), False
    if stream.duration and stream.time_base:
        seconds = float(stream.duration * stream.time_base)
        from_zero = form in ("asf", "flv") or (form == "mov" and _is_fragmented(stream))
        return from_first(seconds) if from_zero else seconds, form in ("asf", "flv", "rm")
    return from_first((container.duration or 0) / av.time_base), True


def _is_fragmented(stream: av.VideoStream) -> bool:
    """The header of a fragmented MP4 counts only the frames before its first fragment."""
    return len(stream.index_entries) > stream.frames


def _reach(source: Source, stream: av.VideoStream, of_all: bool) -> float:
    """Return when the last packet ends, whether or not it can be decoded."""
    with opened(source) as again:
        packets = again.demux() if of_all else again.demux(again.streams[stream.index])
        ends = (
            float((stamp + (packet.duration or 0)) * packet.time_base)
            for packet in packets
            if packet.size
            and packet.time_base
            and (stamp := packet.dts if packet.pts is None else packet.pts) is not None
        )
        return max(ends, default=0.0)


def _stated_asf_bytes(source: Source) -> int:
    """FFmpeg hides the stated length of an ASF file that is not its stated size. A live recording states neither."""
    with source.open() as file:
        properties = file.read(1 << 16).partition(_ASF_PROPERTIES)[2]
    size, flags = struct.unpack_from("<24xQ40xI", properties.ljust(76, b"\0"))
    return 0 if flags & 1 else int(size)


def _has_whole_chunks(source: Source) -> bool:
    """An AVI may end in frames that only repeat the last, and give no packet. Its chunks then still fill the file."""
    with source.open() as file:
        end = 0
        while end + 8 <= source.size:
            file.seek(end)
            mark, size = struct.unpack("<4sI", file.read(8))
            if mark != b"RIFF":
                return False
            end += 8 + size + size % 2
        file.seek(max(source.size - _TAIL_BYTES, 0))
        return end == source.size and any(file.read())  # A download that stopped may have left zeros.
