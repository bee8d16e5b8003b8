"""Following animals in arenas that go wrong, and whether `doubts` says where it failed."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import slowsight
from benchmarks.common import data, encode, kept, markdown, missed, scratch
from benchmarks.real_mouse import MOUSE, REDUCTION, MouseRig, mouse
from benchmarks.subjects import FLIES, sleap_points
from benchmarks.troubled_arenas import KINDS, Rig, troubled
from slowsight.core.arrays import Array

HELD_OUT_SEEDS = range(100, 104)  # The tracker was adjusted on seeds below 100.
_SPIDER_REACH = 40


class ArenaCase(NamedTuple):
    """A video and its truth. Positions are x + iy, by frame and subject, and NaN where the subject is hidden."""

    name: str
    video: Path
    places: Array
    reach: Array  # For each subject, the pixels within which it counts as found.
    lengths: Array | None = None
    may_hide: bool = True  # If not, a position is NaN where the truth is not known.

    @property
    def follow(self) -> int:
        return self.places.shape[1]


def given_cases() -> Iterator[ArenaCase]:
    for folder in sorted((data() / "troubles").glob("follow_*")):
        truth = json.loads((folder / "truth.json").read_text("utf-8"))
        lengths = np.full(truth["follow"], truth["length"])
        yield ArenaCase(folder.name, folder / truth["video"], np.array(truth["xy"]) @ [1, 1j], lengths / 2, lengths)


def real_cases() -> Iterator[ArenaCase]:
    table = pd.read_csv(data() / "spiders" / "tracktor.csv").pivot(index="frame", columns="subject")
    table = table.reindex(range(table.index.max() + 1))
    places = (table["x"] + 1j * table["y"]).to_numpy()
    yield ArenaCase("spiders.mp4", data() / "spiders" / "spiders.mp4", places, np.full(2, _SPIDER_REACH), None, False)

    places = REDUCTION * (mouse().places[:, None] + 0.5 + 0.5j) - 0.5 - 0.5j
    yield ArenaCase(MOUSE, data() / "video" / MOUSE, places, np.array([REDUCTION * mouse().length / 2]))

    for name in FLIES:
        nodes = sleap_points(name)
        lengths = np.nanmedian(np.abs(nodes["head"] - nodes["abdomen"]), axis=0)
        yield ArenaCase(name, data() / "video" / name, nodes["thorax"], lengths / 2, None, False)


def generated_cases(folder: Path, rig: type[Rig], seeds: Sequence[int] = HELD_OUT_SEEDS) -> Iterator[ArenaCase]:
    """Each is compressed, as a camera's video is."""
    for kind in KINDS:
        for seed in seeds:
            frames, xy, lengths = troubled(kind, seed, rig=rig)
            video = encode(folder / f"{kind}{seed}.mp4", frames, frames.shape[1:], threads="1")
            yield ArenaCase(kind, video, xy @ [1, 1j], lengths / 2, lengths)


_SETS: dict[str, Callable[[Path], Iterator[ArenaCase]]] = {
    "real": lambda _: real_cases(),
    "given": lambda _: given_cases(),
    "ovals": lambda folder: generated_cases(folder, Rig),
    "mice": lambda folder: generated_cases(folder, MouseRig),
}


def judged(store: slowsight.Store, case: ArenaCase) -> dict[str, Array]:
    """Return whether each frame of each clip is right, with the clips in the order of the subjects.

    Each clip is held to one subject throughout.
    """
    clips = store.clips
    found = np.stack([_places(store.track(clip)) for clip in clips], axis=1)[:, None]
    truth = case.places[..., None]
    is_right = np.where(np.isnan(truth), np.isnan(found), np.abs(found - truth) < case.reach[:, None])
    _, order = linear_sum_assignment(-is_right.sum(axis=0))
    return {clips[clip]: is_right[:, subject, clip] for subject, clip in enumerate(order)}


