"""Whether each frame shows a subject, and whether it is sharp. This is not in the paper."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, frames_in
from slowsight.hierarchy import background
from slowsight.model import patches
from slowsight.model.steadiness import camera_moves


@dataclass(frozen=True)
class SubjectRule:
    """When a frame shows something that its empty scene does not."""

    # A share of the time. A light that lasts this long has a scene of its own. A shorter one may be a subject's doing.
    lasting: float = 0.25
    # Frames are compared with the scene in this many cells, down and across.
    cells: int = 16
    # A cell's usual difference is this percentile over time. It is large for water and leaves, and for a moving camera.
    usual_percentile: float = 15
    # Something is in a cell that differs by this many times as much as usual,
    unusual: float = 4.0
    # and by these grey levels more.
    faintest: float = 2.0
    # Seconds. A subject is whole, and not just coming or going, if no frame this near shows much more of it.
    reach: float = 1.0
    # A subject of this share of its greatest size counts as whole.
    whole: float = 0.7
    # A cell at the border counts for this much, since what is there may be cut off.
    border: float = 0.25
    # What has this share of the usual subject's contrast counts as one, however small. Noise and shadows have less.
    clear: float = 0.5
    # Grey levels. It needs this much even in a clip that has no subject to compare it with.
    least_clear: float = 12.0
    # From this absence on, a frame shows only the empty scene.
    empty: float = 0.9


@dataclass(frozen=True)
class BlurRule:
    """When a frame has less fine detail than others of its clip."""

    # Shares of the highest frequency. Fine detail lies above the second, and outlines between the two.
    outlines_from: float = 0.1
    detail_from: float = 0.4
    # Seconds. A frame is compared with the sharpest that is this near, and with the median one.
    reach: float = 0.5
    # A frame with this share of their detail is sharp, and one with this share is wholly blurred.
    sharp: float = 0.95
    blurred: float = 0.65


_SUBJECT = SubjectRule()
_BLUR = BlurRule()
_TINY = 1e-6


class Flaws(NamedTuple):
    """Each frame's worst flaw, from 0 for none to 1, and whether it shows only the empty scene."""

    worst: Array
    is_empty: Array


class Inspection:
    """Looks at a range of frames block by block, and then judges each frame beside the others."""

    def __init__(self, corpus: Corpus, frames: FrameRange) -> None:
        self._frames = frames
        self._scenes = _empty_scenes(corpus, frames)
        self._departures: list[Array] = []
        self._bands: list[Array] = []

    def add(self, pixels: Array, spectra: Array) -> None:
        """Look at the next frames, which come with the cosine transforms of their grey pictures."""
        self._bands.append(band_strengths(spectra))
        if self._scenes:
            self._departures.append(departures(pixels, np.stack(self._scenes)))

    def flaws(self) -> Flaws:
        clip = self._frames.clip
        blur = blurs(np.concatenate(self._bands), frames_in(clip, _BLUR.reach))
        if not self._scenes:
            return Flaws(blur, np.zeros(len(blur), bool))
        absence = absences(np.concatenate(self._departures), frames_in(clip, _SUBJECT.reach))
        return Flaws(np.maximum(blur, absence), absence >= _SUBJECT.empty)


def _empty_scenes(corpus: Corpus, frames: FrameRange) -> list[Array]:
    """Return the scene around some frames in each light. Crops, moving cameras and a few frames have no scene."""
    clip = frames.clip
    if clip.has_track or clip.frames < background.LEAST_FRAMES:
        return []
    around = frames.widened(max(len(frames) // 2, background.LEAST_FRAMES))
    samples = corpus.frames(around, around.start + background.samples(len(around), 1, 0))
    grey = patches.grey_of(samples)
    if camera_moves(patches.halved(grey), grey):
        return []
    return [background.empty_scene(alike) for alike in _by_light(samples)]


def _by_light(samples: Array) -> list[Array]:
    """Cut samples wherever most of the picture changes at once, as when a lamp or infrared comes on."""
    steps = np.median(np.abs(np.diff(samples.astype(np.int16), axis=0)), axis=(1, 2, 3))
    switches = np.flatnonzero(steps > _SUBJECT.unusual * np.median(steps) + _SUBJECT.faintest)
    spells = np.split(samples, switches + 1)
    return [spell for spell in spells if len(spell) >= _SUBJECT.lasting * len(samples)] or [samples]


def departures(pixels: Array, scenes: Array) -> Array:
    """Return by how many grey levels each cell of each frame differs from the scene, apart from changes of light."""
    every_scene = np.tile(np.arange(len(scenes)), (len(pixels), 1))
    foreground = background.subjects(pixels, background.most_alike(pixels, scenes, every_scene))
    no_difference = background.difference(scenes[0], scenes[0])
    differences = np.abs(foreground - no_difference).mean(axis=3)
    for axis in (1, 2):
        side = differences.shape[axis]
        edges = np.unique(np.arange(_SUBJECT.cells) * side // _SUBJECT.cells)
        differences = np.maximum.reduceat(differences, edges, axis=axis)
    return np.asarray(differences)


def absences(by_cell: Array, reach: int) -> Array:
    """Return 1 for a frame of the empty scene, 0 for one that shows a whole subject, and a share for part of one."""
    usual = np.percentile(by_cell, _SUBJECT.usual_percentile, axis=0)
    is_unusual = by_cell > _SUBJECT.unusual * usual + _SUBJECT.faintest
    unusual = by_cell * is_unusual
    inner_amounts = unusual[:, 1:-1, 1:-1].sum(axis=(1, 2))
    amounts = inner_amounts + _SUBJECT.border * (unusual.sum(axis=(1, 2)) - inner_amounts)
    if not amounts.any():
        return np.ones(len(by_cell))
    wholeness = amounts / (_SUBJECT.whole * maximum_filter1d(amounts, 2 * reach + 1) + _TINY)
    contrasts = unusual.max(axis=(1, 2))
    clearness = contrasts / max(_SUBJECT.clear * np.average(contrasts, weights=amounts), _SUBJECT.least_clear)
    return np.asarray(1 - np.minimum(wholeness, clearness**2).clip(0, 1))


def band_strengths(spectra: Array) -> Array:
    """Return the strength of each frame's outlines, and of its fine detail: ``(n, 2)``."""
    _, height, width = spectra.shape
    frequencies = np.hypot(np.arange(height)[:, None] / height, np.arange(width) / width).ravel()
    is_detail = frequencies >= _BLUR.detail_from
    is_outline = (frequencies >= _BLUR.outlines_from) & ~is_detail
    bands = np.column_stack([is_outline, is_detail]).astype(np.float32)
    return np.asarray(np.sqrt(np.square(spectra).reshape(len(spectra), -1) @ bands))


def blurs(bands: Array, reach: int) -> Array:
    """Return 0 for a sharp frame and 1 for a blurred one.

    Blur takes away detail, and more of it than of outlines. Dim light does only the first, and a plain subject that
    comes into view does only the second.
    """
    outlines, detail = bands.T + _TINY
    shares = []
    for measure in (detail, detail / outlines):
        best = np.maximum(maximum_filter1d(measure, 2 * reach + 1), np.median(measure))
        shares.append(measure / best)
    return np.asarray(np.interp(np.maximum(*shares), [_BLUR.blurred, _BLUR.sharp], [1, 0]))
