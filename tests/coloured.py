"""Footage in which things of known colours pass, and an encoder that knows those colours by name."""

import numpy as np

COLOURS = {"red": (230, 20, 20), "green": (20, 230, 20), "blue": (20, 20, 230)}
SIZE = (48, 64)
# The frames in which each thing passes, at 10 frames a second.
PASSES = {"one.mkv": [(30, 55, "red"), (110, 135, "green")], "two.mkv": [(40, 65, "blue"), (120, 145, "red")]}


def passing(passes, seed=0, length=180):
    scene = np.random.default_rng(0).uniform(100, 140, (*SIZE, 1))
    frames = np.repeat(scene + np.random.default_rng(seed).normal(0, 1, (length, *SIZE, 1)), 3, axis=3)
    for start, stop, colour in passes:
        for frame in range(start, stop):
            left = 4 + (frame - start) * 36 // (stop - start)
            frames[frame, 14:34, left : left + 20] = COLOURS[colour]
    return frames.clip(0, 255).astype(np.uint8)


class Colours:
    """How much of a picture has each colour, and a constant. It keeps the shape of every batch that it was given."""

    def __init__(self, fails_after=None):
        self.shapes = []
        self.fails_after = fails_after

    @property
    def seen(self):
        return sum(shape[0] for shape in self.shapes)

    def __call__(self, frames):
        assert frames.dtype == np.uint8
        if self.fails_after is not None and self.seen >= self.fails_after:
            raise RuntimeError("out of memory")
        self.shapes.append(frames.shape)
        shares = (frames > 200).mean(axis=(1, 2))
        return np.column_stack([shares, np.full(len(frames), 0.3)])

    def text(self, phrases):
        return np.array([[*(colour in phrase for colour in COLOURS), 0] for phrase in phrases], float)
