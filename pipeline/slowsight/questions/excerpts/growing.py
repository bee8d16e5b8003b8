"""From a confirmed window, the seed, to the whole piece that it is part of."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from slowsight.core.arrays import Array
from slowsight.core.clock import SAME_TIME
from slowsight.core.smoothing import running_rank
from slowsight.questions.excerpts.blocks import is_flat
from slowsight.questions.excerpts.pairs import QueryAndClip
from slowsight.questions.excerpts.pieces import Piece
from slowsight.questions.excerpts.retiming import retimed
from slowsight.questions.excerpts.warps import GRID, LOWER_ROWS, UPPER_ROWS


@dataclass(frozen=True)
class GrowthRule:
    """How far a piece grows. Errors are sums of squares over a frame's cells, in grey levels."""

    # The most rounds. In each, a piece may grow by its length at both ends.
    rounds: int = 12
    # Frames of the clip. A piece is tried this far past the clip's first and last frames.
    overhang: float = 0.75
    # The most pairs of frames that are compared in a round.
    samples: int = 2048
    # A frame's error may be this many times the median error in the seed,
    times_usual: float = 3.0
    # plus this share of how far the frame and its partner are from the seed's mean,
    change_share: float = 0.2
    # plus this.
    floor: float = 1
    # Frames. The verdicts pass through a running median of this length, so that a few odd frames do not end a piece.
    smoothing: int = 5
    # Detail is fainter than the picture. It is multiplied by this before it is judged flat.
    detail_gain: float = 4


GROWTH = GrowthRule()


def grown(pair: QueryAndClip, seed: Piece) -> Piece:
    """Extend a piece both ways, for as long as the frames agree. Its speed is corrected as it grows."""
    piece = seed
    query_seconds = pair.block.seconds
    clip_ends = pair.clip_seconds[[0, -1]] + np.array([-GROWTH.overhang, GROWTH.overhang]) * pair.clip_step
    for _ in range(GROWTH.rounds):
        length = piece.length
        clip_start, clip_end = piece.in_query(clip_ends).tolist()
        start = max(piece.start - length, query_seconds[0], clip_start)
        end = min(piece.end + length, query_seconds[-1], clip_end)
        if end <= start:
            break
        agreeing = _agreeing_part(pair, seed, piece.spanning(start, end))
        if agreeing is None or (agreeing.start, agreeing.end) == (piece.start, piece.end):
            break
        piece = retimed(pair, agreeing)
        if piece.length < length + pair.block.step:
            break
    return _cut_to_clip(pair, piece)


def _cut_to_clip(pair: QueryAndClip, piece: Piece) -> Piece:
    """Return the piece without the query's frames that fall outside the clip's range."""
    seconds = pair.block.seconds
    first, last = piece.in_query(pair.clip_seconds[[0, -1]]).tolist()
    clip_frame = pair.clip_step / piece.speed
    inside = seconds[(seconds > first - clip_frame / 2 - SAME_TIME) & (seconds < last + clip_frame)]
    if len(inside) < 2:
        return piece
    return piece.spanning(max(piece.start, inside[0]), min(piece.end, inside[-1]))


def _agreeing_part(pair: QueryAndClip, seed: Piece, wide: Piece) -> Piece | None:
    """Return the unbroken part of a wider piece that holds most of its seed, and in which the frames agree."""
    in_query, in_clip = pair.matched(wide, GROWTH.samples)
    seconds = pair.block.seconds[in_query]
    in_seed = (seconds >= seed.start) & (seconds <= seed.end)
    if in_seed.sum() < 2:
        return None
    agrees = _frames_agree(pair, wide, in_query, in_clip, in_seed)
    if not (agrees & in_seed).any():
        return None

    run_labels, _ = ndimage.label(agrees)
    best_label = np.bincount(run_labels[agrees & in_seed]).argmax()
    run = np.flatnonzero(run_labels == best_label)
    start = wide.start if run[0] == 0 else seconds[run[0]]
    end = wide.end if run[-1] == len(seconds) - 1 else seconds[run[-1]]
    if end - start <= seed.length / 2:
        return None
    return wide.spanning(float(start), float(end))


def _frames_agree(pair: QueryAndClip, piece: Piece, in_query: Array, in_clip: Array, in_seed: Array) -> Array:
    """Return whether each of the query's frames is its partner or a neighbour, up to light and a fixed overlay."""
    rule = GROWTH
    query, clip = pair.sides(piece)
    query_rows = query.rows(in_query)
    last_frame = len(clip.seconds) - 1
    partners, earlier, later = (clip.rows((in_clip + shift).clip(0, last_frame)) for shift in (0, -1, 1))

    clip_mean = partners[in_seed].mean(axis=0)
    query_changes = query_rows - query_rows[in_seed].mean(axis=0)
    clip_changes = partners - clip_mean
    gain = np.sqrt(np.square(query_changes[in_seed]).sum() / (np.square(clip_changes[in_seed]).sum() + 1e-6))
    errors_by_shift = [_energies(query_changes - gain * (rows - clip_mean)) for rows in (partners, earlier, later)]
    errors = np.min(errors_by_shift, axis=0)

    clip_energies = _energies(gain * clip_changes)
    usual_errors = np.median(errors[in_seed], axis=0)
    energies = _energies(query_changes) + clip_energies
    allowed = rule.times_usual * usual_errors + rule.change_share * energies + rule.floor
    holds_most_change = clip_energies >= clip_energies[:, :1] / 2
    is_alike = ((errors <= allowed) & holds_most_change).any(axis=1)
    is_blank = is_flat(rule.detail_gain * partners) | ~pair.block.shows_something[in_query]
    agrees: Array = running_rank(is_alike, rule.smoothing) & ~is_blank
    return agrees


def _energies(rows: Array) -> Array:
    """Return each frame's sum of squares: whole, and without the foot or the head, where captions come and go."""
    lines = np.square(rows).reshape(len(rows), GRID, GRID).sum(axis=2)
    return np.column_stack([lines.sum(axis=1), lines[:, UPPER_ROWS].sum(axis=1), lines[:, LOWER_ROWS].sum(axis=1)])
