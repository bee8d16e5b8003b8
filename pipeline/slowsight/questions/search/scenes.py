"""Which of the store's backgrounds a picture from outside was taken in front of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.errors import StoreError
from slowsight.core.logs import log
from slowsight.corpus.cameras import camera_of, cameras_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.per_corpus import once_per_corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.hierarchy import background
from slowsight.model.fitting.camera_kind import CAMERA_KIND
from slowsight.questions.search.pictures import as_if_stored
from slowsight.questions.search.reframing import laid_over
from slowsight.sources.sources import Source
from slowsight.store.records import ClipRecord

T = TypeVar("T")


@dataclass(frozen=True)
class SceneSearchRule:
    """How many backgrounds a picture is compared with."""

    # Clips, spread over the cameras. If the store has more, as many of the best camera's clips are then tried.
    clips: int = 256
    # Windows of each clip.
    windows: int = 64
    # Grey levels. A picture that differs by more than this from its best background may be cropped or lit anew.
    plainly_the_same: float = 3.0
    # It is then laid over this many cameras' backgrounds. It shows one if their edges correlate by this much.
    cameras: int = 32
    least_correlation: float = 0.5
    # It is used as it was laid if that leaves less than this share of what the background left of it before.
    better: float = 0.7
    # If no background explains it, it is compared with this many frames of each clip, since a camera may move.
    frames: int = 16
    # Two backgrounds show like scenes if one leaves no more than this share of the other.
    like_scene: float = 0.25


SCENE_SEARCH = SceneSearchRule()


class Placed(NamedTuple):
    """A picture as it is and as the model sees it, and the cameras whose scene it shows."""

    pixels: Array
    seen: Array
    cameras: frozenset[str]


class _Candidate(NamedTuple):
    """A clip, the picture as that clip would store it, and the most alike of the clip's backgrounds or frames."""

    clip: ClipRecord
    pixels: Array
    scene: Array


def placed(corpus: Corpus, label: str, image: Source | Array) -> Placed:
    """Return a picture without the stored background that explains it best."""
    pixels_for = _reader(corpus, label, image)
    candidates = _candidates(corpus, pixels_for)
    best = _as_it_is(candidates) or _reframed(corpus, candidates) or _by_frames(corpus, candidates)
    cameras: frozenset[str] = frozenset()
    if best:
        cameras = _cameras_like(corpus, best, candidates)
    else:
        best, share_left = _best_of(candidates)
        if share_left > CAMERA_KIND.failed:
            log.warning(
                "%s shows none of this store's scenes, so its background could not be removed, and its matches mean "
                "little. Ingest some footage of its camera first.",
                label,
            )
    (seen,) = background.without(best.pixels[None], best.scene[None], corpus.backgrounds(best.clip).method)
    return Placed(pixels_for(best.clip), seen, cameras)


def _reader(corpus: Corpus, label: str, image: Source | Array) -> Callable[[ClipRecord], Array]:
    """Return a function that draws the picture as a clip's frames were. Clips that were read alike share a drawing."""
    drawings: dict[tuple[object, ...], Array] = {}

    def pixels_for(clip: ClipRecord) -> Array:
        reading = clip.reading
        key = reading.resize, reading.crop and (reading.crop, reading.source_size), reading.intensity, reading.bits
        if key not in drawings:
            drawings[key] = as_if_stored(label, image, corpus.model, [clip])
        return drawings[key]

    return pixels_for


