"""The report's map: sampled frames on a grid, with those that the model finds alike as neighbours."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.blas import one_thread
from slowsight.output.display.pages import thumbnail
from slowsight.questions.search.tsne import tsne
from slowsight.store.records import ClipRecord

MAP_ROWS = 11
MAP_COLUMNS = 18
_MAP_FRAMES = 144  # Fewer than the cells, so that groups of frames can stand apart.
_PERPLEXITY = 20
_COST_STEPS = 16  # In the cost of moving a frame by one cell.


class MapTile(NamedTuple):
    clip: str
    time: float
    image: str
    row: int
    column: int


class _SampledFrame(NamedTuple):
    clip: str
    time: float
    image: str
    code: Array


def frame_map(corpus: Corpus, clips: Sequence[ClipRecord]) -> list[MapTile]:
    """Return frames from each clip, laid out by t-SNE."""
    frames_per_clip = max(1, _MAP_FRAMES // len(clips))
    samples = corpus.storage.files.each(partial(_sample, corpus, count=frames_per_clip), clips)
    sampled = list(chain.from_iterable(samples))
    cells = _nearest_free_cells(_points_in_plane(np.array([frame.code for frame in sampled])))
    return [MapTile(frame.clip, frame.time, frame.image, *cell) for frame, cell in zip(sampled, cells, strict=True)]


def _sample(corpus: Corpus, clip: ClipRecord, count: int) -> list[_SampledFrame]:
    whole = FrameRange.whole(clip)
    frames = whole.found_spread(count)
    rows = zip(corpus.times(whole, frames), corpus.frames(whole, frames), corpus.embedding(whole, frames), strict=True)
    return [_SampledFrame(clip.name, time, thumbnail(pixels), code) for time, pixels, code in rows]


def _points_in_plane(codes: Array) -> Array:
    if len(codes) <= 3:  # Too few for t-SNE.
        return np.zeros((len(codes), 2))
    with one_thread():  # As in a task, so that the same codes always give the same map.
        return tsne(codes, perplexity=min(_PERPLEXITY, len(codes) / 3))


def _nearest_free_cells(points: Array) -> Array:
    """Return a row and a column for each point, so that no frame hides another."""
    cells = np.argwhere(np.ones((MAP_ROWS, MAP_COLUMNS)))
    last_cell = cells[-1]
    ranks = points.argsort(axis=0).argsort(axis=0)
    spread_evenly = (ranks + 0.5) / len(points) * last_cell
    squares = np.square(spread_evenly[:, None] - cells).sum(axis=2)
    # The solver is quick only with whole costs, and takes a cost of 0 for no edge. SciPy's dense one is slow to import.
    _, chosen = min_weight_full_bipartite_matching(csr_array(np.ceil(_COST_STEPS * squares) + 1))
    chosen_cells: Array = cells[chosen]
    return chosen_cells
