"""Fitting the warp, the light and the times of a piece in turn."""

from dataclasses import dataclass, replace

import numpy as np

from slowsight.core.arrays import Array
from slowsight.questions.excerpts import warps
from slowsight.questions.excerpts.pairs import QueryAndClip
from slowsight.questions.excerpts.pieces import Piece
from slowsight.questions.excerpts.relighting import relit
from slowsight.questions.excerpts.retiming import retimed_and_scored
from slowsight.questions.excerpts.warp_search import best_warp, nudged
from slowsight.questions.excerpts.warps import Warp


@dataclass(frozen=True)
class RefinementRule:
    """How long the warp, the light and the times of a piece are fitted in turn. Scores are correlations."""

    # The most rounds.
    rounds: int = 3
    # A piece is refined only while its score lies between these.
    hopeless: float = 0.3
    finished: float = 0.99
    # Refining stops when a round gains less than one part in this many of what is still missing from the score.
    least_gain: float = 6
    # The most pairs of frames that a warp is fitted to.
    samples: int = 6
    # The weight of the scene in that fit, beside the changes.
    scene_weight: float = 2
    # Grey levels. Changes are scaled to one strength, but those much fainter than this stay faint.
    faint_change: float = 0.1


REFINEMENT = RefinementRule()


def refined(pair: QueryAndClip, piece: Piece) -> Piece:
    """Return a scored piece with the best times, warp and light near its present ones, and with the evidence."""
    rule = REFINEMENT
    for _ in range(rule.rounds):
        if not rule.hopeless < piece.score < rule.finished:
            break
        moved = replace(piece, warp=_nudged_warp(pair, piece))
        moved = retimed_and_scored(pair, relit(pair, moved))
        gain = moved.score - piece.score
        piece = max(piece, moved, key=Piece.merit)
        if gain < (1 - piece.score) / rule.least_gain:
            break
    return piece


def warp_of_changes(pair: QueryAndClip, piece: Piece) -> Warp:
    """Return the best of all warps for what moves in a piece, whatever its scene."""
    query_changes, clip_changes = _changes(*_matched_frames(pair, piece), piece.warp.scale)
    warp, _ = best_warp(query_changes, clip_changes, piece.warp.mirrored)
    return warp


def _nudged_warp(pair: QueryAndClip, piece: Piece) -> Warp:
    """Return the nearby warp that best fits both the scene and the changes.

    An edit moves the scene and what happens in it alike. Another take, a step to the side, moves only the latter.
    """
    query, stored = _matched_frames(pair, piece)
    scale = piece.warp.scale
    query_changes, stored_changes = _changes(query, stored, scale)
    query_stack = _scene_and_changes(query, query_changes, 1)
    stored_stack = _scene_and_changes(stored, stored_changes, scale)
    return nudged(piece.warp, query_stack, stored_stack)


def _matched_frames(pair: QueryAndClip, piece: Piece) -> tuple[Array, Array]:
    """Return a few frames of the query on the grid, and their partners as they are stored."""
    in_query, in_clip = pair.matched(piece, REFINEMENT.samples)
    return pair.block.cells(in_query, piece.box), pair.clip_frames(in_clip)


def _changes(query: Array, stored: Array, scale: float) -> tuple[Array, Array]:
    """Return the detail in which the frames of each side differ from their mean."""
    stored = stored.astype(np.float32)
    return warps.band_passed(query - query.mean(axis=0)), warps.band_passed(stored - stored.mean(axis=0), scale)


def _scene_and_changes(frames: Array, changes: Array, scale: float) -> Array:
    """Stack the edges of the mean frame on the changes, with weights that do not depend on how strong those are."""
    scene = warps.edges(frames.mean(axis=0, keepdims=True, dtype=np.float32), scale)
    strength = changes.std() * len(changes) ** 0.5 + REFINEMENT.faint_change
    return np.concatenate([REFINEMENT.scene_weight * scene, changes / strength])
