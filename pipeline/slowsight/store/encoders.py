"""What a store knows of its encoders, and where their vectors lie. It keeps no encoder's code or weights."""

from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from slowsight.store.kinds import ENCODER, VECTORS, Item
from slowsight.store.named_records import NamedRecords, read_named
from slowsight.store.records import ClipRecord, name_id
from slowsight.store.storage import Storage
from slowsight.store.templates import HASH

_FILE = "encoder.json"


class Order(BaseModel):
    """Footage that is to be encoded, now and in later runs, and the share of its frames that the encoder sees."""

    within: list[str] | None
    share: float = Field(gt=0, le=1)


class EncoderRecord(BaseModel):
    """A named source of features that the user added."""

    model_config = ConfigDict(frozen=True)

    name: str
    id: str = Field(pattern=f"^{HASH}$")  # Another encoder under the same name has another id.
    kind: Literal["network", "function", "vectors"]
    address: str = ""  # A network's name or folder. Of a function it is only a reminder, and is never imported.
    revision: str = ""  # A network's commit, or a hash of the files in its folder.
    width: int = 0  # It is 0 until the first vectors are known.
    reads_words: bool = False
    orders: list[Order] = []

    @property
    def description(self) -> str:
        if self.kind == "network":
            return f"the model {self.address} at revision {self.revision[:7]}"
        return f"the function {self.address}" if self.kind == "function" else "vectors that were given"

    @property
    def stored_type(self) -> str:
        """A network's vectors fit in float16. Nothing is known of the range of the user's own."""
        return "float16" if self.kind == "network" else "float32"


def item_of(name: str) -> Item:
    return ENCODER.of(encoder=name_id(name))


def read_all(storage: Storage) -> NamedRecords[EncoderRecord]:
    """Return the sound encoders, and those that are damaged."""
    return read_named(storage, ENCODER, _FILE, EncoderRecord)


def write(storage: Storage, record: EncoderRecord) -> None:
    storage.check_lease()
    storage.write_json(item_of(record.name), _FILE, record.model_dump())


class Piece(NamedTuple):
    """Frames ``start`` to ``stop`` of a clip, which were encoded together by showing the encoder up to ``seen``."""

    start: int
    stop: int
    seen: int

    @classmethod
    def of(cls, item: Item) -> "Piece":
        return cls(*(int(item.fields[name]) for name in cls._fields))

    @property
    def share(self) -> float:
        return self.seen / (self.stop - self.start)

    def item(self, encoder_id: str, clip: ClipRecord) -> Item:
        return VECTORS.of(clip, encoder=encoder_id, start=self.start, stop=self.stop, seen=self.seen)


def pieces_of(storage: Storage, encoder_id: str, clip_id: str, version: str) -> list[Piece]:
    """Return a clip's pieces, with the greatest share last. Where pieces overlap, the later one counts."""
    items = storage.recorded(VECTORS, encoder=encoder_id, clip=clip_id, version=version)
    return sorted(map(Piece.of, items), key=lambda piece: (piece.share, piece))
