"""Where `overlaps` looks: each probe of an asked range votes for the nearest keys in other recordings.

A table of votes has a row for each, and the columns of `ballots.VOTE`.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from slowsight.core.arrays import Array
from slowsight.core.clock import ASSUMED_RATE
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, batches
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.questions.excerpts.ballots import Eligibility
from slowsight.questions.excerpts.blocks import BLOCK_FRAMES
from slowsight.questions.excerpts.keys import KEYS, codes_without_bars, keys_of
from slowsight.questions.excerpts.lookup import look_up
from slowsight.questions.excerpts.narrowing import can_narrow, ranges_with_scenes
from slowsight.questions.excerpts.pieces import RangeChunk

_CHUNK_FRAMES = 1 << 12
_CHUNK_MARGIN = 32  # Frames that are read on each side of a chunk too, for the windows that lie across its edge.
_TASK_FRAMES = 1 << 13


@dataclass(frozen=True)
class AskedSceneRule:
    """Which scenes of the asked footage are looked up in the index."""

    # Seconds of footage for each.
    scene_every: float = 2.0
    # With more scenes than this, the index would find some in nearly every clip, and is not used.
    most_scenes: int = 300


@dataclass(frozen=True)
class SupportRule:
    """Which votes are tried first. A vote's worth is the inverse of its distance, and more if others continue it."""

    # This is added to each distance, so that the worth of the nearest votes stays finite.
    offset: float = 0.1
    # A vote continues another if it lies within this many of the usual spacings between votes,
    spacings: float = 3.5
    # and the other clip has moved on in the same direction, by at most this many times as many frames.
    fastest: float = 4
    # Each such vote adds this share to the worth,
    bonus: float = 0.5
    # up to this many.
    most: int = 4


ASKED_SCENES = AskedSceneRule()
SUPPORT = SupportRule()


def votes(
    corpus: Corpus, asked: Sequence[FrameRange], others: Sequence[FrameRange], engine: Engine
) -> Iterator[pd.DataFrame]:
    """Yield tables of votes. All those of one block of an asked range are in one table."""
    keys = _key_tasks(corpus, others, as_probes=False)
    probes = _key_tasks(corpus, asked, as_probes=True)
    lengths = np.array([BLOCK_FRAMES * math.ceil(len(frames) / BLOCK_FRAMES) for frames in asked])
    offsets = np.cumsum(lengths) - lengths - [frames.start for frames in asked]
    return look_up(keys, probes, *_eligibility(asked, others), offsets, engine)


def _key_tasks(corpus: Corpus, ranges: Sequence[FrameRange], as_probes: bool) -> Iterator[Task[Array]]:
    chunks = (
        (range_number, chunk.widened(_CHUNK_MARGIN) & frames)
        for range_number, frames in enumerate(ranges)
        for chunk in frames.blocks(_CHUNK_FRAMES)
    )
    for batch in batches(chunks, _TASK_FRAMES):
        yield Task(keys_of, corpus=corpus, chunks=[RangeChunk(*chunk) for chunk in batch], as_probes=as_probes)


def _eligibility(asked: Sequence[FrameRange], others: Sequence[FrameRange]) -> tuple[Eligibility, Eligibility]:
    """Rank the ranges so that, of two clips that are both asked about whole, only the shorter looks in the other."""
    whole = whole_clips(asked)
    shortest_first = sorted(others, key=lambda frames: (len(frames), frames.clip.name))
    ranks = {frames.clip.name: rank for rank, frames in enumerate(shortest_first) if frames.clip.name in whole}
    recordings = {frames.clip.recording: number for number, frames in enumerate(others)}

    def of(ranges: Sequence[FrameRange], default_rank: int) -> Eligibility:
        return Eligibility(
            ranks=np.array([ranks.get(frames.clip.name, default_rank) for frames in ranges]),
            recordings=np.array([recordings[frames.clip.recording] for frames in ranges]),
        )

    return of(asked, default_rank=-1), of(others, default_rank=len(others))


def whole_clips(ranges: Sequence[FrameRange]) -> set[str]:
    """Return the names of the clips that a range covers whole."""
    return {frames.clip.name for frames in ranges if len(frames) == frames.clip.frames}


def _rough_seconds(frames: FrameRange) -> float:
    """Return about how much of the grid a range fills, without reading its times. A frame fills at most two steps."""
    clip = frames.clip
    mean_step = clip.duration / clip.frames if clip.is_timed else 1 / ASSUMED_RATE
    return len(frames) * min(mean_step, 2 * KEYS.step)


def by_support(votes: pd.DataFrame) -> pd.DataFrame:
    """Order the votes of one range by how near they are, and by how many others continue them in both clips."""
    worth = 1 / (votes.distance.to_numpy().clip(0) + SUPPORT.offset)
    frames = votes.frame.to_numpy()
    other_frames = votes.other_frame.to_numpy()
    for rows in votes.groupby(["other", "mirrored"]).indices.values():
        supporters = _supporters(frames[rows], other_frames[rows])
        worth[rows] *= 1 + SUPPORT.bonus * np.minimum(supporters, SUPPORT.most)
    return votes.iloc[np.argsort(-worth, kind="stable")]


def _supporters(frames: Array, other_frames: Array) -> Array:
    """Return how many of the votes for one clip continue each of them."""
    steps = np.subtract.outer(frames, frames)
    other_steps = np.subtract.outer(other_frames, other_frames)
    if not steps.any():
        return np.zeros(len(frames))
    spacing = np.abs(steps[steps != 0]).min()
    is_same_way = steps * other_steps > 0
    is_close = np.abs(steps) <= SUPPORT.spacings * spacing
    is_in_step = np.abs(other_steps) <= SUPPORT.fastest * np.abs(steps)
    counts: Array = (is_same_way & is_close & is_in_step).sum(axis=1)
    return counts


def worth_voting_for(
    corpus: Corpus, asked: Sequence[FrameRange], others: Sequence[FrameRange], engine: Engine
) -> list[FrameRange]:
    """Return the other clips in which the index finds any scene of the asked ranges, and the asked recordings."""
    counts = [int(_rough_seconds(frames) / ASKED_SCENES.scene_every) + 1 for frames in asked]
    recordings = {frames.clip.recording for frames in asked}
    rest = [frames for frames in others if frames.clip.recording not in recordings]
    if sum(counts) > ASKED_SCENES.most_scenes or not can_narrow(corpus, rest):
        return list(others)
    scenes: list[Array] = []
    tasks = (
        Task(_scenes, corpus=corpus, frames=frames, count=count) for frames, count in zip(asked, counts, strict=True)
    )
    engine.each(tasks, scenes.append, len(asked))
    kept = {rest[number].clip.name for number in ranges_with_scenes(corpus, rest, np.concatenate(scenes), engine)}
    return [frames for frames in others if frames.clip.name in kept or frames.clip.recording in recordings]


def _scenes(corpus: Corpus, frames: FrameRange, count: int) -> Array:
    """Return three views of each of some frames: as it is stored, without any bars, and mirrored."""
    numbers = frames.found_spread(count)
    if not len(numbers):
        numbers = frames.spread(1)
    without_bars = codes_without_bars(corpus, frames, numbers, both_ways=True)
    return np.stack([corpus.embedding(frames, numbers), *without_bars.values()], axis=1)
