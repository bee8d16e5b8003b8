"""A store's items and records: finding, reading, writing and deleting them, in the order that keeps them safe."""

import errno
import math
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from slowsight.core.atomic import is_disk_full, target_of
from slowsight.core.errors import DamagedStoreError, StoreError
from slowsight.store import kinds, packs, root, templates
from slowsight.store.arrays import Writer, group
from slowsight.store.files import Files, json_object
from slowsight.store.kinds import FRAMES, MODEL, REPORT, Item, Kind, Rebuild
from slowsight.store.lock import Lock
from slowsight.store.packs import Pack
from slowsight.store.records import ClipRecord, ModelRecord, Pointer, SourceRecord, name_id, validated
from slowsight.store.shards import Reader, damage_error

ParsedRecords = dict[str, tuple[bytes, SourceRecord]]  # The bytes and the record that were last read from each path.

_COMMIT_RETRIES = 2
_ANY_LENGTH = 1 << 30  # More rows than a shard ever holds.

# Every run looks at these, most of them several times. Only the holder of the lock changes them, and no worker does.
_HOLDERS_FILES = (
    kinds.ROOT,
    kinds.CLIPS_GROUP,
    kinds.MODELS_GROUP,
    kinds.EMBEDDINGS_GROUP,
    kinds.POINTER,
    kinds.ARRIVALS,
    kinds.REGISTER,
)
_HOLDERS_FOLDERS = (kinds.SOURCES, kinds.RUNS, kinds.MODEL_RECORDS, MODEL.top_folder, kinds.DROPPED.top_folder)


class SourceRecords(NamedTuple):
    """The records of a store's sources."""

    sound: list[SourceRecord]  # In order of name.
    damaged: list[str]  # Their paths.


class ModelRecords(NamedTuple):
    """The records of a store's models."""

    sound: dict[str, ModelRecord]  # By the model's id, oldest first.
    damaged: list[Item]


