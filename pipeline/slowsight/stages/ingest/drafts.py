"""A clip while it is being written."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from slowsight.core.arrays import Array
from slowsight.readers.survey import Survey
from slowsight.settings.reading import Options
from slowsight.store import tracks
from slowsight.store.arrays import Writer
from slowsight.store.clip_folders import clip_attributes
from slowsight.store.clip_reading import ClipReading
from slowsight.store.kinds import CHECKSUMS, FRAMES, SCENE, TRACK, VIDEO_PARTS, Item
from slowsight.store.records import ClipRecord, SourceRecord, name_id
from slowsight.store.storage import Storage

if TYPE_CHECKING:
    from slowsight.tracking.scene import Scene


@dataclass(frozen=True)
class Draft:
    """A version of a clip that no record names yet."""

    storage: Storage
    name: str
    version: str
    options: Options
    source: SourceRecord
    clip_count: int  # How many clips its source will have.
    facts: dict[str, Any]  # What sets it apart from the other clips of its recording.

    @property
    def item(self) -> Item:
        """Where its frames are stored."""
        return FRAMES.of(clip=name_id(self.name), version=self.version)

    @property
    def checkpoints(self) -> Item:
        """Where the finished parts of a long video are noted."""
        return VIDEO_PARTS.of(**self.item.fields)

    @property
    def items(self) -> list[Item]:
        """All that may be written for it."""
        return [kind.of(**self.item.fields) for kind in (VIDEO_PARTS, SCENE, CHECKSUMS, TRACK, FRAMES)]

    @property
    def writer(self) -> Writer:
        """The writer of its frames."""
        return self.storage.frames_writer(self.item, self.options.shape, self.facts.get("shard_frames"))

    def write_scene(self, scene: "Scene") -> None:
        """Store the pictures that show where the regions or subjects lie in the source."""
        item = SCENE.of(**self.item.fields)
        count, *size = scene.pictures.shape
        self.storage.writer(item, "pictures", ("picture", "y", "x"), size, "uint8", count).write_all(scene.pictures)
        poses = scene.poses.astype(float).round(2).astype(object)
        poses[np.isnan(scene.poses)] = None  # JSON has no NaN.
        attributes = {
            "factor": scene.factor,
            "numbers": scene.numbers,
            "regions": scene.regions,
            "width": scene.width,
            "poses": poses.tolist(),
        }
        self.storage.write_attributes(item, attributes)

    def write_track(self, **arrays: Array) -> None:
        """Store the subject's track. The arrays have the names that store/tracks.py lists."""
        tracks.write_track(self.storage, TRACK.of(**self.item.fields), arrays)

    def write_checksums(self, checksums: Array, frames: int) -> None:
        """Store a checksum of each of the source's frames. Parts that an earlier release left have none."""
        if len(checksums) != frames:
            return
        item = CHECKSUMS.of(**self.item.fields)
        self.storage.writer(item, "checksums", ("time",), (), "int64", frames).write_all(checksums.astype(np.int64))
        self.storage.write_attributes(item)

    def finish(self, survey: Survey, times: Array, facts: Mapping[str, Any], notes: list[str]) -> ClipRecord:
        """Write the times and the description of the clip, whose frames have all been written. Return its record."""
        reading = {**self.options.recorded(), **facts, **self.facts}
        if survey.missing:
            reading["missing"] = [list(run) for run in survey.missing]
        has_rate = facts["timed"] and len(times) > 1
        clip = ClipRecord(
            name=self.name,
            version=self.version,
            frames=survey.frames,
            shape=self.options.shape,
            seconds=times[-1],
            rate=1 / np.median(np.diff(times)) if has_rate else 0,
            digest=survey.digest,
            static=survey.static,
            cuts=survey.cuts,
            reading=ClipReading(reading),
            notes=notes,
        )
        self.storage.files.together(
            lambda: self.writer.finish(len(times)),
            lambda: self.storage.times_writer(self.item, len(times)).write_all(times),
        )
        self.storage.write_attributes(self.item, clip_attributes(clip, self.source, self.clip_count))
        return clip
