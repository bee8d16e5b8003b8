"""The error analysis of section 4, and confidence limits for measured rates.

With Δ = 2 − 2K: k = E K(F₀, F₀′), s = E Δ(F₀, F_τ) and r = (τⱼ/τⱼ₊₁)². The bounds need K ≥ 0.
"""

import math

import numpy as np

from slowsight.core.arrays import Array

# At σ = 0 no pair is called similar, not even two copies of a frame.
LEAST_THRESHOLD = 1e-6
# Eq. 12 has no limit as b → 0. Past this multiple of the variance rule, K is 0 for nearly every pair.
_SHARPEST = 20.0
# They leave an interval of 10⁻¹⁵.
_BISECTIONS = 50


def paper_threshold(k: float, s: float) -> float:
    """Return σ* of Proposition 4.1, kept inside (0, 2)."""
    optimum = 2 * math.sqrt(s) / (math.sqrt(s) + math.sqrt(k)) if s > 0 else 0.0
    return min(max(optimum, LEAST_THRESHOLD), 2 - LEAST_THRESHOLD)


def error_bound(k: float, s: float, threshold: float) -> float:
    """Return Proposition 4.1's bound on Err + ε at any threshold σ. At σ* it is (√k + √s)²."""
    return 2 * s / threshold + 2 * k / (2 - threshold)


def degradation(a: float, sharpness: float) -> float:
    """Return δ of eq. 11."""
    return 1 - a + math.exp(-2 * sharpness)


def least_degradation(a: float, b: float, r: float) -> float:
    """Return δ at the λ of eq. 12."""
    return degradation(a, sharpness_limit(b, r))


def sharpness_limit(b: float, r: float) -> float:
    """Return the greatest λ that eq. 9 allows."""
    return r / (2 * b) if b > 0 else math.inf


def paper_sharpness(b: float, r: float, spread: float) -> float:
    """Return λ of eq. 12, capped. ``spread`` is E‖Πd‖² over dissimilar pairs."""
    return min(sharpness_limit(b, r), _SHARPEST / spread)


def chain_step(below: float, delta: float) -> float:
    """Return the bound on Err + ε that a layer inherits from the bound of the layer below (eq. 10)."""
    return (math.sqrt(below) + math.sqrt(max(delta, 0))) ** 2


def balanced_threshold(dissimilar: Array, similar: Array) -> float:
    """Return the threshold on these distances with the least sum of false-match and miss rates."""
    distances = np.unique(np.concatenate([[0], dissimilar, similar]))
    if len(distances) == 1:
        return LEAST_THRESHOLD
    thresholds = (distances[1:] + distances[:-1]) / 2
    false_matches = np.searchsorted(np.sort(dissimilar), thresholds) / len(dissimilar)
    misses = 1 - np.searchsorted(np.sort(similar), thresholds) / len(similar)
    best = thresholds[np.argmin(false_matches + misses)]
    return max(float(best), LEAST_THRESHOLD)


def threshold_for(dissimilar: Array, false_match_rate: float) -> float:
    """Return the greatest threshold below which at most ``false_match_rate`` of the distances lie."""
    allowed = int(false_match_rate * len(dissimilar))
    return max(float(np.sort(dissimilar)[allowed]), LEAST_THRESHOLD)


def clopper_pearson(events: int, trials: int, confidence: float) -> tuple[float, float]:
    """Return exact two-sided limits for a rate, from independent trials (Clopper and Pearson, 1934)."""
    from scipy import special  # It takes a while to import.

    tail = (1 - confidence) / 2
    low = special.betaincinv(events, trials - events + 1, tail) if events else 0.0
    high = special.betaincinv(events + 1, trials - events, 1 - tail) if events < trials else 1.0
    return float(low), float(high)


def chernoff_limit(rate: float, units: int, confidence: float) -> float:
    """Return an upper limit for a mean of ``units`` independent values in [0, 1], however each is distributed.

    It is max{u : units·kl(rate‖u) ≤ ln(2/η)}, and fails with probability at most η/2 = (1 − confidence)/2.
    """
    from scipy import special  # It takes a while to import.

    def excess(u: float) -> float:
        divergence = special.rel_entr(rate, u) + special.rel_entr(1 - rate, 1 - u)
        return float(units * divergence) - math.log(2 / (1 - confidence))

    nearly_one = 1 - 1e-12
    if rate >= nearly_one or excess(nearly_one) <= 0:
        return 1.0
    low = rate
    high = nearly_one
    for _ in range(_BISECTIONS):  # SciPy's solvers take a tenth of a second to import.
        middle = (low + high) / 2
        if excess(middle) > 0:
            high = middle
        else:
            low = middle
    return high


def new_clip_limits(false_matches: float, misses: float, clips: int, confidence: float) -> tuple[float, float]:
    """Return upper limits for the two rates on new clips, which hold together at the given confidence.

    The sampling unit is the clip. A false match takes two clips, so only ⌊clips/2⌋ are independent.
    """
    false_match_limit = chernoff_limit(false_matches, clips // 2, confidence)
    miss_limit = chernoff_limit(misses, clips, confidence)
    return false_match_limit, miss_limit
