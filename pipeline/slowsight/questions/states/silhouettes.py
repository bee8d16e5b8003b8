"""The silhouette, for a few thousand points.

It is scikit-learn's, without the half second that importing that takes. The distances serve all clusterings at once.
"""

from collections.abc import Sequence

import numpy as np

from slowsight.core.arrays import Array
from slowsight.hierarchy.clusters import as_columns, as_rows

_ROWS_AT_ONCE = 128  # So few keep their distances to all points in the processor's cache.


def silhouettes(points: Array, clusterings: Sequence[Array]) -> Array:
    """Return the mean silhouette (Rousseeuw, 1987) of each way of numbering the points by their clusters."""
    members = [np.unique(numbers)[:, None] == numbers for numbers in clusterings]
    all_members = np.concatenate(members).astype(points.dtype)
    centred = points - points.mean(axis=0)
    columns = as_columns(centred)
    sums = []
    for start in range(0, len(points), _ROWS_AT_ONCE):
        squares = as_rows(centred[start : start + _ROWS_AT_ONCE]) @ columns
        sums.append(all_members @ np.sqrt(squares.clip(0)).T)
    own_sums = np.split(np.hstack(sums), np.cumsum([len(own) for own in members[:-1]], dtype=np.int64))
    return np.array([_silhouette(*each) for each in zip(members, own_sums, strict=True)])


def _silhouette(is_member: Array, distance_sums: Array) -> float:
    """Both are ``(cluster, point)``. A point that is alone in its cluster scores 0, as do all in a single cluster."""
    if len(is_member) == 1:
        return 0.0
    sizes = is_member.sum(axis=1, keepdims=True)
    companions = (is_member * sizes).sum(axis=0) - 1
    within = (is_member * distance_sums).sum(axis=0) / np.maximum(companions, 1)
    between = np.where(is_member, np.inf, distance_sums / sizes).min(axis=0)
    greater = np.maximum(within, between)
    scores = np.divide(between - within, greater, out=np.zeros_like(greater), where=(companions > 0) & (greater > 0))
    return float(scores.mean())
