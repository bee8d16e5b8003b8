"""Cameras: the clips that show one fixed scene, and the recordings that consecutive clips make."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from slowsight.core.errors import SettingsError
from slowsight.core.logs import log
from slowsight.core.text import short_list, suggestion
from slowsight.corpus.camera_names import POSITION
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.finding_cameras import register_of
from slowsight.corpus.names import spelling
from slowsight.corpus.per_corpus import once_per_listing
from slowsight.corpus.series import series_of
from slowsight.corpus.starts import CLOCKS, Start
from slowsight.corpus.wall_clock import starts_of
from slowsight.store.cameras import key_of, seam_key
from slowsight.store.records import ClipRecord


@dataclass(frozen=True)
class Camera:
    """The clips of one view, in order of time. The clips of each recording follow one another with no gap."""

    name: str
    recordings: list[list[ClipRecord]]

    @property
    def clips(self) -> list[ClipRecord]:
        return [clip for recording in self.recordings for clip in recording]


@once_per_listing
def cameras_of(corpus: Corpus) -> list[Camera]:
    """Return the store's cameras, in order of name. Every clip that is not marked as damaged belongs to exactly one."""
    found = register_of(corpus).clips
    clips_by_name = defaultdict[str, list[ClipRecord]](list)
    for series in series_of(corpus):
        for member in series:
            clip, source, _ = member
            if not source.damaged:
                clips_by_name[source.camera + member.view if source.camera else found[key_of(clip)]].append(clip)
    return [Camera(name, _recordings(corpus, clips)) for name, clips in sorted(clips_by_name.items())]


def camera_of(corpus: Corpus, clip: ClipRecord) -> Camera:
    """Return the camera that a clip belongs to."""
    return _cameras_by_clip(corpus).get(clip.name) or Camera(clip.name, [[clip]])


@once_per_listing
def _cameras_by_clip(corpus: Corpus) -> dict[str, Camera]:
    return {clip.name: camera for camera in cameras_of(corpus) for clip in camera.clips}


def cameras_named(corpus: Corpus, name: str) -> list[Camera]:
    """Return the camera of a name, with those of its regions and subjects, and of the places it was moved to."""
    wanted = re.compile(rf"{re.escape(spelling(name))}(:.*|{POSITION})?")
    return [camera for camera in cameras_of(corpus) if wanted.fullmatch(spelling(camera.name))]


def unknown_camera(corpus: Corpus, name: str) -> SettingsError:
    """Return the error for a name that no camera has."""
    names = [camera.name for camera in cameras_of(corpus)]
    advice = suggestion(name, names) or f" The cameras are {short_list(names)}."
    return SettingsError(f"There is no camera {name!r:.200}.{advice} The setting `camera` names one.")


def _recordings(corpus: Corpus, clips: list[ClipRecord]) -> list[list[ClipRecord]]:
    """Put a camera's clips in order, and part them at gaps. Those without a start keep their order, and come last."""
    starts = starts_of(corpus)
    ordered = sorted(clips, key=lambda clip: starts[clip.name].moment if clip.name in starts else math.inf)
    recordings = [ordered[:1]]
    for earlier, later in pairwise(ordered):
        if _continues(corpus, earlier, later):
            recordings[-1].append(later)
        else:
            recordings.append([later])
    return recordings


def _continues(corpus: Corpus, earlier: ClipRecord, later: ClipRecord) -> bool:
    """Return whether a clip follows another with no gap. Their clocks decide, and where those cannot, their frames."""
    if earlier.reading.source_size != later.reading.source_size:
        return False
    before = starts_of(corpus).get(earlier.name)
    start = starts_of(corpus).get(later.name)
    if before and start:
        gap = start.moment - before.moment - earlier.duration
        slack = max(CLOCKS.slack, 1 / earlier.rate)
        if abs(gap) <= slack:
            return True
        if gap >= max(start.slack, before.slack):
            return False
    return register_of(corpus).seams.get(seam_key(earlier, later), False)


def warn_of_overlaps(corpus: Corpus, clips: Iterable[ClipRecord]) -> None:
    for warning in overlapping_clocks(corpus, clips):
        log.warning("%s", warning)


def overlapping_clocks(corpus: Corpus, clips: Iterable[ClipRecord]) -> list[str]:
    """Return a warning for each camera on which the clocks of some of these clips overlap."""
    starts = starts_of(corpus)
    by_camera = defaultdict[str, list[tuple[str, Start, float]]](list)
    for clip in clips:
        if clip.name in starts:
            by_camera[camera_of(corpus, clip).name].append((clip.name, starts[clip.name], clip.duration))
    return [warning for camera, timed in by_camera.items() for warning in overlap_warnings(camera, timed)]


def overlap_warnings(camera: str, clips: Sequence[tuple[str, Start, float]]) -> list[str]:
    """Return a warning if any of a camera's clips, each a name, a start and a length, begins before another ends."""
    overlaps = []
    latest = ""
    latest_end = -math.inf
    for name, start, seconds in sorted(clips, key=lambda clip: clip[1].moment):
        if latest_end - start.moment > start.slack:
            overlaps.append(f"{name} begins {latest_end - start.moment:,.0f} s before {latest} ends")
        if start.moment + seconds > latest_end:
            latest = name
            latest_end = start.moment + seconds
    if not overlaps:
        return []
    return [
        f"The clocks of the camera {short_list([camera])} overlap: {short_list(overlaps, 2)}. That time is counted "
        "twice. If these are two cameras, give each its own `camera`. If daylight saving ended, set `timezone`. If a "
        "clock is wrong, give the file's `started` in the metadata. If a file is a copy, remove it."
    ]
