"""What a store holds, as JSON values."""

from contextlib import suppress
from typing import Any

from slowsight.annotations.stored import apart_sets, total
from slowsight.core.errors import DamagedStoreError
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.vanished import vanished_among
from slowsight.store import classifiers, index
from slowsight.store.kept_out import kept_out_sources
from slowsight.store.kinds import EMBEDDING, FRAMES, MODEL
from slowsight.store.records import ClipRecord, ModelRecord, SourceRecord
from slowsight.store.root import FORMAT, stated_format
from slowsight.store.storage import Storage


def status(
    storage: Storage, model_id: str | None = None, *, look: bool = True, sources: list[SourceRecord] | None = None
) -> dict[str, Any]:
    """Return the store's state, with the embeddings and certificate of one model or the current one.

    Without ``look``, no source is looked for, and none is listed as vanished.
    ``sources`` are the records, if they are read already.
    """
    pointer = storage.pointer()
    if sources is None:
        sources = storage.sources()
    corpus = Corpus(storage)
    corpus.sources = sources

    records = storage.models()
    model_id = model_id or pointer.current
    if model_id and model_id not in records:
        raise storage.files.damaged(MODEL.of(model=model_id).record)
    descriptions = {model: _description(storage, model) for model in records}
    description = descriptions[model_id] if model_id else {}
    depth = len(description.get("layers", ()))

    vanished = vanished_among(sources) if look else []
    vanished_names = {source.name for source in vanished}
    failed = [source for source in sources if source.failure and source.name not in vanished_names]
    of_older_rules = [source for source in sources if source.is_read_by_older_rules]
    shape = _frame_shape(storage, sources)
    return {
        "store": storage.address,
        "format": stated_format(storage.files) or FORMAT,
        "size": list(shape[:2]) if shape else None,
        "colour": shape[2] == 3 if shape else None,
        "model": model_id,
        "next_model": pointer.next,
        "models": [_model_row(model, record, descriptions[model]) for model, record in records.items()],
        "certificate": description.get("certificate"),
        "choices": description.get("choices", []),
        "ranks": description.get("ranks", []),
        "clips": _clip_rows(corpus, model_id, depth),
        "tracks": [corpus.tracks.quality(clip) for clip in corpus.clips if clip.has_track],
        "awaiting_crops": [clip.name for clip in corpus.awaiting_crops],
        "older_tracks": [clip.name for source in sources if source.has_older_tracks for clip in source.clips],
        "classifiers": _classifier_rows(storage),
        "labels_apart": total(apart_sets(corpus)),
        "read_by_older_release": [clip.name for source in of_older_rules for clip in source.clips],
        "failed": [{"source": source.address, "reason": source.failure} for source in failed],
        "kept_out": sorted({source.address for source in kept_out_sources(storage)}),
        "vanished": [source.address for source in vanished if source.clips],
    }


def _frame_shape(storage: Storage, sources: list[SourceRecord]) -> tuple[int, int, int] | None:
    """Return `Storage.frame_shape`, without reading the sources' records again if they say it."""
    for source in sources:
        if source.clips:
            return source.clips[0].shape
    return storage.frame_shape()


def _description(storage: Storage, model_id: str) -> dict[str, Any]:
    """Return a model's description without reading its arrays. Raise if it lacks what `status` shows."""
    item = MODEL.of(model=model_id)
    description: dict[str, Any] = storage.attributes(item).get("description", {})
    match description:
        case {"settings": {"preset": _}, "layers": list(), "certificate": _}:
            return description
    raise storage.files.damaged(item.group)


def _model_row(model_id: str, record: ModelRecord, description: dict[str, Any]) -> dict[str, Any]:
    return {
        "id": model_id,
        "created": record.created,
        "preset": description["settings"]["preset"],
        "layers": len(description["layers"]),
    }


def _classifier_rows(storage: Storage) -> list[dict[str, Any]]:
    rows = []
    for record in classifiers.read_all(storage).sound.values():
        label_names = [scores["label"] for scores in record.accuracy]
        rows.append({"name": record.name, "labels": label_names, "within": record.within})
    return rows


def _clip_rows(corpus: Corpus, model_id: str | None, depth: int) -> list[dict[str, Any]]:
    """Return a row for each clip, damaged or not. ``depth`` is the number of the model's top layer."""
    storage = corpus.storage
    embeddings = storage.recorded(EMBEDDING, model=model_id) if model_id else set()
    index_parts = index.parts(storage, model_id) if model_id else []
    indexed = {(entry.clip, entry.version) for part in index_parts for entry in part.entries}
    rows = []
    for source in corpus.sources:
        for clip in source.clips:
            embedding = EMBEDDING.of(clip, model=model_id or "", layer=depth)
            has_frames = corpus.has_frames(clip)
            is_embedded = has_frames and embedding in embeddings
            row = {
                "name": clip.name,
                "source": source.address,
                "frames": clip.frames,
                "seconds": _recorded_seconds(corpus, clip),
                "started": clip.reading.started,
                "cuts": list(clip.cuts),
                "embedded": is_embedded,
                "indexed": has_frames and (clip.id, clip.version) in indexed,
                "damaged": source.damaged,
                "dropped": not has_frames,
                "notes": list(clip.notes),
                "frames_path": storage.url(FRAMES.of(clip)),
                "embedding_path": storage.url(embedding) if is_embedded else None,
            }
            rows.append(row)
    return rows


def _recorded_seconds(corpus: Corpus, clip: ClipRecord) -> float | None:
    """Return how long a clip was recorded for. Its times are read only if its frames are unevenly spaced."""
    if not clip.is_timed:
        return None
    steps_if_even = clip.seconds * clip.rate
    if abs(steps_if_even - (clip.frames - 1)) >= 1:
        with suppress(DamagedStoreError):
            return corpus.clock(clip).observed.total
    return clip.duration
