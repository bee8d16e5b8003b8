"""Frames that cover the footage, with its subjects and its rare moments, and without blur or repeats."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from slowsight.core.arrays import Array
from slowsight.core.errors import FootageError
from slowsight.core.logs import log
from slowsight.core.text import count, short_list
from slowsight.corpus.cameras import camera_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.originals import NoOriginalError, Original
from slowsight.corpus.ranges import FrameRange, ranges_by_name
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.features.reader import FeatureReader
from slowsight.features.source import FeatureSource
from slowsight.questions.copies.near_copies import are_copies
from slowsight.questions.select.candidates import Candidates, candidates
from slowsight.questions.select.costs import costs_and_weights
from slowsight.questions.select.describing import describe_frames, spectra_of
from slowsight.questions.select.picking import pick
from slowsight.questions.select.repeats import repeats_of, with_counterparts, without_repeats
from slowsight.store.records import ClipRecord, SourceRecord

MOST_FRAMES = 2000
_LEAST_CANDIDATES = 3072
_CANDIDATES_PER_PICK = 3
_CACHED_FRAMES = 1024
_COLUMNS = {"clip": str, "frame": np.int64, "time": float, "source_frame": "Int64"}


class _SelectedFrame(NamedTuple):
    clip: str
    frame: int
    time: float
    source_frame: int | None


def select(
    corpus: Corpus,
    ranges: Sequence[FrameRange],
    n: int,
    earlier: Sequence[FrameRange],
    source: FeatureSource,
    engine: Engine,
) -> pd.DataFrame:
    """Return up to ``n`` frames of the ranges, which add most to the ``earlier`` ones.

    The first picks show where to look for footage that clips share. If there is any, the frames are picked again.
    """
    clips = {frames.clip.name: frames.clip for frames in (*ranges, *earlier)}
    picking = _Picking(corpus, clips, n, source, engine)
    pool = picking.pool(ranges, earlier)
    if not len(pool) and not earlier:
        raise FootageError("There is nothing to select: every frame is blank, or its subject was not found.")
    chosen = picking.picks(pool, earlier)

    repeats = repeats_of(corpus, chosen, list(clips.values()), engine)
    if repeats:
        earlier = with_counterparts(earlier, repeats)
        sharing = {repeat.here.clip.name for repeat in repeats}
        affected = [frames for frames in ranges if frames.clip.name in sharing]
        distinct = without_repeats(corpus, affected, repeats)
        _say_what_is_repeated(affected, distinct)
        others = pool[np.array([name not in sharing for name in pool.clips], bool)]
        chosen = picking.picks(others + picking.pool(distinct, earlier), earlier)
    if len(chosen) < n:
        log.warning(
            "Selected %s of the %d that were asked for. The others would be near-copies%s.",
            count(len(chosen), "frame"),
            n,
            " of these or of the earlier ones" if earlier else "",
        )
    return _table(corpus, chosen, engine)


@dataclass(frozen=True)
class _Picking:
    """The two steps of one selection, each of which runs on the engine."""

    corpus: Corpus
    clips: Mapping[str, ClipRecord]
    n: int
    source: FeatureSource
    engine: Engine

    def pool(self, ranges: Sequence[FrameRange], earlier: Sequence[FrameRange]) -> Candidates:
        most = max(_LEAST_CANDIDATES, _CANDIDATES_PER_PICK * self.n)
        graph = candidates(self.corpus, ranges, most, _numbers_by_name(earlier), self.source)
        return self.engine.compute(graph, "Looking at frames")

    def picks(self, pool: Candidates, earlier: Sequence[FrameRange]) -> list[FrameRange]:
        if not len(pool):
            return []
        codes = []
        frames = []
        for name, numbers in _numbers_by_name(earlier).items():
            clip = self.clips[name]
            codes.append(Task(_codes, corpus=self.corpus, clip=clip, frames=numbers, source=self.source))
            frames += [FrameRange.single(clip, number) for number in numbers]
        for name, number in zip(pool.clips, pool.frames.tolist(), strict=True):
            frames.append(FrameRange.single(self.clips[name], number))
        cameras = {name: camera_of(self.corpus, clip).name for name, clip in self.clips.items()}
        choosing = Task(_choose, *codes, corpus=self.corpus, pool=pool, frames=frames, cameras=cameras, n=self.n)
        return [frames[row] for row in self.engine.compute(choosing, "Selecting")]


def _say_what_is_repeated(ranges: Sequence[FrameRange], distinct: Sequence[FrameRange]) -> None:
    left = ranges_by_name(distinct)
    names = [name for name, asked in ranges_by_name(ranges).items() if left[name] != asked]
    if names:
        log.info("Passed over the footage of %s that is also in a better clip.", short_list(names))


def _numbers_by_name(frames: Sequence[FrameRange]) -> dict[str, list[int]]:
    """Return the distinct numbers of some single frames in order, by their clips' names."""
    by_name = ranges_by_name(frames)
    return {name: sorted({frame.start for frame in by_name[name]}) for name in sorted(by_name)}


def _codes(corpus: Corpus, clip: ClipRecord, frames: list[int], source: FeatureSource) -> Array:
    numbers = np.array(frames)
    features = FeatureReader(corpus, clip).at(numbers, source)
    pixels = corpus.frames(FrameRange.whole(clip), numbers)
    return describe_frames(features, spectra_of(pixels), source)


def _choose(
    *earlier_codes: Array,
    corpus: Corpus,
    pool: Candidates,
    frames: Sequence[FrameRange],
    cameras: Mapping[str, str],
    n: int,
) -> list[int]:
    """Return the rows of the picks among ``frames``, which are the earlier frames and then the candidates."""

    @lru_cache(_CACHED_FRAMES)
    def pixels(row: int) -> Array:
        frame: Array = corpus.frames(frames[row])[0]
        return frame

    def rows_are_copies(first: int, second: int) -> bool:
        if are_copies(pixels(first), pixels(second)):
            return True
        may_be_mirrored = frames[first].clip.recording != frames[second].clip.recording
        return may_be_mirrored and are_copies(pixels(first), pixels(second)[:, ::-1])

    costs, weights = costs_and_weights(pool, earlier_codes, frames, cameras)
    return sorted(pick(costs, weights, pool.merits, n, rows_are_copies))


def _table(corpus: Corpus, chosen: Sequence[FrameRange], engine: Engine) -> pd.DataFrame:
    tasks = []
    for same_clip in ranges_by_name(chosen).values():
        clip = same_clip[0].clip
        numbers = sorted(frame.start for frame in same_clip)
        tasks.append(Task(_rows, corpus=corpus, clip=clip, record=corpus.source_of(clip), frames=numbers))
    rows: list[_SelectedFrame] = []
    engine.each(tasks, rows.extend, len(tasks))
    return pd.DataFrame(sorted(rows), columns=list(_COLUMNS)).astype(_COLUMNS)


def _rows(corpus: Corpus, clip: ClipRecord, record: SourceRecord, frames: list[int]) -> list[_SelectedFrame]:
    """Return some frames of a clip with their times, and with the source's numbers if it can be read."""
    source_frames = [None] * len(frames)
    with Original(corpus, clip, record) as original, suppress(NoOriginalError):
        source_frames = original.numbers(np.array(frames)).tolist()
    times = corpus.times(FrameRange.whole(clip), np.array(frames)).tolist()
    return [
        _SelectedFrame(clip.name, frame, time, source_frame)
        for frame, time, source_frame in zip(frames, times, source_frames, strict=True)
    ]