class Storage:
    """Reads a store at any time, and commits to it inside `writing`. Workers get one that cannot commit.

    Several may share ``parsed``, so that a source's record is parsed again only when its bytes have changed.
    """

    def __init__(self, address: str | os.PathLike[str], parsed: ParsedRecords | None = None) -> None:
        self.files = Files(address)
        self.address = self.files.address
        self._parsed = {} if parsed is None else parsed
        self._lock: Lock | None = None
        self._sources: SourceRecords | None = None  # Kept only under the lock, when no other run can change them.

    def __reduce__(self) -> tuple[Any, ...]:
        return Storage, (self.address,)

    def exists(self) -> bool:
        """Return whether there is a store here. Raise if there is something else, or a newer format."""
        return root.holds_store(self.files)

    # Holding the store

    @contextmanager
    def writing(self, wait: bool = False, *, only_deleting: bool = False) -> Iterator[None]:
        """Create the store if need be, and hold its lock. With ``only_deleting``, this works on a full disk too."""
        with self.explaining_write_errors():
            if not self.exists():
                root.write_mark(self.files)
            with Lock(self.files, wait=wait, only_deleting=only_deleting) as lock:
                self._lock = lock
                try:
                    with self.files.remembering(_HOLDERS_FILES, _HOLDERS_FOLDERS):
                        yield
                finally:
                    self._lock = None
                    self._sources = None

    @contextmanager
    def explaining_write_errors(self) -> Iterator[None]:
        """Turn the error of a full disk or of a folder that may not be written into one that gives the remedy."""
        try:
            yield
        except OSError as error:
            if is_disk_full(error):
                remedy = "Make room"
            elif error.errno in (errno.EACCES, errno.EROFS, errno.ENOTDIR):
                remedy = "Check the path and its permissions"
            else:
                raise
            raise StoreError(
                f"{self.address} cannot be written: {error.strerror}. {remedy} and run again. Finished work is kept."
            ) from error

    def revision(self) -> list[str]:
        """Return something that changes whenever a run takes the store or lets go of it."""
        return self.files.names(kinds.LOCK)

    def edits(self) -> list[str]:
        """Return something that changes with the zones, the metadata and the corrections, which take no lock."""
        folders = [kind.top_folder for kind in (kinds.ZONES, kinds.METADATA, kinds.CORRECTIONS)]
        return [path for paths in self.files.each(self.files.paths, folders) for path in paths]

    @staticmethod
    def has_metadata_changed(earlier_edits: list[str], edits: list[str]) -> bool:
        """Return whether two results of `edits` differ in the metadata."""
        return any(path.startswith(f"{kinds.METADATA.top_folder}/") for path in set(earlier_edits) ^ set(edits))

    def check_lease(self) -> float:
        """Raise unless this run still holds the store. Return the seconds within which a remote commit must be made."""
        assert self._lock, "commits belong inside writing()"
        return self._lock.check()

    def _commit(self, name: str, record: Mapping[str, Any]) -> None:
        """Write a record while the lease holds.

        A write that hangs must not arrive once another run has the store. So it is given up, and tried again.
        """
        for _ in range(_COMMIT_RETRIES):
            with suppress(TimeoutError):
                self.files.write(name, record, self.check_lease())
                return
        self.files.write(name, record, self.check_lease())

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

    def commit_mark(self, path: str) -> None:
        """Write an empty file, whose presence is all that it says. That takes next to no room on a full disk."""
        self.files.put(path, b"", self.check_lease())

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
        may_be_dropped = item.kind.ages or (item.kind == FRAMES and array == "frames")
        mark = kinds.DROPPED.of(**item.fields).path if may_be_dropped else ""
        return Reader(self.files, f"{item.path}/{array}", owner, length, dropped_mark=mark)

    def writer(
        self, item: Item, array: str, dimensions: Sequence[str], row: Sequence[int], dtype: str, most_rows: int
    ) -> Writer:
        """Return a writer of one of the item's arrays, whose rows have the shape ``row``."""
        writer = Writer.of(self.files, f"{item.path}/{array}", dimensions, row, dtype, most_rows)
        # A checkpoint that a power cut has damaged fails its checksums, and its work is done again.
        return replace(writer, is_flushed=item.kind.rebuild is not Rebuild.NOT_NEEDED)

    def pack(self, item: Item, owner: str) -> Pack:
        """Open an item that is a pack. ``owner`` names it in errors. Raise if it is missing or damaged."""

        def explain(error: Exception) -> StoreError:
            mark = kinds.DROPPED.of(**item.fields).path if item.kind.ages else ""
            return damage_error(error, self.files, item.path, owner, mark)

        return Pack(self.files, item.path, explain)

    def pack_if_stored(self, item: Item, owner: str) -> Pack | None:
        """Open an item that is a pack, or return None if there is no such file. Raise if it is damaged."""
        try:
            return self.pack(item, owner)
        except StoreError as error:
            if isinstance(error.__cause__, FileNotFoundError):
                return None
            raise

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
                name = f"{item.path}/{kinds.BUNDLE}"
                explain = partial(damage_error, files=self.files, name=name, owner=owner, dropped_mark="")
                return description, Pack(self.files, name, explain).arrays()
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

    def delete_files(self, names: Sequence[str]) -> None:
        """Delete files, durably."""
        self.check_lease()
        self.files.remove(names, self.check_lease)
        self.files.flush_folders_of(names)

    # Sources and their clips

    def sources(self) -> list[SourceRecord]:
        """Return every source's record, in order of name. Raise if one is damaged."""
        records = self.source_records()
        if records.damaged:
            raise self.files.damaged(records.damaged[0])
        return records.sound

    def source_records(self) -> SourceRecords:
        """Return the sound records of sources, and the paths of the damaged ones."""
        if self._sources is not None:
            return self._sources
        records = SourceRecords(sound=[], damaged=[])
        contents = self.files.read_folder(kinds.SOURCES, lambda path: path in self._parsed or kinds.is_ours(path))
        for path, content in contents.items():
            record = self._parse_source(path, content)
            if record is None:
                records.damaged.append(path)
            else:
                records.sound.append(record)
        records.sound.sort(key=lambda record: record.name)
        if self._lock:
            self._sources = records
        return records

    def _parse_source(self, path: str, content: bytes) -> SourceRecord | None:
        """Return the record in a file, or None if it is damaged or belongs at another path."""
        if path in self._parsed:
            last_content, last_record = self._parsed[path]
            if content == last_content:
                return last_record
        record = validated(SourceRecord, json_object(content))
        if record is None or source_path(record.name) != path:
            return None
        self._parsed[path] = content, record
        return record

    def source(self, name: str) -> SourceRecord | None:
        """Return the record of the source of exactly this name, if there is a sound one."""
        return validated(SourceRecord, self.files.read_object(source_path(name)))

    def source_recorded_at(self, source: SourceRecord) -> float:
        """Return when a source's record was last written, in seconds since 1970."""
        return self.files.modified(source_path(source.name))

    def commit_source(self, source: SourceRecord) -> None:
        """Write a source's record, which makes its clips count."""
        self._sources = None
        self._commit(source_path(source.name), source.model_dump(mode="json"))

    def delete_source_record(self, path: str) -> None:
        self._sources = None
        self.delete_files([path])

    def frames(self, clip: ClipRecord) -> Reader:
        return self.reader(FRAMES.of(clip), "frames", f"The clip {clip.name}", clip.frames)

    def times(self, clip: ClipRecord) -> Reader:
        return self.reader(FRAMES.of(clip), "time", f"The clip {clip.name}", clip.frames)

    def ingested_at(self, clip: ClipRecord) -> float:
        """Return when a clip's times were written, in seconds since 1970. If they are missing, it is never."""
        try:
            return self.files.modified(f"{FRAMES.of(clip).path}/time/zarr.json")
        except FileNotFoundError:
            return math.inf

    def frames_writer(self, item: Item, shape: Sequence[int], shard_frames: int | None = None) -> Writer:
        """Return a writer of a clip's frames. ``shard_frames`` makes its shards shorter than usual."""
        writer = self.writer(item, "frames", ("time", "y", "x", "channel"), shape, "uint8", _ANY_LENGTH)
        return replace(writer, shard_rows=shard_frames) if shard_frames else writer

    def times_writer(self, item: Item, length: int) -> Writer:
        return self.writer(item, "time", ("time",), (), "float64", length)

    def frame_shape(self) -> tuple[int, int, int] | None:
        """Return the ``(y, x, channel)`` of the store's frames, which outlasts its last clip. None in a new store."""
        for source in self.source_records().sound:
            if source.clips:
                return source.clips[0].shape
        shape = root.group_attributes(self.files, kinds.CLIPS_GROUP).get("shape")
        if shape:
            return tuple(shape)
        for model in self.model_records().sound:  # Release 0.1.0 kept the shape only in its clips and models.
            with suppress(DamagedStoreError, KeyError):
                return tuple(self.attributes(MODEL.of(model=model))["description"]["shape"])
        return None

    # Models

    def models(self) -> dict[str, ModelRecord]:
        """Return each model's record by its id, oldest first. Raise if one is damaged."""
        records = self.model_records()
        if records.damaged:
            raise self.files.damaged(records.damaged[0].record)
        return records.sound

    def model_records(self) -> ModelRecords:
        """Return the sound records of models, and the models whose records are damaged."""
        items = list(self.recorded(MODEL))
        sound = {}
        damaged = []
        for item, content in zip(items, self.files.each(self.record, items), strict=True):
            record = validated(ModelRecord, content)
            if record is None:
                damaged.append(item)
            else:
                sound[item.fields["model"]] = record
        oldest_first = sorted(sound, key=lambda model: sound[model].created)
        return ModelRecords({model: sound[model] for model in oldest_first}, damaged)

    def pointer(self) -> Pointer:
        """Return which model is current. Raise if that record is damaged, or if it is missing from a fitted store."""
        content = self.files.read_object(kinds.POINTER)
        if content is None:
            if not self._has_been_fitted():
                return Pointer(current=None)
            content = self.files.read_object(kinds.POINTER)  # A first fit may have ended this instant.
        pointer = validated(Pointer, content)
        if pointer is None:
            raise self.files.damaged(kinds.POINTER)
        return pointer

    def _has_been_fitted(self) -> bool:
        has_model = any(self.files.exists(model.group) for model in self.find(MODEL))
        if has_model and not self.was_cut_short("fit"):
            return True
        return self.pointer_copy() is not None

    def _pointer_if_sound(self) -> Pointer | None:
        return validated(Pointer, self.files.read_object(kinds.POINTER))

    def pointer_copy(self) -> Pointer | None:
        """Return the copy of the pointer that is kept outside ``records/``. Release 0.1.0 kept none."""
        attributes = root.group_attributes(self.files, kinds.MODELS_GROUP)
        return validated(Pointer, attributes.get("pointer"))

    def point(self, pointer: Pointer) -> None:
        """Commit the pointer. The report describes the current model, so it is deleted when that changes."""
        before = self._pointer_if_sound()
        if before is None or before.current != pointer.current:
            self.delete(REPORT.of())
        self._commit(kinds.POINTER, pointer.model_dump())
        self.write_groups()

    def write_groups(self) -> None:
        """Bring the top-level Zarr groups up to date. They hold the frame shape and the copy of the pointer."""
        self.check_lease()
        pointer = self._pointer_if_sound() or self.pointer_copy()
        shape = self.frame_shape()
        update = partial(root.update_group, self.files, write=self._commit)
        self.files.together(
            partial(update, kinds.CLIPS_GROUP, {"shape": list(shape)} if shape else {}),
            partial(update, kinds.MODELS_GROUP, {"pointer": pointer.model_dump()} if pointer else {}),
            partial(update, kinds.EMBEDDINGS_GROUP, {}),
        )

    # Runs and the report

    def commit_run(self, name: str, record: Mapping[str, Any]) -> str:
        """Write a run's record, and return its URL."""
        path = f"{kinds.RUNS}/{name}.json"
        self._commit(path, record)
        return self.files.url(path)

    def latest_run(self) -> dict[str, Any]:
        """Return the record of the latest run. It is empty if there has been none, or if it is damaged."""
        return next(self.runs(), {})

    def runs(self) -> Iterator[dict[str, Any]]:
        """Yield the record of each run, the latest first. A damaged one is empty."""
        for name in reversed(self.files.names(kinds.RUNS)):
            path = f"{kinds.RUNS}/{name}"
            if kinds.is_ours(path):
                yield self.files.read_object(path) or {}

    def first_run_began(self) -> float:
        """Return when the earliest run on record began, in seconds since 1970, or 0 if there is none."""
        for name in self.files.names(kinds.RUNS):
            if kinds.is_ours(f"{kinds.RUNS}/{name}"):
                return datetime.fromisoformat(name.partition("-")[0]).timestamp()
        return 0.0

    def was_cut_short(self, *stages: str) -> bool:
        """Return whether the latest run is under way, was killed, or failed in one of these stages.

        Data of those stages may then be whole and yet have no record, with nothing lost.
        """
        match self.latest_run():
            case {"outcome": "running"}:
                return True
            case {"outcome": "failed" | "interrupted", "timings": dict(timings)}:
                begun = [stage for stage in timings if stage != "total"]
                return bool(begun) and begun[-1] in stages
        return False

    def is_report(self, path: Path) -> bool:
        """Return whether a path leads to this store's report."""
        return self.files.local and os.path.realpath(path) == os.path.realpath(self.url(REPORT.of()))

    def read_report(self) -> bytes:
        """Return the report, or nothing if there is none."""
        return self.files.read_bytes(REPORT.path) or b""

    def write_report(self, page: str) -> str:
        """Replace the report, and return its address."""
        self.files.put(REPORT.path, page.encode())
        return self.url(REPORT.of())


def source_path(name: str) -> str:
    """Return where the record of the source of this name lies."""
    return f"{kinds.SOURCES}/{name_id(name)}.json"


def run_name(began: datetime) -> str:
    """Return a new name for a run's record. Such names sort by time."""
    return f"{began:%Y%m%dT%H%M%S.%fZ}-{uuid.uuid4().hex[:4]}"
