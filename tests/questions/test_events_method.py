"""The method of `events`, on arrays in which it is known what happens."""

import numpy as np
import pytest
from scipy import ndimage

from scenes import DEEDS, LATER_VISITS, backdrop, recording, visited
from slowsight.model.patches import halved
from slowsight.model.steadiness import camera_moves
from slowsight.questions.events import motion
from slowsight.questions.events.blocks import ticks_of
from slowsight.questions.events.memory import Memory
from slowsight.questions.events.stored import levels_of
from slowsight.questions.events.things import THINGS, presences, strongest_cells, things_in

RATE = 10
FADING = np.linspace(1.3, 0.35, 600)
AT_NIGHT = [(100, 140, "right"), (520, 560, "left", "cross", 20)]
CROSSING = [(50, 90, "right"), (350, 390, "left")]


def events_in(frames, rule=THINGS):
    seconds = np.arange(len(frames)) / RATE
    sampled = np.linspace(0, len(frames) - 1, 256).astype(int)
    levels = levels_of(Memory(halved(frames[sampled]), seconds[sampled]).scores(frames, seconds))
    lengths = np.full(len(frames), 1 / RATE)
    return list(presences(things_in(levels, lengths, None, rule), lengths, rule))


def infrared():
    frames = recording(420, CROSSING)
    frames[330:] = recording(420, CROSSING, scene=5)[330:]
    return frames


def knocked():
    frames = recording(420, CROSSING)
    frames[330:] = np.roll(frames[330:], (3, 4), axis=(1, 2))
    return frames


def torn():
    frames = recording(420, CROSSING)
    frames[[0, 200, 260], 10:] = 255
    return frames


def with_clock():
    frames = recording(420, CROSSING)
    frames[:30, 1:3, 1:7:2] = 255
    return frames


def with_water():
    frames = recording(420, CROSSING).astype(float)
    ripples = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(420, 8, 32)), (2, 1, 1))
    frames[:, 24:] += 20 * ripples / ripples.std()
    return frames.clip(0, 255).astype(np.uint8)


def with_other_tone():
    frames = recording(420, CROSSING).astype(float)
    frames[150:300] = 120 + 1.6 * (frames[150:300] - 120)
    return frames.clip(0, 255).astype(np.uint8)


def with_gust():
    frames = recording(420, CROSSING)
    for frame in range(200, 240):
        frames[frame, :12] = ndimage.shift(frames[frame, :12], (0, np.sin(frame / 2)), order=1, mode="nearest")
    return frames


def with_more_noise():
    frames = recording(420, CROSSING)
    frames[150:250] = recording(100, noise=14)
    return frames


CASES = {
    "empty": lambda: (recording(300), []),
    "noisy": lambda: (recording(300, noise=12), []),
    "black": lambda: (np.zeros((300, 32, 32), np.uint8), []),
    "visits at dusk": lambda: (recording(600, AT_NIGHT, light=FADING), AT_NIGHT),
    "a lamp": lambda: (recording(420, CROSSING, light=0.4 + (abs(np.arange(420) - 100) < 40)), CROSSING),
    "mostly there": lambda: (recording(600, [(60, 540, "stand")]), [(60, 540)]),
    "stays to the end": lambda: (recording(600, [(150, 600, "stand")]), [(150, 600)]),
    "there from the start": lambda: (recording(600, [(0, 420, "stand", "cross", 20)]), [(0, 420)]),
    "three who stand": lambda: (visited(LATER_VISITS, 400), LATER_VISITS),
    "twelve on the same paths": lambda: (recording(900, DEEDS), DEEDS),
    "infrared": lambda: (infrared(), CROSSING),
    "knocked": lambda: (knocked(), CROSSING),
    "torn frames": lambda: (torn(), CROSSING),
    "a burnt-in clock": lambda: (with_clock(), CROSSING),
    "water": lambda: (with_water(), CROSSING),
    "a spell of more contrast": lambda: (with_other_tone(), CROSSING),
    "a spell of more noise": lambda: (with_more_noise(), CROSSING),
    "a gust": lambda: (with_gust(), CROSSING),
}


@pytest.mark.parametrize("case", CASES)
def test_what_is_an_event(case):
    frames, truth = CASES[case]()
    found = events_in(frames)
    assert len(found) == len(truth), found
    np.testing.assert_allclose(found, [each[:2] for each in truth], atol=2)


def test_sensitivity_finds_fainter_things_or_fewer():
    frames = recording(300, [(50, 70, "right")]).astype(float)
    frames[200:240, 2:10, 2:10] += 9
    frames = frames.astype(np.uint8)
    assert [len(events_in(frames, THINGS.with_sensitivity(each))) for each in (0.02, 1, 4)] == [0, 1, 2]


def test_a_camera_that_pans_is_told_from_one_with_a_visitor_or_noise():
    wide = np.hstack([backdrop(seed) for seed in range(3)])
    panning = np.stack([wide[:, start : start + 32] for start in range(64)]).astype(np.uint8)
    assert camera_moves(halved(panning), panning[:4])
    for fixed in (recording(64, [(5, 60, "sway")]), recording(64, noise=12), knocked()[::6]):
        assert not camera_moves(halved(fixed), fixed[:4])


@pytest.mark.parametrize("pace", [0.2, 1.2])
def test_motion_scores_the_one_that_is_faster_than_the_rest(pace):
    """The pace is in pixels a frame."""
    y, x = np.indices((64, 64))
    times = np.arange(40)[:, None, None]
    frames = np.full((40, 64, 64), 60.0)
    for row, speed in ((8, pace), (24, pace), (40, pace), (56, pace)):
        frames += 120 * np.exp(-(((x - speed * times) % 32 - 16) ** 2 + (y - row) ** 2) / 18)
    seconds = np.arange(40) / RATE
    usual = motion.usual_speeds(list(motion.speeds(frames, seconds)))
    assert motion.motion_scores(motion.speeds(frames, seconds), usual, seconds).max() < THINGS.unusual

    frames[:, 32:48] = 60 + 120 * np.exp(-(((x - 2.5 * pace * times) % 32 - 16) ** 2 + (y - 40) ** 2) / 18)[:, 32:48]
    scores = motion.motion_scores(motion.speeds(frames, seconds), usual, seconds)[20]
    assert scores.max() > THINGS.reached
    assert 8 <= scores.max(axis=1).argmax() < 12


def test_speeds_do_not_depend_on_how_many_ticks_are_taken_at_once(monkeypatch):
    frames = recording(60, [(5, 55, "right")])
    seconds = np.arange(60) / RATE
    whole = motion.speeds(frames, seconds)
    monkeypatch.setattr(motion, "_TICKS_AT_ONCE", 7)
    np.testing.assert_allclose(motion.speeds(frames, seconds), whole, atol=1e-3)


def test_the_box_is_around_the_body_and_not_a_brighter_speck_or_a_wider_shadow():
    scores = np.ones((16, 16))
    scores[2:8, 3:7] = 8
    scores[15, 0] = 20
    scores[:, 10:] = 2
    cells = levels_of(scores)
    assert strongest_cells(cells) == (slice(2, 8), slice(3, 7))


def test_ticks_go_by_seconds():
    assert ticks_of(np.arange(30) / 30).tolist() == list(range(0, 30, 3))
    assert ticks_of(np.arange(5.0)).tolist() == [0, 1, 2, 3, 4]
    assert ticks_of(np.arange(1000) * 1e-9).tolist() == [0]