def _candidates(corpus: Corpus, pixels_for: Callable[[ClipRecord], Array]) -> list[_Candidate]:
    """Return a candidate for every clip. In a large store, take some of each camera's, and then more of the best."""
    usable = {clip.name for clip in corpus.clips_with_frames()}
    if not usable:
        raise StoreError("This model removes backgrounds, and the store has no frames to take one from.")

    def candidates_among(clips: Sequence[ClipRecord], most: int) -> list[_Candidate]:
        chosen = _spread([clip for clip in clips if clip.name in usable], most)
        scenes = corpus.storage.files.each(lambda clip: _backgrounds_of(corpus, clip), chosen)
        return [_nearest(clip, pixels_for(clip), own) for clip, own in zip(chosen, scenes, strict=True)]

    if len(usable) <= SCENE_SEARCH.clips:
        return candidates_among(corpus.clips, SCENE_SEARCH.clips)
    cameras = cameras_of(corpus)
    of_each = max(SCENE_SEARCH.clips // len(cameras), 1)
    candidates = [candidate for camera in cameras for candidate in candidates_among(camera.clips, of_each)]
    best, _ = _best_of(candidates)
    return candidates + candidates_among(camera_of(corpus, best.clip).clips, SCENE_SEARCH.clips)


def _backgrounds_of(corpus: Corpus, clip: ClipRecord) -> Array:
    already_read = _read_backgrounds(corpus)
    if clip.name not in already_read:
        backgrounds = corpus.backgrounds(clip)
        already_read[clip.name] = backgrounds[np.array(_spread(range(backgrounds.count), SCENE_SEARCH.windows))]
    return already_read[clip.name]


@once_per_corpus
def _read_backgrounds(_: Corpus) -> dict[str, Array]:
    """Return the backgrounds that were read, by their clip's name. The pictures of one search share them."""
    return {}


def _spread(items: Sequence[T], most: int) -> list[T]:
    places = np.linspace(0, len(items) - 1, min(most, len(items)))
    return [items[round(place)] for place in places]


def _nearest(clip: ClipRecord, pixels: Array, scenes: Array) -> _Candidate:
    number = background.scene_behind(pixels, scenes).number if len(scenes) > 1 else 0
    return _Candidate(clip, pixels, scenes[number])


def _best_of(candidates: Sequence[_Candidate]) -> tuple[_Candidate, float]:
    """Return the candidate whose scene explains its picture best, and the share of the picture that it leaves."""
    pictures = np.stack([candidate.pixels for candidate in candidates])
    number, share_left = background.scene_behind(pictures, np.stack([candidate.scene for candidate in candidates]))
    return candidates[number], share_left


def _share_left(pixels: Array, scene: Array) -> float:
    return background.scene_behind(pixels, scene[None]).share_left


def _as_it_is(candidates: Sequence[_Candidate]) -> _Candidate | None:
    """Return the best candidate, if the picture plainly shows its scene."""
    best, share_left = _best_of(candidates)
    difference = background.usual_difference(best.pixels[None], best.scene[None])[0]
    return best if difference <= SCENE_SEARCH.plainly_the_same and share_left <= CAMERA_KIND.failed else None


def _reframed(corpus: Corpus, candidates: Sequence[_Candidate]) -> _Candidate | None:
    """Return the candidate whose scene the picture shows with another framing or light, if there is one."""
    best, _ = _best_of(candidates)
    by_camera = {camera_of(corpus, candidate.clip).name: candidate for candidate in candidates}
    tried = [best, *_spread([other for other in by_camera.values() if other is not best], SCENE_SEARCH.cameras)]
    overlays = [laid_over(candidate.pixels, candidate.scene) for candidate in tried]
    number = int(np.argmax([overlay.correlation for overlay in overlays]))
    overlay = overlays[number]
    candidate = tried[number]
    if overlay.correlation < SCENE_SEARCH.least_correlation:
        return None
    share_if_moved = _share_left(overlay.pixels, candidate.scene) / overlay.share
    if share_if_moved < SCENE_SEARCH.better * _share_left(candidate.pixels, candidate.scene):
        return candidate._replace(pixels=overlay.pixels)
    return candidate


def _by_frames(corpus: Corpus, candidates: Sequence[_Candidate]) -> _Candidate | None:
    """Return the candidate whose clip has a frame like the picture, if there is one."""

    def with_nearest_frame(candidate: _Candidate) -> _Candidate:
        whole = FrameRange.whole(candidate.clip)
        frames = corpus.frames(whole, np.array(_spread(range(len(whole)), SCENE_SEARCH.frames)))
        return _nearest(candidate.clip, candidate.pixels, frames)

    best, share_left = _best_of([with_nearest_frame(candidate) for candidate in candidates])
    if share_left > CAMERA_KIND.failed:
        return None
    return next(candidate for candidate in candidates if candidate.clip is best.clip)


def _cameras_like(corpus: Corpus, best: _Candidate, candidates: Sequence[_Candidate]) -> frozenset[str]:
    """Return the best candidate's camera, and those with the same scene in any light, such as a room of like rigs."""
    scenes = np.stack([candidate.scene for candidate in candidates])
    shares_left = background.shares_unlike(np.broadcast_to(best.scene, scenes.shape), scenes)
    alike = [other for other, share in zip(candidates, shares_left, strict=True) if share <= SCENE_SEARCH.like_scene]
    return frozenset(camera_of(corpus, candidate.clip).name for candidate in [best, *alike])
