"""Generated footage, and ways to run the product on it."""

import json
import os
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
import yaml
from click.testing import CliRunner
from scipy import ndimage
from scipy.spatial.distance import pdist

from slowsight.cli import main

# Settings that fit in a fraction of a second.
SMALL = {"preset": "objects", "pairs": 600, "layers": {"all": {"landmarks": 12, "features": 8}, -1: {"lag": 4}}}


def require(present, reason):
    """Skip for lack of a service or a tool, unless it was promised, as in CI."""
    if not present:
        (pytest.fail if os.environ.get("SLOWSIGHT_REQUIRE_SERVICES") else pytest.skip)(reason)


def drifting(seed, frames=80, size=(16, 16), channels=None):
    """A smooth random texture under a camera that drifts in a loop."""
    rng = np.random.default_rng(seed)
    texture = ndimage.gaussian_filter(rng.normal(size=(size[0] + 16, size[1] + 16, channels or 1)), (2.5, 2.5, 0))
    texture = 128 + 50 * texture / texture.std()
    angles = np.arange(frames) / 7 + rng.uniform(0, 6)
    views = [ndimage.shift(texture, (2 * np.sin(a), 2 * np.cos(1.3 * a), 0), order=1)[8:-8, 8:-8] for a in angles]
    clip = np.clip(views, 0, 255).astype(np.uint8)
    return clip if channels else clip[..., 0]


def numbered(count, size=32):
    """Frame i shows i, in binary, as eight stripes."""
    bits = (np.arange(count)[:, None] >> np.arange(8)) & 1
    return np.broadcast_to(np.repeat(30 + 190 * bits, size // 8, axis=1)[:, None], (count, size, size)).astype(np.uint8)


def numbers_in(frames):
    frames = np.asarray(frames)
    stripes = frames.reshape(len(frames), frames.shape[1], 8, -1).mean(axis=(1, 3))
    return ((stripes > 125) @ (1 << np.arange(8))).tolist()


def write_video(path, frames, codec="ffv1", form=None, rate=25, times=None, prepare=None, options=None, **container):
    """``times`` are in milliseconds. ``prepare`` may change the container and stream before the first frame."""
    path.parent.mkdir(parents=True, exist_ok=True)
    given = {(2, "uint8"): "gray", (2, "uint16"): "gray16le", (3, "uint8"): "rgb24"}[frames.ndim - 1, frames.dtype.name]
    with av.open(str(path), "w", **container) as output:
        stream = output.add_stream(codec, rate=rate, options=options)
        encoder = stream.codec_context
        encoder.height, encoder.width = frames.shape[1:3]
        encoder.pix_fmt = form or ({"rgb24": "bgr0"}.get(given, given) if codec == "ffv1" else "yuv420p")
        if times is not None:
            encoder.time_base = Fraction(1, 1000)
        if prepare:
            prepare(output, stream)
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), given)
            frame = frame.reformat(format=encoder.pix_fmt, src_color_range="JPEG", dst_color_range=_range(encoder))
            frame.pts = index if times is None else int(times[index])
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return path


def _range(encoder):
    return "MPEG" if encoder.pix_fmt.startswith("yuv4") and encoder.color_range != 2 else "JPEG"


def small_config(folder, **more):
    path = Path(folder) / "small.yaml"
    path.write_text(yaml.safe_dump({"size": 16, "report": False, **SMALL, **more}, sort_keys=False))
    return path


def cli(*arguments, status=0):
    """Run the command in this process. A traceback fails the test."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def cli_json(*arguments, status=0):
    return json.loads(cli(*arguments, "--json", status=status).stdout)


def spawn(*arguments, program=("-m", "slowsight"), **keywords):
    """Start the command as a process of its own."""
    command = [sys.executable, *program, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **keywords)


def results(store):
    """The model's id and the bytes of every clip's frames and embedding."""
    state = store.status()
    arrays = {c["name"]: (store.frames(c["name"]), store.embeddings(c["name"])) for c in state["clips"]}
    return state["model"], {name: [array.values.tobytes() for array in both] for name, both in arrays.items()}


def everything(store):
    """The clip and frame of every embedding, and all of them as one array."""
    parts = {clip["name"]: store.embeddings(clip["name"]).values for clip in store.status()["clips"]}
    return [(name, frame) for name, codes in parts.items() for frame in range(len(codes))], np.concatenate(
        list(parts.values())
    )


def distances(store):
    """Between some frames of every clip, to compare runs whose bits may differ."""
    codes = np.concatenate([store.embeddings(clip["name"]).values[::9] for clip in store.status()["clips"]])
    return -2 * np.expm1(-pdist(codes, "sqeuclidean"))


def snapshot(folder):
    """Every file under a folder, with its time and content."""
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in Path(folder).rglob("*") if path.is_file()}
