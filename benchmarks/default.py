"""What a run with no preset chooses, and what becomes of pictures and excerpts where it removes backgrounds."""

from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np
from PIL import Image

import slowsight
from benchmarks import edits, generated
from benchmarks.answers import PICTURE_EDITS
from benchmarks.common import coil32, data, markdown, real_clips, scratch
from benchmarks.edits import EDITS, Video
from benchmarks.locating import is_placed, rows_for, starts_in

_FIXED_CAMERAS = (
    "video/dlc_openfield_mouse.mp4",
    "video/intel_bottle-detection.mp4",
    "video/opencv_tree.avi",
    "scenes/canoe.mp4",
    "scenes/walkway/01.mp4",
    "actions/action1_person1_trial1.mp4",
)
_PICTURES = 10  # Of each clip, for each edit.
_EXCERPTS = 30
_EXCERPT_SECONDS = 3


def _named(clips: Any) -> dict[str, Any]:
    return {str(number): clip for number, clip in enumerate(clips)}


def chosen() -> str:
    footage: dict[str, Callable[[], Any]] = {
        "COIL-100": lambda: _named(coil32()),
        "Shapes": lambda: _named(generated.shapes(32, seed=0)),
        "Digits": lambda: _named(generated.digits(32, seed=0)),
        "The corridor": lambda: data() / "corridor",
        "The 19 clips": lambda: real_clips(128),
        "The arm actions": lambda: data() / "actions",
        "The walkway": lambda: data() / "scenes" / "walkway",
        "The canoe": lambda: data() / "scenes" / "canoe.mp4",
        "The street in changing light": lambda: data() / "scenes" / "brightness.avi",
    }
    rows = []
    for name, sources in footage.items():
        with scratch() as folder:
            store = slowsight.open(folder, progress=False)
            store.ingest(sources(), size=64 if name not in ("COIL-100", "Shapes", "Digits") else 32)
            choice = store.fit(pairs=200, holdout=0, jitter=False, layers={"all": {"ridge": 1}}).choices_[0]
        rows.append([name, f"`{choice['value']}`", choice["reason"].partition(" that ")[0].partition(",")[0]])
    return markdown(["Footage", "Chosen", "Fixed cameras"], rows)


def _picture_scores(store: slowsight.Store, videos: dict[str, Video]) -> dict[str, str]:
    rng = np.random.default_rng(0)
    scores = {}
    for edit, apply in ({"None": lambda image, _: image} | PICTURE_EDITS).items():
        pictures, names, seconds = [], [], []
        for name, video in videos.items():
            for frame in rng.integers(len(video.frames), size=_PICTURES):
                image = Image.fromarray(video.frames[frame]).resize((128, 128), Image.Resampling.BOX)
                pictures.append(np.asarray(apply(image, rng)))
                names.append(name)
                seconds.append(video.seconds[frame])
        hits = store.search(np.stack(pictures), k=1)
        is_right = hits["clip"] == names
        is_timely = is_right & (np.abs(hits.time - seconds) <= 0.5)
        scores[f"Pictures. {edit}"] = f"{100 * is_right.mean():.0f}, {100 * is_timely.mean():.0f}"
    return scores


def _excerpt_score(store: slowsight.Store, videos: dict[str, Video]) -> str:
    rng = np.random.default_rng(0)
    placed = []
    with scratch() as folder:
        for number, (name, start) in enumerate(islice(starts_in(videos, rng), _EXCERPTS)):
            edit = EDITS[number % len(EDITS)]
            path = edits.excerpt(folder / "query.mp4", videos[name], start, _EXCERPT_SECONDS, [edit], rng)
            placed.append(is_placed(rows_for(store, path), name, start))
    return f"{sum(placed)} of {len(placed)}"


def outside() -> str:
    paths = [data() / name for name in _FIXED_CAMERAS]
    videos = {path.name: Video.read(path) for path in paths}
    columns = {}
    with scratch() as folder:
        store = slowsight.open(folder, progress=False)
        for path in paths:
            store.ingest(path)
        for preset in ("auto", "video"):
            store.run(preset=preset, refit=True, report=False)
            columns[preset] = _picture_scores(store, videos) | {"Excerpts placed": _excerpt_score(store, videos)}
    rows = [[name, score, columns["video"][name]] for name, score in columns["auto"].items()]
    return markdown(["Query", "No preset", "`video`"], rows)
