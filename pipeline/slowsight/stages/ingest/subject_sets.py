"""The clips of a recording's subjects.

Who is who, and which end is the head, can only be settled once all of the recording has been seen. So each part
writes its crops to a checkpoint, in a slot for each subject that it follows. Each subject's clip is then put together
from runs of rows in those slots.
"""

import math
from array import array
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.errors import DamagedStoreError
from slowsight.core.memory import release_freed_memory
from slowsight.engines.threads import stop_if_cancelled
from slowsight.readers import reading
from slowsight.readers.reading import Views
from slowsight.readers.recording import Picture, Recording, spread
from slowsight.readers.survey import Surveyor, with_missing
from slowsight.readers.video import spans
from slowsight.readers.video.spans import VideoSpan
from slowsight.settings.reading import Subjects
from slowsight.sources.sources import Source
from slowsight.stages.ingest import checksums
from slowsight.stages.ingest.clip_sets import ClipSet, JoinedParts, VideoPart, frames_of_part
from slowsight.stages.ingest.filling import buffered_frames, fill
from slowsight.stages.ingest.subject_tracks import ChangeMeter, SubjectTrack, notes_on_absence
from slowsight.store.arrays import Writer, rows_in, write_array
from slowsight.store.records import ClipRecord
from slowsight.store.storage import Storage
from slowsight.tracking import doubt, track_files
from slowsight.tracking.subjects import confidence, headings, identities
from slowsight.tracking.subjects.blobs import AXIS, X
from slowsight.tracking.subjects.cutter import POSE, Cutter
from slowsight.tracking.subjects.identities import Slots
from slowsight.tracking.subjects.plan import CuttingPlan
from slowsight.tracking.subjects.states import SIGHTING
from slowsight.tracking.track_files import Tracks, given

_CHECKPOINT = "A checkpoint"  # What a message about damage calls it.
_CHECKPOINT_BYTES = 1 << 22  # A checkpoint's shards are short-lived, so they are small to save memory.
_READ_BACK_FRAMES = 256  # Crops are read back this many at a time, so that only one whole shard is held.
_IDENTITY_FRAMES = 2048  # Sightings are read this many at a time to settle who is who.
_HEADING_PIECES = 32  # Heads are told from tails by up to this many pieces of the sightings.
_HEADING_PIECE_FRAMES = 2048


class _Links(NamedTuple):
    """What all the parts together say of the subjects."""

    slots: list[Slots]  # For each subject, the slots that it lies in.
    heading_weights: Array | None  # They tell a head from a tail. A track file needs none.
    checksums: Array  # Of each of the source's frames.


