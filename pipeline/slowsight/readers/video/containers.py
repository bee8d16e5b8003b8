"""Opening a video container so that it leads to no other file, and choosing its stream."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from slowsight.sources import formats
from slowsight.sources.errors import UnreadableError
from slowsight.sources.sources import Source

# Formats that are known to hold their own frames: a playlist or concat script would open other files or URLs.
_ALLOWED_FORMATS = (
    "apv,asf,av1,avi,avs2,avs3,bink,cavsvideo,cine,dhav,dirac,dnxhd,dv,evc,flic,flv,gif,gxf,h261,h263,h264,hevc,hxvs,"
    "ifv,ingenient,iv8,ivf,ivr,live_flv,lmlm4,luodat,lvf,lxf,m4v,matroska,mjpeg,mov,mpeg,mpegts,mpegvideo,mpjpeg,mxf,"
    "mxg,nc,nsv,nut,nuv,obu,ogg,pva,rm,roq,sdr2,ser,smjpeg,smk,swf,ty,vc1,vc1test,vvc,wtv,yuv4mpegpipe"
)
_FORMATS_WITHOUT_TIMES = ("ingenient", "mpjpeg", "ser")
_NO_TIMESTAMPS = 0x80  # FFmpeg's AVFMT_NOTIMESTAMPS
_NOT_A_VIDEO = "it is not a video that can be opened: it may be truncated, audio only, a playlist, or not media"

# Tags need not be UTF-8. PyAV 19 allows for that by itself, and refuses the argument.
_PYAV_VERSION = int(av.__version__.partition(".")[0])
ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if _PYAV_VERSION < 19 else {}


@contextmanager
def opened(source: Source) -> Iterator[InputContainer]:
    """Open a video's container, which may open nothing else."""
    with ExitStack() as stack:
        container = _open(source, stack)
        if _is_png_in_avi(container):
            # Each packet is one picture. FFmpeg's parser would join a damaged packet to all that follow it.
            container.close()
            container = _open(source, stack, fflags="+noparse")
        with container:
            yield container


def _open(source: Source, stack: ExitStack, **options: str) -> InputContainer:
    target: Any = f"file:{source.address}" if source.local else stack.enter_context(source.open())
    options["format_whitelist"] = _ALLOWED_FORMATS
    options["protocol_whitelist"] = "file" if source.local else "none"
    try:
        container: InputContainer = av.open(target, "r", container_options=options, **ANY_TAGS)
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise
        raise UnreadableError(formats.unsupported(source.address) or _NOT_A_VIDEO) from None
    return container


def _is_png_in_avi(container: InputContainer) -> bool:
    if container.format.name != "avi":
        return False
    return any(stream.codec_context and stream.name == "png" for stream in container.streams.video)


def video_streams(container: InputContainer) -> list[av.VideoStream]:
    """Return the streams of video, of which there must be one. Cover art is not video."""
    decodable = [stream for stream in container.streams.video if stream.codec_context]
    streams = [stream for stream in decodable if not stream.disposition & Disposition.attached_pic]
    if not streams:
        raise UnreadableError("it has no video stream that can be decoded")
    return streams


def chosen_stream(container: InputContainer, number: int | None) -> av.VideoStream:
    """Return the stream of this number in the container, or else the first of the largest streams."""
    streams = video_streams(container)
    if number is None:
        return max(streams, key=lambda stream: stream.codec_context.width * stream.codec_context.height)
    for stream in streams:
        if stream.index == number:
            return stream
    numbers = ", ".join(str(stream.index) for stream in streams)
    raise UnreadableError(f"it has no video stream number {number}; set `stream` to one that it has: {numbers}")


def states_no_rate(container: InputContainer, stream: av.VideoStream) -> bool:
    """Return whether a video has no frame rate. FFmpeg then reports 25 frames a second."""
    if container.format.name in _FORMATS_WITHOUT_TIMES:
        return True
    is_raw = bool(container.format.flags & _NO_TIMESTAMPS)
    return is_raw and not stream.codec_context.framerate


def has_mpeg_clock(container: InputContainer) -> bool:
    """Return whether the container is an MPEG program or transport stream, whose clock wraps round."""
    return container.format.name in ("mpeg", "mpegts")
