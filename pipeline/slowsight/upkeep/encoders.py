"""Which of the encoders' vectors a store no longer needs, and what goes when an encoder is removed."""

from collections import defaultdict
from functools import cache

from slowsight.core.errors import DamagedStoreError, SettingsError
from slowsight.core.intervals import Intervals
from slowsight.core.text import short_list
from slowsight.store import classifiers, encoders
from slowsight.store.encoders import Piece
from slowsight.store.kinds import ENCODER, VECTORS, Item
from slowsight.store.storage import Storage


def spent_vectors(storage: Storage) -> dict[Item, str]:
    """Return the pieces that no question reads, each with the reason. Those of a lost or damaged record stay."""
    records = encoders.read_all(storage).sound
    ids = {record.id for record in records.values()}
    pieces_of = cache(encoders.pieces_of)
    recorded = storage.recorded(VECTORS)
    spent: dict[Item, str] = {}
    for encoder_id, items in _by_encoder(storage).items():
        if encoder_id not in ids and _name_of(storage, items) in records:
            spent |= dict.fromkeys(items, "of an encoder that was replaced")
        elif encoder_id not in ids and recorded.isdisjoint(items):
            spent |= dict.fromkeys(items, "of an encoder that failed")
        else:
            for item in recorded.intersection(items):
                pieces = pieces_of(storage, encoder_id, item.fields["clip"], item.fields["version"])
                if _is_hidden(Piece.of(item), pieces):
                    spent[item] = "that was made again from more frames"
    return spent


def items_of_encoder(storage: Storage, name: str, removed_classifier: str | None) -> list[Item]:
    """Return all the vectors that a name has had, and then its record. Raise if a kept classifier goes by it."""
    name = name.strip().lower()
    records = encoders.read_all(storage).sound
    items = []
    for encoder_id, pieces in _by_encoder(storage).items():
        if (name in records and records[name].id == encoder_id) or _name_of(storage, pieces) == name:
            items += pieces
    items += storage.find(ENCODER).intersection([encoders.item_of(name)])
    if not items:
        raise SettingsError(f"There is no encoder {name!r}. This store has {short_list(list(records)) or 'none'}.")
    for classifier in classifiers.read_all(storage).sound.values():
        if classifier.by == name and classifier.name != removed_classifier:
            raise SettingsError(f"The classifier {classifier.name!r} goes by {name!r}. Remove that first, or with it.")
    return items


def _by_encoder(storage: Storage) -> dict[str, list[Item]]:
    groups = defaultdict[str, list[Item]](list)
    for item in sorted(storage.find(VECTORS)):
        groups[item.fields["encoder"]].append(item)
    return groups


def _name_of(storage: Storage, items: list[Item]) -> str | None:
    """Return the name under which one encoder's pieces were stored, if any of them says it."""
    for item in items:
        try:
            return str(storage.attributes(item)["name"])
        except (DamagedStoreError, KeyError):
            continue
    return None


def _is_hidden(piece: Piece, pieces: list[Piece]) -> bool:
    """Return whether the pieces that count before this one cover all of it."""
    better = Intervals((other.start, other.stop) for other in pieces[pieces.index(piece) + 1 :])
    return not Intervals([(piece.start, piece.stop)]) - better
