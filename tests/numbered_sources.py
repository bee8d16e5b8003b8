"""The same numbered frames, written as each kind of source."""

import numpy as np
import tifffile
from PIL import Image

from footage import numbered, write_video

FRAMES = numbered(120, 64)
GOP = {"g": "12", "bf": "3"}
UNEVEN = np.cumsum(np.resize([20, 70, 33, 150], 120)) + 500


def sequence(folder):
    (folder := folder / "cam").mkdir()
    for number, frame in enumerate(FRAMES):
        Image.fromarray(frame).save(folder / f"img{number}.png")
    return folder


def written(path, write, *arguments, **keywords):
    write(path, *arguments, **keywords)
    return path


def restarted(folder):
    """Two transport streams end to end, whose clocks both begin at the same time."""
    halves = (write_video(folder / f"{n}.ts", FRAMES[60 * n :][:60], "libx264", options=GOP) for n in (0, 1))
    return written(folder / "a.ts", lambda path: path.write_bytes(b"".join(half.read_bytes() for half in halves)))


SOURCES = {
    "mp4": lambda folder: write_video(folder / "a.mp4", FRAMES, "libx264", options=GOP),
    "ts": lambda folder: write_video(folder / "a.ts", FRAMES, "libx264", options=GOP),
    "avi": lambda folder: write_video(folder / "a.avi", FRAMES, "mpeg4", options={"g": "12", "bf": "2"}),
    "no times": lambda folder: write_video(folder / "a.h264", FRAMES, "libx264", options=GOP),
    "restarted clock": restarted,
    "uneven": lambda folder: write_video(folder / "a.mkv", FRAMES, "libx264", times=UNEVEN, options=GOP),
    "deep video": lambda folder: write_video(folder / "a.mkv", FRAMES.astype(np.uint16) * 9),
    "sequence": sequence,
    "deep tiff": lambda folder: written(
        folder / "a.tif", tifffile.imwrite, FRAMES * np.uint16(9), imagej=True, metadata={"axes": "TYX", "fps": 25}
    ),
    "npy": lambda folder: written(folder / "a.npy", np.save, FRAMES / 255),
}
