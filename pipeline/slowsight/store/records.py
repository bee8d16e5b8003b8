"""The records that say what a store holds. Data counts only once a record, written after it, names it."""

import hashlib
import json
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict


def short_hash(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class ClipRecord(_Record):
    """One version of a clip. Its name, and so its id, never change."""

    name: str
    version: str
    frames: int
    shape: tuple[int, int, int]
    seconds: float
    rate: float  # The median frames a second, or 0 if the times only count frames.
    digest: str
    static: bool
    cuts: tuple[int, ...]
    reading: dict[str, Any]  # How the source was read.
    notes: list[str]

    @cached_property
    def key(self) -> str:
        return clip_key(self.name, self.version)


def clip_key(name: str, version: str) -> str:
    """The name of the folder of a clip's version: its id, then the version."""
    return f"{short_hash(name)}-{version}"


class SourceRecord(_Record):
    """A source as it was last seen, and its clips. Replacing this record is what swaps their versions."""

    name: str
    address: str
    size: int
    modified: float
    hash: str
    options: dict[str, Any]
    generation: int = 0  # Counts the times that it has been stored.
    clips: list[ClipRecord] = []
    failure: str | None = None  # Why it is set aside. Clips from before the failure are kept.
    unreachable: bool = False  # The failure was one of access, so every run tries again.
    damaged: bool = False  # Its clips failed verification, and are to be ingested again.


class Pointer(_Record):
    """The current model, and the refit that takes its place once it is fully embedded."""

    current: str | None = None
    next: str | None = None
    rebuild: dict[str, Any] | None = None  # The settings of a current model that was withdrawn as damaged.
