"""The arrays in a track's folder."""

from collections.abc import Mapping

from slowsight.core.arrays import Array
from slowsight.store.kinds import Item
from slowsight.store.storage import Storage

POSE_FIELDS = ["x", "y", "length", "heading"]
# The axes of each array after time. Only the first is in every folder.
_AXES = {
    "track": ("field",),  # The poses by which the crops were cut.
    "tracked": ("field",),  # The tracker's own poses, where the crops were cut by corrected poses.
    "confidence": ("verdict",),  # The confidence in the tracker's poses, and the number of the reason for any doubt.
    "nodes": ("node", "value"),  # The x, y and likelihood of each node, as the track file gave them.
    "change": (),  # How much each crop differs from the crop before.
}


def write_track(storage: Storage, item: Item, arrays: Mapping[str, Array]) -> None:
    """Store some of a track's arrays, and then the attributes that list them."""
    for name, values in arrays.items():
        writer = storage.writer(item, name, ("time", *_AXES[name]), values.shape[1:], "float32", len(values))
        writer.write_all(values)
    storage.write_attributes(item, {"fields": POSE_FIELDS, "arrays": list(arrays)})
