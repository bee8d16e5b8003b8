"""The zones that a store keeps, as a journal of changes."""

from pydantic import BaseModel, ConfigDict

from slowsight.store.journal import Journal
from slowsight.store.kinds import ZONES
from slowsight.store.storage import Storage


class ZoneChange(BaseModel):
    """Zones that were given to some clips, or taken from them. For any one clip and name, the latest change holds.

    With neither ``clips``, ``cameras`` nor ``patterns``, it is for every clip.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    zones: dict[str, list[tuple[float, float]] | None]  # The x and y of each corner, or None to remove the zone.
    within: list[str] = []  # As the user gave it.
    clips: list[str] = []  # Whole names of clips, regions or sources. Each stands for all that is cut from it.
    cameras: list[str] = []  # The clips that the named cameras had. Each stands for its camera as it is today.
    patterns: list[str] = []  # Globs, folders and the like, which later clips may match.
    sizes: list[tuple[int, int]] = []  # The height and width of the pictures that the zones were given for.


def zone_journal(storage: Storage) -> Journal[ZoneChange]:
    return Journal(storage, ZONES.of(), ZoneChange)
