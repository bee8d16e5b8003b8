"""A short vector, the key, for each brief window of stored footage: its scene, and how its codes change."""

from dataclasses import dataclass

import numpy as np

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.threads import stop_if_cancelled
from slowsight.questions.excerpts import sliding
from slowsight.questions.excerpts.blocks import QueryBlock
from slowsight.questions.excerpts.pieces import RangeChunk
from slowsight.questions.excerpts.timebase import Timebase, timebase_of
from slowsight.questions.excerpts.warps import Warp
from slowsight.questions.search.neighbours import projected


@dataclass(frozen=True)
class KeyRule:
    """How keys are made. A *probe* is a key of the footage that is sought, made at each speed and both ways round."""

    # Seconds between the codes that are used.
    step: float = 1 / 8
    # A window has this many parts, whose mean codes say how it changes,
    parts: int = 4
    # of this many steps each.
    part_steps: int = 3
    # Steps from one key to the next, and from one probe to the next.
    key_every: int = 2
    probe_every: int = 5
    # The speeds at which probes are made.
    speeds: tuple[float, ...] = (1, 2 / 3, 4 / 3, 2, 0.5)
    # The lengths to which the changes and the scene are projected.
    change_length: int = 48
    scene_length: int = 16
    # The weight of the scene, beside changes of unit length.
    scene_weight: float = 0.7


KEYS = KeyRule()


# A row for each window: its vector, its range and middle frame, and for a probe, its way round and its speed.
KEY = np.dtype(
    [
        ("vector", np.int8, KEYS.change_length + KEYS.scene_length),
        ("range_number", np.int32),
        ("frame", np.int32),
        ("mirrored", bool),
        ("speed", np.float32),
    ]
)
_LEVELS = 64  # A stored vector counts in steps of one over this.


def as_keys(vectors: Array, range_number: int, frames: Array, mirrored: bool = False, speed: float = 1) -> Array:
    """Return the rows of some windows of one range."""
    keys = np.empty(len(vectors), KEY)
    keys["vector"] = np.rint(_LEVELS * vectors).clip(-127, 127)
    keys["range_number"] = range_number
    keys["frame"] = frames
    keys["mirrored"] = mirrored
    keys["speed"] = speed
    return keys


def vectors_of(keys: Array) -> Array:
    vectors: Array = keys["vector"] / np.float32(_LEVELS)
    return vectors


def keys_of(corpus: Corpus, chunks: list[RangeChunk], as_probes: bool) -> Array:
    """Return the keys of some chunks, or their probes."""
    speeds = KEYS.speeds if as_probes else (1,)
    every = KEYS.probe_every if as_probes else KEYS.key_every
    parts = []
    for range_number, frames in chunks:
        stop_if_cancelled()
        seconds = timebase_of(frames.clip).seconds(corpus.clock_over(frames))
        numbers = frames.start + sliding.time_grid(seconds, KEYS.step).frames
        for mirrored, codes in codes_without_bars(corpus, frames, numbers, both_ways=as_probes).items():
            for speed in speeds:
                vectors, middles = _window_keys(codes, KEYS.part_steps / speed, every)
                parts.append(as_keys(vectors, range_number, numbers[middles], mirrored, speed))
    return np.concatenate(parts)


def codes_without_bars(corpus: Corpus, frames: FrameRange, numbers: Array, both_ways: bool) -> dict[bool, Array]:
    """Return the codes that some frames would have without any bars, by whether they are mirrored."""
    codes = corpus.embedding(frames, numbers)
    pixels = corpus.seen(frames, numbers)
    is_padded_by_us = frames.clip.reading.resize == "pad"
    if not corpus.model.resolved.applied_background and not is_padded_by_us:
        block = QueryBlock(pixels, np.arange(len(pixels)) * KEYS.step, Timebase(KEYS.step))
        for shot in block.shots():
            box = block.box(shot)
            if box != Warp():
                start, stop = shot
                pixels[start:stop] = block.cropped(np.arange(start, stop), box, pixels.shape[1:3])
                codes[start:stop] = corpus.model.embed(pixels[start:stop])
    if not both_ways:
        return {False: codes}
    return {False: codes, True: corpus.model.embed(np.ascontiguousarray(pixels[:, :, ::-1]))}


def _window_keys(codes: Array, part_rows: float, every: int) -> tuple[Array, Array]:
    """Return the key and the middle row of each window in which anything changes."""
    part_edges = np.rint(part_rows * (np.arange(KEYS.parts + 1) - KEYS.parts / 2)).astype(np.int64)
    middles = np.arange(0, len(codes), every)
    middles = middles[(middles + part_edges[0] >= 0) & (middles + part_edges[-1] <= len(codes))]
    running_sums = np.cumsum(np.pad(codes, ((1, 0), (0, 0))), axis=0, dtype=float)
    part_means = np.diff(running_sums[middles[:, None] + part_edges], axis=1) / np.diff(part_edges)[:, None]

    scenes = part_means.mean(axis=1)
    changes = (part_means - scenes[:, None]).reshape(len(middles), KEYS.parts * codes.shape[1])
    is_changing = np.square(changes).sum(axis=1) > 1e-9
    short_changes = projected(changes[is_changing], KEYS.change_length)
    short_changes /= np.linalg.norm(short_changes, axis=1, keepdims=True)
    short_scenes = KEYS.scene_weight * projected(scenes[is_changing], KEYS.scene_length)
    return np.hstack([short_changes, short_scenes]), middles[is_changing]
