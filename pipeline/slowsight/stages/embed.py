"""Embed stored clips: one task for each shard of the result, and a record once all of a clip's are written."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from slowsight.core.remote import background_calls
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.stages.backgrounds import store_backgrounds
from slowsight.stages.suiting import misfits
from slowsight.store import root
from slowsight.store.arrays import Writer, rows_in
from slowsight.store.kinds import EMBEDDING_GROUP, Item
from slowsight.store.records import ClipRecord

_TASK_BYTES = 1 << 24  # Bytes of frames that one task embeds.


class Embedded(NamedTuple):
    """A finished clip, and whether the model suits it badly."""

    clip: ClipRecord
    misfits: bool


def embed(
    corpus: Corpus, layer: int, clips: Sequence[ClipRecord], engine: Engine, done: Callable[[Embedded], None]
) -> None:
    """Embed these clips at a layer, counted from 1, and commit each as soon as it is whole."""
    storage = corpus.storage
    model = corpus.model
    store_backgrounds(storage, clips, model.resolved.applied_background, engine)
    root.update_group(storage.files, EMBEDDING_GROUP.of(model=corpus.model_id).path, {})
    row_shape = model.code_shape(layer)
    task_rows = rows_in(_TASK_BYTES, math.prod(model.shape))
    fitted_digests = {clip["digest"] for clip in model.clips}

    def embedding_of(clip: ClipRecord) -> _ClipEmbedding:
        item = corpus.embedding_item(clip, layer)
        shard_rows = min(task_rows, clip.frames)
        writer = storage.writer(item, "embedding", model.dimensions(layer), row_shape, "float32", shard_rows)
        is_new = clip.digest not in fitted_digests
        return _ClipEmbedding(corpus, clip, layer, item, writer, engine.needs.device, is_new)

    def commit(embedded: Embedded) -> None:
        item = corpus.embedding_item(embedded.clip, layer)
        in_background(partial(storage.commit, item, {"clip": embedded.clip.name}))
        done(embedded)

    total = sum(embedding_of(clip).task_count for clip in clips)
    with background_calls(storage.files.at_once) as in_background:
        longest_first = sorted(clips, key=lambda clip: -clip.frames)  # So that the workers end together.
        engine.each((embedding_of(clip).graph() for clip in longest_first), commit, total, "Embedding")


@dataclass(frozen=True)
class _ClipEmbedding:
    """The work of embedding one clip."""

    corpus: Corpus
    clip: ClipRecord
    layer: int
    item: Item
    writer: Writer
    device: str
    is_new: bool  # The model was not fitted on it, so the model may not suit it.

    @property
    def shards(self) -> range:
        """The first frame of each shard."""
        return range(0, self.clip.frames, self.writer.shard_rows)

    @property
    def task_count(self) -> int:
        """One task for each shard, and one that waits for them if there are several."""
        shards = len(self.shards)
        return shards + 1 if shards > 1 else shards

    def graph(self) -> Task[Embedded]:
        """Return the task that ends when all the clip's shards are written."""
        others = [Task(self.embed_shard, start=start).needing("gpu") for start in self.shards[1:]]
        first = Task(self.first_shard).needing("gpu")
        return Task(_first, first, *others) if others else first

    def first_shard(self) -> Embedded:
        """Embed the first shard. The clip's small files are written meanwhile, since that mostly waits for the disk."""
        with background_calls() as in_background:
            in_background(self._describe)
            self.embed_shard(0)
            return Embedded(self.clip, self.is_new and misfits(self.corpus, self.clip))

    def embed_shard(self, start: int) -> None:
        """Compute and write the shard that begins at this frame."""
        stop = min(start + self.writer.shard_rows, self.clip.frames)
        embedding = self.corpus.compute(FrameRange(self.clip, start, stop), self.layer, self.device)
        self.writer.write(start, embedding)

    def _describe(self) -> None:
        """Write the embedding's metadata and its times."""
        storage = self.corpus.storage
        times = storage.times_writer(self.item, self.clip.frames)
        storage.files.together(
            lambda: self.writer.finish(self.clip.frames),
            lambda: times.write_all(self.corpus.times(FrameRange.whole(self.clip))),
            lambda: storage.write_attributes(self.item, {"clip": self.clip.name, "model": self.corpus.model_id}),
        )


def _first(result: Embedded, *_: None) -> Embedded:
    return result
