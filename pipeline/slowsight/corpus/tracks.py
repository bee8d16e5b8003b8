"""`TrackReader`: how a `Corpus` reads its subjects' tracks, with the user's corrections."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.clock import Clock
from slowsight.core.errors import StoreError
from slowsight.core.text import short_list
from slowsight.corpus.correcting import NO_TRACK, ArenaTracks, CorrectedTracks, Corrector
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.waypoints import Whereabouts
from slowsight.store.corrections import Correction, correction_journal, folder_of
from slowsight.store.kinds import CORRECTIONS, TRACK, Item
from slowsight.store.records import ClipRecord, SourceRecord, TrackQuality, short_hash
from slowsight.tracking import doubt

if TYPE_CHECKING:
    from slowsight.corpus.corpus import Corpus

_KEPT_ARENAS = 2
_CHANGE_BLOCK_FRAMES = 2048  # Crops are compared this many at a time.


class CropOrigins(NamedTuple):
    """For each frame, the subject whose stored crop shows a pose, or `NO_TRACK`, and whether it faces the other way."""

    subjects: Array
    is_turned_round: Array


class TrackReader:
    """Reads the arrays of tracks, applies corrections, and makes up for what an earlier release did not store.

    It keeps the corrections that it first read.
    """

    def __init__(self, corpus: "Corpus") -> None:
        self._corpus = corpus
        self._storage = corpus.storage
        self._journals: dict[str, dict[str, Correction]] = {}
        self._sources: dict[str, SourceRecord | None] = {}
        self._corrected: dict[tuple[str, str], CorrectedTracks] = {}

    # Corrections

    @cached_property
    def corrected_folders(self) -> set[Item]:
        """The folder of each arena that has had corrections."""
        return self._storage.find(CORRECTIONS)

    def corrections(self, arena: str) -> dict[str, Correction]:
        """Return an arena's corrections by the names of their files, oldest first."""
        if not self.corrected_folders or folder_of(arena) not in self.corrected_folders:
            return {}
        if arena not in self._journals:
            self._journals[arena] = correction_journal(self._storage, folder_of(arena)).by_name()
        return self._journals[arena]

    def stamp(self, clip: ClipRecord) -> str:
        """Return a hash of the corrections in a clip's arena, or nothing if there are none."""
        names = list(self.corrections(clip.arena_name)) if clip.has_track else []
        return short_hash(names) if names else ""

    def awaits_crops(self, clip: ClipRecord) -> bool:
        """Return whether a clip's crops were cut before the latest change to its arena's corrections."""
        return self.stamp(clip) != clip.reading.corrections

    def require_crops(self, clip: ClipRecord) -> None:
        """Raise unless a clip's crops follow its corrections."""
        if self.awaits_crops(clip):
            raise StoreError(awaiting_sentence([clip]))

    def is_corrected(self, clip: ClipRecord) -> bool:
        """Return whether a clip's stored arrays may differ from its track as the user has it."""
        return bool(clip.reading.corrections or self.stamp(clip))

    def corrector(self, clip: ClipRecord) -> Corrector:
        """Return the corrector of a clip's arena."""
        return Corrector(self.uncorrected(clip), list(self.corrections(clip.arena_name).values()))

    def corrected(self, clip: ClipRecord) -> CorrectedTracks:
        """Return one subject's column of each of its arena's corrected arrays. The last few arenas are kept."""
        key = clip.arena_name, clip.version
        arrays = self._corrected.get(key)
        if arrays is None:
            arrays = self.corrector(clip).corrected()
            # The dict is replaced and not changed, since several threads may be here at once.
            self._corrected = dict([*self._corrected.items(), (key, arrays)][-_KEPT_ARENAS:])
        number = [subject.name for subject in self.subjects_with(clip)].index(clip.name)
        return CorrectedTracks(*(array[:, number] for array in arrays))

    # What is stored

    def subjects_with(self, clip: ClipRecord) -> list[ClipRecord]:
        """Return the subjects that were followed together with a clip's subject, and the clip itself."""
        return [other for other in self._source(clip).clips if other.arena_name == clip.arena_name]

    def _source(self, clip: ClipRecord) -> SourceRecord:
        if clip.recording not in self._sources:  # A task usually needs one record, and not all of them.
            self._sources[clip.recording] = self._storage.source(clip.recording)
        source = self._sources[clip.recording]
        if source and clip in source.clips:
            return source
        for source in self._corpus.sources:
            if clip in source.clips:
                return source
        raise StoreError(f"A run has just replaced {clip.name}. Ask again.")

    def stored(self, frames: FrameRange, name: str) -> Array:
        """Return some rows of one of the arrays in a track's folder."""
        return self._corpus.array(frames.clip, TRACK.of(frames.clip), name).rows(frames.start, frames.stop)

    def as_cut(self, clip: ClipRecord) -> Array:
        """Return the poses by which a clip's stored crops were cut."""
        return self.stored(FrameRange.whole(clip), "track")

    def as_tracked(self, clip: ClipRecord) -> tuple[Array, Array]:
        """Return a clip's poses and verdicts as the tracker or the track file gave them."""
        if clip.reading.doubted_frames is None:
            return self.as_cut(clip), self._judged_by_path(clip)
        whole = FrameRange.whole(clip)
        return self.stored(whole, "tracked" if clip.reading.corrections else "track"), self.stored(whole, "confidence")

    def _judged_by_path(self, clip: ClipRecord) -> Array:
        """Return the verdicts on a track that was stored without any."""
        subjects = self.subjects_with(clip)
        all_poses = np.stack([self.as_cut(subject) for subject in subjects], axis=1)
        number = subjects.index(clip)
        poses = all_poses[:, number]
        clock = self._corpus.clock(clip)
        length = doubt.usual_length(poses, _crop_width(clip))
        is_followed = not self._source(clip).options.get("tracks")
        signs = doubt.path_signs(poses, clock, length, is_blob=is_followed)
        if is_followed:  # That tracker lost subjects on a floor of their own shade, which looks the same as hiding.
            is_found = np.isfinite(poses[:, 0])
            signs["not found"] = np.where(~is_found & np.logical_or.accumulate(is_found), np.inf, 0)
        signs["contact"] = doubt.contact_signs(all_poses, number, length)
        return doubt.verdicts(poses, clock, length, *doubt.judged(signs))

    def uncorrected(self, clip: ClipRecord) -> ArenaTracks:
        """Return the tracks of a clip's arena as the tracker or the track file gave them."""
        subjects = self.subjects_with(clip)
        each_poses, verdicts = zip(*map(self.as_tracked, subjects), strict=True)
        source = self._source(clip)
        return ArenaTracks(
            names=[subject.subject_name for subject in subjects],
            whereabouts=self._whereabouts(clip, each_poses),
            verdicts=np.stack(verdicts, axis=1),
            content=source.hash,
            are_named_by_user=bool(source.options.get("point_at")),
        )

    def whereabouts(self, subjects: Sequence[ClipRecord]) -> Whereabouts:
        """Return where an arena's subjects are in their stored crops. Their clips may have been replaced."""
        return self._whereabouts(subjects[0], [self.as_cut(subject) for subject in subjects])

    def _whereabouts(self, clip: ClipRecord, each_poses: Sequence[Array]) -> Whereabouts:
        poses = np.stack(each_poses, axis=1)
        clock = self._corpus.clock(clip)
        source_clock = Clock(clock.starts / clip.pace, clock.ends / clip.pace, clip.has_own_times)
        return Whereabouts(poses, source_clock, doubt.usual_length(poses, _crop_width(clip)))

    # What questions read

    def quality(self, clip: ClipRecord) -> TrackQuality:
        """Return how good a track is. Its arrays are read only if its record does not count its corrections yet."""
        if not self.awaits_crops(clip):
            return clip.track_quality
        corrected = self.corrected(clip)
        found = int(np.isfinite(corrected.poses[:, 0]).sum())
        return clip.track_quality | {"found": found, "doubted": doubt.count_doubted(corrected.verdicts)}

    def verdicts(self, frames: FrameRange) -> Array:
        """Return each frame's confidence and the number of its reason for doubt."""
        if self.is_corrected(frames.clip):
            return self.corrected(frames.clip).verdicts[frames.start : frames.stop].copy()
        if frames.clip.reading.doubted_frames is None:
            return self._judged_by_path(frames.clip)[frames.start : frames.stop]
        return self.stored(frames, "confidence")

    def nodes(self, frames: FrameRange) -> Array:
        """Return a track file's nodes. They follow swaps, and are NaN where the user gave the pose."""
        clip = frames.clip
        nodes = np.full((len(frames), len(clip.reading.nodes), 3), np.nan, np.float32)
        if not clip.reading.nodes:
            return nodes
        if not self.is_corrected(clip):
            return self.stored(frames, "nodes")
        origins = self.corrected(clip).origins[frames.start : frames.stop]
        for number, subject in enumerate(self.subjects_with(clip)):
            is_from = origins == number
            if is_from.any():
                nodes[is_from] = self.stored(FrameRange(subject, frames.start, frames.stop), "nodes")[is_from]
        return nodes

    def pixel_change(self, frames: FrameRange) -> Array:
        """Return how much the subject's picture changes. It is NaN where no stored crop shows the subject."""
        clip = frames.clip
        if not self.awaits_crops(clip):
            return self._change_in_crops(frames)
        origins = self.crop_origins(clip).subjects[frames.start : frames.stop]
        change = np.full(len(frames), np.nan, np.float32)
        for number, subject in enumerate(self.subjects_with(clip)):
            is_from = origins == number
            if is_from.any():
                change[is_from] = self._change_in_crops(FrameRange(subject, frames.start, frames.stop))[is_from]
        return change

    def _change_in_crops(self, frames: FrameRange) -> Array:
        """Return the stored change, or work it out from the crops of an earlier release."""
        clip = frames.clip
        if "change" in self._storage.array_names(TRACK.of(clip)):
            return self.stored(frames, "change")
        if not self._corpus.has_frames(clip):
            return np.full(len(frames), np.nan, np.float32)
        from slowsight.tracking.pixel_change import CropView, pixel_change  # Numba takes a while to import.

        is_turned = self._source(clip).options.get("turn_subjects", True)
        view = CropView(_crop_width(clip), is_turned, clip.reading.pixel_aspect)
        changes = []
        for block in frames.blocks(_CHANGE_BLOCK_FRAMES):
            changes.append(pixel_change(self._corpus.frames(block), self.stored(block, "track"), view, clip.rate))
        return np.concatenate(changes)

    def crop_origins(self, clip: ClipRecord) -> CropOrigins:
        """Return which of its arena's stored crops show a clip's corrected poses."""
        wanted = self.corrected(clip).poses
        origins = CropOrigins(np.full(clip.frames, NO_TRACK), np.zeros(clip.frames, bool))
        for number, subject in enumerate(self.subjects_with(clip)):
            cut = self.as_cut(subject)
            turn = np.nan_to_num(wanted[:, 3] - cut[:, 3])
            is_shown = (wanted[:, :2] == cut[:, :2]).all(axis=1) & np.isclose(np.sin(turn), 0, atol=1e-5)
            origins.subjects[is_shown] = number
            origins.is_turned_round[is_shown] = np.cos(turn[is_shown]) < 0
        return origins


def awaiting_sentence(clips: Sequence[ClipRecord]) -> str:
    """Return what to tell the user of clips that await their crops."""
    return (
        f"The crops of {short_list([clip.name for clip in clips])} do not follow the latest corrections yet, though "
        "tracks and measures do. The next `run` or `ingest` cuts them again."
    )


def _crop_width(clip: ClipRecord) -> float:
    return clip.reading.subject_width or clip.shape[1]
