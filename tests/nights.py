"""Two cameras' dated files from the night when Berlin's clocks went back, with visitors at known times and places."""

import numpy as np

import slowsight
from coloured import COLOURS, SIZE, Colours
from footage import write_video
from slowsight.features.encoders import known

LEFT = 4
RIGHT = 44
DOOR = {"door": {"rectangle": [40, 0, 24, 48]}}  # It holds the visitors on the right.
# Each file lasts 10 s. A visit is its first frame, its stop, its colour and its left edge.
VISITS = {
    "hall/hall_20261024_235950.mkv": [(20, 40, "red", LEFT), (85, 100, "blue", RIGHT)],
    "hall/hall_20261025_000000.mkv": [(0, 15, "blue", RIGHT), (60, 70, "red", LEFT)],
    "hall/hall_20261025_000010.mkv": [],
    "hall/hall_20261025_010000.mkv": [],
    "hall/hall_20261025_040000.mkv": [(30, 45, "red", RIGHT)],
    "yard/yard_20261024_220000.mkv": [(40, 60, "green", LEFT)],
}


def visited(visits, scene=0, seed=0):
    """Return a hundred frames in which each visitor is a square of 16 pixels, whose top is at 16."""
    backdrop = np.random.default_rng(scene).uniform(100, 140, (*SIZE, 1))
    frames = np.repeat(backdrop + np.random.default_rng(seed).normal(0, 1, (100, *SIZE, 1)), 3, axis=3)
    for start, stop, colour, left in visits:
        frames[start:stop, 16:32, left : left + 16] = COLOURS[colour]
    return frames.clip(0, 255).astype(np.uint8)


def night_store(folder):
    """Return a store of `VISITS`, with no model."""
    for seed, (name, visits) in enumerate(VISITS.items()):
        write_video(folder / name, visited(visits, int(name.startswith("yard")), seed), rate=10)
    store = slowsight.open(folder / "night", workers=1)
    sources = [{"path": str(folder / camera), "camera": camera} for camera in ("hall", "yard")]
    store.ingest(sources, size=32, colour=True, timezone="Europe/Berlin")
    return store


def know_colours(monkeypatch):
    """Let every store name kinds by a model that knows the visitors' colours. Storing one would need a fit."""
    monkeypatch.setattr(known, "reader_of_words", lambda *_: known.candidate_for("kinds", Colours()))
