"""The user's corrections to tracks, as a journal for each arena.

A correction speaks of the footage: who is where, and when. It names no version of a clip and no frame number, so it
holds for any later reading. Its times are seconds on the source's clock, which ``rate`` does not change.
"""

from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from slowsight.store.journal import Journal
from slowsight.store.kinds import CORRECTIONS, Item
from slowsight.store.records import name_id
from slowsight.store.storage import Storage

Action = Literal["swap", "place", "turn", "hide"]


class Waypoint(NamedTuple):
    """Where a subject is at one time, in the upright source's pixels."""

    time: float
    x: float
    y: float


class Crossing(BaseModel):
    """Who is who from one time on: some waypoints of each of two subjects, the surest first."""

    time: float
    waypoints: dict[str, list[Waypoint]]


class Correction(BaseModel):
    """One correction, which covers ``start`` ≤ time < ``end``."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    action: Action
    arena: str  # The clip's name, without the subject's.
    subject: str
    start: float
    end: float
    content: str  # The hash of the source.
    # Waypoints of every subject from the start on, before any swap. They tell how another tracker numbers them.
    roll_call: dict[str, list[Waypoint]]

    # For a swap: the other subject, and a crossing at the start and, unless the clip ends first, at the end.
    other: str = ""
    crossings: list[Crossing] = []
    # For the other actions: waypoints by which to know the subject, whatever its name is by now.
    waypoints: list[Waypoint] = []
    # For a place: where the subject is. It goes straight from each waypoint to the next.
    path: list[Waypoint] = []
    # For a turn, and perhaps a place: times, each with the heading that the subject has about until the next.
    headings: list[tuple[float, float]] = []


def folder_of(arena: str) -> Item:
    return CORRECTIONS.of(arena=name_id(arena))


def correction_journal(storage: Storage, folder: Item) -> Journal[Correction]:
    return Journal(storage, folder, Correction)
