"""`SketchReader`: a clip's sketch, read where it is stored, and computed where it is not."""

import math
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.intervals import Intervals
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.per_corpus import once_per_corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.features import sketch
from slowsight.features.sketch import PIECE_FRAMES, SKETCH, Sketch
from slowsight.store.features import sketch_item
from slowsight.store.kinds import Item
from slowsight.store.packs import Pack
from slowsight.store.records import ClipRecord

_KEPT_GROUPS = 1 << 12  # About 30 MB.


@once_per_corpus
def _computed(corpus: Corpus) -> OrderedDict[tuple[str, str, bool, int], Sketch]:
    """Return the groups that were last computed and not stored. A question reads most of its frames more than once."""
    return OrderedDict()


@once_per_corpus
def _missed(corpus: Corpus) -> set[Item]:
    """Return the pieces that were found not to be stored. On a remote store, each look takes several requests."""
    return set()


class SketchReader:
    """Gives one clip's vectors in float32. It remembers which pieces are stored, so make a new one for each task.

    The sketch of the clip's mirror image is never stored.
    """

    def __init__(self, corpus: Corpus, clip: ClipRecord, mirrored: bool = False) -> None:
        self._corpus = corpus
        self._clip = clip
        self._mirrored = mirrored
        self.cell = sketch.frames_in_cell(clip)
        self._group = SKETCH.cells * self.cell
        self._packs: dict[int, Pack | None] = {}

    def vectors(self, numbers: Array, name: str) -> Array:
        """Return the vectors of `FINE` or `COARSE` at increasing frame numbers."""
        groups, places = np.unique(numbers // self._group, return_inverse=True)
        vectors = sketch.vectors(self._groups(groups, sketch.arrays_for_vectors(name)), name)
        picked: Array = vectors[places, numbers % self._group]
        return picked

    def levels(self, first: int, stop: int) -> Array:
        """Return the levels of motion of the sketch's own cells, from one number up to another."""
        return self._rows("motion", SKETCH.cells, first, stop)

    def amounts(self, frames: FrameRange) -> Array:
        """Return about how many pixels move in each frame."""
        return sketch.motion_of(self._rows("amounts", self._group, frames.start, frames.stop))

    def motion_sums(self, frames: FrameRange, starts: Array) -> Array:
        """Return the sum of `MOTION` over the stretches of a range that begin at these rows.

        A cell that lies in two stretches is shared between them by how much moves in each.
        """
        first = frames.start // self.cell
        stop = math.ceil(frames.stop / self.cell)
        sums = sketch.motion_of(self.levels(first, stop))
        cells = FrameRange(self._clip, first * self.cell, min(stop * self.cell, self._clip.frames))
        cell_starts = np.arange(0, len(cells), self.cell)
        if cells == frames and np.array_equal(starts, cell_starts):
            return sums
        amounts = self.amounts(cells) + np.float32(SKETCH.least_motion)
        cell_of_frame = np.arange(len(cells)) // self.cell
        shares = amounts / np.add.reduceat(amounts, cell_starts)[cell_of_frame]
        inner = frames.rows_in(cells)
        return np.add.reduceat(sums[cell_of_frame[inner]] * shares[inner, None], starts)

    def _rows(self, name: str, in_group: int, start: int, stop: int) -> Array:
        """Return a run of the cells or of the frames of an array, which has ``in_group`` of them in each group."""
        first = start // in_group
        groups = self._groups(np.arange(first, math.ceil(stop / in_group)), [name])[name]
        return groups.reshape(-1, *groups.shape[2:])[start - first * in_group : stop - first * in_group]

    def _groups(self, numbers: Array, names: Sequence[str]) -> Sketch:
        """Return some arrays of the groups with these increasing numbers."""
        in_piece = PIECE_FRAMES // self._group
        parts = []
        while len(numbers):
            piece = int(numbers[0]) // in_piece
            count = numbers.searchsorted((piece + 1) * in_piece)
            pack = None if self._mirrored else self._pack(piece)
            if pack is None:
                parts.append(self._compute(numbers[:count], names))
            else:
                parts.append(_read(pack, numbers[:count] - piece * in_piece, names))
            numbers = numbers[count:]
        return sketch.joined(parts)

    def _pack(self, piece: int) -> Pack | None:
        """Return a stored piece, or None if it is not stored."""
        if piece not in self._packs:
            item = sketch_item(self._clip, self._corpus.model_id, piece)
            missed = _missed(self._corpus)
            if item in missed:
                return None
            self._packs[piece] = self._corpus.storage.pack_if_stored(item, f"The sketch of {self._clip.name}")
            if self._packs[piece] is None:
                missed.add(item)
        return self._packs[piece]

    def _compute(self, numbers: Array, names: Sequence[str]) -> Sketch:
        clip = self._clip
        whose = clip.id, clip.version, self._mirrored
        kept = _computed(self._corpus)
        groups = {number: kept.get((*whose, number), {}) for number in numbers.tolist()}
        lacking = np.array([number for number, group in groups.items() if not group.keys() >= set(names)], np.int64)
        for first, stop in Intervals.between(lacking, lacking + 1):
            frames = FrameRange(clip, first * self._group, min(stop * self._group, clip.frames))
            computed = sketch.sketch_of(
                self._corpus, frames, with_motion="weights" not in names, mirrored=self._mirrored
            )
            for row, number in enumerate(range(first, stop)):
                groups[number] = {name: rows[row].copy() for name, rows in computed.items()}
                kept[*whose, number] = groups[number]
        while len(kept) > _KEPT_GROUPS:
            kept.popitem(last=False)
        return {name: np.stack([group[name] for group in groups.values()]) for name in names}


def _read(pack: Pack, rows: Array, names: Sequence[str]) -> Sketch:
    first = int(rows[0])
    stop = int(rows[-1]) + 1
    wanted = slice(None) if stop - first == len(rows) else rows - first
    return {name: pack.rows(name, first, stop)[wanted] for name in names}
