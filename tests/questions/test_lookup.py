"""The lookup behind `overlaps`: what it finds, and how its work and its memory grow."""

import errno
import os
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from slowsight import StoreError
from slowsight.core.spool import Spool
from slowsight.engines.graph import Task
from slowsight.engines.threads import Threads
from slowsight.questions.excerpts import ballots, keys, lookup
from slowsight.questions.excerpts.ballots import Eligibility
from slowsight.questions.search import neighbours

KEYS_IN_A_CLIP, COPIED = 1024, 16


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(lookup, "PARTS", replace(lookup.PARTS, keys=1024, sample=32))
    monkeypatch.setattr(lookup, "_TASK_ROWS", 2048)
    monkeypatch.setattr(lookup, "_SLAB_FRAMES", 2048)
    monkeypatch.setattr(neighbours, "INVERTED_FILE", replace(neighbours.INVERTED_FILE, one_cell=16))


def vectors(clip):
    """Unit vectors that fill about 14 dimensions, as the keys of one camera do."""
    spread = np.random.default_rng(clip).normal(size=(KEYS_IN_A_CLIP, 64)) * np.exp(-np.arange(64) / 14)
    return spread / np.linalg.norm(spread, axis=1, keepdims=True)


def keys_of(clip):
    return keys.as_keys(vectors(clip), clip, np.arange(KEYS_IN_A_CLIP))


def probes_of(clip):
    """A quarter of a clip's own keys. The first few are the next clip's instead, with noise."""
    own = vectors(clip)[: KEYS_IN_A_CLIP // 4]
    own[:COPIED] = vectors(clip + 1)[:COPIED] + np.random.default_rng(0).normal(0, 0.03, (COPIED, 64))
    return keys.as_keys(own, clip, np.arange(len(own)))


def looked_up(clips, workers=1, keys_of=keys_of):
    ranks = Eligibility(np.arange(clips), np.arange(clips))
    stored = (Task(keys_of, clip=clip) for clip in range(clips))
    probes = (Task(probes_of, clip=clip) for clip in range(clips - 1))
    offsets = KEYS_IN_A_CLIP * np.arange(clips)
    return pd.concat(lookup.look_up(stored, probes, ranks, ranks, offsets, Threads(workers)))


def test_ten_times_the_footage_takes_ten_times_the_work_and_loses_no_copy(monkeypatch):
    work, reads = [], []

    def count(module, name):
        function = getattr(module, name)
        monkeypatch.setattr(module, name, lambda a, b, *more: work.append(len(a) * len(b)) or function(a, b, *more))

    count(neighbours, "squared_distances")
    count(neighbours, "nearest_centres")
    count(lookup, "nearest_centres")
    fromfile = np.fromfile
    monkeypatch.setattr(np, "fromfile", lambda *given, **more: reads.append(given[1:]) or fromfile(*given, **more))
    costs = []
    for clips in (6, 60):
        work.clear()
        reads.clear()
        votes = looked_up(clips)
        copies = votes[(votes.other == votes.range_number + 1) & (votes.other_frame == votes.frame)]
        assert (copies.frame < COPIED).sum() >= 0.99 * COPIED * (clips - 1)
        assert (votes.other > votes.range_number).all()
        assert max(rows for dtype, rows in reads if dtype == keys.KEY) <= 2048
        costs.append(np.array([sum(work), sum(rows for _, rows in reads)]) / (clips - 1))
    assert (costs[1] <= 1.2 * costs[0]).all()


def test_votes_do_not_depend_on_the_workers():
    pd.testing.assert_frame_equal(looked_up(6), looked_up(6, workers=3))


def test_a_part_that_cannot_be_split_is_looked_through_in_slices():
    def all_alike(clip):
        return keys.as_keys(np.tile(vectors(1)[0], (KEYS_IN_A_CLIP, 1)), clip, np.arange(KEYS_IN_A_CLIP))

    votes = looked_up(9, keys_of=all_alike)
    assert sorted(votes.query("range_number == 0 and frame == 0").other) == list(range(1, 9))


def test_a_moment_votes_for_its_nearest_key_in_each_of_the_nearest_clips():
    distances = np.float32([[0.5, 0.4, 0.45, 0.0, 0.6, 0.7, 0.65, 1.4]])
    stored = np.concatenate(
        [keys.as_keys(np.zeros((1, 64)), clip, n) for n, clip in enumerate([1, 1, 2, 0, 3, 4, 5, 6])]
    )
    ranks = Eligibility(np.arange(7), np.arange(7))
    block = neighbours.NearBlock(np.arange(1), np.arange(8), distances)
    votes = ballots.vote([block], stored[3:4], stored, ranks.of(stored[3:4]), ranks.of(stored))
    assert votes[["other", "other_frame"]].tolist() == [(1, 1), (2, 2), (3, 4), (5, 6)]


def test_temporary_files_are_removed_and_a_lack_of_room_is_explained(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    looked_up(2)
    assert not list(tmp_path.iterdir())
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(StoreError, match="TMPDIR"), Spool(keys.KEY):
        pass


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_temporary_files_are_removed_when_a_lookup_is_stopped(error, tmp_path, monkeypatch):
    def stopping(*_):
        assert list(tmp_path.glob("*/*"))
        raise error

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(Spool, "empty", stopping)
    with pytest.raises(error) as caught:
        looked_up(2)
    assert caught.tb  # It keeps the spools alive, so garbage collection has not removed their files.
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("from_the_start", [False, True])
def test_a_full_disk_is_explained(from_the_start, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(tempfile, "tempdir", None if from_the_start else str(tmp_path))
        patch.setattr(os if from_the_start else Path, "open", full)
        with pytest.raises(StoreError, match="TMPDIR"), Spool(keys.KEY) as spool:
            spool.add(keys_of(0), np.zeros(KEYS_IN_A_CLIP, int))
    assert not list(tmp_path.iterdir())
