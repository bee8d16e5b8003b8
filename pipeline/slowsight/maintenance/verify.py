"""Read everything that a store claims to hold, and say what is damaged."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from slowsight.corpus import models as catalogue
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.engines.threads import stop_if_cancelled
from slowsight.errors import DamagedStoreError
from slowsight.media.survey import Surveyor
from slowsight.store.records import ClipRecord, SourceRecord
from slowsight.store.shards import Reader
from slowsight.store.storage import Storage


class Damage(NamedTuple):
    """``place`` is the frames' source, a model's id, an embedding's model and unit, or else a file or folder."""

    kind: Literal["frames", "background", "model", "embedding", "record"]
    name: str
    reason: str
    place: str


def verify(store: Storage, engine: Engine) -> tuple[dict[str, int], list[Damage]]:
    """How much was checked, and what is damaged."""
    damage: list[Damage] = []
    sources: list[SourceRecord] = []
    for name in _record_files(store):
        try:
            if name.startswith("sources/"):
                sources += filter(None, [store.source(name.removeprefix("sources/"))])
            else:
                store.files.read(f"records/{name}.json")
        except DamagedStoreError as error:
            damage.append(Damage("record", name, _cause(error), f"records/{name}.json"))

    clips = {clip.key: clip for source in sources for clip in source.clips}
    model_ids = store.files.records("records/models")
    tasks = [
        Task(_check_frames, store=store, clip=clip, source=source.name) for source in sources for clip in source.clips
    ]
    tasks += [Task(_check_model, store=store, model=model) for model in model_ids]
    units = [(model, name) for model in model_ids for name in sorted(store.embedded(model))]
    units = [(model, name) for model, name in units if name.rpartition("-")[0] in clips]
    tasks += [
        Task(_check_embedding, store=store, model=model, unit=name, clip=clips[name.rpartition("-")[0]])
        for model, name in units
    ]
    engine.each(tasks, damage.extend, len(tasks), "Verifying")
    return {"clips": len(clips), "models": len(model_ids), "embeddings": len(units)}, sorted(damage)


def _record_files(store: Storage) -> Iterator[str]:
    yield "current"
    for folder in ("sources", "models"):
        yield from (f"{folder}/{name}" for name in store.files.records(f"records/{folder}"))


def _cause(error: DamagedStoreError) -> str:
    return str(error).partition(". Run `")[0]


def _check_frames(store: Storage, clip: ClipRecord, source: str) -> list[Damage]:
    try:
        surveyor = Surveyor()
        for block in _all_rows(store, store.frames(clip), clip):
            surveyor.add(block)
        _read_through(_all_rows(store, store.times(clip), clip))
        if surveyor.finish().digest != clip.digest:
            raise DamagedStoreError(f"The frames of {clip.name} are not those that were ingested")
    except DamagedStoreError as error:
        return [Damage("frames", clip.name, _cause(error), source)]
    return list(_check_backgrounds(store, clip))


def _check_backgrounds(store: Storage, clip: ClipRecord) -> Iterator[Damage]:
    for name in store.files.names(f"clips/{clip.key}"):
        folder = f"clips/{clip.key}/{name}"
        try:
            if name.startswith("background") and store.files.read(f"{folder}/zarr.json"):
                _read_through(Reader(store.files, f"{folder}/background", f"The background of {clip.name}").blocks())
        except DamagedStoreError as error:
            yield Damage("background", clip.name, _cause(error), folder)


def _check_model(store: Storage, model: str) -> list[Damage]:
    try:
        catalogue.read(store, model)
    except DamagedStoreError as error:
        return [Damage("model", model, _cause(error), model)]
    return []


def _check_embedding(store: Storage, model: str, unit: str, clip: ClipRecord) -> list[Damage]:
    try:
        for array in ("embedding", "time"):
            reader = Reader(store.files, f"embeddings/{model}/{unit}/{array}", f"The embedding of {clip.name}")
            _read_through(_all_rows(store, reader, clip))
    except DamagedStoreError as error:
        return [Damage("embedding", clip.name, _cause(error), f"{model}/{unit}")]
    return []


def _read_through(blocks: Iterator[Any]) -> None:
    for _ in blocks:
        pass


def _all_rows(store: Storage, reader: Reader, clip: ClipRecord) -> Iterator[Any]:
    store.attributes(reader.name.rpartition("/")[0])
    if len(reader) != clip.frames:
        raise store.files.damaged(f"{reader.name}/zarr.json")
    for block in reader.blocks():
        stop_if_cancelled()
        yield block
