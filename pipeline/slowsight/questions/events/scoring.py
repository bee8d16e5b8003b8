"""The task that scores one block: it samples the block's memory, and compares the block's ticks with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.threads import stop_if_cancelled
from slowsight.model import steadiness
from slowsight.model.patches import grey_of, grid_of, halved
from slowsight.questions.events import motion, stored
from slowsight.questions.events.blocks import BLOCKS, frame_lengths, ticks_of
from slowsight.questions.events.jobs import MOTION, Job, Part, Sampled, runs_of
from slowsight.questions.events.stored import Scored


@dataclass(frozen=True)
class SampleRule:
    """How many samples a memory has."""

    # Samples in all, whatever the camera's age, so that each day costs as much as the first.
    samples: int = 256
    # Of those, this many are from each block of another time.
    other_time: int = 24
    # Seconds of footage for each picture that is stored, which is all that a memory has of dropped frames.
    kept: float = 30.0
    # The usual speed is taken from this many bursts of ticks in the recording, and this many at each other time.
    bursts: int = 48
    other_bursts: int = 12
    # Frames that show how noisy the camera is.
    noise_frames: int = 4


SAMPLES = SampleRule()

_BYTES_AT_ONCE = 1 << 21  # Of stored frames.


def scores_of(corpus: Corpus, job: Job) -> list[Scored]:
    """Return the scores of each of a job's parts. Those that are not stored are computed, and not kept."""
    lacking = [part for part in job.parts if not part.is_stored]
    computed = {part.item: scored for part, (scored, _) in zip(lacking, _compute(corpus, job, lacking), strict=True)}

    def scores_of_part(part: Part) -> Scored:
        return stored.read(corpus.storage, part.item, part.frames.clip) if part.is_stored else computed[part.item]

    return list(corpus.storage.files.each(scores_of_part, job.parts))


def store_scores(corpus: Corpus, job: Job) -> None:
    """Compute and store the scores that a job lacks."""
    lacking = [part for part in job.parts if not part.is_stored]
    results = zip(lacking, _compute(corpus, job, lacking), strict=True)
    writes = [partial(stored.write, corpus.storage, part.item, *result) for part, result in results]
    corpus.storage.files.together(*writes)


class _Ticks(NamedTuple):
    """The grey frames of consecutive ticks, and their seconds on a `_Timeline`."""

    grey: Array
    seconds: Array


class _Timeline:
    """Ranges of frames, laid end to end in the seconds that they count for."""

    def __init__(self, corpus: Corpus, ranges: Sequence[FrameRange]) -> None:
        self.ranges = ranges
        self.starts: dict[tuple[str, int], Array] = {}
        self.total = 0.0
        for frames in ranges:
            lengths = frame_lengths(corpus, frames)
            self.starts[frames.clip.name, frames.start] = self.total + np.cumsum(lengths) - lengths
            self.total += float(lengths.sum())

    def seconds_of(self, frames: FrameRange) -> Array:
        """Return when each frame of one of the ranges begins. An empty range need not be one of them."""
        return self.starts[frames.clip.name, frames.start] if frames else np.empty(0)

    def spread(self, count: int) -> tuple[Array, list[Array]]:
        """Return at most ``count`` evenly spaced instants, and for each range the rows that are shown at them."""
        count = min(count, sum(map(len, self.ranges)))
        instants = (np.arange(count) + 0.5) * self.total / count
        starts = [self.seconds_of(frames) for frames in self.ranges]
        own_instants = np.split(instants, np.searchsorted(instants, [seconds[0] for seconds in starts[1:]]))
        rows = [np.searchsorted(seconds, own, "right") - 1 for seconds, own in zip(starts, own_instants, strict=True)]
        return instants, rows


def _compute(corpus: Corpus, job: Job, parts: list[Part]) -> list[tuple[Scored, Array]]:
    """Return the scores of some of a job's parts, each with the pictures to keep."""
    if not parts:
        return []
    timeline = _Timeline(corpus, [sampled.frames for sampled in job.near])
    ticks = []
    seconds = []
    for part in parts:
        starts = timeline.seconds_of(part.frames)
        rows = ticks_of(starts - starts[:1])
        ticks.append(part.frames.start + rows)
        seconds.append(starts[rows])

    def grey_ticks(number: int) -> Array:
        frames = parts[number].frames
        return _read_grey(corpus, frames, ticks[number] - frames.start)

    grey = list(corpus.storage.files.each(grey_ticks, range(len(parts))))
    runs = [_Ticks(np.concatenate(grey[run]), np.concatenate(seconds[run])) for run in runs_of(parts)]
    levels, camera_moves = _levels(corpus, job, timeline, [run for run in runs if len(run.grey)] or runs)
    own_levels = np.split(levels, np.cumsum([len(own) for own in ticks[:-1]], dtype=np.int64))
    results = []
    for number, part in enumerate(parts):
        scored = Scored(ticks[number], part.frames.stop, own_levels[number], camera_moves)
        results.append((scored, _pictures_to_keep(grey[number], seconds[number])))
    return results


