"""Where `locate` looks for a window: where the stored codes are nearest to its own, and where they change alike."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, batches
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.engines.threads import stop_if_cancelled
from slowsight.questions.excerpts import pixel_scan, ratio_test, sliding
from slowsight.questions.excerpts.blocks import QueryBlock, Section
from slowsight.questions.excerpts.narrowing import NARROWING, SceneFilter
from slowsight.questions.excerpts.pieces import Guess, RangeChunk, RangeGuess
from slowsight.questions.excerpts.probes import WindowCodes
from slowsight.questions.excerpts.timebase import Timebase

_CHUNK_FRAMES = 1 << 13
_CHUNK_MARGIN = 128  # Frames that are read on each side of a chunk too, for a window that lies across its edge.
_TASK_FRAMES = 1 << 16


@dataclass(frozen=True)
class LocateCandidateRule:
    """Which moments of the store are compared with a window by their pixels."""

    # Seconds between the stored codes that are scanned.
    step: float = 0.12
    # The most moments of one chunk that are kept for how they change.
    in_a_chunk: int = 3
    # The most moments of each kind that are kept while the chunks are merged.
    kept: int = 24
    # How many are then tried for how they change, and how many for their scene.
    by_change: int = 6
    by_scene: int = 6
    # How many of the former are still tried after a scan of pixels.
    by_change_after_pixels: int = 3
    # Correlation that a moment loses for each unit of squared distance by which its scene is beyond the nearest.
    scene_cost: float = 0.15
    # A moment is likely if its scene is within twice the nearest one's squared distance plus this, or if its changes
    # have this correlation. The others are tried only if those fail.
    like_scene: float = 0.2
    like_changes: float = 0.5
    # Pixels that are compared around the likeliest scene. Where the store has over twice as many of that scene, they
    # are all scanned.
    scene_pixels: int = 1 << 24
    # This many times fewer are compared around each other scene.
    other_scenes: int = 4
    # Frames of a chunk that are embedded to tell its scene, where the stored codes are without backgrounds.
    scene_samples: int = 3


CANDIDATES = LocateCandidateRule()


class _LikeMoment(NamedTuple):
    """A guess, its chunk's squared distance from the window's scene, and the correlation of their changes."""

    distance: float
    correlation: float
    range_number: int
    guess: Guess


@dataclass
class _BestMoments:
    """The best moments for one window, by how they change and by their scene, best first."""

    by_change: list[_LikeMoment] = field(default_factory=list)
    by_scene: list[_LikeMoment] = field(default_factory=list)

    def merge(self, other: "_BestMoments") -> None:
        self.by_scene = sorted(self.by_scene + other.by_scene)[: CANDIDATES.kept]
        nearest = self.by_scene[0].distance if self.by_scene else 0

        def rank(moment: _LikeMoment) -> tuple[float, _LikeMoment]:
            return CANDIDATES.scene_cost * (moment.distance - nearest) - moment.correlation, moment

        self.by_change = sorted(self.by_change + other.by_change, key=rank)[: CANDIDATES.kept]


class _CodeScan(NamedTuple):
    """Each window's best moments in some chunks, and by each chunk's number, its distance from each window's scene."""

    best: list[_BestMoments]
    distances: dict[int, list[float]]


