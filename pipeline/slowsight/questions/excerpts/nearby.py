"""From a guess to the warps and the moments near it that are worth refining."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.engines.threads import stop_if_cancelled
from slowsight.questions.excerpts import sliding, warps
from slowsight.questions.excerpts.blocks import Section
from slowsight.questions.excerpts.pairs import QueryAndClip
from slowsight.questions.excerpts.pieces import Guess, Piece
from slowsight.questions.excerpts.timebase import nearest_frames
from slowsight.questions.excerpts.warp_search import best_warps, nudged
from slowsight.questions.excerpts.warps import Extent, Resampler, Warp

_SCAN_ROWS = 2048  # The moments near a guess are scanned this many at a time.


@dataclass(frozen=True)
class SceneWarpRule:
    """Which warps lay a window's scene over the clip's."""

    # Frames that are sampled on each side. Each half of them is averaged into one picture of the scene.
    samples: int = 12
    # The share of the stored picture's side that the query is taken to show, before the warp is known.
    likely_size: float = 0.9
    # The least correlation of the two scenes.
    least_fit: float = 0.35
    # The scene is also tried the other way round if that reaches this share of the better correlation.
    runner_up: float = 0.8
    # Shares of the side. A warp that is this close to no crop at all is first tried as no crop.
    slight: float = 0.07
    # Two warps that are this close are the same.
    same: float = 0.01


@dataclass(frozen=True)
class NearbyMomentRule:
    """Which moments near a guess are worth refining."""

    # The most frames of the window that are compared.
    samples: int = 24
    # Seconds. The clip is scanned in steps of its frames, but in none shorter than this.
    step: float = 1 / 16
    # The scan reaches this many lengths of the window to each side,
    reach_in_windows: float = 1.1
    # and this many seconds more.
    reach: float = 1
    # The most moments that are kept. They are at least a quarter of a window apart.
    most: int = 3
    # Each needs this correlation,
    least_score: float = 0.3
    # and this share of the best one.
    runner_up: float = 0.8


SCENE_WARPS = SceneWarpRule()
NEARBY_MOMENTS = NearbyMomentRule()


class _Peak(NamedTuple):
    score: float
    second: float
    speed: float


def guessed_piece(pair: QueryAndClip, window: Section, guess: Guess, box: Warp) -> Piece:
    """Return the piece that a window would be if a guess were exact, and the picture were not cropped."""
    start, end = pair.block.ends(window)
    half = (end - start) / 2 * guess.speed
    middle = pair.second_at(guess.frame)
    return Piece(pair.frames.clip, start, end, middle - half, middle + half, box, Warp())


class SceneFit:
    """The best warps of a window's scene over the clip's, both ways round. ``score`` is the better correlation."""

    def __init__(self, pair: QueryAndClip, piece: Piece, mirrored: bool) -> None:
        seconds = np.linspace(piece.start, piece.end, SCENE_WARPS.samples)
        query_frames = pair.block.grey[nearest_frames(pair.block.seconds, seconds)]
        clip_frames = pair.clip_frames(nearest_frames(pair.clip_seconds, piece.in_source(seconds)))
        self._query = warps.edges(Resampler.of(piece.box, query_frames.shape[1:]).apply(_means_of_halves(query_frames)))
        self._stored = warps.edges(_means_of_halves(clip_frames), SCENE_WARPS.likely_size)
        self._fitted = best_warps(self._query, self._stored, [mirrored, not mirrored])
        self._fitted.sort(key=lambda warp_and_fit: -warp_and_fit[1])
        _, self.score = self._fitted[0]

    def warps(self) -> Iterator[Warp]:
        """Yield the warps under which the window's scene is the clip's, the likelier first."""
        rule = SCENE_WARPS
        for warp, fit in self._fitted:
            if fit <= max(rule.least_fit, rule.runner_up * self.score):
                continue
            # Where the camera drifts, a slight shift looks like another moment. So no shift is tried first.
            uncropped = Warp(across=Extent(1.0, -1.0)) if warp.mirrored else Warp()
            is_slight = warp.distance(uncropped) < rule.slight
            if is_slight:
                yield uncropped
            exact = nudged(warp, self._query, self._stored)
            if not is_slight or exact.distance(uncropped) > rule.same:
                yield exact


def _means_of_halves(frames: Array) -> Array:
    means: Array = frames.reshape(2, -1, *frames.shape[1:]).mean(axis=1, dtype=np.float32)
    return means


def nearby_moments(pair: QueryAndClip, piece: Piece, reach: int) -> list[Piece]:
    """Return the piece moved to each nearby moment at which the clip changes most as the window does.

    Their scores are those of the scan, and the best comes first.
    """
    rule = NEARBY_MOMENTS
    peaks = sorted(_scan_nearby(pair, piece, reach), reverse=True)
    moments = []
    for peak in peaks[: rule.most]:
        if peak.score > max(rule.least_score, rule.runner_up * peaks[0].score):
            half = peak.speed * piece.length / 2
            start, end = float(peak.second - half), float(peak.second + half)
            moments.append(replace(piece, source_start=start, source_end=end, score=float(peak.score)))
    return moments


def _scan_nearby(pair: QueryAndClip, piece: Piece, reach: int) -> list[_Peak]:
    """Slide a piece's pixels along the clip around it, and ``reach`` frames farther on each side."""
    rule = NEARBY_MOMENTS
    query, clip = pair.sides(piece)
    frame_count = round(piece.length / pair.block.step) + 1
    seconds = np.linspace(piece.start, piece.end, min(rule.samples, frame_count))
    samples = query.rows(nearest_frames(query.seconds, seconds))

    step = max(pair.clip_step, rule.step)
    margin = rule.reach_in_windows * piece.length + rule.reach + reach * pair.clip_step
    earliest = max(piece.source_middle - margin, clip.seconds[0])
    latest = min(piece.source_middle + margin, clip.seconds[-1])
    grid = np.arange(earliest, latest + step / 2, step)
    if not len(grid):
        return []

    offsets = (seconds - seconds.mean()) / step
    two_windows = 2 * round(piece.length / step) + 2  # A window at twice the speed covers this many rows.
    peaks = []
    for first in range(0, max(len(grid) - two_windows, 1), _SCAN_ROWS):
        stop_if_cancelled()
        times = grid[first : first + _SCAN_ROWS + two_windows]
        rows = clip.rows(nearest_frames(clip.seconds, times))
        (scores,), (speeds,) = sliding.correlations(samples[None], offsets, rows)
        for row in sliding.peaks(scores, two_windows // 8, rule.most):
            peaks.append(_Peak(scores[row], times[row], speeds[row]))
    return peaks
