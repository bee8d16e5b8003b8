"""Files laid out as recorders and microscopes write them. None comes from an instrument."""

import struct
from datetime import datetime, timedelta
from fractions import Fraction

import av
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image

from footage import write_video

NOON = datetime(2024, 5, 1, 12)


def restarted(path, frames, starts, codec="libx264"):
    """Equal parts at 25 frames a second, each muxed alone with a clock that ``starts`` at so many seconds."""

    def in_frames(_, stream):
        stream.codec_context.time_base = Fraction(1, 25)

    pieces = [
        write_video(path, part, codec, times=round(25 * start) + np.arange(len(part)), prepare=in_frames).read_bytes()
        for part, start in zip(np.split(frames, len(starts)), starts, strict=True)
    ]
    path.write_bytes(b"".join(pieces))
    return path


def raw_without_rate(path, frames, codec="libx264"):
    """An elementary stream whose headers have no timing."""
    if codec == "libx265":
        return write_video(path, frames, codec, options={"x265-params": "vui-timing-info=0:log-level=none"})
    if codec == "mjpeg":
        return write_video(path, frames, codec, form="yuvj420p")
    # x264 always writes the timing. It ends the sequence header, so the header is cut at the flag that announces it.
    data = write_video(path, frames, codec, rate=25).read_bytes()
    start = data.index(b"\0\0\1\x67") + 3
    header = data[start : data.index(b"\0\0\0\1", start)]
    bits = "".join(f"{byte:08b}" for byte in header.replace(b"\0\0\3", b"\0\0"))
    kept = bits[: bits.index(f"1{1:032b}{50:032b}")] + "000001"
    kept += "0" * (-len(kept) % 8)
    path.write_bytes(data.replace(header, int(kept, 2).to_bytes(len(kept) // 8)))
    return path


def with_sound(path, frames, codec, sound_codec, seconds, start=0):
    """Video at 25 frames a second from ``start``, beside silence from 0."""
    with av.open(str(path), "w") as output:
        video = output.add_stream(codec, rate=25, width=frames.shape[2], height=frames.shape[1])
        sound = output.add_stream(sound_codec, rate=44100, layout="mono")
        sound.codec_context.bit_rate = 32000
        packets = []
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "gray")
            frame.pts = 25 * start + number
            packets += video.encode(frame)
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 44100 * seconds), np.float32), "fltp", "mono")
        silence.sample_rate, silence.pts, silence.time_base = 44100, 0, Fraction(1, 44100)
        packets += video.encode() + sound.encode(silence) + sound.encode()
        output.mux(sorted(packets, key=lambda packet: (packet.dts or 0) * packet.time_base))
    return path


def with_streams(path, *clips):
    with av.open(str(path), "w") as output:
        streams = [output.add_stream("libx264", rate=25, width=c.shape[2], height=c.shape[1]) for c in clips]
        for stream, clip in zip(streams, clips, strict=True):
            for pixels in clip:
                output.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "gray")))
            output.mux(stream.encode())
    return path


