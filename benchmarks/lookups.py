"""The step of `overlaps` that finds candidates, on generated keys for hundreds of hours."""

import json
import time
from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd
from scipy import signal

from benchmarks.common import markdown, missed, python
from slowsight.core.arrays import Array
from slowsight.engines.graph import Task
from slowsight.engines.ordered import results_in_order
from slowsight.engines.threads import Threads
from slowsight.questions.excerpts.ballots import Eligibility, best_votes, vote
from slowsight.questions.excerpts.keys import KEYS, as_keys, vectors_of
from slowsight.questions.excerpts.lookup import look_up
from slowsight.questions.search.neighbours import NearBlock, squared_distances

_HOURS = 40, 400
_CAMERAS = 10
_ASKED_EVERY = 40  # One hour in this many is asked about.
_STEPS = round(3600 / KEYS.step)  # The steps of an hour, which stand for its frames.
_COPIES = 100  # At each distance.
_DISTANCES = 0.1, 0.2, 0.3
# As in the keys of the 19 clips: the changes of one camera fill about 14 dimensions, and neighbours correlate by 0.7.
_FALL, _NEIGHBOURS = 7, 0.7
_SCENE_SQUARE, _SCENE_VARIANCE = 0.15, 0.015


@cache
def _camera(number: int, seed: int) -> tuple[Array, Array]:
    """The matrix that shapes white noise into a camera's changes, and the mean of its scenes."""
    rng = np.random.default_rng([seed, number])
    variances = np.exp(-np.arange(KEYS.change_length) / _FALL)
    axes, _ = np.linalg.qr(rng.normal(size=(KEYS.change_length, KEYS.change_length)))
    scene = rng.normal(0, (_SCENE_SQUARE / KEYS.scene_length) ** 0.5, KEYS.scene_length)
    return (variances[:, None] ** 0.5 * axes).astype(np.float32), scene.astype(np.float32)


def _vectors(hour: int, count: int, seed: int, stream: int = 0) -> Array:
    shaping, scene = _camera(hour % _CAMERAS, seed)
    rng = np.random.default_rng([seed, hour, stream, 1])
    white = rng.standard_normal((KEYS.change_length + KEYS.scene_length, count), np.float32)
    smooth = signal.lfilter(*np.array([[(1 - _NEIGHBOURS**2) ** 0.5, 0], [1, -_NEIGHBOURS]], np.float32), white).T
    changes = smooth[:, : KEYS.change_length] @ shaping
    changes /= np.linalg.norm(changes, axis=1, keepdims=True)
    scenes = scene + (_SCENE_VARIANCE / KEYS.scene_length) ** 0.5 * smooth[:, KEYS.change_length :]
    return np.hstack([changes, scenes])


def _keys(hour: int, seed: int) -> Array:
    frames = np.arange(0, _STEPS, KEYS.key_every)
    return as_keys(_vectors(hour, len(frames), seed), hour, frames)


def _probes(number: int, seed: int) -> Array:
    """The probes of one more hour of a camera, both ways round and at each speed. They are like no key."""
    frames = np.tile(np.arange(0, _STEPS, KEYS.probe_every), 2 * len(KEYS.speeds))
    return as_keys(_vectors(number, len(frames), seed, stream=1), number, frames)


def _copies(hours: int, range_number: int, seed: int) -> tuple[Array, pd.DataFrame]:
    """Probes at known distances from keys of the first hours, and for each the vote that it should get."""
    rng = np.random.default_rng(seed)
    distances = np.repeat(_DISTANCES, _COPIES)
    sources = rng.integers(min(hours, 2 * _CAMERAS), size=len(distances))
    keys = {hour: _keys(hour, seed) for hour in set(sources.tolist())}
    originals = np.array([rng.choice(keys[hour]) for hour in sources])
    vectors = vectors_of(originals)
    for changes, hour, distance in zip(vectors[:, : KEYS.change_length], sources, distances, strict=True):
        aside = rng.normal(size=len(changes)) @ _camera(hour % _CAMERAS, seed)[0]
        aside -= aside @ changes * changes
        cosine = 1 - distance / 2
        changes[:] = cosine * changes + (1 - cosine**2) ** 0.5 * aside / np.linalg.norm(aside)
    frames = np.arange(len(distances))
    truth = {"frame": frames, "other": sources, "source_frame": originals["frame"], "apart": distances}
    return as_keys(vectors, range_number, frames), pd.DataFrame(truth)


def _found(votes: pd.DataFrame, truth: pd.DataFrame) -> list[int]:
    """At each distance, how many copies vote for their source, to within half a second."""
    both = truth.merge(votes, on=["frame", "other"])
    right = both[(both.other_frame - both.source_frame).abs() <= 0.5 / KEYS.step]
    return [int((right.apart == distance).sum()) for distance in _DISTANCES]


def _eligibility(hours: int, asked: int) -> tuple[Eligibility, Eligibility]:
    return Eligibility(np.zeros(asked), hours + np.arange(asked)), Eligibility(np.ones(hours), np.arange(hours))


def print_lookup(hours: int, seed: int = 0) -> None:
    """Print the seconds that the lookup takes, and the copies that it finds."""
    asked = hours // _ASKED_EVERY
    copies, truth = _copies(hours, asked, seed)

    def probes() -> Iterator[Task[Array]]:
        yield from (Task(_probes, number=number, seed=seed) for number in range(asked))
        yield Task(np.copy, a=copies)

    keys = (Task(_keys, hour=hour, seed=seed) for hour in range(hours))
    offsets = _STEPS * np.arange(asked + 1)
    began = time.perf_counter()
    tables = look_up(keys, probes(), *_eligibility(hours, asked + 1), offsets, Threads())
    votes = pd.concat(table[table.range_number == asked] for table in tables)
    print(json.dumps([time.perf_counter() - began, _found(votes, truth)]))


def _found_among_all_keys(hours: int, seed: int = 0) -> list[int]:
    copies, truth = _copies(hours, 0, seed)
    voters, targets = _eligibility(hours, 1)

    def in_hour(keys: Array) -> Array:
        distances = squared_distances(vectors_of(copies), vectors_of(keys))
        block = NearBlock(np.arange(len(copies)), np.arange(len(keys)), distances)
        return vote([block], copies, keys, voters.of(copies), targets.of(keys))

    tasks = (Task(in_hour, Task(_keys, hour=hour, seed=seed)) for hour in range(hours))
    return _found(best_votes(np.concatenate(list(results_in_order(Threads(), tasks, "")))), truth)


def long_overlaps() -> str:
    code = "from benchmarks.lookups import print_lookup; print_lookup(int(sys.argv[1]))"
    python(code, 2)  # This compiles what the others run.
    rows, costs = [], []
    for hours in _HOURS:
        (seconds, found), _, peak = python(code, hours)
        shares = (f"{ours} ({most})" for ours, most in zip(found, _found_among_all_keys(hours), strict=True))
        rows.append([hours, f"{seconds:.1f}", f"{peak / 1e6:.0f}", *shares])
        costs.append((seconds, peak))
    slower, larger = np.divide(costs[1], costs[0])
    rows.append(["Times", f"{slower:.1f}{missed(slower > 12)}", f"{larger:.2f}", *[""] * len(_DISTANCES)])
    return markdown(["Hours", "Seconds", "Peak memory, MB", *(f"Found at {each}, %" for each in _DISTANCES)], rows)
