"""The records that say what a store holds. Data counts only once a record, written after it, names it."""

import hashlib
import json
from collections.abc import Iterable
from functools import cached_property
from typing import Any, TypedDict, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from slowsight.settings.camera import CameraFacts
from slowsight.store.clip_reading import ClipReading

R = TypeVar("R", bound=BaseModel)

UNKNOWN_SIZE = -1  # The size in a source's record when the state of its file is not known.
FROM_ELSEWHERE = "elsewhere"  # The recipe in the record of a model that the store did not fit.
_HASH_DIGITS = 12


def short_hash(*parts: object) -> str:
    """Return 12 hexadecimal digits that stand for these JSON values."""
    text = json.dumps(parts, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:_HASH_DIGITS]


def name_id(name: str) -> str:
    """Return the id of a clip or a source. It equals ``short_hash(name)``, which takes three times as long."""
    text = f"[{json.dumps(name)}]"
    return hashlib.sha256(text.encode()).hexdigest()[:_HASH_DIGITS]


def validated(record_type: type[R], content: object) -> R | None:
    """Return the content as a record of this type, or None if it is not one."""
    try:
        return record_type.model_validate(content)
    except ValidationError:
        return None


class TrackQuality(TypedDict):
    """In how many of a clip's frames its subject was found, and its track is in doubt."""

    clip: str
    frames: int
    found: int
    doubted: int | None  # Release 0.2.0 did not count them.


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class ClipRecord(_Record):
    """One version of a clip. Its name, and so its id, never change."""

    name: str
    version: str
    frames: int
    shape: tuple[int, int, int]  # The height, width and channels of a frame.
    seconds: float  # The time at which the last frame begins.
    rate: float  # The median frames a second, or 0 if the times only count frames.
    digest: str  # A hash of the frames.
    static: bool
    cuts: tuple[int, ...]
    reading: ClipReading
    notes: list[str]

    @cached_property
    def id(self) -> str:
        return name_id(self.name)

    @property
    def recording(self) -> str:
        """The name that the clip shares with the other regions and subjects that were cut from the same frames."""
        view = self.reading.view
        return self.name if view is None else self.name.removesuffix(f":{view}")

    @property
    def arena_name(self) -> str:
        """The name that a subject's clip shares with the other subjects of its recording and region."""
        return self.name.rpartition(":")[0] if self.has_track else self.name

    @property
    def subject_name(self) -> str:
        """The end of the name of a subject's clip, which tells it from the others of its arena."""
        return self.name.rpartition(":")[2]

    @property
    def duration(self) -> float:
        """The time at which the last frame ends."""
        frame_length = 1 / self.rate if self.rate else 1
        return self.seconds + frame_length

    @property
    def is_timed(self) -> bool:
        """Whether the clip's times are seconds. If not, they only count frames."""
        return bool(self.rate)

    @property
    def has_own_times(self) -> bool:
        """Whether the source times its frames. If not, ``fps`` only names their rate, and leaves none out."""
        return self.is_timed and self.reading.thinned

    @property
    def pace(self) -> float:
        """The clip's seconds for each second on the source's clock, on which frames without times are one apart."""
        if self.reading.pace:
            return float(self.reading.pace)
        if self.reading.fps and not self.reading.thinned:
            return 1 / self.reading.fps
        return 1.0

    @property
    def has_track(self) -> bool:
        """Whether the clip follows a subject."""
        return self.reading.subject is not None

    @property
    def missing(self) -> tuple[tuple[int, int], ...]:
        """The start and stop of each run of frames in which the subject was not found. Those frames are black."""
        return self.reading.missing

    @property
    def track_quality(self) -> TrackQuality:
        found = self.frames - sum(stop - start for start, stop in self.missing)
        return {"clip": self.name, "frames": self.frames, "found": found, "doubted": self.reading.doubted_frames}


class SourceRecord(_Record):
    """A source as it was last seen, and its clips. Replacing this record is what swaps the clips' versions."""

    name: str
    address: str
    size: int
    modified: float
    hash: str
    stamp: str = ""  # A hash of the names, sizes and times of its files. Release 0.1.0 kept none.
    mount: str = ""  # The mount point of its disk, where that is known.
    options: dict[str, Any]  # The settings that it was read with.
    generation: int = 0  # Counts the times that it has been stored.
    clips: list[ClipRecord] = []
    failure: str | None = None  # Why it is set aside. Clips from before the failure are kept.
    unreachable: bool = False  # The failure was one of access, so every run tries again.
    damaged: bool = False  # Its clips failed verification, and are to be ingested again.
    correction: str | None = None  # Empty once today's rules were seen to give the clips that older rules gave.
    camera: str = ""  # These three are the settings of the same names.
    timezone: str = ""
    utc_clock: bool = False

    @property
    def camera_facts(self) -> CameraFacts:
        return CameraFacts(self.camera, self.timezone, self.utc_clock)

    @property
    def is_state_unknown(self) -> bool:
        """Whether the record was made again from clips that did not state their source's size, time and hash."""
        return self.size == UNKNOWN_SIZE

    @property
    def is_of_earlier_rules(self) -> bool:
        """Whether the clips were read by the rules of release 0.1.0."""
        return bool(self.clips) and self.clips[0].reading.rules == 1

    @property
    def is_read_by_older_rules(self) -> bool:
        """Whether an older release read the source or its track file, so that reading it again may change its clips."""
        if self.is_of_earlier_rules and self.correction != "":
            return True
        return bool(self.options.get("tracks")) and self.has_older_tracks

    @property
    def has_older_tracks(self) -> bool:
        """Whether an older tracker followed the subjects, or their track file was read by older rules."""
        if not self.clips or not self.clips[0].has_track:
            return False
        from slowsight.tracking import doubt, track_files  # Most stores have no tracks, and need not wait for this.

        reading = self.clips[0].reading
        if "track_rules" in reading.root or self.options.get("tracks"):
            return reading.track_rules < track_files.RULES
        return reading.tracker < doubt.TRACKER


class ModelRecord(_Record):
    """When a model was fitted, and with which settings. ``recipe`` is a hash of the settings and of the footage."""

    created: str
    recipe: str
    settings: dict[str, Any]


class Pointer(_Record):
    """The current model, and the refit that takes its place once it is fully embedded."""

    current: str | None
    next: str | None = None
    rebuild: dict[str, Any] | None = None  # The settings of a model that was withdrawn as damaged.

    @property
    def models(self) -> set[str]:
        """The ids of the current model and the next one, where there are such."""
        return {model for model in (self.current, self.next) if model}


def taken_names(sources: Iterable[SourceRecord]) -> set[str]:
    """Return the names of these sources and of their clips."""
    names = set()
    for source in sources:
        names.add(source.name)
        names.update(clip.name for clip in source.clips)
    return names


def unused_name(name: str, taken: set[str]) -> str:
    """Return the name, or else the first of ``name~2``, ``name~3``… that is free, and add it to ``taken``."""
    chosen = name
    number = 1
    while chosen in taken:
        number += 1
        chosen = f"{name}~{number}"
    taken.add(chosen)
    return chosen