def dav(path, frames):
    """Dahua's framing of H.264: a header with the local time before each packet, and its length after it."""
    plain = write_video(path.with_suffix(".h264"), frames, "libx264", options={"bf": "0", "g": "25"})
    with av.open(str(plain)) as source, path.open("wb") as file:
        for number, packet in enumerate(each for each in source.demux() if each.size):
            at = NOON + timedelta(seconds=number // 25)
            date = at.year - 2000 << 26 | at.month << 22 | at.day << 17 | at.hour << 12 | at.minute << 6 | at.second
            about = bytes([0x80, 0, frames.shape[2] // 8, frames.shape[1] // 8, 0x81, 0, 8, 25])
            size, kind = 24 + len(about) + packet.size + 8, 0xFD if packet.is_keyframe else 0xFC
            header = struct.pack("<4sB3xIIIHBx", b"DHAV", kind, number, size, date, 40 * number % 65536, len(about))
            file.write(header + about + bytes(packet) + struct.pack("<4sI", b"dhav", size))
    plain.unlink()
    return path


def pictures(folder, names, frames, seconds=None):
    """Images, with EXIF times so many ``seconds`` after noon."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, (name, pixels) in enumerate(zip(names, frames, strict=True)):
        exif = Image.Exif()
        if seconds is not None:
            at, tags = NOON + timedelta(seconds=seconds[number]), ExifTags.Base
            exif.get_ifd(ExifTags.IFD.Exif).update(
                {tags.DateTimeOriginal: f"{at:%Y:%m:%d %H:%M:%S}", tags.SubsecTimeOriginal: f"{at:%f}"[:3]}
            )
        Image.fromarray(pixels).save(folder / name, exif=exif)
    return folder


def scanimage(path, pages, first=1, **settings):
    """A BigTIFF with ScanImage's settings in each page's Software tag. A double underscore stands for a dot."""
    given = {"hRoiManager__scanFrameRate": 30, "hChannels__channelSave": 1} | settings
    software = "".join(f"SI.{name.replace('__', '.')} = {value}\n" for name, value in given.items())
    with tifffile.TiffWriter(path, bigtiff=True) as writer:
        for number, page in enumerate(pages, first):
            writer.write(page.astype("i2"), description=f"frameNumbers = {number}\n", software=software, metadata=None)
    return path


def nwb(path, frames, kind="TwoPhotonSeries", rate=10.0, timestamps=None):
    with pytest.importorskip("h5py").File(path, "w") as file:
        file.attrs["nwb_version"], file["session_start_time"] = "2.7.0", "2024-05-01T12:00:00+02:00"
        (series := file.create_group("acquisition/movie")).attrs["neurodata_type"] = kind
        series.create_dataset("data", data=frames, chunks=(2, *frames.shape[1:]), compression="gzip")
        if timestamps is None:
            series.create_dataset("starting_time", data=60.0).attrs["rate"] = rate
        else:
            series["timestamps"] = timestamps
        file["processing/ophys/PlaneSegmentation/image_mask"] = np.ones((9, 32, 32))
    return path


def matlab(path, **variables):
    """Version 7.3: HDF5 after a header of text, with the axes of each array in reverse."""
    with pytest.importorskip("h5py").File(path, "w", userblock_size=512) as file:
        for name, array in variables.items():
            file.create_dataset(name, data=array.T).attrs["MATLAB_class"] = np.bytes_(array.dtype.name)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    return path


def czi(path, frames, scenes=1, channels=1):
    """Written by Zeiss's own library. Scenes share the frames out in turn."""
    with pytest.importorskip("pylibCZIrw.czi").create_czi(str(path)) as file:
        for scene, own in enumerate(np.split(frames, scenes)):
            for time, channel in np.ndindex(len(own), channels):
                pixels = np.ascontiguousarray(np.atleast_3d(own[time]))
                file.write(pixels, (100 * scene, 0), {"T": time, "C": channel, "Z": 0}, scene=scene)
    return path


def lif(path, *clips, side=32):
    """Leica's XML and then a block for each image, of which each has frames half a second apart."""

    def text(words):
        return struct.pack("<BI", 0x2A, len(words)) + words.encode("utf-16-le")

    def element(number, clip):
        axes = [(1, side, 1e-4, "m", 1), (2, side, 1e-4, "m", side), (4, len(clip), len(clip) / 2 - 0.5, "s", side**2)]
        dimensions = "".join(
            f'<DimensionDescription DimID="{kind}" NumberOfElements="{count}" Origin="0" Length="{length}" '
            f'Unit="{unit}" BitInc="0" BytesInc="{stride}"/>'
            for kind, count, length, unit, stride in axes
        )
        return (
            f'<Element Name="Series{number}"><Data><Image><ImageDescription><Channels><ChannelDescription DataType="0" '
            'ChannelTag="0" Resolution="8" NameOfMeasuredQuantity="" Min="0" Max="255" Unit="" LUTName="Gray" '
            f'IsLUTInverted="0" BytesInc="0" BitInc="0"/></Channels><Dimensions>{dimensions}</Dimensions>'
            f'</ImageDescription></Image></Data><Memory Size="{clip.size}" MemoryBlockID="Block{number}"/></Element>'
        )

    children = "".join(element(*each) for each in enumerate(clips))
    header = text(
        f'<LMSDataContainerHeader Version="2"><Element Name="a"><Children>{children}</Children></Element>'
        "</LMSDataContainerHeader>"
    )
    blocks = [struct.pack("<BQ", 0x2A, clip.size) + text(f"Block{number}") for number, clip in enumerate(clips)]
    parts = zip([header, *blocks], [b"", *(clip.tobytes() for clip in clips)], strict=True)
    path.write_bytes(b"".join(struct.pack("<II", 0x70, len(head)) + head + data for head, data in parts))
    return path


def _nikon(name, value):
    """One entry of ND2's metadata: its type, its name and its value."""
    label = f"{name}\0".encode("utf-16-le")
    kind = {bool: 1, int: 3, float: 6, dict: 11}[type(value)]
    head = struct.pack("<BB", kind, len(name) + 1) + label
    if kind != 11:
        return head + struct.pack({1: "<B", 3: "<I", 6: "<d"}[kind], value)
    inner = b"".join(_nikon(*entry) for entry in value.items())
    return head + struct.pack("<IQ", len(value), len(head) + 12 + len(inner)) + inner + bytes(8 * len(value))


def nd2(path, frames, seconds, planned=None, side=32):
    """Version 3 of Nikon's format: named chunks, and then a map of them. ``planned`` frames were asked for."""
    attributes = {"uiWidth": side, "uiHeight": side, "uiWidthBytes": 2 * side, "uiComp": 1, "uiBpcInMemory": 16}
    attributes |= {"uiBpcSignificant": 12, "uiSequenceCount": len(frames), "eCompression": 2, "ePixelType": 1}
    loop = {"uiCount": planned or len(frames), "dStart": 0.0, "dPeriod": 500.0, "dDuration": 0.0}
    chunks = {
        "ImageAttributesLV!": _nikon("SLxImageAttributes", attributes | {"uiVirtualComponents": 1}),
        "ImageMetadataLV!": _nikon("SLxExperiment", {"eType": 1, "uLoopPars": loop}),
        "ImageMetadataSeqLV|0!": _nikon("SLxPictureMetadata", {"sPicturePlanes": {"uiCount": 1}}),
        "CustomData|AcqTimesCache!": (1000 * np.array(seconds, "<f8")).tobytes(),
    } | {f"ImageDataSeq|{n}!": bytes(8) + frame.astype("<u2").tobytes() for n, frame in enumerate(frames)}

    def chunk(name, data):
        padded = name.encode().ljust(32 if name.startswith("ND2") else 4072, b"\0")
        return struct.pack("<IIQ", 0x0ABECEDA, len(padded), len(data)) + padded + data

    written, listed = chunk("ND2 FILE SIGNATURE CHUNK NAME01!", b"Ver3.0".ljust(64, b"\0")), b""
    for name, data in chunks.items():
        listed += name.encode() + struct.pack("<QQ", len(written), len(data))
        written += chunk(name, data)
    end = b"ND2 CHUNK MAP SIGNATURE 0000001!" + struct.pack("<Q", len(written))
    path.write_bytes(written + chunk("ND2 FILEMAP SIGNATURE NAME 0001!", listed + end))
    return path
