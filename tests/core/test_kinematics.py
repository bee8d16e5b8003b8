"""The smoothed path, on paths whose length is known, and the geometry of two subjects."""

import numpy as np
import pytest

from slowsight.core.clock import Clock
from slowsight.core.kinematics import smooth_path
from slowsight.core.pairs import relation

# Each path as x + iy over 60 s, with its length.
PATHS = {
    "slow": (lambda t: 100 * np.exp(0.05j * t), 300),
    "fast and turning": (lambda t: 40 * np.exp(5j * t), 12_000),
    "walks and rests": (lambda t: 60 * (2 * (t // 5) + np.minimum(t % 5, 2)) + 0j, 1440),
    "round a square": (lambda t: np.interp(t % 4, range(5), [0, 100, 100 + 100j, 100j, 0]), 6000),
    "to and fro": (lambda t: 100 * np.abs(t % 2 - 1) + 0j, 6000),
}


def path_of(places, times, jitter=0, **options):
    xy = np.column_stack([places.real, places.imag]) + np.random.default_rng(0).normal(0, jitter, (len(times), 2))
    return smooth_path(xy, Clock.from_times(times), **{"body_length": 30} | options)


@pytest.mark.parametrize("name", PATHS)
@pytest.mark.parametrize("rate", [10, 25, 60, 240])
@pytest.mark.parametrize("jitter", [0, 1])
def test_distance_depends_on_neither_jitter_nor_rate(name, rate, jitter):
    make, length = PATHS[name]
    times = np.arange(60 * rate + 1) / rate
    assert path_of(make(times), times, jitter).steps.sum() == pytest.approx(length, rel=0.02)


def test_a_subject_at_rest_goes_nowhere():
    times = np.arange(1800) / 30
    path = path_of(np.full(1800, 500 + 500j), times, jitter=1)
    assert path.steps.sum() < 10  # Unsmoothed, it is over 3,000.
    assert path.speed.max() < 2


def test_uneven_times_keep_a_steady_speed():
    times = np.cumsum(np.random.default_rng(1).choice([1, 2, 3], 600)) / 30
    assert path_of(40 * times + 0j, times).speed == pytest.approx(40, rel=1e-4)
    assert np.mean(path_of(40 * times + 0j, times, jitter=1).speed) == pytest.approx(40, rel=0.02)


def test_without_smoothing_the_speed_is_the_gradient_of_the_track():
    rng = np.random.default_rng(2)
    times = np.cumsum(rng.uniform(0.03, 0.06, 50))
    places = np.cumsum(rng.normal(size=(50, 2)) @ [1, 1j])
    path = path_of(places, times, smoothing=0)
    assert path.speed == pytest.approx(np.abs(np.gradient(places, times)))
    assert path.steps[:-1] == pytest.approx(np.abs(np.diff(places)))


def test_the_path_crosses_a_brief_absence_but_no_long_one_or_gap():
    times = np.arange(100) / 10
    times[80:] += 60
    places = 20 * times + 0j
    places[10:13] = places[40:60] = np.nan
    path = path_of(places, times)
    assert path.steps.sum() == pytest.approx(2 * (39 + 19 + 19))
    assert np.flatnonzero(~path.is_followed).tolist() == [*range(39, 60), 79, 99]
    assert np.isnan(path.speed).tolist() == np.isnan(places).tolist()


def test_a_time_lapse_is_not_broken_by_one_missing_frame():
    times = np.arange(50) * 2.0
    places = 5 * times + 0j
    places[[10, 30, 31, 32]] = np.nan
    assert path_of(places, times).steps.sum() == pytest.approx(10 * (49 - 4))


@pytest.mark.parametrize(("frames", "length"), [(1, 198), (3, 198), (12, 198), (30, 594)])
def test_a_leap_away_adds_no_distance_if_the_track_is_soon_back(frames, length):
    times = np.arange(100) / 25
    places = 50 * times + 0j
    places[20 : 20 + frames] += 200j
    assert path_of(places, times).steps.sum() == pytest.approx(length, rel=0.01)


def test_wide_pixels_are_measured_by_their_width():
    times = np.arange(101) / 10
    path = path_of(3 * times + 8j * times, times, aspect=2)
    assert path.steps.sum() == pytest.approx(50)
    assert path.xy[-1] == pytest.approx([30, 80])


@pytest.mark.parametrize("frames", [1, 2, 5, 6, 29])
def test_short_and_empty_tracks(frames):
    times = np.arange(frames) / 60
    assert path_of(60 * times + 0j, times).steps.sum() == pytest.approx(frames - 1)
    assert path_of(np.full(frames, np.nan + 0j), times).steps.sum() == 0


def test_how_two_subjects_stand():
    behind, ahead = np.array([[0, 0, 9, np.pi / 4]]), np.array([[30, 30, 9, np.pi / 2]])
    assert np.ravel(relation(behind, ahead)) == pytest.approx([30 * 2**0.5, 0, 3 * np.pi / 4, np.pi / 4])
    distance, bearing, *_ = relation(behind, ahead, aspect=0.75)
    assert [distance[0], bearing[0]] == pytest.approx([50, 0])
