"""Operators Π from A and B. Each is returned as directions U, ``(dimensions, rank)``, with Π² = UUᵀ."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np
from scipy import linalg, special

from slowsight.hierarchy import Array, eigen
from slowsight.hierarchy.bounds import least_degradation

_ZERO = 1e-10  # Eigenvalues below this share of the matrix's scale are rounding error.
_GRID_POINTS = 9
_GRID_RANGE = 100.0
_BISECTIONS = 4
_ITERATIONS = 2
_WORTH_MIXING = 1e-4  # A mixture can double the code's length, so it must lower δ by this much.


def weighted(dissimilar: Array, similar: Array, rank: int, ridge: float) -> Array:
    """The slowest directions, each weighted by its slowness, scaled to ‖Π‖ = 1. Ours.

    Solves A·u = μ·(B + ridge/D·I)·u with A and B at unit trace.
    """
    size = len(similar)
    flicker = similar / (np.trace(similar) or 1) + ridge / size * np.eye(size)
    directions = _leading(dissimilar / np.trace(dissimilar), flicker, rank, _ZERO)
    scaled: Array = directions / np.linalg.norm(directions, 2)
    return scaled


def weighted_for_each(dissimilar: Array, similar: Array, rank: int, ridges: Sequence[float]) -> list[Array]:
    """Nearly the directions of `weighted` for each ridge, up to their scale, in a fraction of its time.

    They are for comparing ridges. Subspace iteration finds twice as many as are wanted, starting from those of
    the ridge before, and the exact solver then works within their span.
    """
    size, found = len(similar), {}
    far, near = dissimilar / np.trace(dissimilar), similar / (np.trace(similar) or 1)
    span = np.random.default_rng(0).normal(size=(size, min(2 * rank, size)))
    for ridge in sorted(ridges, reverse=True):
        flicker = near + ridge / size * np.eye(size)
        factor = linalg.cho_factor(flicker, check_finite=False)
        for _ in range(_ITERATIONS):
            span = np.linalg.qr(linalg.cho_solve(factor, far @ span, check_finite=False))[0]
        found[ridge] = span @ _leading(span.T @ far @ span, span.T @ flicker @ span, rank, _ZERO)
    return [found[ridge] for ridge in ridges]


def projector(dissimilar: Array, similar: Array, rank: int, alpha: float) -> Array:
    """θ(A − αB) of eqs 13 and 14, on at most ``rank`` directions. With α = 0 it ignores time."""
    return _leading(dissimilar - alpha * similar, None, rank, _ZERO * np.trace(dissimilar))


def _leading(matrix: Array, metric: Array | None, rank: int, zero: float) -> Array:
    """Eigenvectors of the largest positive eigenvalues, largest first, each with its largest entry positive."""
    values, vectors = eigen.largest(matrix, metric, rank)
    vectors = vectors[:, values > zero][:, ::-1]
    signed: Array = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])])
    return signed


@dataclass(frozen=True, eq=False)
class Candidate:
    """An operator with its a and b (eq. 7), and the α that gave it."""

    directions: Array
    a: float
    b: float
    alpha: float


def least_degrading(
    dissimilar: Array, similar: Array, rank: int, r: float, measure: Callable[[Array], tuple[float, float]]
) -> Candidate:
    """Definition 5.1: the operator of least δ = 1 − a + exp(−r/b), where r = (τⱼ/τⱼ₊₁)².

    ``dissimilar`` and ``similar`` are A and B. ``measure`` gives a and b for some directions, and should use
    other pairs than A and B did. The fixed point α = φ′(b) of Proposition 5.1 may not exist or be unique, so
    δ is searched directly: over the projectors θ(A − αB), and over mixtures of two of them.
    """

    def at(alpha: float) -> Candidate:
        directions = projector(dissimilar, similar, rank, alpha)
        return Candidate(directions, *measure(directions), alpha)

    def phi_prime(b: float) -> float:
        return r / b**2 * math.exp(-r / b) if b > 0 else 0

    def overshoots(candidate: Candidate) -> bool:
        return candidate.alpha > phi_prime(min(candidate.b, r / 2))

    def delta(candidate: Candidate) -> float:
        return least_degradation(candidate.a, candidate.b, r)

    steepest = 4 / (math.e**2 * r)  # The greatest value of φ′, at b = r/2.
    grid = [at(alpha) for alpha in (0, *np.geomspace(steepest / _GRID_RANGE, steepest, _GRID_POINTS))]
    found = list(grid)
    for low, high in pairwise(grid):
        if overshoots(low) != overshoots(high):
            for _ in range(_BISECTIONS):
                found.append(middle := at((low.alpha + high.alpha) / 2))
                low, high = (middle, high) if overshoots(middle) == overshoots(low) else (low, middle)

    found = [candidate for candidate in found if candidate.directions.size]
    nothing = Candidate(np.zeros((len(similar), 0)), 0, 0, math.inf)
    pure = min(found, key=delta)
    mixed = min(_mixtures([nothing, *found], r), key=delta, default=pure)
    return mixed if delta(mixed) < delta(pure) - _WORTH_MIXING else pure


def _mixtures(candidates: list[Candidate], r: float) -> Iterator[Candidate]:
    """The local minima of δ along Π² = (1 − t)·P₁ + t·P₂, on which a and b are linear in t."""
    for low, high in combinations(sorted(candidates, key=lambda candidate: candidate.b), 2):
        if high.b == low.b:
            continue
        slope = (high.a - low.a) / (high.b - low.b)
        if not 0 < r * slope < 4 / math.e**2:
            continue
        b = r / (-2 * special.lambertw(-math.sqrt(r * slope) / 2, -1).real)  # Solves φ′(b) = slope.
        t = (b - low.b) / (high.b - low.b)
        if 0 < t < 1:
            directions = np.hstack([math.sqrt(1 - t) * low.directions, math.sqrt(t) * high.directions])
            yield Candidate(directions, low.a + t * (high.a - low.a), b, slope)
