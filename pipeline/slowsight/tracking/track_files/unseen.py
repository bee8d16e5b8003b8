"""The points that a track file lists and its tracker did not see: unlikely ones, and placeholders."""

from dataclasses import dataclass

import numpy as np

from slowsight.core.arrays import Array
from slowsight.tracking import doubt
from slowsight.tracking.track_files.points import Points, TrackFileError


@dataclass(frozen=True)
class UnseenRule:
    """When a point counts as unseen."""

    # A likelihood, from 0 to 1. It is DeepLabCut's default cutoff.
    least_likelihood: float = 0.6
    # A good model's likelihoods lie near 0 or near 1. If their median is below this, leaving out those near 0,
    poor_median: float = 0.8
    # the model is unsure of much that it finds rightly, and its points count down to this likelihood.
    least_poor_likelihood: float = 0.1
    # SLEAP's scores are the heights of peaks, and good points often have 0.4. This is SLEAP's default threshold.
    least_sleap_score: float = 0.2
    # A subject whose points have a mean score below this is in doubt, as it is below `least_likelihood` otherwise.
    doubtful_sleap_score: float = 0.3
    # A node that is placed by the other nodes counts as this share of the likelihood at which a doubt begins.
    placed_share: float = 0.9
    # Likelihoods that reach this value are percentages. Scores and codes of visibility may pass 1, but not by so much.
    percentages_from: float = 10.0
    # Pixels. From here on, a point with equal x and y that is written in nines is a placeholder.
    least_nines: int = 9999


UNSEEN = UnseenRule()


def drop_placeholders(points: Points) -> None:
    """Remove the points at 0, 0, at -1, -1 or another negative whole number, and at 9999, 9999 or more nines."""
    x = points.places.real
    is_whole_and_equal = (x == points.places.imag) & (x == np.round(x))
    values = x[is_whole_and_equal].astype(np.float64)
    is_below_power_of_ten = np.log10(np.abs(values) + 1) % 1 == 0
    is_nines = (values >= UNSEEN.least_nines) & is_below_power_of_ten
    is_placeholder = np.zeros(x.shape, bool)
    is_placeholder[is_whole_and_equal] = (values <= 0) | is_nines
    points.places[is_placeholder] = np.nan


def drop_unlikely(points: Points, least: float | None) -> None:
    """Remove the points whose likelihood is below ``least``, or below the usual cutoff for their file.

    The likelihoods are left as shares, and not percentages.
    """
    if points.likelihood is None:
        return
    is_listed = np.isfinite(points.places)
    is_rated = is_listed & np.isfinite(points.likelihood)
    highest = points.likelihood.max(where=is_rated, initial=0)
    if points.is_from_sleap and not highest:  # sleap-io writes 0 where it was given no scores.
        points.likelihood = None
        return
    if not points.is_from_sleap and highest >= UNSEEN.percentages_from:
        points.likelihood = points.likelihood / np.float32(100)
    if least is None:
        least = _usual_cutoff(points, points.likelihood[is_rated])
    is_unlikely = is_rated & (points.likelihood < np.float32(least))
    unlikely = int(is_unlikely.sum())
    listed = int(is_listed.sum())
    if unlikely and unlikely == listed:
        raise TrackFileError(
            f"has no point with a likelihood of {least:g} or more; refine the model, or lower min_likelihood"
        )
    if 2 * unlikely > listed:
        points.notes.append(
            f"has a likelihood below {least:g} for most tracked points, which count as unseen; "
            "min_likelihood sets that cutoff"
        )
    points.places[is_unlikely] = np.nan


def _usual_cutoff(points: Points, likelihoods: Array) -> float:
    if points.is_from_sleap:
        return UNSEEN.least_sleap_score
    usable = likelihoods[likelihoods >= np.float32(UNSEEN.least_poor_likelihood)]
    if not len(usable) or np.median(usable) >= UNSEEN.poor_median:
        return UNSEEN.least_likelihood
    points.notes.append(
        f"has low likelihoods throughout, so points count down to {UNSEEN.least_poor_likelihood:g}, with a low "
        "confidence; min_likelihood sets that cutoff"
    )
    return UNSEEN.least_poor_likelihood


def likelihood_signs(points: Points, rows: Array, nodes: list[int]) -> Array:
    """Return the sign of an error in some rows, by the likelihood of the nodes that give their centre.

    A node that is unseen, and so is placed by the others, counts as a little too unlikely.
    """
    if points.confidence is not None:
        return doubt.sign_of(points.confidence[rows])
    if points.likelihood is None:
        return np.zeros(len(rows))
    doubtful = UNSEEN.doubtful_sleap_score if points.is_from_sleap else UNSEEN.least_likelihood
    likelihoods = np.nan_to_num(points.likelihood[rows][:, nodes], nan=1).clip(0.01, 1)
    likelihoods[np.isnan(points.places[rows][:, nodes])] = doubtful * UNSEEN.placed_share
    mean = likelihoods.mean(axis=1)
    return np.asarray((1 - mean) / mean * doubtful / (1 - doubtful))
