"""The cameras and clocks that a run would leave, as far as names and headers tell. No new frame is looked at."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from slowsight.corpus.camera_names import shared_name
from slowsight.corpus.camera_rows import camera_row, clock_cells
from slowsight.corpus.cameras import cameras_of, overlap_warnings
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.series import series_of
from slowsight.corpus.starts import Evidence, Start, starts_from
from slowsight.corpus.wall_clock import starts_of, stored_evidence
from slowsight.sources.recorders import FileName, read_names
from slowsight.sources.sources import Source
from slowsight.stages.ingest.changes import Changes
from slowsight.stages.ingest.expected import ExpectedClips
from slowsight.store.storage import Storage


def planned_cameras(storage: Storage, changes: Changes, expected: Sequence[ExpectedClips]) -> dict[str, Any]:
    """Return the plan's ``cameras`` and ``clock_warnings``, and add its camera and its clock to each expected clip."""
    sources = [job.source for job in changes.possible_jobs()]
    corpus = _as_refreshed(storage, changes, replaced={source.name for source in sources})
    clips_by_camera = defaultdict[str, list[tuple[str, Start | None, float]]](list)
    for camera in cameras_of(corpus):
        clips_by_camera[camera.name] = [
            (clip.name, starts_of(corpus).get(clip.name), clip.duration) for clip in camera.clips
        ]

    stored_addresses = [record.address for record in corpus.sources]
    files = read_names(stored_addresses + [source.address for source in sources])
    camera_names = _camera_names(corpus, sources, files)
    new_clips = []
    for source, clips in zip(sources, expected, strict=True):
        new_clips += [(source, clip) for clip in clips.reading["clips"]]
    evidence = [_expected_evidence(source, clip, files[source.address]) for source, clip in new_clips]
    starts = starts_from([*evidence, *stored_evidence(corpus).values()])[: len(evidence)]
    for (source, clip), known in zip(new_clips, starts, strict=True):
        start = known if clip["seconds"] else None
        camera = camera_names[source.address] + clip["name"].removeprefix(source.name)
        clip.update(clock_cells(start), camera=camera)
        clips_by_camera[camera].append((clip["name"], start, clip["seconds"] or 0))

    warnings = []
    for name, clips_of_camera in clips_by_camera.items():
        warnings += overlap_warnings(
            name, [(clip, start, seconds) for clip, start, seconds in clips_of_camera if start]
        )
    cameras = [camera_row(name, clips_by_camera[name]) for name in sorted(clips_by_camera)]
    return {"cameras": cameras, "clock_warnings": warnings}


def _expected_evidence(source: Source, clip: dict[str, Any], file: FileName) -> Evidence:
    return Evidence(
        file,
        source.camera_facts,
        seconds=clip["seconds"] or 0,
        tag=clip["started"] or "",
        is_video=source.kind == "video",
        modified=source.modified,
    )


def _as_refreshed(storage: Storage, changes: Changes, replaced: set[str]) -> Corpus:
    """Return the stored clips that would stay, with the settings that they would then have."""
    corpus = Corpus(storage)
    records = {record.name: record for record in [*corpus.sources, *changes.refreshed]}
    corpus.sources = [record for name, record in records.items() if name not in replaced]
    return corpus


def _camera_names(corpus: Corpus, sources: Sequence[Source], files: dict[str, FileName]) -> dict[str, str]:
    """Return the likely camera of each source, by its address: the given one, or else that of its series."""
    stored = {clip.name: camera.name for camera in cameras_of(corpus) for clip in camera.clips}
    by_series = {}
    for *_, last in series_of(corpus):
        if last.clip.name in stored and not last.source.camera:
            by_series[files[last.source.address].series] = stored[last.clip.name].removesuffix(last.view)
    new_series = defaultdict[str, list[tuple[str, str, FileName]]](list)
    for source in sources:
        file = files[source.address]
        new_series[file.series].append((source.name, source.address, file))
    by_series = {series: shared_name(members) for series, members in new_series.items()} | by_series
    return {source.address: source.camera_facts.camera or by_series[files[source.address].series] for source in sources}
