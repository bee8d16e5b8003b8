"""Which keys a moment of the asked footage votes for: the nearest in each of a few other clips."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from slowsight.core.arrays import Array
from slowsight.core.jit import jit
from slowsight.questions.search.neighbours import NearBlock

# A vote has the range and frame of its probe, the other range and its frame, the probe's way round and speed, and the
# squared distance between the two keys.
VOTE = np.dtype(
    [
        ("range_number", np.int32),
        ("frame", np.int32),
        ("other", np.int32),
        ("other_frame", np.int32),
        ("mirrored", bool),
        ("speed", np.float32),
        ("distance", np.float32),
    ]
)


@dataclass(frozen=True)
class VoteRule:
    """Which keys a moment votes for. Distances are squared."""

    # The most other clips that one moment votes for.
    most_clips: int = 12
    # Those after this many get a vote only within this distance. In a large corpus, many are a little farther.
    few_clips: int = 4
    close: float = 0.3
    # No key beyond this distance gets a vote.
    farthest: float = 1.3
    # Nor does a key beyond this many times the distance of the moment's nearest,
    ratio: float = 2
    # plus this.
    margin: float = 0.2


VOTES = VoteRule()


class Eligibility(NamedTuple):
    """The rank and the recording of each range. A range votes only for ranges of a higher rank in other recordings."""

    ranks: Array
    recordings: Array

    def of(self, keys: Array) -> "Eligibility":
        """Return the rank and the recording of each of some keys."""
        numbers = keys["range_number"]
        return Eligibility(self.ranks[numbers].astype(np.int32), self.recordings[numbers].astype(np.int32))


def vote(blocks: Iterable[NearBlock], probes: Array, stored: Array, voters: Eligibility, targets: Eligibility) -> Array:
    """Return the votes of some probes. ``voters`` has an entry for each probe, and ``targets`` for each stored key."""
    ranges_and_frames = probes["range_number"].astype(np.int64) << 32 | probes["frame"]
    moments, moment_of_probe = np.unique(ranges_and_frames, return_inverse=True)
    distances = np.full((len(moments), VOTES.most_clips), VOTES.farthest, np.float32)
    choices = np.full((*distances.shape, 3), -1, np.int32)
    others = np.ascontiguousarray(stored["range_number"])
    for block in blocks:
        _keep_nearest(*block, moment_of_probe, others, *voters, *targets, distances, choices)

    places = np.arange(VOTES.most_clips)
    is_kept = (choices[..., 0] >= 0) & _deserves_a_vote(distances, places, distances[:, :1])
    other, probe_rows, key_rows = choices[is_kept].T
    votes = np.empty(len(other), VOTE)
    for name in ("range_number", "frame", "mirrored", "speed"):
        votes[name] = probes[name][probe_rows]
    votes["other"] = other
    votes["other_frame"] = stored["frame"][key_rows]
    votes["distance"] = distances[is_kept]
    return votes


def best_votes(votes: Array) -> pd.DataFrame:
    """Keep for each moment the best vote for each of the nearest clips, of the votes from several lookups."""
    table = pd.DataFrame(votes).sort_values("distance", kind="stable")
    table = table.drop_duplicates(["range_number", "frame", "other"])
    moments = table.groupby(["range_number", "frame"]).distance
    nearest = moments.transform("min").to_numpy()
    return table[_deserves_a_vote(table.distance.to_numpy(), moments.cumcount().to_numpy(), nearest)]


def _deserves_a_vote(distances: Array, places: Array, nearest: Array) -> Array:
    """Judge clips by their distances, their places in order of distance, and the distance of the moment's nearest."""
    rule = VOTES
    most = np.where(distances <= rule.close, rule.most_clips, rule.few_clips)
    deserves: Array = (places < most) & (distances <= rule.ratio * nearest + rule.margin)
    return deserves


@jit
def _keep_nearest(
    probe_rows: Array,
    key_rows: Array,
    block: Array,
    moment_of_probe: Array,
    others: Array,
    voter_ranks: Array,
    voter_recordings: Array,
    target_ranks: Array,
    target_recordings: Array,
    distances: Array,
    choices: Array,
) -> None:
    """Update each moment's nearest ranges, which are in order. A choice is a range, a probe and a key."""
    last = distances.shape[1] - 1
    for row in range(len(probe_rows)):
        probe = probe_rows[row]
        moment = moment_of_probe[probe]
        limit = distances[moment, last]
        for column in range(len(key_rows)):
            distance = block[row, column]
            if distance >= limit:
                continue
            key = key_rows[column]
            if voter_ranks[probe] >= target_ranks[key] or voter_recordings[probe] == target_recordings[key]:
                continue
            # The key takes the place of its range's choice, or else of the last, and then moves up.
            place = 0
            while place < last and choices[moment, place, 0] != others[key]:
                place += 1
            if distance >= distances[moment, place]:
                continue
            while place > 0 and distance < distances[moment, place - 1]:
                distances[moment, place] = distances[moment, place - 1]
                for field in range(3):
                    choices[moment, place, field] = choices[moment, place - 1, field]
                place -= 1
            distances[moment, place] = distance
            choices[moment, place, 0] = others[key]
            choices[moment, place, 1] = probe
            choices[moment, place, 2] = key
            limit = distances[moment, last]
