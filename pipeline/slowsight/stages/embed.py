"""Embed stored clips: one task for each shard of the result, and a record once all of a clip's are written."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

from slowsight.corpus import backgrounds
from slowsight.corpus import models as catalogue
from slowsight.corpus.codes import codes, dimensions
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.fitting import drift
from slowsight.model.fitted import Model
from slowsight.store.arrays import Writer, rows_in, write_array, write_group
from slowsight.store.records import ClipRecord
from slowsight.store.storage import Storage, unit

_TASK_BYTES = 1 << 24  # of frames


class Embedded(NamedTuple):
    """A finished clip, and whether it fits the model much worse than the held-out footage did."""

    clip: ClipRecord
    misfits: bool


def pending(store: Storage, model: Model, layer: int, clips: Sequence[ClipRecord]) -> list[ClipRecord]:
    """The clips whose present version lacks this layer's embedding."""
    complete = store.embedded(model.id)
    return [clip for clip in clips if unit(clip, layer) not in complete]


def embed(
    store: Storage,
    model: Model,
    layer: int,
    clips: Sequence[ClipRecord],
    engine: Engine,
    done: Callable[[Embedded], None],
) -> None:
    """Embed these clips at a layer, counted from 1, and commit each as soon as it is whole."""
    backgrounds.prepare(store, clips, model.resolved.applied_background, engine)
    write_group(store.files, f"embeddings/{model.id}")
    row_shape, task_rows = model.code_shape(layer), rows_in(_TASK_BYTES, math.prod(model.shape))
    known = {clip["digest"] for clip in model.clips}

    def work(clip: ClipRecord) -> _Work:
        name, axes = store.embedding(model.id, clip, layer).name, dimensions(1 + len(row_shape))
        writer = Writer.of(store.files, name, axes, row_shape, "float32", min(task_rows, clip.frames))
        return _Work(store, model.id, clip, layer, writer, engine.needs.device, clip.digest not in known)

    def commit(result: Embedded) -> None:
        store.commit(f"embeddings/{model.id}/{unit(result.clip, layer)}", {"clip": result.clip.name})
        done(result)

    total = sum(shards + (shards > 1) for shards in (len(work(clip).starts) for clip in clips))
    engine.each((work(clip).graph() for clip in clips), commit, total, "Embedding")


@dataclass(frozen=True)
class _Work:
    store: Storage
    model_id: str
    clip: ClipRecord
    layer: int
    writer: Writer
    device: str
    is_new: bool

    @property
    def starts(self) -> range:
        return range(0, self.clip.frames, self.writer.shard_rows)

    def graph(self) -> Task[Embedded]:
        rest = (Task(self.embed_shard, start=start).needing("gpu") for start in self.starts[1:])
        first = Task(self.first_shard).needing("gpu")
        return Task(_first, first, *rest) if len(self.starts) > 1 else first

    def first_shard(self) -> Embedded:
        """The clip's small files are mostly a wait for the disk, so they are written meanwhile."""
        with ThreadPoolExecutor(1) as beside:
            described = beside.submit(self._describe)
            self.embed_shard(0)
            result = Embedded(self.clip, self.is_new and self._misfits())
            described.result()
        return result

    def embed_shard(self, start: int) -> None:
        stop = min(start + self.writer.shard_rows, self.clip.frames)
        self.writer.write(start, codes(self.store, self.model_id, self.clip, self.layer, start, stop, self.device))

    def _describe(self) -> None:
        files, folder = self.store.files, self.writer.name.rpartition("/")[0]
        self.writer.finish(self.clip.frames)
        write_array(files, f"{folder}/time", ["time"], self.store.times(self.clip).rows())
        write_group(files, folder, {"clip": self.clip.name, "model": self.model_id})

    def _misfits(self) -> bool:
        model = catalogue.load(self.store, self.model_id)
        starts = catalogue.as_clip(self.store, self.clip, model.resolved).whole().starts(model.plans[-1].settings)
        if not (model.baseline and len(starts)):
            return False
        return drift.much_worse(drift.misfit(model.hierarchy, starts), model.baseline)


def _first(result: Embedded, *_: None) -> Embedded:
    return result
