"""A real mouse, lifted out of its open field and put in the generated arenas, with its postures, shadow and path."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import av
import numpy as np
from scipy import ndimage

from benchmarks.common import data
from benchmarks.troubled_arenas import Rig
from slowsight.core.arrays import Array

MOUSE = "dlc_openfield_mouse.mp4"
REDUCTION = 3
_FUR = 25  # Its grey level.
_REACH = 60  # Reduced pixels, from the mouse's centre to beyond the end of its tail.


class Mouse(NamedTuple):
    """By frame, in reduced pixels. Places are x + iy."""

    places: Array
    headings: Array
    mattes: Array  # How much it darkens the floor around its centre, from 0 to 1.
    length: float
    floor: Array


@cache
def mouse() -> Mouse:
    """Find the mouse by one threshold, which is enough on its clean floor. It faces away from its tail."""
    with av.open(str(data() / "video" / MOUSE)) as container:
        size = {"width": 640 // REDUCTION, "height": 480 // REDUCTION, "interpolation": "AREA"}
        frames = np.stack([frame.to_ndarray(format="gray", **size) for frame in container.decode(video=0)])
    floor = np.quantile(frames[::40], 0.8, axis=0).astype(np.float32)
    poses, mattes = [], []
    for frame in frames:
        matte = np.clip(1.1 * (floor - frame) / np.maximum(floor - _FUR, 60) - 0.1, 0, 1)
        labels, _ = ndimage.label(ndimage.grey_opening(matte > 0.6, size=(5, 5)))
        rows, columns = np.nonzero(labels == np.bincount(labels[labels > 0]).argmax())
        body = columns + 1j * rows
        place = body.mean()
        axis = np.angle(np.mean((body - place) ** 2)) / 2
        length = 4 * np.std((body * np.exp(-1j * axis)).real)
        poses.append((place, axis, length))
        top, left = round(place.imag), round(place.real)
        labels, _ = ndimage.label(matte > 0.15, np.ones((3, 3)))
        matte *= ndimage.binary_dilation(labels == labels[rows[0], columns[0]])  # Without its reflections in the walls.
        mattes.append(
            np.pad(matte, _REACH)[top : top + 2 * _REACH + 1, left : left + 2 * _REACH + 1].astype(np.float16)
        )
    places, axes, lengths = np.array(poses).T
    headings = np.unwrap(axes.real, period=np.pi)
    if (np.diff(places) * np.exp(-1j * headings[1:])).real.sum() < 0:
        headings += np.pi
    return Mouse(places, headings, np.array(mattes), float(np.median(lengths.real)), floor)


class MouseRig(Rig):
    """An arena with the open field's uneven light, whose subjects are all the one mouse at different times."""

    def __init__(self, seed: Sequence[int], frames: int) -> None:
        super().__init__(seed, frames)
        inner = mouse().floor[20:-20, 20:-20]
        self.frames += ndimage.zoom(inner - inner.mean(), np.divide(self.size, inner.shape), order=1) / 2
        self._phase = self.rng.random()
        self._frames_of: dict[bytes, Array] = {}

    def walk(self, rests: Sequence[tuple[int, int]] = (), margin: float = 0.9) -> tuple[Array, Array]:
        is_moving = np.ones(self.count, int)
        for start, stop in rests:
            is_moving[start + 1 : stop + 1] = 0
        starts = len(mouse().places) - 2 * self.count - 1
        frames = int((self._phase + len(self._frames_of) / 3) % 1 * starts) + 2 * np.cumsum(is_moving)
        border = margin * self.length
        x, y = (
            np.interp(along[frames], (along.min(), along.max()), (border, side - border))
            for along, side in ((mouse().places.real, self.corner.real), (mouse().places.imag, self.corner.imag))
        )
        self._frames_of[np.diff(mouse().headings[frames]).round(3).tobytes()] = frames
        return x + 1j * y, mouse().headings[frames]

    def animal(self, places: Array, headings: Array, scale: float = 1, share: float = 1, tail: bool = True) -> None:
        zoom = scale * self.length / mouse().length
        frames = self._frames_of.get(np.diff(headings).round(3).tobytes())
        if frames is None:  # A reflection has the postures of the walk that it mirrors, and a still subject has one.
            frames = self._frames_of.get((-np.diff(headings)).round(3).tobytes(), np.zeros(self.count, int))
        for picture, place, heading, frame in zip(self.frames, places, headings, frames, strict=True):
            if np.isnan(place):
                continue
            reach = zoom * _REACH
            near = tuple(slice(max(int(at - reach), 0), max(int(at + reach), 0)) for at in (place.imag, place.real))
            centre = mouse().places[frame]
            local = (self.grid[near] - place) * np.exp(1j * (mouse().headings[frame] - heading)) / zoom
            local += centre - np.round(centre) + _REACH * (1 + 1j)
            cover = ndimage.map_coordinates(mouse().mattes[frame].astype(np.float32), [local.imag, local.real], order=1)
            picture[near] += cover * (self.shade(share) - picture[near])
