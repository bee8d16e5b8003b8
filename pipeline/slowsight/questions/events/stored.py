"""Scores as they are stored: a byte for each cell and tick, and a few small pictures for the memory of later days."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.questions.events.blocks import Piece
from slowsight.store.kinds import NOVELTY, Item
from slowsight.store.packs import Pack
from slowsight.store.records import ClipRecord, name_id
from slowsight.store.storage import Storage

_LEVELS_IN_OCTAVE = 16
# The score that each byte stands for. All that is usual is 1, so it takes almost no room.
SCORES = np.exp2(np.arange(256) / _LEVELS_IN_OCTAVE).astype(np.float32)


class Scored(NamedTuple):
    """The scores of consecutive frames of a clip. Each of the ``ticks`` is a frame, and holds until the next."""

    ticks: Array
    stop: int
    levels: Array  # ``(tick, row, column)``: places in `SCORES`.
    camera_moves: bool


def levels_of(scores: Array) -> Array:
    """Return the bytes that stand for scores."""
    levels: Array = np.rint(_LEVELS_IN_OCTAVE * np.log2(np.clip(scores, SCORES[0], SCORES[-1]))).astype(np.uint8)
    return levels


def item_of(piece: Piece, by: str, plan_key: str) -> Item:
    return NOVELTY.of(piece.clip, by=name_id(by), piece=piece.number, plan=plan_key)


class StoredItems:
    """The committed items of one way of scoring, from one listing of the store."""

    def __init__(self, storage: Storage, by: str) -> None:
        self._by_piece = defaultdict[tuple[str, str, int], list[Item]](list)
        for item in storage.recorded(NOVELTY, by=name_id(by)):
            fields = item.fields
            self._by_piece[fields["clip"], fields["version"], int(fields["piece"])].append(item)

    def of(self, piece: Piece) -> list[Item]:
        """Return a piece's items. It has several only if a run was stopped while it scored the piece again."""
        return sorted(self._by_piece.get((piece.clip.id, piece.clip.version, piece.number), []))


def write(storage: Storage, item: Item, scored: Scored, pictures: Array) -> None:
    """Store a piece's scores, which count from then on."""
    arrays = {"ticks": scored.ticks, "scores": scored.levels, "pictures": pictures}
    storage.write_pack(item, arrays, compressed=True, stop=scored.stop, camera_moves=scored.camera_moves)


def read(storage: Storage, item: Item, clip: ClipRecord) -> Scored:
    pack = _open(storage, item, clip)
    return Scored(pack.rows("ticks"), pack.attributes["stop"], pack.rows("scores"), pack.attributes["camera_moves"])


def read_pictures(storage: Storage, item: Item, clip: ClipRecord) -> Array:
    return _open(storage, item, clip).rows("pictures").astype(np.float32)


def _open(storage: Storage, item: Item, clip: ClipRecord) -> Pack:
    return storage.pack(item, f"The novelty of {clip.name}")
