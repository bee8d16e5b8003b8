"""Generated arenas with the troubles that real ones have. A seed also draws the size, contrast, polarity and speed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from slowsight.core.arrays import Array


class Filmed(NamedTuple):
    frames: Array
    xy: Array  # By frame and subject. It is NaN where the subject is hidden.
    lengths: Array


class Rig:
    """An arena. Points are x + iy, and levels are for a dark subject until `filmed` perhaps inverts them."""

    def __init__(self, seed: Sequence[int], frames: int) -> None:
        self.rng = rng = np.random.default_rng(seed)
        self.count = frames
        self.length = rng.uniform(18, 36)
        self.size = (2 * round(self.length * rng.uniform(2.8, 3.4)), 2 * round(self.length * rng.uniform(3.6, 4.4)))
        self.corner = complex(*self.size[::-1])
        self.aspect = rng.uniform(0.36, 0.55)
        self.speed = self.length * rng.uniform(0.04, 0.14)
        self.floor = rng.uniform(150, 210)
        self.level = self.floor - rng.uniform(70, 135)
        self.is_inverted = rng.random() < 0.4
        y, x = np.indices(self.size)
        self.grid = x + 1j * y
        self.frames = np.repeat([self.floor + self.texture(rng.uniform(2, 6), 3)], frames, axis=0)

    def texture(self, strength: float, grain: float) -> Array:
        ground = ndimage.gaussian_filter(self.rng.normal(size=self.size), grain)
        return (strength * ground / ground.std()).astype(np.float32)

    def shade(self, share: float) -> float:
        """The level that is this share of the way from the floor's to the subject's."""
        return self.floor + share * (self.level - self.floor)

    def walk(self, rests: Sequence[tuple[int, int]] = (), margin: float = 0.9) -> tuple[Array, Array]:
        """The places and headings of a subject that turns from the walls, and stays put between pairs of frames."""
        low, high = margin * self.length * (1 + 1j), self.corner - margin * self.length * (1 + 1j)
        place = complex(self.rng.uniform(low.real, high.real), self.rng.uniform(low.imag, high.imag))
        heading, turn, poses = self.rng.uniform(-3, 3), 0, []
        for frame in range(self.count):
            poses.append((place, heading))
            if any(start <= frame < stop for start, stop in rests):
                continue
            turn = 0.8 * turn + self.rng.normal(0, 0.04)
            ahead = place + 4 * self.speed * np.exp(1j * heading)
            if not (low.real < ahead.real < high.real and low.imag < ahead.imag < high.imag):
                turn = 0.3 * np.sign(np.sin(np.angle(self.corner / 2 - place) - heading))
            heading += turn
            place += self.speed * np.exp(1j * heading)
        places, headings = np.array(poses).T
        return places, headings.real

    def oval(
        self, frame: int, place: complex, heading: float, length: float, width: float, level: float, opacity: float = 1
    ) -> None:
        reach = max(length, width) / 2 + 2
        near = tuple(slice(max(int(at - reach), 0), max(int(at + reach) + 1, 0)) for at in (place.imag, place.real))
        local = (self.grid[near] - place) * np.exp(-1j * heading)
        cover = np.clip((1 - np.hypot(2 * local.real / length, 2 * local.imag / width)) * width / 2 + 0.5, 0, 1)
        self.frames[frame][near] += opacity * cover * (level - self.frames[frame][near])

    def animal(self, places: Array, headings: Array, scale: float = 1, share: float = 1, tail: bool = True) -> None:
        length, level = scale * self.length, self.shade(share)
        for frame, (place, heading) in enumerate(zip(places, headings, strict=True)):
            if np.isnan(place):
                continue
            forward = length * np.exp(1j * heading)
            if tail:
                self.oval(frame, place - 0.7 * forward, heading, 0.7 * length, 0.06 * length, level)
            self.oval(frame, place, heading, length, self.aspect * length, level)
            self.oval(frame, place + 0.3 * forward, heading, 0.25 * length, 0.2 * length, self.shade(0.9 * share))

    def filmed(self, *paths: Array, scales: Sequence[float] = (1,), light: Array | float = 1) -> Filmed:
        frames = (255 - self.frames if self.is_inverted else self.frames) * light
        frames += self.rng.uniform(1, 3) * self.rng.standard_normal(frames.shape, np.float32)
        places = np.stack(paths, axis=1)
        xy = np.where(np.isnan(places)[..., None], np.nan, np.stack([places.real, places.imag], axis=-1))
        lengths = self.length * np.broadcast_to(scales, places.shape[1])
        return Filmed(np.clip(np.rint(frames), 0, 255).astype(np.uint8), xy, lengths)


def bedding(rig: Rig) -> Filmed:
    rig.frames += rig.texture(rig.rng.uniform(4, 10), 0.8)
    digs = [(start, start + rig.count // 8) for start in (rig.count // 6, rig.count * 3 // 5)]
    places, headings = rig.walk(digs)
    for start, stop in digs:
        size, level = rig.length * rig.rng.uniform(0.8, 1.3), rig.shade(rig.rng.uniform(0.6, 0.95))
        for frame in range(start, rig.count):
            rig.oval(frame, places[start], 1, size, 0.75 * size, level, min((frame - start) / (stop - start), 1))
    for dropped in rig.rng.integers(0, rig.count, 6):
        for frame in range(dropped, rig.count):
            rig.oval(frame, places[dropped], 0, 0.2 * rig.length, 0.12 * rig.length, rig.level)
    rig.animal(places, headings)
    return rig.filmed(places)


def tether(rig: Rig) -> Filmed:
    places, headings = rig.walk([(rig.count * 2 // 5, rig.count * 7 // 10)])
    thickest, level = rig.length * rig.rng.uniform(0.1, 0.24), rig.shade(rig.rng.uniform(0.8, 1.1))
    for frame, head in enumerate(places + 0.3 * rig.length * np.exp(1j * headings)):
        top = rig.corner.real / 2 + rig.length * np.sin(frame / 9)
        along = np.linspace(0, 1, 9)
        line = top + (head - top) * along + 0.5 * rig.length * np.sin(np.pi * along) * np.sin(frame / 7)
        for share, start, step in zip(along, line, np.diff(line), strict=False):
            rig.oval(frame, start + step / 2, np.angle(step), 1.8 * abs(step) + 2, thickest * (1 - 0.6 * share), level)
    rig.animal(places, headings)
    return rig.filmed(places)


def shelter(rig: Rig) -> Filmed:
    enters = rig.count // 2
    places, headings = rig.walk([(enters, enters + rig.count // 4)])
    home, radius = places[enters], 0.85 * rig.length
    toy = places[np.abs(places[: enters // 2] - home).argmax()] + 0.3 * rig.length
    level = rig.shade(rig.rng.uniform(0.65, 0.9))
    for frame, place in enumerate(places):
        if abs(toy - place) < 0.65 * rig.length:
            toy = place + 0.65 * rig.length * np.exp(1j * np.angle(toy - place))
        rig.oval(frame, toy, 0, 0.7 * rig.length, 0.6 * rig.length, level)
    rig.animal(places, headings, tail=False)
    for frame in range(rig.count):
        rig.oval(frame, home, 0, 2 * radius, 2 * radius, rig.shade(-0.3))
    return rig.filmed(np.where(np.abs(places - home) < radius - 0.1 * rig.length, np.nan, places))


def wall_reflection(rig: Rig) -> Filmed:
    walks = [rig.walk(margin=1.05) for _ in range(2)]
    wall, share = 0.7 * rig.length, rig.rng.uniform(0.45, 0.72)
    for places, headings in walks:
        for x in (wall, rig.corner.real - wall):
            rig.animal(2 * x - places.conj(), np.pi - headings, share=share)
        for y in (wall, rig.corner.imag - wall):
            rig.animal(2j * y + places.conj(), -headings, share=share)
    for (places, headings), scale in zip(walks, (1, 0.9), strict=True):
        rig.animal(places, headings, scale)
    return rig.filmed(*(places for places, _ in walks), scales=(1, 0.9))


def put_in_late(rig: Rig) -> Filmed:
    arrives = int(rig.count * rig.rng.uniform(0.2, 0.6))
    places, headings = rig.walk([(0, arrives + 8)])
    places[:arrives] = np.nan
    rig.animal(places, headings)
    reach, level = places[arrives].imag - 0.2 * rig.length, rig.shade(rig.rng.uniform(0.4, 1))
    for frame in range(arrives - 14, arrives + 14):
        depth = reach * (1 - abs(frame - arrives) / 14) + 1
        rig.oval(frame, complex(places[arrives].real), np.pi / 2, 2 * depth, 1.3 * rig.length, level)
    return rig.filmed(places)


def two_floors(rig: Rig) -> Filmed:
    other = rig.floor - rig.rng.uniform(120, 145)
    rig.level = other + (rig.floor - other) * rig.rng.uniform(0.35, 0.65)
    rig.frames[:, :, : rig.size[1] // 2] += other - rig.floor
    places, headings = rig.walk()
    rig.animal(places, headings)
    return rig.filmed(places)


def dark_arm(rig: Rig) -> Filmed:
    places, headings = rig.walk()
    rig.animal(places, headings)
    edge = np.clip((np.arange(rig.size[1]) - rig.size[1] / 2) / rig.rng.uniform(2, 12), 0, 1)
    dimmest = rig.rng.uniform(0.2, 0.4)
    return rig.filmed(places, light=(dimmest + (1 - dimmest) * edge).astype(np.float32))


def arena_nudged(rig: Rig) -> Filmed:
    inset, wall = round(0.3 * rig.length), round(rig.length * rig.rng.uniform(0.15, 0.3))
    is_wall = np.zeros(rig.size, bool)
    is_wall[inset:-inset, inset:-inset] = True
    is_wall[inset + wall : -inset - wall, inset + wall : -inset - wall] = False
    rig.frames[:, is_wall] = rig.shade(rig.rng.uniform(0.7, 1))
    places, headings = rig.walk(margin=1.1)
    rig.animal(places, headings)
    nudged = int(rig.count * rig.rng.uniform(0.15, 0.8))
    x, y = np.rint(rig.length * rig.rng.uniform(0.1, 0.28, 2) * rig.rng.choice([-1, 1], 2)).astype(int)
    rig.frames[nudged:] = np.roll(rig.frames[nudged:], (y, x), (1, 2))
    places[nudged:] += complex(x, y)
    return rig.filmed(places)


def sizes(rig: Rig) -> Filmed:
    scales = (1.4, 1.4 / rig.rng.uniform(2, 4))
    walks = [rig.walk() for _ in scales]
    for (places, headings), scale in zip(walks, scales, strict=True):
        rig.animal(places, headings, scale)
    return rig.filmed(*(places for places, _ in walks), scales=scales)


def never_moves(rig: Rig) -> Filmed:
    """The still subject is either just like the other, or of another size and fidgets."""
    places, headings = rig.walk()
    scale, fidget = (1, 0) if rig.rng.random() < 0.5 else (rig.rng.uniform(1.2, 1.6), 0.04)
    time = np.arange(rig.count)
    still = rig.length * (1.2 + 1.2j + fidget * (np.sin(time / 5) + 1j * np.sin(time / 7)))
    rig.animal(still, 0.5 + 2 * fidget * np.sin(time / 11), scale)
    rig.animal(places, headings)
    return rig.filmed(places, still, scales=(1, scale))


def meetings(rig: Rig) -> Filmed:
    """Three subjects that differ a little in size or shade, and pass over each other."""
    walks = [rig.walk(margin=1.3) for _ in range(3)]
    scales = (1, 0.85, 1)
    for (places, headings), scale, share in zip(walks, scales, (1, 1, 0.85), strict=True):
        rig.animal(places, headings, scale, share)
    return rig.filmed(*(places for places, _ in walks), scales=scales)


def twins(rig: Rig) -> Filmed:
    """Two subjects that look the same."""
    walks = [rig.walk() for _ in range(2)]
    for places, headings in walks:
        rig.animal(places, headings)
    return rig.filmed(*(places for places, _ in walks))


def sleeper(rig: Rig) -> Filmed:
    """A subject that sleeps for most of the time, under the bars of a lid."""
    falls_asleep = int(rig.count * rig.rng.uniform(0, 0.25))
    places, headings = rig.walk([(falls_asleep, falls_asleep + rig.count * 3 // 4)])
    rig.animal(places, headings)
    rig.frames[:, :, :: round(rig.length * rig.rng.uniform(0.3, 0.6))] = rig.shade(rig.rng.uniform(-0.3, 0.9))
    return rig.filmed(places)


def hooded(rig: Rig) -> Filmed:
    """A subject with a dark front and a pale rear, on a floor between the two."""
    rig.frames += 128 - rig.floor
    rig.floor, rig.level = 128, rig.rng.uniform(20, 60)
    places, headings = rig.walk()
    rig.animal(places, headings)
    pale, share = rig.rng.uniform(180, 235), rig.rng.uniform(0.5, 0.7)
    for frame, (place, heading) in enumerate(zip(places, headings, strict=True)):
        rear = place - (1 - share) / 2 * rig.length * np.exp(1j * heading)
        rig.oval(frame, rear, heading, share * rig.length, 1.05 * rig.aspect * rig.length, pale)
    return rig.filmed(places)


_KINDS = (bedding, tether, shelter, wall_reflection, put_in_late, two_floors, dark_arm, arena_nudged)
KINDS = {kind.__name__: kind for kind in (*_KINDS, sizes, never_moves, meetings, twins, sleeper, hooded)}


def troubled(kind: str, seed: int, frames: int = 300, rig: type[Rig] = Rig) -> Filmed:
    return KINDS[kind](rig([seed, list(KINDS).index(kind)], frames))
