"""Embed stored clips: one task for each shard of the result, and a record once all of a clip's are written."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.engines.threads import stop_if_cancelled
from slowsight.stages import drift, models
from slowsight.stages.model import Model
from slowsight.store.arrays import Writer, rows_in, write_array, write_group
from slowsight.store.layout import Layout, unit
from slowsight.store.records import ClipRecord

_TASK_BYTES = 1 << 24  # of frames


class Embedded(NamedTuple):
    """A finished clip, and whether it fits the model much worse than the held-out footage did."""

    clip: ClipRecord
    misfits: bool


def dimensions(rank: int) -> tuple[str, ...]:
    return ("time", "feature") if rank == 2 else ("time", "y", "x", "feature")


def pending(store: Layout, model: Model, layer: int, clips: Sequence[ClipRecord]) -> list[ClipRecord]:
    """The clips whose present version lacks this layer's embedding."""
    complete = store.embedded(model.id)
    return [clip for clip in clips if unit(clip, layer) not in complete]


def embed(
    store: Layout,
    model: Model,
    layer: int,
    clips: Sequence[ClipRecord],
    engine: Engine,
    done: Callable[[Embedded], None],
) -> None:
    """Embed these clips at a layer, counted from 1, and commit each as soon as it is whole."""
    write_group(store.files, f"embeddings/{model.id}")
    row_shape, task_rows = model.code_shape(layer), rows_in(_TASK_BYTES, int(np.prod(model.shape)))
    known = {clip["digest"] for clip in model.clips}

    def writer_for(clip: ClipRecord) -> Writer:
        name = store.embedding(model.id, clip, layer).name
        most = min(task_rows, 1 << (clip.frames - 1).bit_length())
        return Writer.of(store.files, name, dimensions(1 + len(row_shape)), row_shape, "float32", most)

    def graph(clip: ClipRecord) -> Task[Embedded]:
        writer = writer_for(clip)
        common = {"store": store, "model_id": model.id, "clip": clip, "writer": writer}
        shards = [
            Task(_embed_shard, layer=layer, start=start, **common) for start in range(0, clip.frames, writer.shard_rows)
        ]
        return Task(_finish, *shards, is_new=clip.digest not in known, **common)

    def commit(result: Embedded) -> None:
        store.commit(
            f"embeddings/{model.id}/{unit(result.clip, layer)}",
            {"clip": result.clip.name, "frames": result.clip.frames},
        )
        done(result)

    total = sum(1 - -clip.frames // writer_for(clip).shard_rows for clip in clips)
    engine.each(map(graph, clips), commit, total, "Embedding")


def _embed_shard(store: Layout, model_id: str, clip: ClipRecord, writer: Writer, layer: int, start: int) -> None:
    model, codes = models.load(store, model_id), []
    for frames in store.frames(clip).blocks(start, min(start + writer.shard_rows, clip.frames)):
        stop_if_cancelled()
        codes.append(model.embed(frames, layer))
    writer.write(start, np.concatenate(codes))


def _finish(*_: None, store: Layout, model_id: str, clip: ClipRecord, writer: Writer, is_new: bool) -> Embedded:
    folder = writer.name.rpartition("/")[0]
    writer.finish(clip.frames)
    write_array(store.files, f"{folder}/time", ["time"], store.times(clip).rows())
    write_group(store.files, folder, {"clip": clip.name, "model": model_id})
    store.files.flush(folder)

    model = models.load(store, model_id)
    if (
        is_new
        and model.baseline
        and len(starts := models.as_clip(store, clip).whole().starts(model.plans[-1].settings))
    ):
        return Embedded(clip, drift.much_worse(drift.misfit(model.hierarchy, starts), model.baseline))
    return Embedded(clip, False)
