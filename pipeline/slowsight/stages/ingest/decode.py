"""Decoding sources into the store: one task for each source, or for each part of a long video."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from slowsight.core.remote import background_calls
from slowsight.corpus.sameness import CRASHES
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.engines.threads import in_this_process
from slowsight.readers import reading
from slowsight.readers.recording import Recording
from slowsight.readers.video.spans import VideoSpan
from slowsight.sources import presence
from slowsight.sources.errors import UnreachableError, UnreadableError
from slowsight.sources.hashing import sampled_hash
from slowsight.sources.sources import Source
from slowsight.stages.ingest import preparing
from slowsight.stages.ingest.changes import Job
from slowsight.stages.ingest.clip_sets import ClipSet
from slowsight.stages.ingest.preparing import Division
from slowsight.stages.ingest.queueing import longest_first
from slowsight.stages.ingest.sharing import cores_for
from slowsight.store.kinds import Item
from slowsight.store.records import ClipRecord, SourceRecord, short_hash
from slowsight.store.storage import Storage
from slowsight.tracking.doubt import TRACKER


@dataclass(frozen=True)
class _Attempt:
    """How far a job has come."""

    job: Job
    record: SourceRecord
    is_settled: bool = False  # It has succeeded or failed, and its record is ready to commit.
    spans: Sequence[VideoSpan] = ()  # The parts in which it is to be read. Without any, it is read in one piece.
    clips: ClipSet | None = None  # What its spans are written to.
    leftovers: list[Item] = field(default_factory=list)  # What it wrote and no longer needs.

    @classmethod
    def of(cls, job: Job) -> "_Attempt":
        """Begin a job. Until it succeeds, its record keeps the clips of the previous record."""
        source = job.source
        record = SourceRecord(
            name=source.name,
            address=source.address,
            size=source.size,
            modified=source.modified,
            hash="",
            stamp=source.stamp,
            mount=presence.mount_of(source.address),
            options=source.options.recorded(),
            correction="",
            **source.camera_facts._asdict(),
        )
        previous = job.previous
        if previous:
            kept = {"generation": previous.generation, "clips": previous.clips, "damaged": previous.damaged}
            if previous.is_of_earlier_rules:
                kept["correction"] = previous.correction
            record = record.model_copy(update=kept)
        return cls(job, record)

    def hashed(self, source: Source) -> "_Attempt":
        """Return the attempt with its source's hash on its record."""
        return _Attempt(self.job, self.record.model_copy(update={"hash": sampled_hash(source)}))

    def clip_sets(
        self, storage: Storage, source: Source, recordings: Sequence[Recording], division: Division
    ) -> list[ClipSet]:
        """Return the clips to write. The same attempt always gets the same version, and no committed clip has it."""
        record = self.record
        layout = division.short_part_frames or bool(division.spans)
        # What another tracker left in a checkpoint is not carried on.
        tracker = [TRACKER] if source.options.subjects else []
        version = short_hash(record.hash, record.modified, record.options, record.generation, layout, *tracker)
        next_record = record.model_copy(update={"generation": record.generation + 1, "clips": []})
        return preparing.clip_sets(storage, source, recordings, next_record, version, division)

    def succeeded(self, clips: list[ClipRecord], leftovers: list[Item]) -> "_Attempt":
        update = {"clips": clips, "generation": self.record.generation + 1, "damaged": False, "correction": ""}
        return _Attempt(self.job, self.record.model_copy(update=update), is_settled=True, leftovers=leftovers)

    def failed(self, error: UnreadableError, leftovers: list[Item]) -> "_Attempt":
        update = {"failure": str(error), "unreachable": isinstance(error, UnreachableError)}
        return _Attempt(self.job, self.record.model_copy(update=update), is_settled=True, leftovers=leftovers)

    @property
    def task_count(self) -> int:
        """The tasks of its next round: one for each span and for each clip, one to join and one to settle."""
        return len(self.spans) + len(self.clips.drafts) + 2 if self.clips else 1


def ingest(storage: Storage, jobs: Sequence[Job], engine: Engine, done: Callable[[SourceRecord], None]) -> None:
    """Read the sources, and commit each one's record as soon as its clips are whole."""
    attempts = [_Attempt.of(job) for job in longest_first(jobs, engine)]
    arrays = [attempt for attempt in attempts if attempt.job.source.kind == "array"]
    files = [attempt for attempt in attempts if attempt.job.source.kind != "array"]
    # Arrays are read where they are, so that pixels never pass through a scheduler.
    _round(storage, arrays, in_this_process(engine), done, may_divide=False)
    # Most files are read whole in the first round, and long videos are only divided into spans.
    divided = _round(storage, files, engine, done, may_divide=True)
    # The spans are read. If a video's parts do not fit together, it is read whole in the last round.
    irregular = _round(storage, divided, engine, done, may_divide=False)
    _round(storage, irregular, engine, done, may_divide=False)


