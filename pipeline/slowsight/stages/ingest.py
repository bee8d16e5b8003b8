"""Decode sources into the store: one task for each, which streams its frames a shard at a time."""

from array import array
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from itertools import islice

import numpy as np

from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.engines.threads import Threads, stop_if_cancelled
from slowsight.media import reading
from slowsight.media.recording import Options, Recording, UnreadableError
from slowsight.media.survey import Surveyor
from slowsight.stages.changes import Job, recorded
from slowsight.store.arrays import Writer, write_array, write_group
from slowsight.store.layout import Layout
from slowsight.store.records import ClipRecord, SourceRecord, clip_key, short_hash

_SURVEY_FRAMES = 256


def ingest(store: Layout, jobs: list[Job], engine: Engine, done: Callable[[SourceRecord], None]) -> None:
    """Read the sources, and commit each one's record as soon as its clips are whole."""

    def commit(outcome: tuple[SourceRecord, list[str]]) -> None:
        record, abandoned = outcome
        store.commit_source(record)
        for folder in abandoned:
            store.discard(folder)
        done(record)

    # The largest go first, so that none is left to run alone at the end.
    ordered = sorted(jobs, key=lambda job: -job.source.size)
    here = engine if isinstance(engine, Threads) else Threads()  # Pixels never pass through a scheduler.
    for runner, in_memory in ((engine, False), (here, True)):
        tasks = [Task(_ingest, store=store, job=job) for job in ordered if (job.source.kind == "array") == in_memory]
        runner.each(tasks, commit, len(tasks), "Ingesting")


def _ingest(store: Layout, job: Job) -> tuple[SourceRecord, list[str]]:
    """The source's new record, and the folders that a failure left unfinished."""
    source, previous = job.source, job.previous
    kept = previous.model_dump(include={"generation", "clips", "damaged"}) if previous else {}
    record = SourceRecord(
        name=source.name,
        address=source.address,
        size=source.size,
        modified=source.modified,
        hash="",
        options=recorded(job.options),
        **kept,
    )
    written = []
    try:
        with reading.blaming_source():
            record = record.model_copy(update={"hash": source.sampled_hash()})
        # The same attempt made again writes the same bytes to the same place, and never over a committed clip.
        version = short_hash(record.hash, source.modified, record.options, record.generation)
        with reading.opened(source) as recordings:
            clips = []
            for recording in recordings:
                name = f"{source.name}:{recording.part}" if recording.part else source.name
                written.append(f"clips/{clip_key(name, version)}")
                clips.append(_write_clip(store, recording, job.options, name, version))
    except UnreadableError as error:
        return record.model_copy(update={"failure": str(error)}), written
    return record.model_copy(update={"clips": clips, "generation": record.generation + 1, "damaged": False}), []


def _write_clip(store: Layout, recording: Recording, options: Options, name: str, version: str) -> ClipRecord:
    folder, shape = f"clips/{clip_key(name, version)}", (*options.size, 3 if options.colour else 1)
    writer = Writer.of(store.files, f"{folder}/frames", ("time", "y", "x", "channel"), shape, "uint8")
    surveyor, seconds = Surveyor(), array("d")
    shard = np.empty((writer.shard_rows, *shape), np.uint8)
    with closing(reading.frames(recording, options, stop_if_cancelled)) as frames:
        while True:
            start = len(seconds)
            for row, (time, frame) in enumerate(islice(frames, len(shard))):
                shard[row] = frame
                seconds.append(time)
            if not len(filled := shard[: len(seconds) - start]):
                break
            for low in range(0, len(filled), _SURVEY_FRAMES):
                surveyor.add(filled[low : low + _SURVEY_FRAMES])
            writer.write(start, filled)

    times, timed = np.array(seconds), recording.facts["timed"] and len(seconds) > 1
    clip = ClipRecord(
        name=name,
        version=version,
        shape=shape,
        seconds=times[-1],
        rate=1 / np.median(np.diff(times)) if timed else 0,
        reading=recorded(options) | recording.facts,
        notes=recording.notes,
        **asdict(surveyor.finish(times)),
    )
    writer.finish(len(times))
    write_array(store.files, f"{folder}/time", ["time"], times)
    write_group(store.files, folder, clip.model_dump(mode="json", include={"name", "cuts", "reading"}))
    store.files.flush(folder)
    return clip