@dataclass(frozen=True)
class SubjectSet(ClipSet):
    """A clip for each subject.

    ``plan`` and ``tracks`` stay on the worker that made them. Other workers read what `for_parts` stored.
    """

    plan: CuttingPlan | None = None
    tracks: Tracks | None = None
    nodes: tuple[str, ...] = ()  # The names of a track file's nodes.

    @property
    def _storage(self) -> Storage:
        return self.drafts[0].storage

    @property
    def _subjects(self) -> Subjects:
        assert self.options.subjects
        return self.options.subjects

    def write_whole(self, source: Source, recording: Recording) -> list[ClipRecord]:
        plan = self._plan()
        poses = given.rows_of(self.tracks, plan.width) if self.tracks else None
        cutter = Cutter(plan, self.options, poses, checksums.checksum_step(source))
        part = self._cut(recording, cutter, start=0, count=None)
        if self.tracks:
            self.tracks.check(cutter.frames, plan.size)
        joined = self._joined([part], plan)
        assert joined
        return [self._finish(joined, number) for number in range(len(self.drafts))]

    def for_parts(self, spans: Sequence[VideoSpan]) -> "SubjectSet":
        """Store the plan and any poses in the checkpoint, and return the set without them."""
        plan = self._plan()
        files = self._storage.files
        folder = self.checkpoints.path
        description, backgrounds = plan.parts()
        if self.tracks:
            self.tracks.check(spans[-1].number + spans[-1].frames, plan.size)
            write_array(files, f"{folder}/poses", ("time", "subject", "field"), given.rows_of(self.tracks, plan.width))
        for number, background in enumerate(backgrounds):
            write_array(files, f"{folder}/background{number}", ("kind", "y", "x"), background)
        self._storage.write_json(self.checkpoints, "plan.json", description)
        release_freed_memory()
        return replace(self, plan=None, tracks=None)

    def _plan(self) -> CuttingPlan:
        if self.plan:
            return self.plan
        description = self._storage.read_json(self.checkpoints, "plan.json")
        if not description:
            raise self._storage.files.damaged(f"{self.checkpoints.path}/plan.json")
        names = [f"background{number}" for number in range(len(description["arenas"]))]
        backgrounds = [self._storage.reader(self.checkpoints, name, _CHECKPOINT).rows() for name in names]
        return CuttingPlan.from_parts(description, backgrounds)

    def _crop_writers(self) -> list[Writer]:
        return self._slot_writers("crops", ("time", "y", "x", "channel"), self.options.shape, "uint8")

    def _sighting_writers(self) -> list[Writer]:
        fields = given.row_length(len(self.nodes)) if self._subjects.tracks else SIGHTING
        return self._slot_writers("sightings", ("time", "field"), (fields,), "float32")

    def _slot_writers(self, name: str, axes: tuple[str, ...], row_shape: tuple[int, ...], dtype: str) -> list[Writer]:
        """Return the writers of one of the checkpoint's arrays for each slot. Their shards all have the same rows."""
        slots = range(len(self.drafts))
        frame_bytes = math.prod(self.options.shape)
        rows = min(self.part_frames, rows_in(_CHECKPOINT_BYTES, frame_bytes), buffered_frames(len(slots), frame_bytes))
        return [self._storage.writer(self.checkpoints, f"{name}{slot}", axes, row_shape, dtype, rows) for slot in slots]

    def _decode_part(self, source: Source, span: VideoSpan, start: int) -> VideoPart:
        plan = self._plan()
        poses = None if plan.arenas else self._stored_poses(span)
        cutter = Cutter(plan, self.options, poses, checksums.checksum_step(source), span.number)
        recording = spans.recording(source, span, lambda picture: cutter.watch(picture, recording))
        return self._cut(recording, cutter, start, self.part_frames)

    def _stored_poses(self, span: VideoSpan) -> Array:
        """Return the track file's poses for a span. The file may end before the video does."""
        poses = self._storage.reader(self.checkpoints, "poses", _CHECKPOINT)
        start = min(span.number, len(poses))
        stop = min(span.number + span.frames, len(poses))
        return poses.rows(start, stop)

    def _cut(self, recording: Recording, cutter: Cutter, start: int, count: int | None) -> VideoPart:
        """Write the crops and sightings of ``count`` frames, or of all, to the checkpoint from row ``start`` on."""
        frame_checksums = array("L")

        def rows(pictures: Iterator[Picture]) -> Iterator[tuple[float, Views]]:
            with reading.blaming_source():
                cuts = reading.timed(recording, pictures, self.options, lambda picture: cutter.cut(picture, recording))
                for time, cut in cuts:
                    frame_checksums.append(cut.checksum)
                    yield time, [*cut.crops, *cut.sightings]

        with closing(reading.pulsing(recording, stop_if_cancelled)) as pictures:
            stream = rows(pictures) if count is None else frames_of_part(rows(pictures), count)
            seconds = fill(self._crop_writers() + self._sighting_writers(), stream, start)
        written_checksums = frame_checksums[: len(seconds)]
        return VideoPart(
            seconds=seconds.tolist(),
            seams=[frame_checksums[0], frame_checksums[-1]],
            checksum=checksums.combined(written_checksums, start),
            checksums=written_checksums.tolist(),
            facts=recording.facts,
            notes=recording.notes,
        )

    def join(self, *written: VideoPart | None) -> JoinedParts | None:
        with suppress(DamagedStoreError):
            return self._joined(written, self._plan())
        return None

    def _joined(self, written: Sequence[VideoPart | None], plan: CuttingPlan) -> JoinedParts | None:
        """Join the parts, and settle who is who across them."""
        joined = ClipSet.join(self, *written)
        if joined is None:
            return None
        parts = [part for part in written if part]
        facts: dict[str, Any] = {
            **joined.facts,
            "intensity": plan.window,
            "subject_width": plan.width,
            "source_checksum": sum(part["checksum"] for part in parts) % checksums.MODULUS,
        }
        if plan.arenas:
            facts["tracker"] = doubt.TRACKER
        else:
            facts |= {"track_rules": track_files.RULES, "nodes": list(self.nodes)}
        links = _Links(
            slots=self._slots(plan, len(joined.times), len(parts[0]["seconds"])),
            heading_weights=self._heading_weights(len(joined.times)) if plan.arenas else None,
            checksums=np.concatenate([part.get("checksums", []) for part in parts]),
        )
        return JoinedParts(joined.times, facts, joined.notes + plan.notes, links)

    def _slots(self, plan: CuttingPlan, frames: int, part_frames: int) -> list[Slots]:
        """Return each subject's slots. Only subjects that are followed in one arena can be taken for each other."""
        slots = [Slots.only(slot) for slot in range(len(self.drafts))]
        writers = self._sighting_writers()
        for group in plan.groups:
            if len(group) == 1:
                continue
            readers = [writers[slot].reader(frames, _CHECKPOINT) for slot in group]
            blocks = (
                np.stack([reader.rows(start, min(start + _IDENTITY_FRAMES, frames)) for reader in readers], axis=1)
                for start in range(0, frames, _IDENTITY_FRAMES)
            )
            slots[group.start : group.stop] = identities.settle(blocks, group, part_frames)
        return slots

    def _heading_weights(self, frames: int) -> Array | None:
        """Learn to tell a head from a tail, from pieces of the sightings of every slot."""
        starts = range(0, frames, _HEADING_PIECE_FRAMES)
        pieces = [(writer, start) for writer in self._sighting_writers() for start in starts]
        sightings = []
        for number in spread(len(pieces), _HEADING_PIECES):
            writer, start = pieces[number]
            stop = min(start + _HEADING_PIECE_FRAMES, frames)
            sightings.append(writer.reader(frames, _CHECKPOINT).rows(start, stop))
        return headings.learn(sightings)

    def _finish(self, joined: JoinedParts, number: int) -> ClipRecord:
        """Put one subject's clip together from the checkpoint."""
        draft = self.drafts[number]
        frames = len(joined.times)
        slots = joined.links.slots[number]
        sightings = _SubjectRows(self._sighting_writers(), slots, frames).read(0, frames)
        track, is_reversed = self._track(sightings, slots, joined)
        found = ~np.isnan(track.poses[:, X])

        crops = _SubjectRows(self._crop_writers(), slots, frames)
        surveyor = Surveyor()
        change = ChangeMeter(track.poses, joined.facts, joined.times, self._subjects.turn_subjects)
        writer = draft.writer
        buffer = np.empty((min(writer.shard_rows, frames), *self.options.shape), np.uint8)
        for start in range(0, frames, len(buffer)):
            stop_if_cancelled()
            shard = buffer[: frames - start]
            self._read_crops(crops, start, shard, is_reversed, found)
            surveyor.add(shard)
            change.add(start, shard)
            writer.write(start, shard)

        facts = {**joined.facts, **track.write(draft, change.values)}
        draft.write_checksums(joined.links.checksums, frames)
        survey = with_missing(surveyor.finish(joined.times), found)
        notes = joined.notes + notes_on_absence(found, is_followed=bool(self._subjects.follow))
        return draft.finish(survey, joined.times, facts, notes)

    def _track(self, sightings: Array, slots: Slots, joined: JoinedParts) -> tuple[SubjectTrack, Array]:
        """Return a subject's track, and whether each crop was cut with the tail taken for the head."""
        width = joined.facts["subject_width"]
        is_reversed = np.zeros(len(sightings), bool)
        if self._subjects.tracks:
            return SubjectTrack.from_file(sightings, joined.times, width), is_reversed
        poses = sightings[:, :POSE].copy()
        if joined.links.heading_weights is not None:
            is_reversed = headings.is_reversed(sightings, joined.links.heading_weights)
            directions = np.where(is_reversed, -1, 1) * np.exp(1j * poses[:, AXIS])
            poses[:, AXIS] = np.angle(directions)
        assessed = confidence.assess(sightings, joined.times, slots.margins(len(sightings)))
        return SubjectTrack.followed(poses, assessed, joined.times, width), is_reversed

    def _read_crops(self, crops: "_SubjectRows", start: int, shard: Array, is_reversed: Array, found: Array) -> None:
        """Fill a shard with the crops from frame ``start`` on: head up, and black where the subject was not found."""
        for offset in range(0, len(shard), _READ_BACK_FRAMES):
            piece = shard[offset : offset + _READ_BACK_FRAMES]
            frames = slice(start + offset, start + offset + len(piece))
            piece[:] = crops.read(frames.start, frames.stop)
            if self._subjects.turn_subjects:
                upside_down = is_reversed[frames]
                piece[upside_down] = piece[upside_down, ::-1, ::-1]
            piece[~found[frames]] = 0


class _SubjectRows(NamedTuple):
    """One subject's rows of a checkpoint's array, which lie now in one slot and now in another."""

    writers: Sequence[Writer]  # By slot.
    slots: Slots
    frames: int

    def read(self, start: int, stop: int) -> Array:
        runs = self.slots.runs(start, stop)
        return np.concatenate([self.writers[slot].reader(self.frames, _CHECKPOINT).rows(*run) for slot, run in runs])
