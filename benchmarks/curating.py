"""`select` and `copies` on mixed corpora: real clips, edited copies of some, and generated clips."""

import json
import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
import pandas as pd
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter, laplace
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin

import slowsight
from benchmarks.common import data, encode, markdown, scratch

_PICKED = 40
_SAME_MOMENT = 0.5  # Seconds.
_SHARPNESS_WIDTH = 256  # Pixels.
_WALK_FRAMES = 150
_CROSSING = range(50, 100)  # The frames in which a walker is in view.
_TROUBLES = ("small", "tree", "rain", "porch_light", "night_sky", "infrared")


class Copy(NamedTuple):
    original: Path
    edit: str  # A filter of FFmpeg.
    skipped: float = 0  # The seconds of the original before the copy begins.


class Mixture(NamedTuple):
    """Some videos, their copies by name, and the seconds in which a subject is in view, where it comes and goes."""

    videos: list[Path]
    copies: dict[str, Copy]
    in_view: dict[str, list[list[float]]]


def _write_copy(copy: Copy, path: Path) -> None:
    edit = f"trim=start={copy.skipped},setpts=PTS-STARTPTS,{copy.edit}" if copy.skipped else copy.edit
    arguments = ["-i", copy.original, "-an", "-vf", edit, "-vsync", "passthrough", "-preset", "ultrafast", "-crf", 26]
    subprocess.run(["ffmpeg", "-v", "fatal", *map(str, arguments), str(path)], check=True)


def _write_walker(path: Path, seed: int) -> None:
    """Write a small figure that crosses grass, for a third of the clip."""
    random = np.random.default_rng(seed)
    grass = 130 + 60 * gaussian_filter(random.normal(size=(144, 180)), 1)
    grass += 250 * gaussian_filter(random.normal(size=grass.shape), 12)
    frames = []
    for frame in range(_WALK_FRAMES):
        picture = Image.fromarray((grass + random.normal(0, 3, grass.shape)).clip(0, 255).astype(np.uint8))
        x = np.interp(frame, [_CROSSING.start - 3, _CROSSING.stop + 2], [-12, 192])
        stride = 11 * np.sin(frame / (2.5 + seed / 2))
        pen = ImageDraw.Draw(picture)
        pen.ellipse((x - 5, 50, x + 5, 60), fill=60)
        pen.line((x, 60, x, 88), fill=50, width=9)
        pen.line((x - stride, 115, x, 88, x + stride, 115), fill=40, width=4)
        frames.append(np.asarray(picture))
    encode(path, frames, (144, 180), crf="20")


def _tuned_on(folder: Path) -> Mixture:
    video = data() / "video"
    walkers = [folder / f"walker{seed}.mp4" for seed in range(3)]
    for seed, path in enumerate(walkers):
        _write_walker(path, seed)
    events = pd.read_csv(data() / "events.tsv", sep="\t")
    in_view = {clip: rows[["start", "end"]].to_numpy().tolist() for clip, rows in events.groupby("clip")}
    in_view |= {path.name: [[_CROSSING.start / 25, _CROSSING.stop / 25]] for path in walkers}
    copies = {
        "mirrored.mp4": Copy(video / "opencv_box.mp4", "hflip"),
        "small.mp4": Copy(video / "imageio_cockatoo.mp4", "scale=320:180"),
        "trimmed.mp4": Copy(video / "sleap_small_robot.mp4", "null", skipped=1.33),
        "cropped.mp4": Copy(video / "opencv_cup.mp4", "crop=540:400:60:30,eq=brightness=0.08"),
        "road_mirrored.mp4": Copy(video / "intel_car-detection.mp4", "hflip,scale=384:216"),
    }
    return Mixture([*sorted(video.iterdir()), *walkers], copies, in_view)


def _set_aside(_: Path) -> Mixture:
    troubles = [data() / "troubles" / f"events_{name}" / f"events_{name}.mp4" for name in _TROUBLES]
    in_view = {path.name: json.loads(path.with_name("truth.json").read_text())["events"] for path in troubles}
    canoe, corridor = data() / "scenes" / "canoe.mp4", data() / "corridor" / "ref.mp4"
    with av.open(str(canoe)) as container:
        rate = float(container.streams.video[0].average_rate or 0)
    in_view[canoe.name] = [[839 / rate, 1086 / rate]]
    trials = sorted((data() / "actions").glob("*_person1_*"))
    copies = {
        "canoe_mirrored.mp4": Copy(canoe, "hflip"),
        "corridor_later.mp4": Copy(corridor, "null", skipped=1.5),
        "trial_small.mp4": Copy(trials[0], "scale=96:72"),
        "tree_cropped.mp4": Copy(troubles[1], "crop=144:108:8:6,hflip"),
    }
    return Mixture([*troubles, canoe, corridor, *trials], copies, in_view)