def _levels(corpus: Corpus, job: Job, timeline: _Timeline, runs: list[_Ticks]) -> tuple[Array, bool]:
    """Return the stored form of the scores of a block's ticks, and whether the camera moves."""
    from slowsight.questions.events.memory import MEMORY, Memory  # Reading stored scores need not wait for Numba.

    grey = runs[0].grey
    usual = np.zeros((sum(len(run.grey) for run in runs), *grid_of(grey.shape[1:])), np.uint8)
    if not len(grey) or sum(map(len, timeline.ranges)) < MEMORY.fewest_samples:
        return usual, False
    other_times = [_other_time(corpus, sampled) for sampled in job.other_times if sampled]
    pictures, instants = _samples(corpus, job.near, timeline, SAMPLES.samples - sum(map(len, other_times)))
    if steadiness.camera_moves(pictures, grey[:: max(len(grey) // SAMPLES.noise_frames, 1)]):
        return usual, True
    stop_if_cancelled()
    if job.by == MOTION:
        usual_speeds = _usual_speeds(corpus, job)
        scores = [motion.motion_scores(motion.speeds(*run), usual_speeds, run.seconds) for run in runs]
    else:
        gaps = [timeline.seconds_of(sampled.frames)[0] for sampled in job.near if sampled.after_gap]
        memory = Memory(pictures, instants, other_times, gaps)
        scores = [memory.scores(*run) for run in runs]
    return stored.levels_of(np.concatenate(scores)), False


def _other_time(corpus: Corpus, sampled: list[Sampled]) -> Array:
    timeline = _Timeline(corpus, [each.frames for each in sampled])
    return _samples(corpus, sampled, timeline, SAMPLES.other_time)[0]


def _samples(corpus: Corpus, sampled: list[Sampled], timeline: _Timeline, count: int) -> tuple[Array, Array]:
    """Return pictures that are spread evenly over a timeline, and their seconds."""
    instants, own_rows = timeline.spread(count)

    def pictures_in(number: int) -> Array:
        frames, kept, _ = sampled[number]
        rows = own_rows[number]
        if kept is None:
            return halved(_read_grey(corpus, frames, rows))
        few = stored.read_pictures(corpus.storage, kept, frames.clip)
        picked: Array = few[rows * len(few) // len(frames)]
        return picked

    with_rows = [number for number, rows in enumerate(own_rows) if len(rows)]
    return np.concatenate(list(corpus.storage.files.each(pictures_in, with_rows))), instants


def _usual_speeds(corpus: Corpus, job: Job) -> Array:
    """Return the usual speed in each row, from bursts of ticks all over a job's memory."""
    sets = [(job.near, SAMPLES.bursts), *((sampled, SAMPLES.other_bursts) for sampled in job.other_times)]
    burst_ticks = round(motion.SPEED.fitted / BLOCKS.tick) + 1
    samples = []
    for sampled, count in sets:
        timeline = _Timeline(corpus, [each.frames for each in sampled if each.kept is None])
        if not timeline.ranges:
            continue
        for frames, rows in zip(timeline.ranges, timeline.spread(count)[1], strict=True):
            seconds = timeline.seconds_of(frames)
            ticks = ticks_of(seconds - seconds[0])
            for first in np.minimum(np.searchsorted(ticks, rows), max(len(ticks) - burst_ticks, 0)):
                burst = ticks[first : first + burst_ticks]
                speeds = motion.speeds(_read_grey(corpus, frames, burst), seconds[burst])
                samples.append(speeds[(len(burst) - 1) // 2])
    return motion.usual_speeds(samples)


def _read_grey(corpus: Corpus, frames: FrameRange, rows: Array) -> Array:
    """Return some rows of a range as grey frames. Large frames are read a few at a time."""
    shape = frames.clip.shape
    step = max(_BYTES_AT_ONCE // int(np.prod(shape)), 1)
    grey = [grey_of(np.empty((0, *shape), np.uint8))]
    for start in range(0, len(rows), step):
        stop_if_cancelled()
        grey.append(grey_of(corpus.frames(frames, frames.start + rows[start : start + step])))
    return np.concatenate(grey)


def _pictures_to_keep(grey: Array, seconds: Array) -> Array:
    count = int(np.ptp(seconds) / SAMPLES.kept) + 1 if len(grey) else 0
    rows = ((np.arange(count) + 0.5) * len(grey) / max(count, 1)).astype(np.int64)
    pictures: Array = np.rint(halved(grey[rows])).astype(np.uint8)
    return pictures
