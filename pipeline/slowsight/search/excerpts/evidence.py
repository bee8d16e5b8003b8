"""Whether matched frames are the same footage, and not only a like action in the same place.

Edits leave differences of a few kinds: noise, blur, a blend of frames, another contrast, and a caption. The same
footage leaves almost nothing unexplained once those are allowed for.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from slowsight.hierarchy import Array
from slowsight.search.excerpts.warps import GRID

_CAPTION_ROWS, _CAPTION_COST = GRID * 3 // 8, 0.01
_FAINT, _SAME_SCENE = 1.5, 0.8  # A grey level of detail that counts, and the share of such cells that must agree.
_NOISE = 3.0  # The variance in a cell, in grey levels squared, that compression may add.
_UNEXPLAINED = 0.04, 0.08  # The share of the query's change that may be left beyond noise, if it is simple or rich.


class Evidence(NamedTuple):
    """``score`` is the correlation of the changes."""

    score: float
    is_same: bool


def evidence(query: Array, stored: Array) -> Evidence:
    """Weigh rows of detail, one for each pair of matched frames."""
    a, b = ((each - each.mean(axis=0)).reshape(-1, GRID, GRID) for each in (query, stored))
    rows = _without_caption(a, b)
    blurred = ndimage.uniform_filter(b, (1, 3, 3), mode="nearest")
    causes = np.stack([b, blurred, np.gradient(b, axis=0)], axis=-1)[:, rows]
    a, flat = a[:, rows], causes.reshape(-1, causes.shape[-1]).astype(float)
    expected = causes @ np.linalg.lstsq(flat.T @ flat, flat.T @ a.ravel(), rcond=None)[0].astype(np.float32)
    shared, own, other = ((x * y).mean(axis=0) for x, y in ((a, expected), (a, a), (expected, expected)))
    if own.sum() < 1e-3 or other.sum() < 1e-3 or (a * b[:, rows]).sum() <= 0:
        return Evidence(0.0, False)
    score = float(shared.sum() / np.sqrt(own.sum() * other.sum()))
    gains = ((shared + 0.05) / (other + 0.05)).clip(0.6, 1.6)
    left = np.maximum(own - 2 * gains * shared + gains**2 * other - _NOISE, 0).sum() / own.sum()
    # The simpler a change is, the more nearly chance repeats it.
    freedom, (least, most) = _freedom(expected), _UNEXPLAINED
    is_same = left <= most - (most - least) * np.exp(-freedom / 1500) and score >= 0.4 + 0.56 * np.exp(-freedom / 400)
    return Evidence(min(score, 1.0), bool(is_same and _same_scene(query.mean(axis=0), stored.mean(axis=0))))


def _same_scene(a: Array, b: Array) -> bool:
    """The mean pictures should be bright and dark in the same places, in their upper or their lower two thirds."""
    a, b = (each.reshape(GRID, GRID) for each in (a, b))
    for part in np.s_[: -GRID // 3, GRID // 3 :]:
        marked = np.maximum(np.abs(a[part]), np.abs(b[part])) > _FAINT
        if marked.sum() < GRID or np.mean((a * b)[part][marked] > 0) > _SAME_SCENE:
            return True
    return False


def _without_caption(a: Array, b: Array) -> Array:
    """Return the rows to compare. A band may be left out if it holds no more than half of the clip's change."""
    by_row = np.stack([np.einsum("nij,nij->i", *each) for each in ((a, b), (a, a), (b, b))]).astype(float)
    firsts = np.arange(-_CAPTION_ROWS // 2, GRID - _CAPTION_ROWS // 2)[:, None]
    choices = np.vstack([np.ones(GRID, bool), (np.arange(GRID) < firsts) | (np.arange(GRID) >= firsts + _CAPTION_ROWS)])
    shared, own, other = by_row @ choices.T
    scores = shared / np.sqrt(own * other + 1e-3) - _CAPTION_COST * (np.arange(len(own)) > 0)
    rows: Array = choices[np.where(other >= other[0] / 2, scores, -2).argmax()]
    return rows


def _freedom(changes: Array) -> float:
    """Return about how many cells change, times the number of patterns in which they do."""
    flat = changes.reshape(len(changes), -1).astype(float)
    by_place, patterns = np.square(flat).sum(axis=0), np.sqrt(np.linalg.eigvalsh(flat @ flat.T).clip(0))
    return float(by_place.sum() ** 2 / np.square(by_place).sum() * patterns.sum() ** 2 / np.square(patterns).sum())
