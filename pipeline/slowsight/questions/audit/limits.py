"""Confidence limits for a weighted sum of proportions, which is what a stratified sample estimates.

The usual limits, an estimate plus or minus two standard errors, shrink to nothing in a stratum where no error was
seen. These limits come from inverting tests, as Wilson's do for one proportion. A total lies within them unless both
the score test (Martín Andrés, Álvarez Hernández and Herranz Tejedor, 2011) and the likelihood-ratio test reject it.
Each test alone is too bold on one side of a count near zero.
"""

import numpy as np
from scipy.special import ndtri, rel_entr

from slowsight.core.arrays import Array

LEVEL = 0.95
_CRITICAL = float(ndtri((1 + LEVEL) / 2)) ** 2  # Of chi-square with one degree of freedom.
_LOG_PULLS = (-10.0, 30.0)  # The range in which a limit is sought.
_HALVINGS = 30


def limits(sizes: Array, samples: Array, hits: Array) -> tuple[float, float]:
    """Return the lower and upper limit of the total, from each stratum's size, its samples, and the hits among them.

    Nothing is known of a stratum without samples, so all of it lies between the limits.

    Examples
    --------
    >>> low, high = limits(np.array([100.0]), np.array([40]), np.array([0]))
    >>> round(low, 1), round(high, 1)
    (0.0, 8.8)
    """
    misses = samples - hits
    high = float(sizes.sum()) - _lower_limit(sizes, samples, misses)
    return _lower_limit(sizes, samples, hits), high


def _lower_limit(sizes: Array, samples: Array, hits: Array) -> float:
    """Return the least total that is not rejected. It is found by bisection, since a harder pull gives a lower one."""
    has_hits = hits > 0
    if not has_hits.any():
        return 0.0
    total_size = sizes[has_hits].sum()
    weights = sizes[has_hits] / total_size
    counts = samples[has_hits]
    observed = hits[has_hits] / counts

    # Each further stratum costs a degree of freedom, without which many small strata would give too narrow limits.
    degrees = samples.sum() - np.count_nonzero(samples) + 1
    critical = _CRITICAL * samples.sum() / degrees

    accepted, rejected = _LOG_PULLS
    for _ in range(_HALVINGS):
        middle = (accepted + rejected) / 2
        if _statistic(weights, counts, observed, np.exp(middle)) > critical:
            rejected = middle
        else:
            accepted = middle
    return float(total_size * weights @ _likeliest(weights, counts, observed, np.exp(rejected)))


def _likeliest(weights: Array, counts: Array, observed: Array, pull: float) -> Array:
    """Return the likeliest proportions that have some lower total. ``pull`` is that total's Lagrange multiplier."""
    strength = pull * weights / counts
    discriminant = (1 - strength) ** 2 + 4 * strength * (1 - observed)
    proportions: Array = 2 * observed / (1 + strength + np.sqrt(discriminant))
    return np.minimum(proportions, observed)


def _statistic(weights: Array, counts: Array, observed: Array, pull: float) -> float:
    """Return the lesser of the two tests' statistics, against the total that a pull gives."""
    proportions = _likeliest(weights, counts, observed, pull)
    score = pull * weights @ (observed - proportions)
    divergences = rel_entr(observed, proportions) + rel_entr(1 - observed, 1 - proportions)
    likelihood_ratio = 2 * counts @ divergences
    return float(min(score, likelihood_ratio))
