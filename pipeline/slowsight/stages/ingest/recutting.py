"""Cutting subjects' crops again, so that they follow the user's corrections. No tracker runs.

The clips of a corrected source get a new version, so all that was made from the old crops is made again. A crop that
any subject already has is copied, and only the rest are cut from the source.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.errors import DamagedStoreError
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.correcting import NO_TRACK
from slowsight.corpus.originals import NoOriginalError, Original
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.tracks import CropOrigins
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.engines.threads import stop_if_cancelled
from slowsight.readers.survey import Surveyor, with_missing
from slowsight.settings.reading import Options
from slowsight.stages.ingest.drafts import Draft
from slowsight.stages.ingest.subject_tracks import ChangeMeter, notes_on_absence
from slowsight.store.kinds import CHECKSUMS, SCENE
from slowsight.store.records import ClipRecord, SourceRecord, short_hash
from slowsight.store.storage import Storage
from slowsight.tracking import doubt


class Recut(NamedTuple):
    """A source with its new clips, or as it was with the reason why its crops could not be cut."""

    source: SourceRecord
    failure: str = ""
    unapplied: int = 0  # How many of its corrections do not apply to its footage.


def recut(storage: Storage, sources: Sequence[SourceRecord], engine: Engine, done: Callable[[Recut], None]) -> None:
    """Cut the sources' crops again, and commit each source's record as soon as its clips are whole."""

    def arrived(outcome: Recut) -> None:
        if not outcome.failure:
            storage.commit_source(outcome.source)
        done(outcome)

    tasks = (Task(_recut_source, storage=storage, source=source) for source in sources)
    engine.each(tasks, arrived, len(sources), "Cutting crops")


def _recut_source(storage: Storage, source: SourceRecord) -> Recut:
    if source.failure or source.damaged:
        return Recut(source, "its source must first be read again")
    corpus = Corpus(storage)
    stamps = [corpus.tracks.stamp(clip) for clip in source.clips]
    version = short_hash(source.clips[0].version, stamps, source.generation)
    renewed = source.model_copy(update={"generation": source.generation + 1, "clips": []})
    drafts = [
        Draft(storage, clip.name, version, Options(clip.shape[:2], clip.shape[2] == 3), renewed, len(source.clips), {})
        for clip in source.clips
    ]
    try:
        clips = [_recut_clip(corpus, source, clip, draft) for clip, draft in zip(source.clips, drafts, strict=True)]
    except (NoOriginalError, DamagedStoreError) as error:
        for draft in drafts:
            for item in draft.items:
                storage.delete(item)
        cause = "its source is needed, and " if isinstance(error, NoOriginalError) else ""
        return Recut(source, cause + str(error).removesuffix("."))
    return Recut(renewed.model_copy(update={"clips": clips}), unapplied=_count_unapplied(corpus, source))


def _count_unapplied(corpus: Corpus, source: SourceRecord) -> int:
    unapplied = 0
    for arena, clip in {clip.arena_name: clip for clip in source.clips}.items():
        corrections = corpus.tracks.corrections(arena).values()
        if corrections:
            corrector = corpus.tracks.corrector(clip)
            unapplied += sum(not corrector.applies(correction) for correction in corrections)
    return unapplied


def _recut_clip(corpus: Corpus, source: SourceRecord, clip: ClipRecord, draft: Draft) -> ClipRecord:
    whole = FrameRange.whole(clip)
    corrected = corpus.tracks.corrected(clip)
    found = np.isfinite(corrected.poses[:, 0])
    times = corpus.times(whole)
    facts = clip.reading.without("missing").as_dict()
    faces_up = source.options.get("turn_subjects", True)
    origins = corpus.tracks.crop_origins(clip)
    if not corpus.has_frames(clip):
        origins.subjects[:] = NO_TRACK

    surveyor = Surveyor()
    change = ChangeMeter(corrected.poses, facts, times, faces_up)
    writer = draft.writer
    with Original(corpus, clip, source) as original:
        for block in whole.blocks(writer.shard_rows):
            stop_if_cancelled()
            rows = block.rows_in(whole)
            crops = _copied_crops(corpus, block, origins, faces_up)
            is_lacking = found[rows] & (origins.subjects[rows] == NO_TRACK)
            for row in np.flatnonzero(is_lacking).tolist():
                crops[row] = original.crop(block.start + row, corrected.poses[block.start + row])
            surveyor.add(crops)
            change.add(block.start, crops)
            writer.write(block.start, crops)

    _write_track(corpus, clip, draft, change.values)
    _copy_records_of_source(corpus.storage, clip, draft)
    facts |= {"corrections": corpus.tracks.stamp(clip), "doubted_frames": doubt.count_doubted(corrected.verdicts)}
    outdated_notes = notes_on_absence(whole.found(), is_followed=bool(source.options.get("follow")))
    notes = [note for note in clip.notes if note not in outdated_notes]
    notes += notes_on_absence(found, is_followed=bool(source.options.get("follow")))
    return draft.finish(with_missing(surveyor.finish(times), found), times, facts, notes)


def _copied_crops(corpus: Corpus, block: FrameRange, origins: CropOrigins, faces_up: bool) -> Array:
    """Return a block's crops as far as the arena's subjects have them. The rest are black."""
    rows = slice(block.start, block.stop)
    crops = np.zeros((len(block), *block.clip.shape), np.uint8)
    for number, subject in enumerate(corpus.tracks.subjects_with(block.clip)):
        is_from = origins.subjects[rows] == number
        if is_from.any():
            crops[is_from] = corpus.frames(FrameRange(subject, block.start, block.stop))[is_from]
    if faces_up:
        upside_down = origins.is_turned_round[rows]
        crops[upside_down] = crops[upside_down, ::-1, ::-1]
    return crops


def _write_track(corpus: Corpus, clip: ClipRecord, draft: Draft, change: Array) -> None:
    """Store the corrected poses, and beside them all that the tracker gave, so that a correction can be undone."""
    poses, verdicts = corpus.tracks.as_tracked(clip)
    arrays = {"track": corpus.tracks.corrected(clip).poses, "confidence": verdicts, "change": change}
    if corpus.tracks.stamp(clip):
        arrays["tracked"] = poses
    if clip.reading.nodes:
        arrays["nodes"] = corpus.tracks.stored(FrameRange.whole(clip), "nodes")
    draft.write_track(**arrays)


def _copy_records_of_source(storage: Storage, clip: ClipRecord, draft: Draft) -> None:
    for kind in (SCENE, CHECKSUMS):
        if storage.is_committed(kind.of(clip)):
            copy = kind.of(**draft.item.fields)
            storage.copy_arrays(kind.of(clip), copy)
            storage.write_attributes(copy, storage.attributes(kind.of(clip)))
