"""Which clips a source gives, and in which spans a long video is read. Nothing here decodes all of a source."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from slowsight.engines.threads import stop_if_cancelled
from slowsight.readers.recording import Recording
from slowsight.readers.video import spans
from slowsight.readers.video.spans import VideoSpan
from slowsight.settings.reading import Options
from slowsight.sources.sources import Source
from slowsight.stages.ingest import sharing
from slowsight.stages.ingest.clip_sets import ClipSet
from slowsight.stages.ingest.drafts import Draft
from slowsight.stages.ingest.filling import buffered_frames
from slowsight.store.arrays import Writer
from slowsight.store.kinds import FRAMES
from slowsight.store.records import SourceRecord
from slowsight.store.storage import Storage

if TYPE_CHECKING:
    from slowsight.tracking.scene import Scene

_LEAD_IN = 100  # A part follows its subjects for this many frames before its first frame.

# Makes a draft from its recording, its options, and the facts that set it apart from the recording's other clips.
_DraftMaker = Callable[[Recording, Options, dict[str, Any]], Draft]


class Division(NamedTuple):
    """The spans in which to read a video. Without any, the source is read in one piece."""

    spans: Sequence[VideoSpan] = ()
    short_part_frames: int | None = None  # The stored frames in each, if that is less than a full shard.


def divide(storage: Storage, source: Source, recording: Recording, cores: int) -> Division:
    """Divide a video that is long, or that has several cores to itself."""
    options = source.options
    if not recording.workload or options.stream == "all":
        return Division()
    work = recording.workload()
    writer = _frames_writer(storage, options)
    part_frames = writer.shard_rows
    # A track can depend on where the parts meet, and must not depend on the cores. Regions size their own shards.
    if cores > 1 and not (options.subjects or options.regions):
        part_frames = sharing.even_part_frames(work, cores, writer.shard_rows, writer.chunk_rows)
    if work.stored_frames < sharing.SHARING.fewest * part_frames:
        return Division()
    lead_in = _LEAD_IN if options.subjects and options.subjects.follow else 0
    video_spans = spans.divide(source, options, part_frames, lead_in)
    is_short = video_spans and part_frames < writer.shard_rows
    return Division(video_spans, part_frames if is_short else None)


def _frames_writer(storage: Storage, options: Options) -> Writer:
    """Return a writer with the usual layout. A part of a long video fills one of its shards."""
    return storage.frames_writer(FRAMES.of(clip="", version=""), options.shape)


def clip_sets(
    storage: Storage,
    source: Source,
    recordings: Sequence[Recording],
    record: SourceRecord,
    version: str,
    division: Division,
) -> list[ClipSet]:
    """Return the clips of each recording. Where they are regions or subjects, store a picture of the scene."""
    options = source.options
    part_frames = division.short_part_frames or _frames_writer(storage, options).shard_rows

    def draft(recording: Recording, view_options: Options, facts: dict[str, Any]) -> Draft:
        name = recording.clip_name(source.name)
        if "view" in facts:
            name = f"{name}:{facts['view']}"
        return Draft(storage, name, version, view_options, record, len(recordings), facts)

    if not (options.regions or options.subjects):
        layout = {"shard_frames": part_frames} if division.short_part_frames else {}
        return [ClipSet([draft(recording, options, layout)], options, part_frames) for recording in recordings]

    cut = _subjects_of if options.subjects else _regions_of
    sets_and_scenes = [cut(source, recording, draft, part_frames) for recording in recordings]
    clip_count = sum(len(clip_set.drafts) for clip_set, _ in sets_and_scenes)
    counted_sets = []
    for clip_set, scene in sets_and_scenes:
        clip_set.drafts[0].write_scene(scene)
        drafts = [replace(uncounted, clip_count=clip_count) for uncounted in clip_set.drafts]
        counted_sets.append(replace(clip_set, drafts=drafts))
    return counted_sets


def _regions_of(source: Source, recording: Recording, draft: _DraftMaker, part_frames: int) -> tuple[ClipSet, "Scene"]:
    """Return a clip for each region, and a picture of the scene."""
    from slowsight.tracking import scene  # Numba takes a while to import.

    options = source.options
    views = options.views()
    shard_frames = min(part_frames, buffered_frames(len(views), math.prod(options.shape)))
    drafts = [draft(recording, view, {"view": name, "shard_frames": shard_frames}) for name, view in views.items()]
    return ClipSet(drafts, options, part_frames), scene.of_regions(recording, options, 1, stop_if_cancelled)


def _subjects_of(source: Source, recording: Recording, draft: _DraftMaker, part_frames: int) -> tuple[ClipSet, "Scene"]:
    """Return a clip for each subject, and a picture of the scene."""
    from slowsight.stages.ingest.subject_sets import SubjectSet  # Numba takes a while to import.
    from slowsight.tracking import scene
    from slowsight.tracking.subjects.planning import prepare

    options = source.options
    prepared = prepare(source, recording, options, stop_if_cancelled)
    plan = prepared.plan
    crop_options = replace(options, crop=None, regions={}, subjects=None)
    drafts = [
        draft(recording, crop_options, {"view": view, "subject": name, "arena": box})
        for view, name, box in zip(plan.views, plan.names or plan.views, plan.boxes, strict=True)
    ]
    nodes = prepared.tracks.node_names if prepared.tracks else ()
    subject_set = SubjectSet(drafts, options, part_frames, plan, prepared.tracks, nodes)
    return subject_set, scene.of_subjects(prepared, options, recording)
