"""Bringing the register of cameras up to date. Only the frames of new clips, and of those beside them, are read."""

import base64
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.errors import DamagedStoreError
from slowsight.core.intervals import Intervals
from slowsight.corpus.camera_names import default_names, name_after_move
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.per_corpus import once_per_listing
from slowsight.corpus.ranges import FrameRange, frames_in
from slowsight.corpus.series import Member, neighbours, series_of
from slowsight.corpus.starts import Evidence, start_from
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.model import likeness
from slowsight.store.cameras import FoundCamera, Register, key_of, read_register, seam_key, write_register
from slowsight.store.kinds import SCENE
from slowsight.store.records import ClipRecord


@dataclass(frozen=True)
class CameraRule:
    """When clips are of one camera."""

    # A clip's outline is made from this many frames, so a visitor who passes is not in it.
    sampled_frames: int = 8
    # Outlines this alike show one scene. Unrelated scenes reach about half of this.
    same_scene: float = 0.35
    # A file that its name puts in a camera's series needs only this likeness, which a dim night still has.
    same_series: float = 0.2
    # A clip that is less like its camera than this shows it in a new light, and its outline is kept too.
    new_light: float = 0.6
    # The outlines that are kept of a camera: its first and its latest.
    most_outlines: int = 8
    # A clip is compared with this many cameras, those that last gained a clip. It bounds the work on unrelated videos.
    most_cameras: int = 500
    # Seconds on each side of a seam that show what is usual there. A burnt-in clock ticks within this time.
    seam_seconds: float = 1.2
    # The most frames that are read on each side of a seam.
    seam_frames: int = 40


_RULE = CameraRule()
_READINGS_PER_TASK = 16

# Calls a function on each item, and returns the results in the items' order.
_ReadEach = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]


@once_per_listing
def register_of(corpus: Corpus) -> Register:
    """Return the register, with any clips that it lacks. No run has yet stored those of an earlier release."""
    return _updated(corpus, read_register(corpus.storage), corpus.storage.files.each)


def store_cameras(corpus: Corpus, engine: Callable[[], Engine]) -> None:
    """Store the register if it has changed. The store must be held. ``engine`` is called only to read frames."""
    stored = read_register(corpus.storage)
    register = _updated(corpus, stored, partial(_read_on_workers, corpus, engine))
    if register != stored:
        write_register(corpus.storage, register)


def evidence_of(member: Member) -> Evidence:
    """Return what a clip's own file says of its start."""
    clip, source, file = member
    tag = clip.reading.started or ""
    is_video = clip.reading.stream is not None
    return Evidence(file, source.camera_facts, clip.duration, tag, is_video, "", source.modified, member.view)


def _updated(corpus: Corpus, stored: Register, read_each: _ReadEach) -> Register:
    if stored.clips.keys() == {key_of(clip) for source in corpus.sources for clip in source.clips}:
        return stored
    all_series = series_of(corpus)
    pairs = {}
    for series in all_series:
        for earlier, later in neighbours(series):
            pairs[seam_key(earlier.clip, later.clip)] = earlier.clip, later.clip
    unseen = [key for key in pairs if key not in stored.seams]
    verdicts = read_each(partial(_is_seamless, corpus), [pairs[key] for key in unseen])
    seams = {key: stored.seams[key] for key in pairs if key in stored.seams} | dict(zip(unseen, verdicts, strict=True))

    finder = _Finder(stored, all_series, seams)
    new = []
    for series in all_series:
        with_previous = zip([None, *series], series, strict=False)
        new += [(previous, member) for previous, member in with_previous if key_of(member.clip) not in stored.clips]
    outlines = read_each(partial(_outline, corpus), [member for _, member in new])
    for (previous, member), outline in zip(new, outlines, strict=True):
        finder.add(member, previous, outline)
    return finder.register()


# Reading frames


