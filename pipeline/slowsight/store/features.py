"""Where a clip's features and its sketch lie. Their paths name their versions, so two versions never mix."""

import json
from collections.abc import Mapping

from slowsight.store.kinds import FEATURES, FIRST_SOURCES, SKETCH, SKETCH_VERSION, Item
from slowsight.store.records import ClipRecord, name_id


def versions_tag(versions: Mapping[str, int]) -> str:
    """Return the end of the path of the features that these sources give together, at these versions."""
    if versions == FIRST_SOURCES:
        return ""
    return "-" + name_id(json.dumps(dict(versions), sort_keys=True))


def features_item(clip: ClipRecord, model_id: str, versions: Mapping[str, int]) -> Item:
    return FEATURES.of(clip, model=model_id, sources=versions_tag(versions))


def sketch_item(clip: ClipRecord, model_id: str, piece: int) -> Item:
    return SKETCH.of(clip, model=model_id, piece=piece, rule=SKETCH_VERSION)
