"""Opening a video container so that it leads to no other file, and choosing its stream."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from slowsight.media import formats
from slowsight.media.recording import UnreadableError
from slowsight.media.sources import Source

# Formats that are known to hold their own frames: a playlist or concat script would open other files or URLs.
_FORMATS = (
    "apv,asf,av1,avi,avs2,avs3,bink,cavsvideo,cine,dhav,dirac,dnxhd,dv,evc,flic,flv,gif,gxf,h261,h263,h264,hevc,hxvs,"
    "ifv,ingenient,iv8,ivf,ivr,live_flv,lmlm4,luodat,lvf,lxf,m4v,matroska,mjpeg,mov,mpeg,mpegts,mpegvideo,mpjpeg,mxf,"
    "mxg,nc,nsv,nut,nuv,obu,ogg,pva,rm,sdr2,ser,smjpeg,smk,swf,ty,vc1,vc1test,vvc,wtv,yuv4mpegpipe"
)
_LISTS_AND_TEXT = "adf bin concat dash hls idf image2 image2pipe imf mlv rtp rtsp sap sdp tty vobsub xbin"
_WITHOUT_TIMES = ("ingenient", "mpjpeg", "ser")
_NO_TIMESTAMPS = 0x80  # FFmpeg's AVFMT_NOTIMESTAMPS
# Tags need not be UTF-8. PyAV 19 allows for that by itself, and refuses the argument.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.partition(".")[0]) < 19 else {}


@contextmanager
def opened(source: Source) -> Iterator[InputContainer]:
    """The container, which may open nothing else."""
    with ExitStack() as stack:
        target: Any = f"file:{source.address}" if source.local else stack.enter_context(source.open())
        limits = {"format_whitelist": _FORMATS, "protocol_whitelist": "file" if source.local else "none"}
        try:
            container = av.open(target, "r", container_options=limits, **_ANY_TAGS)
            if _is_png_in_avi(container):
                # Each packet is one picture. FFmpeg's parser would join a damaged one to all that follow it.
                container.close()
                target = target if source.local else stack.enter_context(source.open())
                container = av.open(target, "r", container_options=limits | {"fflags": "+noparse"}, **_ANY_TAGS)
        except av.FFmpegError as error:
            if isinstance(error, OSError):
                raise
            if (remedy := formats.unsupported(source.address)) or not (other := _as_other_format(source, stack)):
                raise UnreadableError(
                    remedy
                    or "it is not a video that can be opened: it may be truncated, audio only, a playlist, or not media"
                ) from None
            container = other
        with container:
            yield container


def _is_png_in_avi(container: InputContainer) -> bool:
    return container.format.name == "avi" and any(s.codec_context and s.name == "png" for s in container.streams.video)


def _as_other_format(source: Source, stack: ExitStack) -> InputContainer | None:
    """Any other demuxer is given the open file and no protocol, so it has no means to reach anything else."""
    limits = {"format_whitelist": _other_formats(), "protocol_whitelist": "none"}
    with suppress(av.FFmpegError):
        file = stack.enter_context(source.open())
        container: InputContainer = stack.enter_context(av.open(file, "r", container_options=limits, **_ANY_TAGS))
        if any(not stream.disposition & Disposition.attached_pic for stream in container.streams.video):
            return container
    return None


@cache
def _other_formats() -> str:
    left_out = {*_FORMATS.split(","), *_LISTS_AND_TEXT.split()}
    return ",".join(name for name in av.formats_available if name not in left_out and not name.endswith("_pipe"))


def video_streams(container: InputContainer) -> list[av.VideoStream]:
    """Return the streams of video, of which there must be one. Cover art is not video."""
    streams = [s for s in container.streams.video if s.codec_context and not s.disposition & Disposition.attached_pic]
    if not streams:
        raise UnreadableError("it has no video stream that can be decoded")
    return streams


def chosen_stream(container: InputContainer, number: int | None) -> av.VideoStream:
    """Return the stream of this number in the container, or else the first of the largest."""
    streams = video_streams(container)
    if number is None:
        return max(streams, key=lambda stream: stream.codec_context.width * stream.codec_context.height)
    if chosen := next((stream for stream in streams if stream.index == number), None):
        return chosen
    numbers = ", ".join(str(stream.index) for stream in streams)
    raise UnreadableError(f"it has no video stream number {number}; set `stream` to one that it has: {numbers}")


def states_no_rate(container: InputContainer, stream: av.VideoStream) -> bool:
    """FFmpeg gives 25 frames a second to a raw stream that has no rate of its own."""
    is_raw = container.format.flags & _NO_TIMESTAMPS
    return container.format.name in _WITHOUT_TIMES or bool(is_raw and not stream.codec_context.framerate)


def has_mpeg_clock(container: InputContainer) -> bool:
    return container.format.name in ("mpeg", "mpegts")
