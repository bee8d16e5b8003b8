"""Which frames a fit reads, and with what weight."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from footage import SMALL
from slowsight import SlowKernel
from slowsight.engines.graph import in_order, shared
from slowsight.engines.threads import Threads
from slowsight.hierarchy.geometry import Window
from slowsight.model.fitting import moments as sweep
from slowsight.model.fitting.footage import Clip, split, starts_in
from slowsight.model.fitting.samples import Reading, dissimilar_pairs, similar_pairs
from slowsight.readers.survey import Survey
from slowsight.settings.fitting import FitSettings
from slowsight.settings.layers import LayerSettings

LAG = LayerSettings(lag=4)


class Clock:
    """Frames of one pixel that shows the frame's index."""

    def __getitem__(self, indices):
        return indices.reshape(-1, 1, 1, 1)


def corpus(*lengths, cuts=(), rate=0.0):
    return [Clip(f"c{i}", Clock(), Survey(n, f"digest{i}", False, cuts), rate) for i, n in enumerate(lengths)]


def starts(*lengths, cuts=()):
    return starts_in([clip.whole() for clip in corpus(*lengths, cuts=cuts)], LAG)


def swept(footage, budget, repeat=False):
    """The clip, both frames and the weight of every pair that a sweep reads."""
    work = sweep._Sweep(Window((1, 1), (1, 1)), None, np.array([0]), None, 50, "key")
    draws = [draw for group in sweep._groups(sweep.plan_draws(footage, 1, budget, repeat, "key"), 50) for draw in group]
    pairs = []
    for draw in draws:
        drawn = work._draw(draw)
        frames = work._pixels([drawn]).ravel()[drawn.ends]
        pairs += [(draw.starts.clip.name, first, second, drawn.weight) for first, second in frames.T.tolist()]
    return pairs


def test_all_takes_every_pair_once_and_none_across_a_cut():
    pairs = swept(starts(300, 3, 20, cuts=(10, 12, 200)), None)
    expected = [("c0", t) for t in (*range(6), *range(12, 196), *range(200, 296))]
    expected += [("c2", t) for t in (*range(6), *range(12, 16))]
    assert sorted((name, first) for name, first, _, _ in pairs) == expected
    assert all(second == first + 4 for _, first, second, _ in pairs)


@pytest.mark.parametrize("budget", [None, 90, 2000])
@pytest.mark.parametrize("repeat", [False, True])
def test_a_long_clip_weighs_no_more_than_a_short_one(budget, repeat):
    pairs = swept(starts(50_000, 30, 40), budget, repeat)
    for name in ("c0", "c1", "c2"):
        assert sum(weight for clip, *_, weight in pairs if clip == name) == pytest.approx(1)
    assert len(pairs) == (budget or 50_058)
    assert np.ptp([first for clip, first, *_ in pairs if clip == "c0"]) > 40_000
    assert repeat or len(set(pairs)) == len(pairs)


@pytest.mark.parametrize("budget", [40_000, None])
def test_the_graph_does_not_grow_with_the_corpus(budget):
    plan = FitSettings().plan((32, 32, 1))[1]

    def tasks(frames):
        reading = Reading(shared(None), plan.field)
        return len(in_order(sweep.sweep(starts(*[frames] * 100), shared(None), reading, plan, budget)))

    assert tasks(10**7) <= 1.3 * tasks(10**5)


def test_drawn_pairs_keep_to_their_shots_and_treat_clips_alike():
    footage, rng = starts(5000, 30, cuts=(15,)), np.random.default_rng(0)
    near = similar_pairs(footage, 4000, 9, rng)
    assert (near.clip[0] == near.clip[1]).all()
    assert (near.frame[1] - near.frame[0] == 4).all()
    assert ((near.frame[0] < 15) == (near.frame[1] < 15)).all()
    assert near.frame[:, near.clip[0] == 1].max() == 29
    assert near.clip.mean() == pytest.approx(0.5, abs=0.03)
    far = dissimilar_pairs(footage, 4000, 9, rng)
    assert np.mean(far.clip[0] == far.clip[1]) == pytest.approx(0.5, abs=0.03)
    assert (np.diff(dissimilar_pairs(footage, 100, 9, rng, two_clips=True).clip, axis=0) != 0).all()


def test_a_lag_in_seconds_follows_each_clips_rate():
    clips = corpus(100, rate=10.0) + corpus(100, rate=30.0)
    assert [s.lag for s in starts_in([clip.whole() for clip in clips], LayerSettings(lag="0.5s"))] == [5, 15]


@given(st.lists(st.integers(5, 400), min_size=1, max_size=30), st.floats(0.05, 0.8))
def test_fitted_calibration_and_test_footage_stay_a_lag_apart(lengths, holdout):
    parts = split(corpus(*lengths), [LAG], holdout, seed=0)
    assert parts.fitted
    assert bool(parts.test) == bool(parts.calibration)
    stretches = parts.fitted + parts.calibration + parts.test
    assert {stretch.clip.name for stretch in stretches} == {f"c{i}" for i in range(len(lengths))}
    for one in stretches:
        for other in stretches:
            if one is not other and one.clip is other.clip:
                assert not parts.whole_clips
                assert max(one.start - other.stop, other.start - one.stop) >= 4


def test_twenty_clips_are_held_out_whole_and_a_copy_counts_once():
    clips = corpus(*[100] * 20)
    parts = split(clips + clips[:5], [LAG], 0.2, seed=0)
    assert (parts.whole_clips, len(parts.fitted), len(parts.calibration), len(parts.test)) == (True, 16, 2, 2)
    assert not split(clips[:19], [LAG], 0.2, seed=0).whole_clips
    assert not split(clips, [LAG], 0, seed=0).test


@given(st.integers(8, 200), st.integers(8, 200))
def test_every_pixel_reaches_the_top(height, width):
    reached = np.arange(height * width).reshape(1, height, width, 1)
    for plan in FitSettings().plan((height, width, 1)):
        below = np.arange(reached[0, ..., 0].size).reshape(*reached.shape[:3], 1)
        reached = plan.window.gather(below)[..., 0]
        assert set(reached.ravel()) == set(below.ravel())
    assert (plan.grid, plan.field.size) == ((1, 1), (height, width))


def test_each_layer_learns_from_other_clips_of_a_large_corpus():
    footage = [Clip(f"{n}", None, Survey(20, f"{n}", False, ())).whole().starts(LAG) for n in range(2000)]
    first, second = ({v.starts.clip.name for v in sweep.plan_draws(footage, 1, 8000, False, key)} for key in "23")
    assert len(first) == len(second) == 512 > 2 * len(first & second)


def test_the_sums_of_a_sweep_weigh_clips_alike(clips):
    footage = [
        Clip(f"c{i}", frames[..., None], Survey(len(frames), f"digest{i}", False, ()))
        for i, frames in enumerate([clips[0], clips[1][:10]])
    ]
    model = SlowKernel(**SMALL).fit(clips)._fitted
    top = model.plans[-1]
    layers, basis = shared(model.hierarchy.up_to(top.number - 1)), shared(model.hierarchy.layers[-1].basis)

    def similar_moment(*some):
        pairs = starts_in([clip.whole() for clip in some], LAG)
        (task,) = sweep.sweep(pairs, basis, Reading(layers, top.field), top, None)
        return Threads().compute(task).second_moments()[1]

    long, short = map(similar_moment, footage)
    np.testing.assert_allclose(similar_moment(*footage), (long + short) / 2, atol=1e-3 * long.max())