def candidates(
    corpus: Corpus,
    ranges: Sequence[FrameRange],
    block: QueryBlock,
    windows: Sequence[Section],
    engine: Engine,
    scene_filter: SceneFilter,
) -> list[list[RangeGuess]]:
    """Return the guesses to try for each window, in order."""
    resize = _usual_resize(ranges)
    probes = [WindowCodes.of(corpus.model, block, window, resize) for window in windows]
    chunks = _chunks_to_scan(corpus, ranges, probes, engine, scene_filter)
    best, distances = _scan_codes(corpus, chunks, probes, block.timebase, engine)
    scene_frames = _scene_frames(corpus)
    guesses = [_guesses(moments, scene_frames) for moments in best]

    # Where the store has far more of a window's scene than is compared around a guess, its pixels are scanned.
    has_scene = distances <= distances.min(axis=0) + NARROWING.same_scene  # By chunk and window.
    frames_of_scene = np.array([len(chunk.frames) for chunk in chunks]) @ has_scene
    patterns = {}
    for number in np.flatnonzero(frames_of_scene > 2 * scene_frames).tolist():
        scene = best[number].by_scene[0]
        of_window = pixel_scan.patterns(corpus, block, windows[number], ranges[scene.range_number], scene.guess)
        if of_window:
            patterns[number] = of_window
    if not patterns:
        return guesses

    is_wanted = has_scene[:, list(patterns)].any(axis=1)
    wanted_chunks = [chunks[number] for number in np.flatnonzero(is_wanted)]
    shortlists = pixel_scan.scan(corpus, block.timebase, list(patterns.values()), wanted_chunks, engine)
    for number, finalists in zip(patterns, ratio_test.finalists(corpus, block, shortlists, engine), strict=True):
        to_try = finalists.guesses + guesses[number][: CANDIDATES.by_change_after_pixels]
        least_score = finalists.least_score
        guesses[number] = [each._replace(guess=each.guess._replace(least_score=least_score)) for each in to_try]
    return guesses


def candidates_in_chunks(
    corpus: Corpus, chunks: Sequence[RangeChunk], block: QueryBlock, window: Section
) -> list[RangeGuess]:
    """Return one window's guesses in a few chunks, by their codes alone. It needs no engine, so a task can call it."""
    probe = WindowCodes.of(corpus.model, block, window, _usual_resize([chunk.frames for chunk in chunks]))
    (moments,), _ = _scan_chunks(corpus, dict(enumerate(chunks)), [probe], block.timebase)
    return _guesses(moments, _scene_frames(corpus))


def _scene_frames(corpus: Corpus) -> int:
    height, width, _ = corpus.model.shape
    return CANDIDATES.scene_pixels // (height * width)


def _usual_resize(ranges: Sequence[FrameRange]) -> str:
    counts = Counter(frames.clip.reading.resize for frames in ranges)
    return str(max(counts, key=counts.__getitem__))


def _chunks_to_scan(
    corpus: Corpus, ranges: Sequence[FrameRange], probes: list[WindowCodes], engine: Engine, scene_filter: SceneFilter
) -> list[RangeChunk]:
    chunks = []
    for range_number, frames in enumerate(ranges):
        chunks += [RangeChunk(range_number, part) for part in frames.blocks(_CHUNK_FRAMES)]
    scenes = np.stack([probe.scenes for probe in probes])
    kept = [chunks[number] for number in scene_filter.keep(corpus, [chunk.frames for chunk in chunks], scenes, engine)]
    return [RangeChunk(number, frames.widened(_CHUNK_MARGIN) & ranges[number]) for number, frames in kept]


