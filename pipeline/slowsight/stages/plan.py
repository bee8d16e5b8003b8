"""What a run would do, and what it would take, from headers and records alone."""

import math
from collections.abc import Sequence
from typing import Any

from slowsight.corpus import models
from slowsight.corpus.corpus import Corpus
from slowsight.fitting.layer import solving_memory
from slowsight.media import reading, track_files
from slowsight.media.recording import UnreadableError
from slowsight.settings.fitting import FitSettings, LayerPlan
from slowsight.stages.ingest.changes import Changes, Job
from slowsight.stages.ingest.drafts import buffered_frames
from slowsight.store.storage import Storage

_SHARD = 1 << 24
_FILES_PER_UNIT = 5  # Three of metadata, the times, and a record.
_PROCESS = 300e6  # The interpreter and its libraries.
_TASK = 150e6  # A batch of patches, its kernel values and its Gram blocks.
_DECODER_FRAMES, _SAMPLED_FRAMES = 24, 32


def plan(storage: Storage, changes: Changes, fit: FitSettings | None, workers: int) -> dict[str, Any]:
    """The plan as JSON values. ``fit`` is the fit that would be made, if any. Bytes are before compression.

    Sources that have to be compared frame by frame are counted as if they differed.
    """
    frame_bytes, jobs = math.prod(changes.shape), changes.jobs + [each.job for each in changes.comparisons]
    certain = changes.jobs + [each.otherwise for each in changes.comparisons if each.otherwise]
    expected = [_expected(job) for job in jobs]
    new_clips = [frames for lengths, _ in expected for frames in lengths]
    replaced = {clip.name for job in jobs if job.previous for clip in job.previous.clips}
    corpus = Corpus(storage, None if fit else models.resolve(storage, storage.pointer().next))
    stored = corpus.usable_clips()
    plans, lacking = (fit.plan(changes.shape), stored) if fit else (corpus.model.plans, corpus.clips_by_embedding()[1])
    to_embed = new_clips + [clip.frames for clip in lacking if clip.name not in replaced]

    def files(lengths: Sequence[int]) -> int:
        return sum(_FILES_PER_UNIT + math.ceil(frames * frame_bytes / _SHARD) for frames in lengths)

    largest = max((pixels for _, pixels in expected), default=0)
    views = max((len(lengths) for job, (lengths, _) in zip(jobs, expected, strict=True) if _is_cut(job)), default=0)
    cutting = views and views * frame_bytes * buffered_frames(views, frame_bytes) + 2 * _SAMPLED_FRAMES * largest
    needs: list[float] = [workers * (3 * _SHARD + 3 * _DECODER_FRAMES * largest + cutting) if jobs else 0]
    needs.append(workers * 2 * _SHARD if to_embed else 0)
    needs.append(_fitting_memory(plans, workers) if fit else 0)
    return {
        "store": storage.address,
        "new": [job.source.address for job in jobs if not job.previous],
        "changed": [job.source.address for job in jobs if job.previous],
        "replaced": [replacement for job in certain if (replacement := job.replacement())],
        "to_compare": [each.job.source.address for each in changes.comparisons],
        "unchanged": changes.unchanged,
        "settling": changes.settling,
        "vanished": changes.vanished,
        "fit": fit and {"preset": fit.preset, "layers": len(plans)},
        "frames_to_ingest": sum(new_clips),
        "clips_to_embed": len(to_embed),
        "frames_to_embed": sum(to_embed),
        "bytes_to_read": sum(job.source.size for job in jobs),
        "bytes_to_write": sum(new_clips) * (frame_bytes + 8) + sum(to_embed) * (4 * plans[-1].settings.features + 8),
        "files_to_write": files(new_clips) + files(to_embed) + (7 * len(plans) if fit else 0),
        "memory_bytes": int(_PROCESS + max(needs)),
        "workers": workers,
    }


def _expected(job: Job) -> tuple[list[int], int]:
    """The frames of each of a source's clips, and the pixels of its largest frame."""
    lengths, pixels = [], 0
    try:
        with reading.opened(job.source) as recordings, reading.blaming_source():
            for recording in recordings:
                frames, seconds = recording.estimate()
                kept = min(frames, math.ceil(seconds * job.options.fps)) if seconds and job.options.fps else frames
                lengths += [kept] * _views(job)
                pixels = max(pixels, math.prod(recording.facts.get("source_size", (1080, 1920))))
    except UnreadableError:  # The run will set it aside, and say why.
        return [], 0
    return lengths, pixels


def _is_cut(job: Job) -> bool:
    return bool(job.options.regions or job.options.subjects)


def _views(job: Job) -> int:
    """Return how many clips each of a source's recordings gives."""
    subjects, address = job.options.subjects, job.source.address
    if subjects and subjects.tracks:
        return len(track_files.read(track_files.find(subjects.tracks, address), address).subjects)
    return len(job.options.views()) * ((subjects and subjects.follow) or 1)


def _fitting_memory(plans: Sequence[LayerPlan[Any]], workers: int) -> float:
    return workers * _TASK + max(map(solving_memory, plans))