def _round(
    storage: Storage, attempts: list[_Attempt], engine: Engine, done: Callable[[SourceRecord], None], may_divide: bool
) -> list[_Attempt]:
    """Take each attempt one step on, and return the attempts that need another."""
    unsettled: list[_Attempt] = []
    attempts_by_task = {}
    total_size = sum(attempt.job.source.size for attempt in attempts)
    slots = engine.slots if may_divide and attempts else 1

    def task_for(attempt: _Attempt) -> Task[_Attempt]:
        if attempt.clips:
            task = _read_in_spans(attempt, attempt.clips)
        else:
            cores = cores_for(attempt.job.source.size, total_size, slots)
            task = Task(_ingest, storage=storage, attempt=attempt, may_divide=may_divide, cores=cores)
        attempts_by_task[task.key] = attempt
        return task

    def arrived(attempt: _Attempt) -> None:
        in_background(partial(_commit, storage, attempt))
        if attempt.is_settled:
            done(attempt.record)
        else:
            unsettled.append(attempt)

    def crashed(task: Task[_Attempt]) -> None:
        arrived(attempts_by_task[task.key].failed(UnreadableError(CRASHES), []))

    total = sum(attempt.task_count for attempt in attempts)
    with background_calls(storage.files.at_once) as in_background:
        engine.each(map(task_for, attempts), arrived, total, "Ingesting", crashed)
    return unsettled


def _commit(storage: Storage, attempt: _Attempt) -> None:
    if attempt.is_settled:
        storage.commit_source(attempt.record)
    for item in attempt.leftovers:
        storage.delete(item)


def _ingest(storage: Storage, attempt: _Attempt, may_divide: bool, cores: int) -> _Attempt:
    """Read a source whole, or else divide it into spans for the next round."""
    clip_sets: list[ClipSet] = []
    try:
        with reading.blaming_source():
            source = attempt.job.source.prefetched()
            attempt = attempt.hashed(source)
        with reading.opened(source) as recordings:
            with reading.blaming_source():
                division = preparing.divide(storage, source, recordings[0], cores) if may_divide else Division()
            clip_sets = attempt.clip_sets(storage, source, recordings, division)
            if division.spans:
                return replace(attempt, spans=division.spans, clips=clip_sets[0].for_parts(division.spans))
            clips = []
            for clip_set, recording in zip(clip_sets, recordings, strict=True):
                clips += clip_set.write_whole(source, recording)
    except UnreadableError as error:
        return attempt.failed(error, [item for clip_set in clip_sets for item in clip_set.items])
    # Subjects' crops pass through a checkpoint even when the source is read whole.
    checkpoints = [clip_set.checkpoints for clip_set in clip_sets] if source.options.subjects else []
    return attempt.succeeded(clips, checkpoints)


def _read_in_spans(attempt: _Attempt, clips: ClipSet) -> Task[_Attempt]:
    """Return the tasks that write each span, join the parts, finish each clip, and settle the attempt."""
    source = attempt.job.source
    parts = [_step(clips.write_part, source=source, span=span, number=n) for n, span in enumerate(attempt.spans)]
    joined = _step(clips.join, *parts)
    finished = [_step(clips.finish, joined, number=number) for number in range(len(clips.drafts))]
    return Task(_settle, *finished, attempt=attempt)


def _step(function: Callable[..., Any], *inputs: Task[Any], **keywords: Any) -> Task[Any]:
    """Return a task in reading a long video. If the video cannot be reached, the error is passed on as the result."""
    return Task(_unless_unreachable, *inputs, step=function, **keywords).named(function.__name__)


def _unless_unreachable(*inputs: Any, step: Callable[..., Any], **keywords: Any) -> Any:
    for result in inputs:
        if isinstance(result, UnreachableError):
            return result
    try:
        return step(*inputs, **keywords)
    except UnreachableError as error:
        return error


def _settle(*finished: ClipRecord | UnreachableError | None, attempt: _Attempt) -> _Attempt:
    """Return the attempt after its spans were read. If any clip could not be finished, it is to be read whole."""
    assert attempt.clips
    if isinstance(finished[0], UnreachableError):
        return attempt.failed(finished[0], [])  # The finished parts are kept for the next run.
    clips = [clip for clip in finished if isinstance(clip, ClipRecord)]
    if len(clips) == len(finished):
        return attempt.succeeded(clips, [attempt.clips.checkpoints])
    return replace(attempt, spans=(), clips=None, leftovers=attempt.clips.items)
