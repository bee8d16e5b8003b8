"""What a clip's folder says of the clip and its source. That is enough to make the source's record again."""

from typing import Any, NamedTuple

from slowsight.settings.camera import CameraFacts
from slowsight.store.kinds import FRAMES, Item
from slowsight.store.records import UNKNOWN_SIZE, ClipRecord, SourceRecord
from slowsight.store.storage import Storage

_COPIED_FIELDS = {"name", "address", "generation", "size", "modified", "hash", "stamp", "mount", "options"}
_COPIED_FIELDS |= set(CameraFacts._fields)
_UNKNOWN_STATE = {"size": UNKNOWN_SIZE, "modified": 0, "hash": "", "options": {}}


class DescribedSource(NamedTuple):
    """A source as one clip's folder describes it."""

    source: SourceRecord  # It has only that clip.
    clip_count: int  # How many clips the source has in all, or 0 if the folder does not say.

    @property
    def clip(self) -> ClipRecord:
        return self.source.clips[0]


def clip_attributes(clip: ClipRecord, source: SourceRecord, clip_count: int) -> dict[str, Any]:
    """Return the attributes of a clip's folder. Its source has ``clip_count`` clips in all."""
    source_fields = source.model_dump(mode="json", include=_COPIED_FIELDS)
    return clip.model_dump(mode="json") | {"source": source_fields, "series": clip_count}


def described_source(storage: Storage, item: Item) -> DescribedSource:
    """Return the source that a folder of frames describes. Raise if the description is missing or damaged."""
    attributes = storage.attributes(item)
    try:
        clip = ClipRecord.model_validate(attributes)
        # Release 0.1.0 copied only the source's name, address and generation. Release 0.2.0 put the rest apart.
        source_fields = _UNKNOWN_STATE | attributes["source"] | attributes.get("source_state", {})
        source = SourceRecord(**source_fields, clips=[clip])
        clip_count = int(attributes.get("series", 0))
    except (KeyError, TypeError, ValueError):
        raise storage.files.damaged(item.group) from None
    if FRAMES.of(clip) != item:
        raise storage.files.damaged(item.group)
    return DescribedSource(source, clip_count)
