"""Following animals in arenas that go wrong: the troublesome clips, the spiders, and generated variants."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import slowsight
from benchmarks.common import data, encode, markdown, missed, scratch
from benchmarks.troubled_arenas import KINDS, troubled
from slowsight.core.arrays import Array

HELD_OUT_SEEDS = range(100, 106)  # The tracker was adjusted on seeds below 100.
_SPIDER_REACH = 40


class ArenaCase(NamedTuple):
    """A video and its truth. Positions are x + iy, by frame and subject, and NaN where the subject is hidden."""

    name: str
    video: Path
    places: Array
    reach: Array  # For each subject, the pixels within which it counts as found.
    lengths: Array | None = None
    is_known: Array | None = None  # The frames for which there is a truth, if not all.

    @property
    def follow(self) -> int:
        return self.places.shape[1]


def given_cases() -> Iterator[ArenaCase]:
    for folder in sorted((data() / "troubles").glob("follow_*")):
        truth = json.loads((folder / "truth.json").read_text("utf-8"))
        lengths = np.full(truth["follow"], truth["length"])
        yield ArenaCase(folder.name, folder / truth["video"], np.array(truth["xy"]) @ [1, 1j], lengths / 2, lengths)
    table = pd.read_csv(data() / "spiders" / "tracktor.csv").pivot(index="frame", columns="subject")
    table = table.reindex(range(table.index.max() + 1))
    places = (table["x"] + 1j * table["y"]).to_numpy()
    reach = np.full(2, _SPIDER_REACH)
    yield ArenaCase("spiders", data() / "spiders" / "spiders.mp4", places, reach, is_known=~np.isnan(places[:, 0]))


def generated_cases(folder: Path) -> Iterator[ArenaCase]:
    """Each is compressed, as a camera's video is."""
    for kind in KINDS:
        for seed in HELD_OUT_SEEDS:
            frames, xy, lengths = troubled(kind, seed)
            video = encode(folder / f"{kind}{seed}.mp4", frames, frames.shape[1:])
            yield ArenaCase(kind, video, xy @ [1, 1j], lengths / 2, lengths)


def judged(store: slowsight.Store, case: ArenaCase) -> dict[str, Array]:
    """Ingest a case. Return whether each frame of each clip is right, with the clips in the order of the subjects.

    Each clip is held to one subject throughout. A frame with no truth counts as right.
    """
    store.ingest(case.video, follow=case.follow, size=16)
    clips = [f"{case.video.name}:{number}" for number in range(case.follow)]
    found = np.stack([_places(store.track(clip)) for clip in clips], axis=1)[:, None]
    truth = case.places[..., None]
    is_right = np.where(np.isnan(truth), np.isnan(found), np.abs(found - truth) < case.reach[:, None])
    if case.is_known is not None:
        is_right[~case.is_known] = True
    _, order = linear_sum_assignment(-is_right.sum(axis=0))
    return {clips[clip]: is_right[:, subject, clip] for subject, clip in enumerate(order)}


def _places(track: pd.DataFrame) -> Array:
    return (track.x + 1j * track.y).to_numpy()


def _scores(case: ArenaCase) -> tuple[float, float, float]:
    """The percentage of right frames, and the ratios of the path and of the body's length to the true ones."""
    with scratch() as folder:
        store = slowsight.open(folder, workers=1)
        is_right = judged(store, case)
        tracks = [store.track(clip) for clip in is_right]
    right = 100 * float(np.mean(list(is_right.values())))
    if case.lengths is None:
        return right, np.nan, np.nan
    path = sum(np.nansum(np.abs(np.diff(_places(track)))) for track in tracks)
    true_path = np.nansum(np.abs(np.diff(case.places, axis=0)))
    return right, path / true_path, float(np.mean([track.length.median() for track in tracks] / case.lengths))


def troubled_following() -> str:
    rows = []
    for case in given_cases():
        right, *ratios = _scores(case)
        cells = ["" if np.isnan(ratio) else f"{ratio:.2f}" for ratio in ratios]
        rows.append([f"`{case.name}`", f"{right:.1f}{missed(right < 95)}", *cells])
    return markdown(["Clip", "Right frames, %", "Path, times the truth", "Body length, times the truth"], rows)


def varied_following() -> str:
    scores = defaultdict(list)
    with scratch() as folder:
        for case in generated_cases(folder):
            scores[case.name].append(_scores(case))
    rows = []
    for kind, of_kind in scores.items():
        right, paths, lengths = np.transpose(of_kind)
        cells = f"{right.mean():.1f}{missed(right.mean() < 95)}", f"{right.min():.1f}"
        rows.append([kind.replace("_", " ").capitalize(), *cells, f"{paths.mean():.2f}", f"{lengths.mean():.2f}"])
    header = [
        "Kind",
        "Right frames, %",
        "In the worst clip, %",
        "Path, times the truth",
        "Body length, times the truth",
    ]
    return markdown(header, rows)
