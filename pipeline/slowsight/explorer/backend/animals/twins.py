"""Twins: the two doubts that one meeting leaves in two animals' tracks. The user checks them in one look."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, frames_in
from slowsight.explorer.backend.animals.moments import SHOWING, poses_of
from slowsight.store.records import ClipRecord, name_id, short_hash

_SHARED_REASONS = ("contact", "identity")


def with_twins(corpus: Corpus, clips: list[ClipRecord], doubts: pd.DataFrame) -> pd.DataFrame:
    """Return an arena's doubts, in which twins have one ``key``, and each has the other's clip id as ``other``."""
    keys = doubts["key"].tolist()
    others: list[str | None] = [None] * len(doubts)
    names = doubts["clip"].tolist()
    for first, second in _twins(corpus, clips, doubts):
        keys[first] = keys[second] = short_hash(sorted([keys[first], keys[second]]))
        others[first] = name_id(names[second])
        others[second] = name_id(names[first])
    return doubts.assign(key=keys, other=others)


def once_each(doubts: pd.DataFrame) -> pd.DataFrame:
    """Leave out the later of two twins."""
    return doubts[doubts["other"].isna() | ~doubts.duplicated("key")]


def _twins(corpus: Corpus, clips: list[ClipRecord], doubts: pd.DataFrame) -> Iterator[tuple[int, int]]:
    """Yield the positions of doubts of one reason, in much the same frames, of animals that come nearest each other."""
    is_shared = doubts["reason"].isin(_SHARED_REASONS)
    if len(clips) < 2 or not is_shared.any():
        return
    places = poses_of(corpus, clips, FrameRange.whole(clips[0]))[..., :2]
    numbers = {clip.name: number for number, clip in enumerate(clips)}
    slack = frames_in(clips[0], SHOWING.slack)
    shared = doubts.assign(position=range(len(doubts)))[is_shared].sort_values("start_frame")
    rows = shared[["position", "clip", "reason", "start_frame", "stop_frame"]].to_numpy().tolist()
    latest: dict[tuple[str, int, int], tuple[int, int, int]] = {}  # By the reason, the animal and its nearest.
    for position, name, reason, start, stop in rows:
        animal = numbers[name]
        nearest = _nearest(places[start:stop], animal)
        twin, twin_start, twin_stop = latest.pop((reason, nearest, animal), (position, 0, 0))
        if start < twin_stop and max(start - twin_start, abs(stop - twin_stop)) <= slack:
            yield twin, position
        else:
            latest[reason, animal, nearest] = position, start, stop


def _nearest(places: Array, animal: int) -> int:
    """Return the animal that comes nearest to one. ``places`` is ``(frame, animal, x and y)``."""
    distances = np.linalg.norm(places - places[:, [animal]], axis=2)
    least = np.where(np.isnan(distances), np.inf, distances).min(axis=0)
    least[animal] = np.inf
    return int(least.argmin())
