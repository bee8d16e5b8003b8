"""What a run would do, and what it would take, from headers and records alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from slowsight.corpus import models
from slowsight.corpus.corpus import Corpus
from slowsight.model.fitted import Model
from slowsight.model.fitting.sizes import solving_memory
from slowsight.questions.events.blocks import BLOCKS
from slowsight.settings.fitting import FitSettings, LayerPlan
from slowsight.stages.ingest import regrouping
from slowsight.stages.ingest.changes import Changes
from slowsight.stages.ingest.expected import ExpectedClips, expected_clips
from slowsight.stages.ingest.filling import buffered_frames
from slowsight.stages.planned_cameras import planned_cameras
from slowsight.stages.run_record import Replacement
from slowsight.store.storage import Storage

_TIME_BYTES = 8  # A frame's time is a float64.
_FEATURE_BYTES = 4  # An embedding is of float32.


@dataclass(frozen=True)
class CostModel:
    """The rough sizes from which a run's files and memory are estimated."""

    # Bytes in one shard of frames.
    shard_bytes: int = 1 << 24
    # Files of a clip or an embedding besides its shards: three of metadata, the times, and a record.
    files_per_array: int = 5
    # Files of a model: its arrays, its description, its record, and the group of its embeddings.
    files_per_model: int = 4
    # Bytes that the interpreter and its libraries take.
    process_bytes: float = 300e6
    # Bytes for one task of a fit: a batch of patches, its kernel values and its Gram blocks.
    fitting_task_bytes: float = 150e6
    # Shards that a worker holds while it ingests.
    ingest_shards: int = 3
    # Shards that a worker holds while it embeds.
    embed_shards: int = 2
    # Bytes that a decoder holds for each pixel of the source: 24 frames of three channels.
    decoder_bytes_per_pixel: int = 3 * 24
    # Bytes for each pixel of the source to find regions or subjects: two copies of 32 sampled frames.
    sample_bytes_per_pixel: int = 2 * 32


_COSTS = CostModel()


def plan(
    storage: Storage, changes: Changes, fit: FitSettings | None, workers: int, given: Model | None = None
) -> dict[str, Any]:
    """Return the plan as JSON values. ``fit`` is the fit that would be made, if any.

    A ``given`` model takes the place of the store's. Bytes are before compression.
    Sources that have to be compared frame by frame are counted as if they differed.
    """
    jobs = changes.possible_jobs()
    expected = [expected_clips(job.source) for job in jobs]
    to_ingest = [frames for source in expected for frames in source.lengths]
    layers, stored_to_embed = _layers_and_unembedded(storage, changes, fit, given)
    to_embed = to_ingest + stored_to_embed

    frame_bytes = math.prod(changes.shape)
    embedding_bytes = _FEATURE_BYTES * layers[-1].settings.features
    bytes_to_write = sum(to_ingest) * (frame_bytes + _TIME_BYTES) + sum(to_embed) * (embedding_bytes + _TIME_BYTES)
    files_to_write = _file_count(to_ingest, frame_bytes) + _file_count(to_embed, frame_bytes)
    for job, source in zip(jobs, expected, strict=True):
        if not job.source.options.subjects:
            files_to_write += _block_count(source)

    memory_by_stage = [0.0]
    if jobs:
        memory_by_stage.append(workers * _ingest_memory(expected, frame_bytes))
    if to_embed:
        memory_by_stage.append(workers * _COSTS.embed_shards * _COSTS.shard_bytes)
    if fit:
        memory_by_stage.append(workers * _COSTS.fitting_task_bytes + max(map(solving_memory, layers)))
        files_to_write += _COSTS.files_per_model

    return {
        "store": storage.address,
        "new": [job.source.address for job in jobs if not job.previous],
        "changed": [job.source.address for job in jobs if job.previous],
        "replaced": certain_replacements(changes),
        "readings": [source.reading for source in expected],
        **planned_cameras(storage, changes, expected),
        "corrections": changes.corrections,
        "passed_over": changes.passed_over,
        "to_compare": [comparison.job.source.address for comparison in changes.comparisons],
        "unchanged": changes.unchanged,
        "settling": changes.settling,
        "kept_out": changes.kept_out,
        "vanished": changes.vanished,
        "fit": {"preset": fit.preset, "layers": len(layers)} if fit else None,
        "frames_to_ingest": sum(to_ingest),
        "clips_to_embed": len(to_embed),
        "frames_to_embed": sum(to_embed),
        "bytes_to_read": sum(job.source.size for job in jobs),
        "bytes_to_write": bytes_to_write,
        "files_to_write": files_to_write,
        "memory_bytes": int(_COSTS.process_bytes + max(memory_by_stage)),
        "workers": workers,
    }


def _layers_and_unembedded(
    storage: Storage, changes: Changes, fit: FitSettings | None, given: Model | None
) -> tuple[Sequence[LayerPlan[Any]], list[int]]:
    """Return the layers of the model that would embed, and the length of each stored clip that it would embed."""
    layers: Sequence[LayerPlan[Any]]
    new_model = given.resolved if given and given.id not in storage.models() else fit
    if new_model:
        layers = new_model.plan(changes.shape)
        corpus = Corpus(storage)
        unembedded = [clip for clip in corpus.usable_clips() if corpus.has_frames(clip)]
    else:
        corpus = Corpus(storage, models.resolve(storage, given.id if given else storage.pointer().next))
        corpus.usable_clips()  # It warns of the clips that are left out.
        layers = corpus.model.plans
        _, unembedded = corpus.clips_by_embedding()
    replaced_records = [job.previous for job in changes.possible_jobs() if job.previous]
    replaced_records += [superseded.record for superseded in changes.superseded]
    replaced = {clip.name for record in replaced_records for clip in record.clips}
    return layers, [clip.frames for clip in unembedded if clip.name not in replaced]


def certain_replacements(changes: Changes) -> list[Replacement]:
    """Return what would be replaced, however the comparisons of frames turn out."""
    jobs = changes.jobs + [comparison.otherwise for comparison in changes.comparisons if comparison.otherwise]
    by_jobs = [job.replacement() for job in jobs]
    by_regrouping = [regrouping.replacement(old.record, regrouping.REGROUPED) for old in changes.superseded]
    return [replacement for replacement in by_jobs if replacement] + by_regrouping


def _file_count(lengths: Sequence[int], frame_bytes: int) -> int:
    """Return the number of files for the frames of clips of these lengths, or for their embeddings."""
    return sum(_COSTS.files_per_array + math.ceil(frames * frame_bytes / _COSTS.shard_bytes) for frames in lengths)


def _block_count(source: ExpectedClips) -> int:
    """Return the number of blocks in which a source's clips are scored for events. Each takes one file."""
    return sum(math.ceil((clip["seconds"] or 1) / BLOCKS.block) for clip in source.reading["clips"])


def _ingest_memory(expected: Sequence[ExpectedClips], frame_bytes: int) -> int:
    """Return the bytes that one worker may need to ingest any of the sources."""
    pixels = max(source.pixels for source in expected)
    memory = _COSTS.ingest_shards * _COSTS.shard_bytes + _COSTS.decoder_bytes_per_pixel * pixels
    views = max((len(source.lengths) for source in expected if source.is_cut), default=0)
    if views:
        memory += views * frame_bytes * buffered_frames(views, frame_bytes)
        memory += _COSTS.sample_bytes_per_pixel * pixels
    return memory