def _read_on_workers(
    corpus: Corpus, engine: Callable[[], Engine], read: Callable[[Any], Any], items: Sequence[Any]
) -> list[Any]:
    if not items:
        return []
    in_a_task = min(math.ceil(len(items) / engine().slots), _READINGS_PER_TASK)
    firsts = range(0, len(items), in_a_task)
    tasks = (
        Task(_read_batch, corpus=corpus, read=read, first=first, items=items[first : first + in_a_task])
        for first in firsts
    )
    results: dict[int, Any] = {}
    engine().each(tasks, results.update, len(firsts), "Finding cameras")
    return [results[number] for number in range(len(items))]


def _read_batch(corpus: Corpus, read: Callable[[Any], Any], first: int, items: Sequence[Any]) -> dict[int, Any]:
    return dict(enumerate(corpus.storage.files.each(read, items), first))


def _outline(corpus: Corpus, member: Member) -> Array | None:
    """Return the outline of a clip's scene. A subject's crops do not show it, but its recording's pictures do."""
    storage = corpus.storage
    clip = member.clip
    with suppress(DamagedStoreError):  # Its frames may also have been pruned.
        if not clip.has_track:
            return likeness.outline_of(storage.frames(clip)[FrameRange.whole(clip).found_spread(_RULE.sampled_frames)])
        for other in member.source.clips:
            if other.recording == clip.recording and storage.is_committed(SCENE.of(other)):
                return likeness.outline_of(storage.reader(SCENE.of(other), "pictures", "A scene").rows()[..., None])
    return None


def _is_seamless(corpus: Corpus, pair: tuple[ClipRecord, ClipRecord]) -> bool:
    """Return whether a clip takes up where another ended. Crops of a subject look alike, so they never say so."""
    earlier, later = pair
    if earlier.has_track or _framing(earlier) != _framing(later):
        return False
    length = min(frames_in(earlier, _RULE.seam_seconds), _RULE.seam_frames)
    with suppress(DamagedStoreError):
        ending = corpus.storage.frames(earlier).rows(max(earlier.frames - length, 0), earlier.frames)
        beginning = corpus.storage.frames(later).rows(0, min(length, later.frames))
        return likeness.is_seamless(ending, beginning)
    return False


def _framing(clip: ClipRecord) -> str:
    reading = clip.reading
    return f"{reading.source_size} {reading.crop} {reading.resize} {reading.view}"


# Placing clips


def _starts_at_end(member: Member, previous: Member) -> bool:
    before = start_from(evidence_of(previous))
    start = start_from(evidence_of(member))
    return bool(before and start and abs(before.moment + previous.clip.duration - start.moment) <= start.slack)


@dataclass(eq=False)
class _Scene:
    """A camera while clips are being added to it."""

    name: str  # It is empty until all the new clips have been placed.
    framing: str
    outlines: list[Array] = field(default_factory=list)
    members: list[Member] = field(default_factory=list)
    families: set[str] = field(default_factory=set)

    def likeness_to(self, outline: Array) -> float:
        return max((likeness.likeness(known, outline) for known in self.outlines), default=0.0)

    def add(self, member: Member) -> None:
        self.members.append(member)
        self.families.add(member.file.family)


