"""Writing one clip: whole, or in parts that are a shard each."""

import hashlib
from array import array
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from itertools import islice, pairwise
from typing import Any

import numpy as np

from slowsight.engines.threads import stop_if_cancelled
from slowsight.errors import DamagedStoreError
from slowsight.hierarchy import Array
from slowsight.media import reading, spans
from slowsight.media.recording import Options, Recording, UnreadableError
from slowsight.media.sources import Source
from slowsight.media.survey import Surveyor
from slowsight.stages.ingest.changes import recorded
from slowsight.store.arrays import Writer
from slowsight.store.kinds import FRAMES, VIDEO_PARTS, Item
from slowsight.store.records import ClipRecord, SourceRecord, name_id
from slowsight.store.storage import Storage
from slowsight.store.unnamed import clip_attributes

Part = dict[str, Any]
_PART_KEYS = {"span", "seconds", "seams", "facts", "notes"}


@dataclass(frozen=True)
class Draft:
    """A version of a clip that no record names yet. It is one of the ``series`` clips that ``source`` will have."""

    storage: Storage
    name: str
    version: str
    options: Options
    source: SourceRecord
    series: int

    @property
    def item(self) -> Item:
        return FRAMES.of(clip=name_id(self.name), version=self.version)

    @property
    def checkpoints(self) -> Item:
        return VIDEO_PARTS.of(**self.item.fields)

    @property
    def writer(self) -> Writer:
        return self.storage.frames_writer(self.item, self.options.shape)

    def write_whole(self, recording: Recording) -> ClipRecord:
        writer, surveyor, seconds = self.writer, Surveyor(), array("d")
        with closing(reading.frames(recording, self.options, stop_if_cancelled)) as frames:
            while len(shard := self._take(frames, writer.shard_rows, seconds)):
                surveyor.add(shard)
                writer.write(len(seconds) - len(shard), shard)
        writer.finish(len(seconds))
        return self._finish(surveyor, np.array(seconds), recording.facts, recording.notes)

    def write_part(self, source: Source, span: spans.Span, number: int) -> Part | None:
        """Write one shard, unless an earlier run did. None if the span cannot be decoded apart."""
        writer, record = self.writer, f"part{number}.json"
        part = self.storage.read_json(self.checkpoints, record)
        if part and part.keys() >= _PART_KEYS and part["span"] == asdict(span):
            return part
        recording, seconds = spans.recording(source, span), array("d")
        try:
            shard = self._take(
                reading.frames(recording, self.options, stop_if_cancelled), writer.shard_rows + 2, seconds
            )
        except UnreadableError:
            return None
        own = len(shard) - (span.last is not None)
        writer.write(number * writer.shard_rows, shard[:own])
        seams = [hashlib.sha256(frame).hexdigest() for frame in (shard[0], shard[-1])]
        part = {
            "span": asdict(span),
            "seconds": seconds[:own].tolist(),
            "seams": seams,
            "facts": recording.facts,
            "notes": recording.notes,
        }
        self.storage.write_json(self.checkpoints, record, part)
        return part

    def join(self, *written: Part | None) -> ClipRecord | None:
        """The clip, if each part began with the very frame that the one before reached by decoding on."""
        parts = [part for part in written if part]
        if len(parts) < len(written) or any(a["seams"][1] != b["seams"][0] for a, b in pairwise(parts)):
            return None
        times, surveyor = np.concatenate([part["seconds"] for part in parts]), Surveyor()
        self.writer.finish(len(times))
        try:
            for block in self.writer.reader(len(times), self.name).blocks():
                stop_if_cancelled()
                surveyor.add(block)
        except DamagedStoreError:  # A part from an earlier run has not lasted.
            return None
        notes = [note for note in parts[0]["notes"] if all(note in part["notes"] for part in parts)]
        return self._finish(surveyor, times, parts[0]["facts"], notes)

    def _take(self, frames: Iterator[tuple[float, Array]], most: int, seconds: "array[float]") -> Array:
        """Up to so many frames. Their times are added to ``seconds``."""
        block, before = np.empty((most, *self.options.shape), np.uint8), len(seconds)
        for row, (time, frame) in enumerate(islice(frames, most)):
            block[row] = frame
            seconds.append(time)
        return block[: len(seconds) - before]

    def _finish(self, surveyor: Surveyor, times: Array, facts: dict[str, Any], notes: list[str]) -> ClipRecord:
        clip = ClipRecord(
            name=self.name,
            version=self.version,
            shape=self.options.shape,
            seconds=times[-1],
            rate=1 / np.median(np.diff(times)) if facts["timed"] and len(times) > 1 else 0,
            reading=recorded(self.options) | facts,
            notes=notes,
            **asdict(surveyor.finish(times)),
        )
        self.storage.times_writer(self.item, len(times)).write_all(times)
        self.storage.write_attributes(self.item, clip_attributes(clip, self.source, self.series))
        return clip
