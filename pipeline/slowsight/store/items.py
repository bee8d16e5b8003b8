"""A store's items of any kind: finding, reading, writing and deleting them, in the order that keeps them safe."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from numpy.typing import NDArray

from slowsight.core.atomic import target_of
from slowsight.core.errors import DamagedStoreError
from slowsight.store import kinds, packs, templates
from slowsight.store.arrays import Writer, group
from slowsight.store.holding import HeldStore
from slowsight.store.kinds import FRAMES, Item, Kind, Rebuild
from slowsight.store.packs import Pack
from slowsight.store.shards import Reader, damage_error


class Items(HeldStore):
    """What can be done with an item by its kind's row in the table alone."""

    # Finding items of any kind

    def url(self, item: Item) -> str:
        return self.files.url(item.path)

    def find(self, kind: Kind, **known: str) -> set[Item]:
        """Return the items of a kind that have data or a record, and these fields."""
        with_data = {kind.of(**fields) for fields in templates.find(self.files, kind.path, known)}
        return with_data | self.recorded(kind, **known) if kind.record else with_data

    def find_all(self, wanted: Iterable[Kind]) -> list[Item]:
        """Return the items of these kinds that have data or a record, kind by kind and in order."""
        return [item for items in self.files.each(self.find, wanted) for item in sorted(items)]

    def recorded(self, kind: Kind, **known: str) -> set[Item]:
        """Return the items of a kind that have a record or are packs, and have these fields."""
        template = kind.path if kind.is_pack else kind.record
        if not template:
            return set()
        return {kind.of(**fields) for fields in templates.find(self.files, template, known)}

    def clip_versions(self, kind: Kind, **known: str) -> set[tuple[str, ...]]:
        """Return the id and version of each clip that has such an item with a record, or for frames a folder.

        The fields of the item's folder must be ``known``. Any other field that is not follows the version.
        """
        template = templates.fill(kind.record or kind.path, known)
        folder, _, name_template = template.rpartition("/")
        # Every question asks this, so all the names are joined and then matched in one call.
        listing = "/" + "/".join(self.files.names(folder)) + "/"
        return set(re.findall(f"/{templates.pattern(name_template).pattern}(?=/)", listing))

    def is_committed(self, item: Item) -> bool:
        """Return whether the file exists that makes an item count."""
        if item.record:
            return self.files.exists(item.record)
        return self.files.exists(item.group if item.kind.arrays else item.path)

    def array_names(self, item: Item) -> list[str]:
        """Return the names of an item's arrays: features and tracks list them, and other kinds join them by ``|``."""
        if item.kind == kinds.FEATURES:
            return list(self.attributes(item).get("sources", kinds.FIRST_SOURCES))
        if item.kind == kinds.TRACK:
            return list(self.attributes(item).get("arrays", ["track"]))
        return [name for name in item.kind.arrays.split("|") if name]

    def has_all_shards(self, item: Item) -> bool:
        """Return whether every file of an item's arrays is there, without reading them."""
        needed: set[str] = set()
        try:
            for array in self.array_names(item):
                needed.update(self.reader(item, array, item.path).shard_names())
        except DamagedStoreError:
            return False
        return needed <= self.own_files(item).keys()

    def own_files(self, item: Item) -> dict[str, int]:
        """Return the size of each file that slowsight wrote for an item. Other files in its folder are the user's."""
        sizes = {}
        for location in item.locations:
            for name, size in self.files.walk(location):
                if kinds.is_ours(target_of(name) or name):
                    sizes[name] = size
        return sizes

    def drafts(self) -> dict[str, int]:
        """Return the size of each half-written file that a killed run left.

        The user's work and claims on the lock are written without it, so their drafts may be in use, and are left out.
        """
        names = self.files.names("")
        unlocked = {kind.top_folder for kind in kinds.KINDS if kind.needs_no_lock}
        folders = [folder for folder in kinds.top_folders() if folder in names and folder not in unlocked]
        sizes: dict[str, int] = {}
        for name in chain(names, *self.files.each(self.files.paths, folders)):
            target = target_of(name)
            if target and kinds.is_ours(target) and not name.startswith(kinds.LOCK):
                sizes.update(self.files.walk(name))
        return sizes

    # Reading and writing an item

    def record(self, item: Item) -> dict[str, Any] | None:
        """Return the item's record, or None if it is missing or damaged."""
        return self.files.read_object(item.record) or None

    def commit(self, item: Item, record: Mapping[str, Any]) -> None:
        """Write the item's record, which makes its data count."""
        self._commit(item.record, record)

    def attributes(self, item: Item) -> dict[str, Any]:
        """Return the attributes of the item's Zarr group. Raise if they are missing or damaged."""
        content = self.files.read_object(item.group) or {}
        attributes = content.get("attributes")
        if not isinstance(attributes, dict):
            raise self.files.damaged(item.group)
        return attributes

    def write_attributes(self, item: Item, attributes: Mapping[str, Any] | None = None) -> None:
        """Write the item's Zarr group. For a kind without records, this makes its data count."""
        self.files.write(item.group, group(attributes))

    def read_json(self, item: Item, name: str) -> dict[str, Any] | None:
        """Return one of the item's JSON files. It is empty if the file is damaged, and None if there is none."""
        return self.files.read_object(f"{item.path}/{name}")

    def write_json(self, item: Item, name: str, value: Mapping[str, Any]) -> None:
        self.files.write(f"{item.path}/{name}", value)

    def reader(self, item: Item, array: str, owner: str, length: int | None = None) -> Reader:
        """Return a reader of one of the item's arrays. ``owner`` names the array in errors."""
        return Reader(self.files, f"{item.path}/{array}", owner, length, dropped_mark=_dropped_mark(item, array))

    def writer(
        self, item: Item, array: str, dimensions: Sequence[str], row: Sequence[int], dtype: str, most_rows: int
    ) -> Writer:
        """Return a writer of one of the item's arrays, whose rows have the shape ``row``."""
        writer = Writer.of(self.files, f"{item.path}/{array}", dimensions, row, dtype, most_rows)
        # A checkpoint that a power cut has damaged fails its checksums, and its work is done again.
        return replace(writer, is_flushed=item.kind.rebuild is not Rebuild.NOT_NEEDED)

    def pack(self, item: Item, owner: str) -> Pack:
        """Open an item that is a pack. ``owner`` names it in errors. Raise if it is missing or damaged."""
        return self._required_pack(item, item.path, owner)

    def pack_if_stored(self, item: Item, owner: str) -> Pack | None:
        """Open an item that is a pack, or return None if there is no such file. Raise if it is damaged."""
        try:
            return Pack(self.files, item.path, owner, _dropped_mark(item))
        except FileNotFoundError:
            return None

    def _required_pack(self, item: Item, name: str, owner: str) -> Pack:
        try:
            return Pack(self.files, name, owner, _dropped_mark(item))
        except FileNotFoundError as error:
            raise damage_error(error, self.files, name, owner, _dropped_mark(item)) from error

    def write_pack(
        self, item: Item, arrays: Mapping[str, NDArray[Any]], *, compressed: bool = False, **attributes: Any
    ) -> None:
        """Write an item that is a pack, which makes it count. The attributes are JSON values."""
        self.files.put(item.path, packs.encode(arrays, attributes, compressed))

    def write_bundle(self, item: Item, arrays: Mapping[str, NDArray[Any]], **attributes: Any) -> None:
        """Write small arrays as one pack in the item's folder, and then the attributes that describe them."""
        self.files.put(f"{item.path}/{kinds.BUNDLE}", packs.encode(arrays, {}, compressed=True))
        self.write_attributes(item, attributes)

    def read_bundle(self, item: Item, owner: str) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Return a bundle's description and its arrays."""
        match self.attributes(item):
            case {"description": dict(description), "arrays": list(names)}:  # Up to 0.2.0, each was a Zarr array.
                arrays = self.files.each(lambda name: self.reader(item, name, owner).rows(), names)
                return description, dict(zip(names, arrays, strict=True))
            case {"description": dict(description)}:
                return description, self._required_pack(item, f"{item.path}/{kinds.BUNDLE}", owner).arrays()
        raise self.files.damaged(item.group)

    def copy_arrays(self, item: Item, to: Item) -> None:
        """Copy an item's arrays into another item's folder, without the group or the record."""
        for name in self.own_files(item):
            if name.startswith(f"{item.path}/") and name != item.group and not target_of(name):
                content = self.files.read_bytes(name) or b""
                self.files.put(to.path + name.removeprefix(item.path), content)

    # Deleting

    def withdraw(self, item: Item) -> None:
        """Make an item count for nothing, and leave its arrays."""
        names = []
        if item.record:
            names.append(item.record)
        if item.kind.arrays:
            names.append(item.group)
        self.delete_files(names)

    def delete(self, item: Item) -> None:
        """Delete the files that slowsight wrote for an item.

        The item is withdrawn first, so an interruption leaves only a leftover.
        """
        names = list(self.own_files(item))
        if names:
            self.withdraw(item)
            self.files.remove(names, self.check_lease)
        for location in item.locations:
            self.files.remove_empty_folders(location)


def _dropped_mark(item: Item, array: str = "") -> str:
    """Return the path of the mark that says that this data is missing on purpose, or nothing if it never is."""
    may_be_dropped = item.kind.ages or (item.kind == FRAMES and array == "frames")
    return kinds.DROPPED.of(**item.fields).path if may_be_dropped else ""
