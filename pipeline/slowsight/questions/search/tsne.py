"""Exact t-SNE (van der Maaten and Hinton, 2008), for the few frames of a map.

scikit-learn's takes longer to import than this does to lay out a report's map. On the explorer's 1,500 frames it keeps
as many neighbours near, and takes twice as long. Here, time and memory grow with the square of the frames.
"""

import math
from dataclasses import dataclass

import numpy as np

from slowsight.core.arrays import Array
from slowsight.hierarchy.clusters import as_columns, as_rows


@dataclass(frozen=True)
class DescentRule:
    """How the points are moved. The numbers are the usual ones."""

    # In the first steps, neighbours attract this many times as much, so that groups form. Then the rest follow.
    early_steps: int = 150
    exaggeration: float = 12.0
    later_steps: int = 250
    # The share of its last move that a point keeps, in the early steps and in the later ones.
    early_momentum: float = 0.5
    later_momentum: float = 0.8
    # The learning rate is the number of points over the exaggeration (Belkina and others, 2019), or at least this.
    least_rate: float = 200.0
    # A coordinate's gain rises by the first while it keeps its direction, and is otherwise multiplied by the second.
    gain_rise: float = 0.2
    gain_fall: float = 0.8
    least_gain: float = 0.01
    # The standard deviation of the first places.
    first_spread: float = 1e-4


DESCENT = DescentRule()

_HALVINGS = 20  # Of the interval in which a point's precision is sought.
_PRECISION_OCTAVES = 30  # That interval reaches this far on each side of 1.


def tsne(codes: Array, perplexity: float) -> Array:
    """Return a place in the plane for each code. Each keeps about ``perplexity`` neighbours near."""
    rule = DESCENT
    affinities = _affinities(codes.astype(np.float64), perplexity)
    places = np.random.default_rng(0).normal(0, rule.first_spread, (len(codes), 2)).astype(np.float32)
    places = _descend(places, rule.exaggeration * affinities, rule.early_steps, rule.early_momentum)
    return _descend(places, affinities, rule.later_steps, rule.later_momentum)


def _affinities(codes: Array, perplexity: float) -> Array:
    """Return the chance of each pair being drawn as neighbours."""
    count = len(codes)
    is_other = ~np.eye(count, dtype=bool)
    squares = (as_rows(codes) @ as_columns(codes))[is_other].reshape(count, count - 1)
    squares = (squares - squares.min(axis=1, keepdims=True)).astype(np.float32)
    octaves = np.zeros((count, 1), np.float32)
    for halving in range(1, _HALVINGS + 1):
        surprises = np.exp2(octaves) * squares
        weights = np.exp(-surprises)
        totals = weights.sum(axis=1, keepdims=True)
        entropies = np.log(totals) + (weights * surprises).sum(axis=1, keepdims=True) / totals
        octaves += np.sign(entropies - math.log(perplexity)) * _PRECISION_OCTAVES / 2**halving
    chances = np.zeros((count, count), np.float32)
    chances[is_other] = (weights / totals).ravel()
    return (chances + chances.T) / (2 * count)


def _descend(places: Array, affinities: Array, steps: int, momentum: float) -> Array:
    rule = DESCENT
    rate = max(len(places) / rule.exaggeration, rule.least_rate)
    moves = np.zeros_like(places)
    gains = np.ones_like(places)
    for _ in range(steps):
        slopes = _slopes(places, affinities)
        gains = np.where(moves * slopes < 0, gains + rule.gain_rise, gains * rule.gain_fall).clip(rule.least_gain)
        moves = momentum * moves - rate * gains * slopes
        places = places + moves
    return places


def _slopes(places: Array, affinities: Array) -> Array:
    """Return a quarter of the gradient of the divergence."""
    nearness = as_rows(places) @ as_columns(places)
    nearness += 1
    np.reciprocal(nearness, out=nearness)
    np.fill_diagonal(nearness, 0)
    pulls = nearness * (-1 / nearness.sum())
    pulls += affinities
    pulls *= nearness
    slopes: Array = pulls.sum(axis=1, keepdims=True) * places - pulls @ places
    return slopes
