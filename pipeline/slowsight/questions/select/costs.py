"""What it costs to let one frame stand for another, and how much each frame counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics import euclidean_distances

from slowsight.core.arrays import Array
from slowsight.corpus.ranges import FrameRange
from slowsight.questions.select.candidates import Candidates
from slowsight.questions.select.describing import balanced, mirror_signs


@dataclass(frozen=True)
class SharingRule:
    """How the picks are shared among clips."""

    # A clip counts as its number of good frames to this power, so one that is 16 times as long counts twice.
    power: float = 0.25
    # A camera's clips in which nothing happens count together as this many good frames.
    quiet_frames: float = 10
    # A clip's empty frames count together for this share of its good ones, however many they are.
    empty_share: float = 0.01
    # Distances are measured in a clip's own spread plus this share of the usual spread, which keeps noise small.
    usual_spread: float = 0.5
    # Another recording's frame costs this many times as much. A shaky clip is hardly nearer to itself than to others.
    other_recording: float = 1.5


_RULE = SharingRule()


def costs_and_weights(
    pool: Candidates, earlier_codes: Sequence[Array], frames: Sequence[FrameRange], cameras: Mapping[str, str]
) -> tuple[Array, Array]:
    """Return the cost of each frame as a pick for each candidate, and the weight of each candidate.

    The ``frames`` are the earlier ones and then the candidates, and ``cameras`` names each clip's camera.

    A frame with a flaw is up to twice as far from the others. Otherwise the empty scene would be the best pick, since
    it is nearer to each view of a subject than they are to each other.
    """
    fixed = len(frames) - len(pool)
    clips, weights = _shares(pool, cameras)
    codes = np.concatenate([*earlier_codes, pool.codes])
    points, _ = balanced(codes, np.append(np.zeros(fixed), weights), pool.feature_width)

    costs = euclidean_distances(points, points[fixed:])
    _adjust_across_recordings(costs, points[:, pool.feature_width :], frames, clips)
    costs[fixed:] *= 1 + pool.flaws[:, None]
    costs /= _spreads(points[fixed:], weights, clips)
    return costs, weights


def _shares(pool: Candidates, cameras: Mapping[str, str]) -> tuple[Array, Array]:
    """Return the number of each candidate's clip, and its weight. A camera's quiet clips are taken as one."""
    weights = pool.weights * pool.merits**2
    clips, _ = pd.factorize(pool.clips)
    good_frames = np.bincount(clips, weights * ~pool.is_empty)[clips]
    empty_frames = np.bincount(clips, pool.weights * pool.is_empty)[clips]
    is_quiet = (good_frames < 1) & (empty_frames > 0)
    beside_subjects = pool.is_empty & ~is_quiet
    empty_weights = pool.weights * _RULE.empty_share * good_frames / np.maximum(empty_frames, 1)
    weights = np.where(beside_subjects, empty_weights, weights)
    camera_numbers, _ = pd.factorize(np.array([cameras[name] for name in pool.clips], object))
    clips, _ = pd.factorize(np.where(is_quiet, -1 - camera_numbers, clips))
    counts = np.where(is_quiet, _RULE.quiet_frames, good_frames) ** _RULE.power
    return clips, weights * counts / np.bincount(clips, weights)[clips]


def _spreads(points: Array, weights: Array, clips: Array) -> Array:
    """Return for each point how much its clip varies. Without that unit, a shaky clip would take most of the picks."""
    totals = np.bincount(clips, weights)
    centres = pd.DataFrame(points * weights[:, None]).groupby(clips).sum().to_numpy() / totals[:, None]
    squared_distances = np.square(points - centres[clips]).sum(axis=1)
    spreads = np.sqrt(np.bincount(clips, weights * squared_distances) / totals)
    usual = np.average(spreads, weights=totals)
    return np.asarray(spreads[clips] + _RULE.usual_spread * usual + 1e-6)


def _adjust_across_recordings(costs: Array, frequencies: Array, frames: Sequence[FrameRange], clips: Array) -> None:
    """Change the costs between frames of two recordings, of which one may be the other's mirror image."""
    recordings, names = pd.factorize(np.array([frame.clip.recording for frame in frames], object))
    if len(names) < 2:
        return
    candidates = slice(len(frames) - costs.shape[1], None)
    is_across = recordings[:, None] != recordings[candidates]
    is_across[candidates] &= clips[:, None] != clips
    if frequencies.size:
        height, width, _ = frames[0].clip.shape
        mirrored = euclidean_distances(frequencies * mirror_signs(height, width), frequencies[candidates])
        mirrored *= np.sqrt(2)  # The frequencies are half of a code.
        np.minimum(costs, mirrored, out=costs, where=is_across)
    np.multiply(costs, _RULE.other_recording, out=costs, where=is_across)
