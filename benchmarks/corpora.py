"""Large corpora made from the real clips."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

import slowsight
from benchmarks.common import encode, kept, real_clips
from slowsight.core.arrays import Array


def _pool(size: int) -> Array:
    return np.concatenate([clip.values for clip in real_clips(size).values() if len(clip) >= 200])


def short_clips(folder: Path, count: int, frames: int = 200) -> Path:
    """H.264 files of 32 × 32, each a different stretch, turn and exposure of the real footage."""
    folder.mkdir()
    pool, rng = _pool(32), np.random.default_rng(0)
    for number in range(count):
        start = rng.integers(len(pool) - frames)
        clip = np.rot90(pool[start : start + frames], rng.integers(4), axes=(1, 2)) * rng.uniform(0.6, 1)
        encode(folder / f"{number:05}.mp4", clip.astype(np.uint8), (32, 32), preset="ultrafast", threads="1")
    return folder


def long_video(path: Path, frames: int = 8 * 4096, side: int = 256) -> Path:
    """One H.264 file."""
    pool = _pool(side)
    return encode(path, (pool[n % len(pool)] for n in range(frames)), (side, side), preset="veryfast")


def million(clips: int) -> Path:
    """A folder with a million frames of H.264 under ``videos``, in one file or in many, and their store ``lab``."""

    def build(folder: Path) -> None:
        if clips == 1:
            (folder / "videos").mkdir()
            long_video(folder / "videos" / "long.mp4", 1_000_000, side=32)
        else:
            short_clips(folder / "videos", clips, 1_000_000 // clips)
        slowsight.open(folder / "lab", progress=False).run(folder / "videos", size=32, report=False, holdout=0)

    return kept(f"million-in-{clips}", build)


def camera_files(folder: Path, count: int, frames: int = 100) -> Path:
    """One fixed camera's H.264 files of 32 × 32. One begins each minute, and is named by its start."""
    folder.mkdir()
    (footage,) = real_clips(32, "intel_one-by-one-person-detection*").values()
    rng = np.random.default_rng(0)
    for number in range(count):
        shown = footage.values[np.arange(number * frames, (number + 1) * frames) % len(footage)]
        noisy = np.clip(shown + rng.integers(-2, 3, shown.shape), 0, 255).astype(np.uint8)
        started = datetime(2026, 3, 1) + timedelta(minutes=number)
        encode(folder / f"hall_{started:%Y%m%d_%H%M%S}.mp4", noisy, (32, 32), preset="ultrafast", threads="1")
    return folder


def camera_week() -> Path:
    """A folder with a camera's 10,000 files under ``videos``, which hold a million frames, and their store ``lab``."""

    def build(folder: Path) -> None:
        videos = camera_files(folder / "videos", 10_000)
        slowsight.open(folder / "lab", progress=False).run(videos, size=32, report=False, holdout=0)

    return kept("camera-week", build)
