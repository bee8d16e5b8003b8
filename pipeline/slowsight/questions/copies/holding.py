"""Which clips hold all the footage of which others."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from slowsight.core.intervals import Intervals
from slowsight.corpus.ranges import frames_in
from slowsight.store.records import ClipRecord


@dataclass(frozen=True)
class HoldingRule:
    """How much of a clip another may lack, and still hold it. The ends of an overlap are known only roughly."""

    # Seconds. The ends of an overlap are each right to about half of this.
    lacking_seconds: float = 1.0
    # A share of the clip, which is the limit in a short one.
    lacking_share: float = 0.25


_RULE = HoldingRule()


class Held(NamedTuple):
    """How a clip lies in another."""

    shared: float  # The share of its frames that the other has.
    mirrored: bool


# By the name of a clip, and then by the names of the other clips that it holds.
Holdings = dict[str, dict[str, Held]]


def holdings(clips: Sequence[ClipRecord], stretches: pd.DataFrame, pairs: pd.DataFrame) -> Holdings:
    """Return what each clip holds, from the tables of `overlaps` and of `duplicates`."""
    by_name = {clip.name: clip for clip in clips}
    found = defaultdict[str, dict[str, Held]](dict)
    for first, second in zip(pairs["clip"], pairs["other"], strict=True):
        found[first][second] = found[second][first] = Held(1.0, mirrored=False)
    for holder, name, held in _by_stretches(by_name, stretches):
        found[holder][name] = held
    _extend_to_twins(found, pairs[pairs["identical"].astype(bool)])
    return dict(found)


def _by_stretches(clips: dict[str, ClipRecord], stretches: pd.DataFrame) -> Iterator[tuple[str, str, Held]]:
    """Yield the holder, the clip that it holds, and how. A table lists each stretch once, so it is read both ways."""
    columns = ["clip", "other", "start_frame", "stop_frame", "mirrored"]
    other_way = stretches[["other", "clip", "other_start_frame", "other_stop_frame", "mirrored"]]
    both_ways = pd.concat([stretches[columns], other_way.set_axis(columns, axis=1)])
    for (name, holder), rows in both_ways.groupby(["clip", "other"]):
        clip = clips[name]
        shared = Intervals(zip(rows["start_frame"], rows["stop_frame"], strict=True)).total
        allowed = min(frames_in(clip, _RULE.lacking_seconds), _RULE.lacking_share * clip.frames)
        if clip.frames - shared <= allowed:
            yield holder, name, Held(shared / clip.frames, bool(rows["mirrored"].all()))


def _extend_to_twins(found: defaultdict[str, dict[str, Held]], twins: pd.DataFrame) -> None:
    """Let clips with the very same frames hold the same clips. The table pairs each with the first of them only."""
    for first, others in twins.groupby("clip")["other"]:
        names = [first, *others]
        together: dict[str, Held] = {}
        for name in names:
            together |= found[name]
        for name in names:
            found[name] = {other: held for other, held in together.items() if other != name}
