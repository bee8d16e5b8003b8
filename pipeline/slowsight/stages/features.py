"""Store the features that a question needs, so that the next question only reads them."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import partial

from slowsight.core.errors import DamagedStoreError, StoreError
from slowsight.core.logs import log
from slowsight.core.remote import background_calls
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.features.layers import MOTION
from slowsight.features.registry import sources_by_name, stored_with, versions_of
from slowsight.features.source import STORED_TYPE, FeatureSource, compute_pass
from slowsight.stages import sketches
from slowsight.store.arrays import Writer
from slowsight.store.features import features_item, versions_tag
from slowsight.store.kinds import FEATURES, Item
from slowsight.store.records import ClipRecord

_TASK_FRAMES = 1 << 13  # A power of two, as the length of a shard is, so each task writes whole shards.
_WORTH_STORING = 0.25  # A question about a smaller share of a clip does not wait for the whole of it.

_Sources = Sequence[FeatureSource]


def store_if_free(corpus: Corpus, ranges: Sequence[FrameRange], engine: Engine, by: str | None = None) -> None:
    """Store the features of the clips that a question is about, unless the store is busy or cannot be written.

    If ``by`` names a source, its features are stored. Otherwise the sketch is.
    """
    source = None if by == MOTION.name else sources_by_name(corpus).get(by or "")
    if source and source.is_encoded:
        return
    asked = _worth_storing(ranges)
    if source:
        sources = stored_with(source)
        clips = _lacking(corpus, asked, sources)
        store = partial(_store, sources=sources)
    else:
        lacking = sketches.lacking_pieces(corpus, asked)
        clips = list({frames.clip.name: frames.clip for frames in lacking}.values())
        store = partial(sketches.store, pieces=lacking)
    if not clips:
        return
    try:
        with corpus.storage.writing():
            store(corpus, _still_stored(corpus, clips), engine)
    except DamagedStoreError:
        raise
    except StoreError:
        log.info("The store is busy or cannot be written, so this question's features are not kept.")


def _worth_storing(ranges: Sequence[FrameRange]) -> list[ClipRecord]:
    clips = {}
    frames_asked = Counter[str]()
    for frames in ranges:
        clips[frames.clip.name] = frames.clip
        frames_asked[frames.clip.name] += len(frames)
    return [clip for name, clip in clips.items() if frames_asked[name] >= _WORTH_STORING * clip.frames]


def _lacking(corpus: Corpus, clips: Sequence[ClipRecord], sources: _Sources) -> list[ClipRecord]:
    """Return the clips that have no stored features of these sources' present versions."""
    if not clips:
        return []
    tag = versions_tag(versions_of(sources))
    stored = corpus.storage.clip_versions(FEATURES, model=corpus.model_id, sources=tag)
    return [clip for clip in clips if (clip.id, clip.version) not in stored]


def _still_stored(corpus: Corpus, clips: Sequence[ClipRecord]) -> list[ClipRecord]:
    """Leave out the clips that were replaced or removed before the lock was taken."""
    present = set()
    for record in corpus.storage.sources():
        present |= {(clip.id, clip.version) for clip in record.clips}
    return [clip for clip in clips if (clip.id, clip.version) in present]


def _store(corpus: Corpus, clips: Sequence[ClipRecord], engine: Engine, sources: _Sources) -> None:
    """Compute and write these clips' features, and commit each clip's as soon as they are whole."""

    def graph(clip: ClipRecord) -> Task[ClipRecord]:
        writes = []
        for frames in FrameRange.whole(clip).blocks(_TASK_FRAMES):
            write = Task(_write, corpus=corpus, frames=frames, sources=sources, device=engine.needs.device)
            writes.append(write.needing("gpu"))
        return Task(_finish, *writes, corpus=corpus, clip=clip, sources=sources)

    def commit(clip: ClipRecord) -> None:
        in_background(partial(corpus.storage.commit, _item(corpus, clip, sources), {"clip": clip.name}))

    tasks = sum(1 + math.ceil(clip.frames / _TASK_FRAMES) for clip in clips)
    with background_calls(corpus.storage.files.at_once) as in_background:
        engine.each(map(graph, clips), commit, tasks, "Describing frames")


def _item(corpus: Corpus, clip: ClipRecord, sources: _Sources) -> Item:
    return features_item(clip, corpus.model_id, versions_of(sources))


def _writers(corpus: Corpus, clip: ClipRecord, sources: _Sources) -> dict[str, Writer]:
    item = _item(corpus, clip, sources)
    most_rows = min(clip.frames, _TASK_FRAMES)
    writers = {}
    for source in sources:
        name = source.name
        writers[name] = corpus.storage.writer(item, name, ("time", "feature"), (source.width,), STORED_TYPE, most_rows)
    return writers


def _write(corpus: Corpus, frames: FrameRange, sources: _Sources, device: str) -> None:
    vectors = compute_pass(corpus, frames, sources, device)
    for name, writer in _writers(corpus, frames.clip, sources).items():
        writer.write(frames.start, vectors[name])


def _finish(*_: None, corpus: Corpus, clip: ClipRecord, sources: _Sources) -> ClipRecord:
    for writer in _writers(corpus, clip, sources).values():
        writer.finish(clip.frames)
    attributes = {"clip": clip.name, "model": corpus.model_id, "sources": versions_of(sources)}
    corpus.storage.write_attributes(_item(corpus, clip, sources), attributes)
    return clip
