"""States without labels, and the smoothing that they share with `classify`."""

from itertools import groupby, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from footage import cli, cli_json
from scenes import LATER_VISITS, LOOKS, VISITS, by_frame, covers, recording, visited
from slowsight import SettingsError
from slowsight.core.clock import Clock
from slowsight.questions import covering, decoding
from slowsight.questions.states import clusters


def truth(acts, length):
    names = np.full(length, "", object)
    for start, stop, name, *_ in acts:
        names[start:stop] = name
    return names


def test_states_are_found_counted_and_shared_between_clips(yard):
    found = yard.states(within=["visits", "later"])
    assert covers(found[found["clip"] == "later"], 0, 400)
    assert covers(found[found["clip"] == "visits"], 0, 600)
    names = np.r_[truth(LATER_VISITS, 400), truth(VISITS, 600)]
    assert adjusted_rand_score(names, by_frame(found, "state")) > 0.9
    assert found.attrs["transitions"] == [[0, 4, 3], [3, 0, 1], [4, 0, 0]]
    for state, name in zip(found.attrs["states"], ["", "disc", "cross"], strict=True):
        assert {names[each["frame"] + 400 * (each["clip"] == "visits")] for each in state["examples"]} == {name}


def test_states_are_shared_between_cameras(yard):
    yard.run({"elsewhere": visited(LATER_VISITS, 400, scene=3)}, fps=25, report=False)
    found = yard.states(3, within=["visits", "elsewhere"], by="appearance")
    assert adjusted_rand_score(np.r_[truth(LATER_VISITS, 400), truth(VISITS, 600)], by_frame(found, "state")) > 0.9


def test_by_motion_it_does_not_matter_who_moves(yard):
    order = product(["disc", "cross"], ["bounce", "stand", "sway"])
    acts = [(100 * n, 100 * n + 100, act, *LOOKS[look]) for n, (look, act) in enumerate(order)]
    yard.run({"dance": recording(600, acts)}, fps=25, report=False)
    assert adjusted_rand_score(truth(acts, 600), by_frame(yard.states(within="dance", by="motion"), "state")) > 0.85


@pytest.mark.parametrize("frames", [recording(300), np.zeros((40, 32, 32), np.uint8), recording(2), recording(1)])
def test_where_nothing_happens_there_is_one_state(frames, yard, caplog):
    yard.run({"dull": frames}, fps=25, report=False)
    assert yard.states(within="dull")[["start_frame", "stop_frame", "state"]].values.tolist() == [[0, len(frames), 0]]
    assert covers(yard.states(5, within="dull"), 0, len(frames))


@pytest.mark.parametrize("task", [1 << 16, 97])
@pytest.mark.parametrize(("shortest", "frames"), [(None, 12), (2, 50), ("3 s", 75), (0, 1)])
def test_no_bout_is_shorter_than_asked(shortest, frames, task, yard, monkeypatch):
    monkeypatch.setattr(covering, "_TASK_FRAMES", task)
    found = yard.states(4, within="deeds#13-890", shortest=shortest)
    assert covers(found, 13, 890)
    assert (found.stop_frame - found.start_frame).min() >= frames
    assert (found.state.diff() != 0).all()


def test_rare_states_beside_a_common_one_are_found_in_any_order_of_the_frames():
    rng, centres = np.random.default_rng(0), np.r_[np.zeros((1, 3)), 7 * np.eye(3)]
    points = np.repeat(centres, [900, 25, 25, 25], axis=0) + rng.normal(size=(975, 3))
    for seed in range(12):
        shuffled = np.random.default_rng(seed).permutation(points)
        found = clusters._centres(shuffled, shuffled, 4)
        assert np.linalg.norm(centres[:, None] - found, axis=2).min(axis=1).max() < 1.5


def test_blocks_do_not_change_the_answer(yard, monkeypatch):
    whole = yard.states(3)
    monkeypatch.setattr(covering, "_TASK_FRAMES", 97)
    pd.testing.assert_frame_equal(yard.states(3), whole, atol=1e-4)


@given(st.integers(0, 999), st.integers(1, 7), st.integers(1, 4), st.sampled_from([0.0, 0.7]))
def test_the_path_is_the_best_of_all(seed, frames, shortest, cost):
    logs = np.random.default_rng(seed).normal(size=(frames, 3)).astype(np.float32)

    ends = np.cumsum(np.random.default_rng(seed).choice([0.5, 1, 2], frames))
    clock = Clock(np.append(0, ends[:-1]), ends)

    def worth(path):
        runs = [list(run) for _, run in groupby(range(frames), lambda frame: path[frame])]
        is_too_short = min(clock.lengths[run].sum() for run in runs) < min(shortest, clock.end)
        return logs[range(frames), path].sum() - cost * len(runs) - 99 * is_too_short

    best = max(map(worth, map(list, product(range(3), repeat=frames))))
    path = decoding.best_classes(logs, decoding.latest_starts(clock, shortest), np.full(frames, cost))
    assert worth(path) == pytest.approx(best, abs=1e-4)


def test_a_run_that_a_border_cuts_short_joins_its_neighbour():
    blocks = [[(0, 50, 0), (50, 98, 1), (98, 100, 2)], [(100, 103, 0), (103, 200, 1)], [(200, 300, 1)]]
    arrays = [np.array([(a, b, a, b, n, b - a, 0) for a, b, n in block], covering.RUN) for block in blocks]
    ((_, runs),) = covering._joined(*arrays, number=0, shortest=10)
    assert runs[["start_frame", "stop_frame", "number"]].tolist() == [(0, 50, 0), (50, 300, 1)]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"n": 0}, "whole number from 1"),
        ({"n": 101}, "at most 100"),
        ({"by": "sound"}, "appearance or motion"),
        ({"shortest": "a while"}, "length of time"),
        ({"shortest": -1}, "length of time"),
    ],
)
def test_bad_arguments(given, words, yard):
    with pytest.raises(SettingsError, match=words):
        yard.states(**given)


def test_the_command(yard, tmp_path):
    line = ("states", "-n", 3, "--within", "visits", "--store", tmp_path / "lab")
    assert list(cli_json(*line)) == ["bouts", "states", "transitions"]
    assert "followed by" in cli(*line, "--html", tmp_path / "states.html").stdout
    assert (tmp_path / "states.html").read_text().count('class="state"') == 3
