"""A store with the records that say what it holds: its sources, its models and its runs."""

import math
import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from slowsight.core.errors import DamagedStoreError
from slowsight.store import kinds, root
from slowsight.store.arrays import Writer
from slowsight.store.files import json_object
from slowsight.store.items import Items
from slowsight.store.kinds import FRAMES, MODEL, REPORT, Item
from slowsight.store.records import ClipRecord, ModelRecord, Pointer, SourceRecord, name_id, validated
from slowsight.store.shards import Reader

ParsedRecords = dict[str, tuple[bytes, SourceRecord]]  # The bytes and the record that were last read from each path.

_ANY_LENGTH = 1 << 30  # More rows than a shard ever holds.


class SourceRecords(NamedTuple):
    """The records of a store's sources."""

    sound: list[SourceRecord]  # In order of name.
    damaged: list[str]  # Their paths.


class ModelRecords(NamedTuple):
    """The records of a store's models."""

    sound: dict[str, ModelRecord]  # By the model's id, oldest first.
    damaged: list[Item]


class Storage(Items):
    """Reads a store at any time, and commits to it inside `writing`. Workers get one that cannot commit.

    Several may share ``parsed``, so that a source's record is parsed again only when its bytes have changed.
    """

    def __init__(self, address: str | os.PathLike[str], parsed: ParsedRecords | None = None) -> None:
        super().__init__(address)
        self._parsed = {} if parsed is None else parsed
        self._sources: SourceRecords | None = None  # Kept only under the lock, when no other run can change them.

    def __reduce__(self) -> tuple[Any, ...]:
        return Storage, (self.address,)

    def _forget(self) -> None:
        self._sources = None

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
