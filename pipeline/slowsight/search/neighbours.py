"""A shortlist of near points, without comparing each with every other: each probe visits only a few cells."""

from collections.abc import Iterator

import numpy as np

from slowsight.engines.threads import stop_if_cancelled
from slowsight.hierarchy import Array

_ONE_CELL, _VISITED, _BLOCK_VALUES = 1024, 6, 1 << 20


def near_blocks(points: Array, probes: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Yield some probes' numbers, the increasing numbers of points that may be near them, and the squared distances.

    Up to about a thousand points, every pair is in some block.
    """
    centres = points[:1] if len(points) <= _ONE_CELL else points[:: int(len(points) ** 0.5)]
    for _ in range(2 * (len(centres) > 1)):
        centres = np.stack([points[own].mean(axis=0) for _, own in _groups(_nearest(points, centres, 1)[:, 0])])
    if not len(points) or not len(probes):
        return
    cells, visited = dict(_groups(_nearest(points, centres, 1)[:, 0])), _nearest(probes, centres, _VISITED)
    for cell, places in _groups(visited.ravel()):
        if (own := cells.get(cell)) is not None:
            stop_if_cancelled()
            for some in np.array_split(
                places // visited.shape[1], -(-len(places) // max(_BLOCK_VALUES // len(own), 1))
            ):
                yield some, own, squared_distances(probes[some], points[own])


def squared_distances(a: Array, b: Array) -> Array:
    distances: Array = np.square(a).sum(axis=1)[:, None] + np.square(b).sum(axis=1) - 2 * a @ b.T
    return distances


def _nearest(points: Array, centres: Array, count: int) -> Array:
    count, blocks = min(count, len(centres)), np.array_split(points, len(points) * len(centres) // _BLOCK_VALUES + 1)
    return np.concatenate(
        [squared_distances(each, centres).argpartition(count - 1, axis=1)[:, :count] for each in blocks]
    )


def _groups(labels: Array) -> Iterator[tuple[int, Array]]:
    order = np.argsort(labels, kind="stable")
    names, starts = np.unique(labels[order], return_index=True)
    return zip(names.tolist(), np.split(order, starts[1:]), strict=True)


def projected(vectors: Array, length: int) -> Array:
    """Return shorter vectors that are about as far apart."""
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (vectors.shape[1], length))
    short: Array = vectors.astype(np.float32, copy=False) @ signs / np.float32(length**0.5)
    return short