def _guesses(moments: _BestMoments, scene_frames: int) -> list[RangeGuess]:
    """Return the best guesses by change, and then the best by scene, which reach far since they mark no moment."""
    rule = CANDIDATES

    def as_guess(moment: _LikeMoment, reach: int = 0) -> RangeGuess:
        has_like_scene = moment.distance <= 2 * moments.by_scene[0].distance + rule.like_scene
        is_likely = has_like_scene or moment.correlation >= rule.like_changes
        return RangeGuess(moment.range_number, moment.guess._replace(reach=reach), is_likely)

    guesses = [as_guess(moment) for moment in moments.by_change[: rule.by_change]]
    for rank, moment in enumerate(moments.by_scene[: rule.by_scene]):
        frames = scene_frames if rank == 0 else scene_frames // rule.other_scenes
        guesses.append(as_guess(moment, frames // 2))
    return guesses


def _scan_codes(
    corpus: Corpus, chunks: list[RangeChunk], probes: list[WindowCodes], timebase: Timebase, engine: Engine
) -> tuple[list[_BestMoments], Array]:
    """Return each window's best moments, and the squared distances between scenes, by chunk and window."""
    best = [_BestMoments() for _ in probes]
    distances = np.empty((len(chunks), len(probes)))

    def merge(scan: _CodeScan) -> None:
        for moments, more in zip(best, scan.best, strict=True):
            moments.merge(more)
        for number, row in scan.distances.items():
            distances[number] = row

    def task(batch: list[tuple[int, FrameRange]]) -> Task[_CodeScan]:
        numbered = {number: chunks[number] for number, _ in batch}
        return Task(_scan_chunks, corpus=corpus, chunks=numbered, probes=probes, timebase=timebase)

    numbered_frames = enumerate(chunk.frames for chunk in chunks)
    engine.each(map(task, batches(numbered_frames, _TASK_FRAMES)), merge, None, "Locating")
    return best, distances


def _scan_chunks(
    corpus: Corpus, chunks: dict[int, RangeChunk], probes: list[WindowCodes], timebase: Timebase
) -> _CodeScan:
    scan = _CodeScan([_BestMoments() for _ in probes], {})
    for number, chunk in chunks.items():
        stop_if_cancelled()
        stored = _ChunkCodes(corpus, chunk, timebase)
        scan.distances[number] = []
        for best, probe in zip(scan.best, probes, strict=True):
            scene = stored.nearest_scene(probe)
            best.merge(_BestMoments(stored.like_changes(probe, scene.distance), [scene]))
            scan.distances[number].append(scene.distance)
    return scan


class _ChunkCodes:
    """The codes of a chunk on an even grid of time."""

    def __init__(self, corpus: Corpus, chunk: RangeChunk, timebase: Timebase) -> None:
        frames = chunk.frames
        self._chunk = chunk
        self._grid = sliding.time_grid(timebase.rough_seconds(corpus, frames), CANDIDATES.step)
        self._codes = corpus.embedding(frames)[self._grid.frames]
        if corpus.model.resolved.applied_background:  # The stored codes then say nothing of the scene.
            with_ends = np.linspace(0, len(self._codes) - 1, CANDIDATES.scene_samples + 2).astype(np.int64)
            self._scene_rows = with_ends[1:-1]
            pixels = corpus.frames(frames, frames.start + self._grid.frames[self._scene_rows])
            self._scenes = corpus.model.embed(pixels)
        else:
            self._scene_rows = np.arange(len(self._codes))
            self._scenes = self._codes
        self._scene_squares = np.einsum("ij,ij->i", self._scenes, self._scenes)

    def nearest_scene(self, probe: WindowCodes) -> _LikeMoment:
        """Return the moment whose code is nearest to a window's scene, either way round."""
        scenes = probe.scenes
        distances = self._scene_squares - 2 * scenes @ self._scenes.T + np.square(scenes).sum(axis=1, keepdims=True)
        mirrored, nearest = divmod(int(distances.argmin()), len(self._scenes))
        guess = Guess(self._frame_of(self._scene_rows[nearest]), 1.0, bool(mirrored))
        return _LikeMoment(float(distances[mirrored, nearest]), 0.0, self._chunk.range_number, guess)

    def like_changes(self, probe: WindowCodes, scene_distance: float) -> list[_LikeMoment]:
        """Return the moments at which the codes change most as a window's do."""
        offsets = probe.offsets / self._grid.step
        scores, speeds = sliding.correlations(probe.changes, offsets, self._codes @ probe.axes)
        moments = []
        for row in sliding.peaks(scores.max(axis=0), round(offsets[-1]), CANDIDATES.in_a_chunk):
            mirrored = scores[:, row].argmax()
            guess = Guess(self._frame_of(row), float(speeds[mirrored, row]), bool(mirrored))
            moments.append(_LikeMoment(scene_distance, float(scores[mirrored, row]), self._chunk.range_number, guess))
        return moments

    def _frame_of(self, row: int) -> float:
        return float(self._chunk.frames.start + self._grid.frames[row])
