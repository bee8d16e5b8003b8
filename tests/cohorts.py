"""A small cohort with known paths and known mistakes. Track files stand in for a tracker."""

import numpy as np
import pandas as pd

import slowsight
from arenas import filmed, straight
from footage import write_video

# Two subjects that pass each other in frame 50, at 25 frames a second.
PAIR = np.hstack([straight((20, 50), (140, 56), 100), straight((140, 66), (20, 60), 100)])
# Each of these walks 4 s to the right, by so many pixels a frame. The zone begins at x = 50.25 and ends at 110.25.
STEPS = {"slow": 0.5, "middling": 1.0, "fast": 1.25}
ZONE = {"+centre": {"rectangle": [50.25, 10, 60, 100]}}
METADATA = {
    "clip": ["slow.mkv", "middling.mkv", "fast.mkv", "pair.mkv"],
    "group": ["saline", "saline", "=drug", "=drug"],
    "@cage": ["007", "008", "009", "010"],
}


def mistaken_pair():
    """The names are swapped from frame 50 on. Before that, the first subject strays in frames 20 to 29."""
    poses = np.concatenate([PAIR[:50], PAIR[50:, ::-1]])
    poses[20:30, 0, :2] = 130, 20
    return poses


def write_tracked(path, truth, tracked=None):
    poses = truth if tracked is None else tracked
    frame, subject = np.indices(poses.shape[:2]).reshape(2, -1)
    x, y, heading = poses.reshape(-1, 3).T
    table = pd.DataFrame({"frame": frame, "subject": subject, "x": x, "y": y, "heading": heading, "length": 20})
    table.to_csv(path.with_suffix(".csv"), index=False)
    return write_video(path, filmed(truth))


def make_cohort(folder):
    """Ingest the cohort, with no model, zones or metadata, and return the store's path."""
    videos = [write_tracked(folder / "pair.mkv", PAIR, mistaken_pair())]
    for name, step in STEPS.items():
        videos.append(write_tracked(folder / f"{name}.mkv", straight((20, 60), (20 + 99 * step, 60), 100)))
    slowsight.open(folder / "store", progress=False).ingest(videos, tracks="{stem}.csv", size=16)
    return folder / "store"


def describe(store):
    store.add_zones(ZONE)
    store.add_metadata(pd.DataFrame(METADATA | {"px_per_cm": 10}))
