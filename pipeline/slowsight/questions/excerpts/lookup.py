"""Each probe's nearest keys, in a time that follows their number and in memory that does not.

The keys are sorted into *parts* of like keys by k-means, and each probe goes to its nearest few parts. A task then
looks some probes up in one part, by way of its cells. So a probe meets about as many keys in any corpus. Keys, probes
and votes wait in temporary files between the steps.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from slowsight.core.arrays import Array
from slowsight.core.spool import Spool
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.engines.ordered import results_in_order
from slowsight.questions.excerpts.ballots import VOTE, Eligibility, best_votes, vote
from slowsight.questions.excerpts.keys import KEY, vectors_of
from slowsight.questions.search.neighbours import InvertedFile, k_means, nearest_centres

_TASK_ROWS = 1 << 15
_SLAB_FRAMES = 1 << 15  # A slab is as much of the asked footage as has its votes merged by one task.
_TABLE_SLABS = 16


@dataclass(frozen=True)
class PartRule:
    """How keys are sorted into parts."""

    # The keys in a usual part: four and a half hours of footage.
    keys: int = 1 << 16
    # A part with more than this many times as many is looked through in slices.
    largest: int = 2
    # Keys for each part that k-means is run on, and its rounds.
    sample: int = 256
    rounds: int = 8
    # Parts that each probe visits, and cells that it visits in each. A part has about 256.
    visited: int = 5
    cells: int = 16


PARTS = PartRule()


def look_up(
    keys: Iterable[Task[Array]],
    probes: Iterable[Task[Array]],
    voters: Eligibility,
    targets: Eligibility,
    offsets: Array,
    engine: Engine,
) -> Iterator[pd.DataFrame]:
    """Yield tables of votes, each for some whole slabs of the asked footage.

    A range's offset, plus a frame's number, is the frame's place in all of the asked footage.
    """
    with Spool(KEY) as keys_by_part, Spool(KEY) as probes_by_part, Spool(VOTE) as votes_by_slab:
        centres = _sort_keys(keys, keys_by_part, engine)
        if not len(centres):
            return
        routing = (Task(_with_parts, task, centres=centres, count=PARTS.visited) for task in probes)
        for rows, parts in results_in_order(engine, routing, "Reading what is sought"):
            probes_by_part.add(rows, parts)

        voting = _voting_tasks(keys_by_part, probes_by_part, voters, targets)
        for votes in results_in_order(engine, voting, "Shortlisting"):
            votes_by_slab.add(votes, (offsets[votes["range_number"]] + votes["frame"]) // _SLAB_FRAMES)
        slabs = sorted(votes_by_slab.sizes)
        for first in range(0, len(slabs), _TABLE_SLABS):
            merging = (
                Task(best_votes, votes=votes_by_slab.whole(slab)) for slab in slabs[first : first + _TABLE_SLABS]
            )
            yield pd.concat(results_in_order(engine, merging, "Counting votes"), ignore_index=True)


def _sort_keys(keys: Iterable[Task[Array]], by_part: Spool, engine: Engine) -> Array:
    """Put each key in its part, and return the centres of the parts."""
    with Spool(KEY) as unsorted:
        for rows in results_in_order(engine, keys, "Reading the clips"):
            unsorted.add(rows, np.zeros(len(rows), np.int64))
        count = math.ceil(unsorted.sizes[0] / PARTS.keys)
        if not count:
            return np.empty(0)
        every = max(PARTS.keys // PARTS.sample, 1)
        sample = np.concatenate([rows[::every].copy() for rows in unsorted.read(0, _TASK_ROWS)])
        centres = engine.compute(Task(k_means, points=vectors_of(sample), count=count, rounds=PARTS.rounds))
        tasks = (Task(_with_parts, rows=rows, centres=centres, count=1) for rows in unsorted.read(0, _TASK_ROWS))
        for rows, parts in results_in_order(engine, tasks, "Sorting"):
            by_part.add(rows, parts)
    return centres


def _with_parts(rows: Array, centres: Array, count: int) -> tuple[Array, Array]:
    return rows, nearest_centres(vectors_of(rows), centres, count)


def _voting_tasks(keys: Spool, probes: Spool, voters: Eligibility, targets: Eligibility) -> Iterator[Task[Array]]:
    for part in sorted(probes.sizes):
        for stored in keys.read(part, PARTS.largest * PARTS.keys):
            cells = Task(_in_cells, stored=stored, targets=targets.of(stored))
            for batch in probes.read(part, _TASK_ROWS):
                yield Task(_vote, cells, probes=batch, voters=voters.of(batch))
        keys.empty(part)
        probes.empty(part)


def _in_cells(stored: Array, targets: Eligibility) -> tuple[InvertedFile, Array, Eligibility]:
    return InvertedFile(vectors_of(stored)), stored, targets


def _vote(part: tuple[InvertedFile, Array, Eligibility], probes: Array, voters: Eligibility) -> Array:
    cells, stored, targets = part
    return vote(cells.near_blocks(vectors_of(probes), PARTS.cells), probes, stored, voters, targets)
