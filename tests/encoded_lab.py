"""What the tests of `encode` know of their store, and do to it."""

from pathlib import Path

import numpy as np
import pandas as pd

from coloured import PASSES, passing
from footage import SMALL, write_video
from slowsight.features.encoders import known

LABELS = pd.DataFrame(
    {"clip": "one.mkv", "start": [3, 4.2, 0, 11], "end": [4, 5.5, 2.5, 13], "label": ["red", "red", "no", "no"]}
)
RED = [("one.mkv", 30, 55), ("two.mkv", 120, 145)]


def forget_functions():
    """As in a new process."""
    known._functions.clear()


def run_on_passes(store, folder):
    for seed, (name, passes) in enumerate(PASSES.items()):
        write_video(folder / name, passing(passes, seed), rate=10)
    store.run(folder, size=32, report=False, holdout=0, **SMALL)


def add_clip(store, name="three.mkv"):
    return store.run(write_video(Path("more", name), passing([(60, 85, "red")], 2), rate=10), report=False)


def are_near(bouts, truth, slack=5):
    found = sorted(bouts[["clip", "start_frame", "stop_frame"]].itertuples(index=False, name=None))
    edges = np.subtract([row[1:] for row in found], [row[1:] for row in truth]) if len(found) == len(truth) else np.inf
    return [row[0] for row in found] == [row[0] for row in truth] and np.abs(edges).max() <= slack
