"""Which frames an encoder sees, and how the others are filled in."""

import numpy as np

from slowsight.features.encoders import filling


def test_the_chosen_frames_show_what_evenly_spaced_ones_miss():
    random = np.random.default_rng(0)
    state = np.zeros(600, int)
    for number, start in enumerate(range(35, 600, 60)):
        state[start : start + 20] = 1 + number % 3
    codes = (np.eye(4)[state] + random.normal(0, 0.02, (600, 4))).astype(np.float32)
    truth = random.normal(size=(4, 16))[state]
    chosen = filling.choose(codes, 10)
    assert set(state[30::60]) == {0}
    assert (len(set(chosen)), set(state[chosen])) == (10, {0, 1, 2, 3})
    filled = filling.fill(codes, chosen, truth[chosen])
    assert np.square(filled - truth).sum() < 0.05 * np.square(truth - truth.mean(axis=0)).sum()


def test_frames_that_are_all_alike_are_chosen_apart():
    chosen = filling.choose(np.zeros((300, 4), np.float32), 5)
    assert np.diff(chosen).min() > 30