class _Finder:
    """Gives each new clip a camera. A clip that has one keeps it."""

    def __init__(self, stored: Register, all_series: Sequence[list[Member]], seams: dict[str, bool]) -> None:
        self._seams = seams
        by_name = {}
        for name, camera in stored.cameras.items():
            outlines = [np.frombuffer(base64.b64decode(text), np.int8) for text in camera.outlines]
            by_name[name] = _Scene(name, camera.framing, outlines)
        self._scenes = dict.fromkeys(by_name.values())  # In the order in which they last gained a clip.
        self._scene_of: dict[str, _Scene] = {}
        self._moved_from: dict[_Scene, _Scene] = {}  # For each new scene in a recorder's files, the one before it.
        self._families = defaultdict[str, list[Member]](list)
        for series in all_series:
            for member in series:
                self._families[member.file.family].append(member)
                if key_of(member.clip) in stored.clips:
                    self._place(member, by_name[stored.clips[key_of(member.clip)]])
        self._recorded_time = cache(self._time_of_family)

    def add(self, member: Member, previous: Member | None, outline: Array | None) -> None:
        """Place a clip. ``previous`` is the one before it in its series."""
        scene = self._known_scene(member, previous, outline)
        if scene is None:
            scene = _Scene("", _framing(member.clip))
            if previous and member.file.started:
                self._moved_from[scene] = self._scene_of[previous.clip.name]

        if outline is not None and scene.likeness_to(outline) < _RULE.new_light:
            scene.outlines.append(outline)
            if len(scene.outlines) > _RULE.most_outlines:
                del scene.outlines[1]
        self._scenes.pop(scene, None)
        self._scenes[scene] = None
        self._place(member, scene)

    def _place(self, member: Member, scene: _Scene) -> None:
        scene.add(member)
        self._scene_of[member.clip.name] = scene

    def _known_scene(self, member: Member, previous: Member | None, outline: Array | None) -> _Scene | None:
        """Return a clip's camera by its picture, or else by its name. The name carries a camera through darkness."""
        if previous is None or _framing(previous.clip) != _framing(member.clip):
            return self._most_alike(member, outline)
        before = self._scene_of[previous.clip.name]
        is_alike = outline is not None and before.likeness_to(outline) >= _RULE.same_series
        if is_alike or self._seams.get(seam_key(previous.clip, member.clip)):
            return before

        other = self._most_alike(member, outline)
        if other or not member.file.started:
            return other
        is_too_dark = outline is None or not before.outlines
        return before if is_too_dark or _starts_at_end(member, previous) else None

    def _most_alike(self, member: Member, outline: Array | None) -> _Scene | None:
        """Return the camera that shows a clip's scene. Of several, one that has the clip's family comes first."""
        if outline is None:
            return None
        framing = _framing(member.clip)
        candidates = []
        for scene in list(self._scenes)[-_RULE.most_cameras :]:
            alike = scene.likeness_to(outline) if scene.framing == framing else 0.0
            if alike >= _RULE.same_scene and not self._records_beside(member.file.family, scene):
                candidates.append((member.file.family in scene.families, alike, scene))
        return max(candidates, key=lambda candidate: candidate[:2])[2] if candidates else None

    def _records_beside(self, family: str, scene: _Scene) -> bool:
        """Return whether a family ever recorded at the same time as a camera did. It is then another, however alike."""
        if family in scene.families:
            return False
        own_time = self._recorded_time(family)
        return bool(own_time) and any(own_time & self._recorded_time(other) for other in scene.families)

    def _time_of_family(self, family: str) -> Intervals:
        pairs = []
        for member in self._families[family]:
            start = start_from(evidence_of(member))
            if start:
                slack = min(start.slack, member.clip.duration / 3)
                pairs.append((start.moment + slack, start.moment + member.clip.duration - slack))
        return Intervals(pairs)

    def register(self) -> Register:
        """Return the register, with names for the new cameras. A camera that has no clip left is forgotten."""
        scenes = [scene for scene in self._scenes if scene.members]
        new = [scene for scene in scenes if not scene.name and scene not in self._moved_from]
        taken = {scene.name for scene in scenes}
        given = {member.source.camera + member.view for scene in scenes for member in scene.members}
        for scene, name in zip(new, default_names([scene.members for scene in new], taken, given), strict=True):
            scene.name = name
        taken |= {scene.name for scene in new}
        for scene, before in self._moved_from.items():
            scene.name = name_after_move(before.name, taken)

        cameras = {}
        for age, scene in enumerate(reversed(scenes)):
            outlines = scene.outlines if age < _RULE.most_cameras else []
            texts = [base64.b64encode(outline.tobytes()).decode() for outline in outlines]
            cameras[scene.name] = FoundCamera(framing=scene.framing, outlines=texts)
        clips = {key_of(member.clip): scene.name for scene in scenes for member in scene.members}
        return Register(cameras=dict(reversed(cameras.items())), clips=clips, seams=self._seams)