def _sharpness(path: Path) -> pd.Series:
    """Return each frame's variance of the Laplacian in the source, over that of the video's median frame."""
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        width = min(_SHARPNESS_WIDTH, stream.width)
        size = {"width": width, "height": stream.height * width // stream.width}
        pictures = (frame.reformat(**size, format="gray").to_ndarray() for frame in container.decode(stream))
        variances = pd.Series([laplace(picture.astype(np.float32)).var() for picture in pictures])
    return variances / variances.median()


def _every_frame(store: slowsight.Store, mixture: Mixture, paths: Iterable[Path]) -> pd.DataFrame:
    """Return each frame's place, the footage and the moment that it shows, and the truth about it."""
    tables = []
    for path in paths:
        copy = mixture.copies.get(path.name, Copy(path, ""))
        moments = store.frames(path.name).time.to_numpy() + copy.skipped
        table = pd.DataFrame({"clip": path.name, "frame": range(len(moments)), "moment": moments})
        table["footage"] = copy.original.name
        table["is_blurred"] = _sharpness(path).reindex(table.index) < 0.5
        if copy.original.name in mixture.in_view:
            starts, ends = np.transpose(mixture.in_view[copy.original.name])
            table["in_view"] = ((moments[:, None] >= starts) & (moments[:, None] < ends)).any(axis=1).astype(float)
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def _scores(picks: pd.DataFrame, footages: int) -> list[object]:
    pairs = picks.merge(picks, on="footage").query("clip_x < clip_y")
    repeats = ((pairs.moment_x - pairs.moment_y).abs() <= _SAME_MOMENT).sum()
    subjects = f"{picks.in_view.sum():.0f} of {picks.in_view.count()}"
    covered = f"{picks.footage.nunique()} of {footages}"
    return [subjects, picks.is_blurred.sum(), repeats, covered, picks.footage.value_counts().max()]


def _picks(store: slowsight.Store, frames: pd.DataFrame) -> dict[str, pd.DataFrame]:
    clips = frames["clip"].unique()
    halves = np.concatenate([store.frames(clip).to_numpy()[:, ::2, ::2] for clip in clips])
    pixels = halves.reshape(len(frames), -1).astype(np.float32)
    centres = KMeans(_PICKED, random_state=0).fit(pixels).cluster_centers_
    return {
        "`select`": store.select(_PICKED).merge(frames, on=["clip", "frame"]),
        "Evenly spaced": frames.iloc[((np.arange(_PICKED) + 0.5) * len(frames) / _PICKED).astype(int)],
        "K-means on pixels": frames.iloc[pairwise_distances_argmin(centres, pixels)],
    }


def _copy_scores(store: slowsight.Store, mixture: Mixture) -> list[object]:
    groups = [list(rows["clip"]) for _, rows in store.copies().groupby("group")]
    true_groups = [[copy.original.name, name] for name, copy in mixture.copies.items()]
    found = [group for group in groups if sorted(group) in map(sorted, true_groups)]
    original_first = sum(group in true_groups for group in found)
    return [f"{len(found)} of {len(true_groups)}", len(groups) - len(found), f"{original_first} of {len(found)}"]


def measure(mix: Callable[[Path], Mixture], folder: Path) -> tuple[dict[str, list[object]], list[object]]:
    """Return the scores of each way to pick, and those of `copies`."""
    mixture = mix(folder)
    for name, copy in mixture.copies.items():
        _write_copy(copy, folder / name)
    paths = [*mixture.videos, *(folder / name for name in mixture.copies)]
    store = slowsight.open(folder / "store")
    store.run(paths, report=False)
    frames = _every_frame(store, mixture, paths)
    by_method = {method: _scores(picks, len(mixture.videos)) for method, picks in _picks(store, frames).items()}
    return by_method, _copy_scores(store, mixture)


def curating() -> str:
    pick_rows, copy_rows = [], []
    for title, mix in {"Tuned on": _tuned_on, "Set aside": _set_aside}.items():
        with scratch() as folder:
            by_method, copy_scores = measure(mix, folder)
        pick_rows += [[title, method, *scores] for method, scores in by_method.items()]
        copy_rows.append([title, *copy_scores])
    header = ["Corpus", "Picked by", "Show the subject", "Blurred", "Repeats", "Videos covered", "Most of one video"]
    copy_header = ["Corpus", "Copies grouped", "Wrong groups", "The original is kept"]
    return f"{markdown(header, pick_rows)}\n\n{markdown(copy_header, copy_rows)}"
