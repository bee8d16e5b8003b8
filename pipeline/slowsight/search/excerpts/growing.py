"""From a confirmed window to the whole piece that it is part of."""

import numpy as np
from scipy import ndimage

from slowsight.corpus.smoothing import running_rank
from slowsight.hierarchy import Array
from slowsight.search.excerpts.confirming import retimed
from slowsight.search.excerpts.pieces import Pair, Piece
from slowsight.search.excerpts.reels import is_flat
from slowsight.search.excerpts.warps import GRID

_MOST_FRAMES = 1 << 11
_TIMES_USUAL = 3.0  # A frame may differ from its partner by so many times as much as the window's usually do,
_CHANGE = 0.2  # and by this share of how far both are from the window's mean.


def grown(pair: Pair, seed: Piece) -> Piece:
    """Carry a piece on both ways, for as long as the frames agree. Its speed is corrected as it grows."""
    piece, seconds = seed, pair.reel.seconds
    for _ in range(12):
        length = piece.end - piece.start
        first, last = piece.in_query(pair.seconds[[0, -1]] + np.array([-0.75, 0.75]) * pair.step).tolist()
        start, end = max(piece.start - length, seconds[0], first), min(piece.end + length, seconds[-1], last)
        if end <= start or not (agreed := _agreeing(pair, seed, piece.spanning(start, end))):
            break
        piece = retimed(pair, agreed)
        if piece.end - piece.start < length + pair.reel.step:
            break
    first, last = piece.in_query(pair.seconds[[0, -1]]).tolist()
    inside = seconds[
        (seconds > first - pair.step / piece.speed / 2 - 1e-6) & (seconds < last + pair.step / piece.speed)
    ]
    return piece.spanning(max(piece.start, inside[0]), min(piece.end, inside[-1])) if len(inside) > 1 else piece


def _agreeing(pair: Pair, seed: Piece, wide: Piece) -> Piece | None:
    """Return the part of a piece around its seed in which the query is the clip, up to light and a fixed overlay."""
    (query, stored), (here, there) = pair.sides(wide), pair.matched(wide, _MOST_FRAMES)
    seconds = query.seconds[here]
    if (known := (seconds >= seed.start) & (seconds <= seed.end)).sum() < 2:
        return None
    a = query.rows(here)
    rows = [stored.rows((there + shift).clip(0, len(stored.seconds) - 1)) for shift in (0, -1, 1)]
    blank = is_flat(4 * rows[0]) | ~pair.reel.shown[here]
    mean, a = rows[0][known].mean(axis=0), a - a[known].mean(axis=0)
    b = rows[0] - mean
    gain = np.sqrt(np.square(a[known]).sum() / (np.square(b[known]).sum() + 1e-6))
    errors = np.stack([_by_part(a - gain * (each - mean)) for each in rows]).min(axis=0)
    theirs = _by_part(gain * b)
    allowed = _TIMES_USUAL * np.median(errors[known], axis=0) + _CHANGE * (_by_part(a) + theirs) + 1
    alike = (errors <= allowed) & (theirs >= theirs[:, :1] / 2)
    agrees = running_rank(alike.any(axis=1), 5) & ~blank
    if not (agrees & known).any():
        return None
    labels = ndimage.label(agrees)[0]
    run = np.flatnonzero(labels == np.bincount(labels[agrees & known]).argmax())
    start, end = (
        wide.start if run[0] == 0 else seconds[run[0]],
        wide.end if run[-1] == len(here) - 1 else seconds[run[-1]],
    )
    return wide.spanning(float(start), float(end)) if end - start > (seed.end - seed.start) / 2 else None


def _by_part(rows: Array) -> Array:
    """Return each frame's sum of squares: whole, and without the foot or the head, where captions come and go."""
    lines = np.square(rows).reshape(len(rows), GRID, GRID).sum(axis=2)
    return np.column_stack([lines[:, part].sum(axis=1) for part in np.s_[:, : -GRID // 3, GRID // 3 :]])
