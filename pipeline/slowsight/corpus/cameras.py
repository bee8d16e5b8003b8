"""Cameras: the clips that show one fixed scene, and the recordings that consecutive clips make."""

from collections import defaultdict
from dataclasses import dataclass

from slowsight.corpus.corpus import Corpus
from slowsight.sources.sequences import natural
from slowsight.store.records import ClipRecord


@dataclass(frozen=True)
class Camera:
    """The clips of one view, in order of time. The clips of each recording follow one another with no gap."""

    name: str
    recordings: list[list[ClipRecord]]

    @property
    def clips(self) -> list[ClipRecord]:
        return [clip for recording in self.recordings for clip in recording]


def cameras_of(corpus: Corpus) -> list[Camera]:
    """Return the store's cameras, in order of name. Every clip belongs to exactly one."""
    clips_by_name = defaultdict[str, list[ClipRecord]](list)
    for clip in sorted(corpus.clips, key=lambda clip: natural(clip.name)):
        clips_by_name[clip.name].append(clip)
    return [Camera(name, [clips]) for name, clips in sorted(clips_by_name.items())]


def camera_of(corpus: Corpus, clip: ClipRecord) -> Camera:
    """Return the camera that a clip belongs to."""
    return next(camera for camera in cameras_of(corpus) if clip.name in [other.name for other in camera.clips])
