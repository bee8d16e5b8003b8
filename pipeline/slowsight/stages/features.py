"""Store the features that questions about time need, so that the next question only reads them."""

import math
from collections.abc import Sequence
from functools import partial

from slowsight.corpus import features
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.errors import DamagedStoreError, StoreError
from slowsight.logs import log
from slowsight.remote import behind
from slowsight.store.arrays import Writer
from slowsight.store.kinds import FEATURES
from slowsight.store.records import ClipRecord

_SHARD_FRAMES = 1 << 13
_WORTH_STORING = 0.25  # A question about a smaller share of a clip does not wait for the whole of it.


def store_if_free(corpus: Corpus, ranges: Sequence[FrameRange], engine: Engine) -> None:
    """Store the features of the clips that a question is about, unless the store is busy or cannot be written."""
    asked: dict[str, int] = {}
    for frames in ranges:
        asked[frames.clip.name] = asked.get(frames.clip.name, 0) + len(frames)
    clips = {each.clip.name: each.clip for each in ranges if asked[each.clip.name] >= _WORTH_STORING * each.clip.frames}
    if not (wanted := lacking(corpus, list(clips.values()))):
        return
    try:
        with corpus.storage.writing():
            # The clips were listed before the lock was taken.
            present = {(clip.id, clip.version) for source in corpus.storage.sources() for clip in source.clips}
            store_features(corpus, [clip for clip in wanted if (clip.id, clip.version) in present], engine)
    except DamagedStoreError:
        raise
    except StoreError:
        log.info("The store is busy or cannot be written, so this question's features are not kept.")


def lacking(corpus: Corpus, clips: Sequence[ClipRecord]) -> list[ClipRecord]:
    stored = corpus.storage.clip_versions(FEATURES, model=corpus.model_id) if clips else set()
    return [clip for clip in clips if (clip.id, clip.version) not in stored]


def store_features(corpus: Corpus, clips: Sequence[ClipRecord], engine: Engine) -> None:
    """Compute and write these clips' features, and commit each clip's as soon as they are whole."""

    def graph(clip: ClipRecord) -> Task[ClipRecord]:
        blocks = FrameRange.whole(clip).blocks(_writers(corpus, clip)[0].shard_rows)
        shards = (
            Task(_write, corpus=corpus, frames=each, device=engine.needs.device).needing("gpu") for each in blocks
        )
        return Task(_describe, *shards, corpus=corpus, clip=clip)

    def commit(clip: ClipRecord) -> None:
        start(partial(corpus.storage.commit, features.item_of(corpus, clip), {"clip": clip.name}))

    total = sum(1 + math.ceil(clip.frames / _SHARD_FRAMES) for clip in clips)
    with behind(corpus.storage.files.at_once) as start:
        engine.each(map(graph, clips), commit, total, "Describing frames")


def _writers(corpus: Corpus, clip: ClipRecord) -> list[Writer]:
    item, most = features.item_of(corpus, clip), min(clip.frames, _SHARD_FRAMES)
    return [
        corpus.storage.writer(item, name, ("time", "feature"), (width,), "float16", most)
        for name, width in features.WIDTHS.items()
    ]


def _write(corpus: Corpus, frames: FrameRange, device: str) -> None:
    values = features.computed(corpus, frames, list(features.WIDTHS), device)
    for writer, rows in zip(_writers(corpus, frames.clip), values, strict=True):
        writer.write(frames.start, rows)


def _describe(*_: None, corpus: Corpus, clip: ClipRecord) -> ClipRecord:
    for writer in _writers(corpus, clip):
        writer.finish(clip.frames)
    corpus.storage.write_attributes(features.item_of(corpus, clip), {"clip": clip.name, "model": corpus.model_id})
    return clip
