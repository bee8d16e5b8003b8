"""Keeping the points that are least like those kept so far (Gonzalez, 1985)."""

import numpy as np

from slowsight.core.arrays import Array
from slowsight.hierarchy.clusters import as_columns, as_rows

_SHORTLIST = 256  # Points. Their distances to each other cost little beside one pass over all the points.


def add_farthest(points: Array, merits: Array, kept: list[int], count: int) -> Array:
    """Keep the point that is farthest from all kept ones, again and again, until ``count`` are kept.

    A point of less merit counts as nearer. Return the row of the kept point that is nearest to each point.
    """
    columns = as_columns(points)
    owners = np.zeros(len(points), np.int64)
    to_owner = np.full(len(points), np.inf, points.dtype)
    room = count
    added = np.array(kept)
    while len(added):
        squared_distances = as_rows(points[added]) @ columns
        to_added = squared_distances.min(axis=0)
        nearer = np.flatnonzero(to_added < to_owner)
        owners[nearer] = added[squared_distances[:, nearer].argmin(axis=0)]
        to_owner[nearer] = to_added[nearer]
        to_owner[added] = 0
        room -= len(added)
        added = _next_farthest(points, merits, to_owner, room)
    return owners


def _next_farthest(points: Array, merits: Array, to_kept: Array, room: int) -> Array:
    """Return up to ``room`` rows to keep next: as many as can be told from a shortlist of the farthest points.

    Points only come nearer as others are kept. So the best of the shortlist is the best of all, until it is no farther
    than the best of the rest was at the start.
    """
    scores = to_kept * merits
    ranked = np.argsort(-scores, kind="stable")
    shortlist = ranked[:_SHORTLIST]
    best_of_rest = scores[ranked[_SHORTLIST:]].max(initial=0)
    among_shortlist = as_rows(points[shortlist]) @ as_columns(points[shortlist])
    np.fill_diagonal(among_shortlist, 0)

    to_kept = to_kept[shortlist]
    places: list[int] = []
    while len(places) < room:
        scores = to_kept * merits[shortlist]
        farthest = int(scores.argmax())
        if scores[farthest] <= 0 or scores[farthest] < best_of_rest:
            break
        places.append(farthest)
        to_kept = np.minimum(to_kept, among_shortlist[farthest])
    return shortlist[places]
