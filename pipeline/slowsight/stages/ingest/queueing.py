"""The order in which sources are read: the most work first, so that none is left to run alone at the end."""

from collections.abc import Sequence
from contextlib import suppress

from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.readers import reading
from slowsight.sources.errors import UnreadableError
from slowsight.sources.sources import Source
from slowsight.stages.ingest.changes import Job

# With more sources than this for each core, an idle core at the end costs less than reading their headers.
_PLENTY = 32


def longest_first(jobs: Sequence[Job], engine: Engine) -> list[Job]:
    """Return the jobs by their bytes. A still video has few bytes for its work, so its pixels count where they can."""
    work = {job.source.name: float(job.source.size) for job in jobs}
    if 1 < engine.slots < len(jobs) <= _PLENTY * engine.slots:
        videos = [job.source for job in jobs if job.source.kind == "video" and job.source.local]
        tasks = [Task(_pixels_by_name, source=source) for source in videos]
        engine.each(tasks, work.update, len(tasks), crashed=lambda task: None)
    return sorted(jobs, key=lambda job: -work[job.source.name])


def _pixels_by_name(source: Source) -> dict[str, float]:
    """Return the pixels that a video's header promises, if any. A fault is reported when the video is read."""
    with suppress(UnreadableError), reading.opened(source) as recordings, reading.blaming_source():
        workloads = [recording.workload() for recording in recordings if recording.workload]
        pixels = sum(work.source_frames * work.frame_pixels for work in workloads)
        return {source.name: max(pixels, source.size)}
    return {}
