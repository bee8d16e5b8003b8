"""The clips that one decoding of a recording gives, written whole or in parts."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from itertools import islice, pairwise
from typing import Any, NamedTuple, NotRequired, TypedDict, cast

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.errors import DamagedStoreError
from slowsight.engines.threads import stop_if_cancelled
from slowsight.readers import reading
from slowsight.readers.reading import Views
from slowsight.readers.recording import Facts, Recording
from slowsight.readers.survey import Surveyor
from slowsight.readers.video import spans
from slowsight.readers.video.spans import VideoSpan
from slowsight.settings.reading import Options
from slowsight.sources.errors import UnreachableError, UnreadableError
from slowsight.sources.sources import Source
from slowsight.stages.ingest.drafts import Draft
from slowsight.stages.ingest.filling import fill, overlapped
from slowsight.store.kinds import Item
from slowsight.store.records import ClipRecord


class VideoPart(TypedDict):
    """What is noted, as JSON, of a part of a long video once its frames are written."""

    seconds: list[float]  # The time of each frame.
    seams: list[Any]  # A hash of its first frame, and a hash of the next part's first frame as this part decoded it.
    facts: Facts
    notes: list[str]
    span: NotRequired[dict[str, Any]]
    # Only for subjects:
    checksum: NotRequired[int]  # Of all its frames.
    checksums: NotRequired[list[int]]  # Of each frame.


class JoinedParts(NamedTuple):
    """What the parts of a video say together."""

    times: Array
    facts: Mapping[str, Any]
    notes: list[str]
    links: Any = None  # What else a subclass of `ClipSet` needs to finish its clips.


@dataclass(frozen=True)
class ClipSet:
    """The clip of the whole picture, or a clip for each of its regions.

    A source is read by `write_whole`. A long video is read by `write_part` for each span, then `join`, and then
    `finish` for each clip.
    """

    drafts: Sequence[Draft]
    options: Options
    part_frames: int  # How many frames of every clip a part holds.

    @property
    def checkpoints(self) -> Item:
        """Where the finished parts are noted."""
        return self.drafts[0].checkpoints

    @property
    def items(self) -> list[Item]:
        """All that may be written for the clips."""
        return [item for draft in self.drafts for item in draft.items]

    def write_whole(self, source: Source, recording: Recording) -> list[ClipRecord]:
        """Decode the recording from start to end, write the clips, and return their records."""
        surveyors = [Surveyor() for _ in self.drafts]
        writers = [draft.writer for draft in self.drafts]
        with closing(reading.frames(recording, self.options, stop_if_cancelled)) as frames:
            times = np.array(fill(writers, frames, on_shard=lambda number, rows: surveyors[number].add(rows)))

        def finish(number: int) -> ClipRecord:
            survey = surveyors[number].finish(times)
            return self.drafts[number].finish(survey, times, recording.facts, recording.notes)

        return overlapped(finish, range(len(self.drafts)))

    def for_parts(self, spans: Sequence[VideoSpan]) -> "ClipSet":
        """Return the set in the form in which it is sent to the tasks for these spans."""
        return self

    def write_part(self, source: Source, span: VideoSpan, number: int) -> VideoPart | None:
        """Write one part, unless an earlier run did. Return None if the span cannot be decoded by itself."""
        storage = self.drafts[0].storage
        name = f"part{number}.json"
        noted = storage.read_json(self.checkpoints, name)
        if noted and noted.keys() >= VideoPart.__required_keys__ and noted.get("span") == asdict(span):
            return cast(VideoPart, noted)
        try:
            part = self._decode_part(source, span, number * self.part_frames)
        except UnreachableError:
            raise
        except (UnreadableError, DamagedStoreError):
            return None
        part["span"] = asdict(span)
        storage.write_json(self.checkpoints, name, dict(part))
        return part

    def _decode_part(self, source: Source, span: VideoSpan, start: int) -> VideoPart:
        """Write a span's frames from row ``start`` on."""
        recording = spans.recording(source, span)
        first_and_last: list[Views] = []

        def frames() -> Iterator[tuple[float, Views]]:
            for time, views in reading.frames(recording, self.options, stop_if_cancelled):
                first_and_last[1:] = [views]
                yield time, views

        writers = [draft.writer for draft in self.drafts]
        seconds = fill(writers, frames_of_part(frames(), self.part_frames), start)
        seams = [_hash_of(first_and_last[0]), _hash_of(first_and_last[-1])]
        return VideoPart(seconds=seconds.tolist(), seams=seams, facts=recording.facts, notes=recording.notes)

    def join(self, *written: VideoPart | None) -> JoinedParts | None:
        """Join the parts. Return None unless each began with the very frame that the part before it decoded last."""
        parts = [part for part in written if part]
        if len(parts) < len(written):
            return None
        if any(before["seams"][1] != after["seams"][0] for before, after in pairwise(parts)):
            return None
        is_cropped = self.options.crop or self.options.regions
        if is_cropped and len({tuple(part["facts"]["source_size"]) for part in parts}) > 1:
            return None  # A crop is in pixels of the first frame, which a later part has not seen.
        times = np.concatenate([part["seconds"] for part in parts])
        shared_notes = [note for note in parts[0]["notes"] if all(note in part["notes"] for part in parts)]
        return JoinedParts(times, parts[0]["facts"], shared_notes)

    def finish(self, joined: JoinedParts | None, number: int) -> ClipRecord | None:
        """Finish one of the clips. Return None if the parts do not fit, or if a part from an earlier run is damaged."""
        if joined is None:
            return None
        try:
            return self._finish(joined, number)
        except DamagedStoreError:
            return None

    def _finish(self, joined: JoinedParts, number: int) -> ClipRecord:
        draft = self.drafts[number]
        surveyor = Surveyor()
        # Other workers may have nothing to do by now, so the next block is unpacked while this one is surveyed.
        for block in draft.writer.reader(len(joined.times), draft.name).blocks(at_once=2):
            stop_if_cancelled()
            surveyor.add(block)
        return draft.finish(surveyor.finish(joined.times), joined.times, joined.facts, joined.notes)


def frames_of_part(frames: Iterator[tuple[float, Views]], count: int) -> Iterator[tuple[float, Views]]:
    """Yield the ``count`` frames of a part. The next part's first frame is decoded too, to check the seam."""
    yield from islice(frames, count)
    for _ in frames:
        pass


def _hash_of(views: Views) -> str:
    return hashlib.sha256(np.array(views).data).hexdigest()
