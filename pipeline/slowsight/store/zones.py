"""The zones that a store keeps, as a journal of changes."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from slowsight.store.journal import Journal
from slowsight.store.kinds import ZONES
from slowsight.store.storage import Storage


class ZoneTarget(BaseModel):
    """The clips that a zone is for.

    ``within`` is the whole name of a clip or a source, the name of a camera, or a pattern such as a glob or a folder.
    """

    model_config = ConfigDict(frozen=True)

    kind: Literal["all", "name", "camera", "pattern"]
    within: str = ""
    members: tuple[str, ...] = ()  # The whole names that it meant at the time, which it keeps if it is renamed.


class ZoneRule(BaseModel):
    """Zones that were given to some clips, or taken from them. For any one clip and name, the latest rule holds."""

    model_config = ConfigDict(frozen=True)

    target: ZoneTarget
    shapes: dict[str, str | None]  # By the zone's name, as `shape_text` gives them. None removes the zone.
    sizes: list[tuple[int, int]] = []  # The height and width of the pictures that the zones were given for, if known.


class ZoneChange(BaseModel):
    """What one call did."""

    model_config = ConfigDict(frozen=True)

    rules: list[ZoneRule]


def zone_journal(storage: Storage) -> Journal[ZoneChange]:
    return Journal(storage, ZONES.of(), ZoneChange)