def outcome(store: slowsight.Store, case: ArenaCase) -> dict[str, str | float]:
    """Ingest a case. Return its counts of frames, and the ratios of its path and its body's length to the true ones."""
    store.ingest(case.video, follow=case.follow, size=16)
    by_clip = judged(store, case)
    is_right = np.column_stack(list(by_clip.values()))
    is_flagged = np.zeros_like(is_right)
    for clip, start, stop in store.doubts()[["clip", "start_frame", "stop_frame"]].itertuples(index=False):
        is_flagged[start:stop, list(by_clip).index(clip)] = True
    is_known = case.may_hide | ~np.isnan(case.places)
    tracks = [store.track(clip) for clip in by_clip]
    path = sum(np.nansum(np.abs(np.diff(_places(track)))) for track in tracks)
    has_sizes = case.lengths is not None
    return {
        "name": case.name,
        "right": np.sum(is_known & is_right),
        "wrong": np.sum(is_known & ~is_right),
        "right_flagged": np.sum(is_known & is_right & is_flagged),
        "wrong_flagged": np.sum(is_known & ~is_right & is_flagged),
        "path": path / np.nansum(np.abs(np.diff(case.places, axis=0))) if has_sizes else np.nan,
        "length": np.mean([track.length.median() for track in tracks] / case.lengths) if has_sizes else np.nan,
    }


def _places(track: pd.DataFrame) -> Array:
    return (track.x + 1j * track.y).to_numpy()


def _outcomes(name: str) -> pd.DataFrame:
    """A row for each case of a set, with its percentage of right frames as `share`."""

    def build(folder: Path) -> None:
        rows = []
        with scratch() as videos:
            for case in _SETS[name](videos):
                with scratch() as store:
                    rows.append(outcome(slowsight.open(store, workers=1, progress=False), case))
        pd.DataFrame(rows).to_csv(folder / "outcomes.csv", index=False)

    table = pd.read_csv(kept(f"following-{name}", build) / "outcomes.csv")
    return table.assign(share=100 * table.right / (table.right + table.wrong))


def _against_target(share: float) -> str:
    return f"{share:.1f}{missed(share < 95)}"


def troubled_following() -> str:
    rows = []
    for case in pd.concat([_outcomes("real"), _outcomes("given")]).itertuples():
        ratios = ["" if np.isnan(ratio) else f"{ratio:.2f}" for ratio in (case.path, case.length)]
        rows.append([f"`{case.name}`", _against_target(case.share), *ratios])
    return markdown(["Clip", "Right frames, %", "Path, times the truth", "Body length, times the truth"], rows)


def varied_following() -> str:
    tables = [_outcomes("ovals"), _outcomes("mice")]
    rows = []
    for kind in KINDS:
        row = [kind.replace("_", " ").capitalize()]
        for table in tables:
            shares = table.share[table.name == kind]
            row += [_against_target(shares.mean()), f"{shares.min():.1f}"]
        rows.append(row)
    return markdown(["Kind", "Ovals: right frames, %", "Worst clip, %", "Mice: right frames, %", "Worst clip, %"], rows)


def doubts() -> str:
    titles = {"real": "Real clips", "given": "`follow_*`", "ovals": "Ovals", "mice": "Mice"}
    tables = {title: _outcomes(name) for name, title in titles.items()}
    tables["All"] = pd.concat(tables.values())
    rows = []
    for title, table in tables.items():
        right, wrong = table.right.sum(), table.wrong.sum()
        caught = 100 * table.wrong_flagged.sum() / max(wrong, 1)
        needless = 100 * table.right_flagged.sum() / right
        has_target = title == "All"
        caught_cell = f"{caught:.1f}{missed(has_target and caught < 90)}" if wrong else ""
        needless_cell = f"{needless:.1f}{missed(has_target and needless > 5)}"
        rows.append([title, f"{wrong:,}", caught_cell, f"{right:,}", needless_cell])
    return markdown(["Clips", "Wrong frames", "Flagged, %", "Right frames", "Flagged, %"], rows)
