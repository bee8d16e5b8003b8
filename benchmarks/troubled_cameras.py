"""Generated minutes from a fixed camera, each with visitors and one thing that troubles a detector of events."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from slowsight.core.arrays import Array

RATE = 10
_SECONDS = 60
_HEIGHT, _WIDTH = 96, 128
_TIMES = np.arange(_SECONDS * RATE) / RATE
_Y, _X = np.indices((_HEIGHT, _WIDTH), np.float32)


class Case(NamedTuple):
    """Frames at `RATE`, and the start and end of each visit in seconds."""

    frames: Array
    visits: list[tuple[float, float]]


def case(kind: str, seed: int) -> Case:
    """Return a minute with two visitors and one of `TROUBLES`."""
    rng = np.random.default_rng([seed, list(TROUBLES).index(kind)])
    frames = np.repeat(_scene(rng)[None], len(_TIMES), axis=0)
    visits = []
    for earliest in (5, 42):
        start = round(earliest + rng.uniform(0, 8), 1)
        visits.append((start, start + round(rng.uniform(3, 6), 1)))
    if kind == "stay":
        visits = [(visits[0][0], visits[1][1])]
    for start, end in visits:
        _walk(frames, rng, start, end, radius=1.8 if kind == "small" else rng.uniform(4, 7))
    TROUBLES[kind](frames, rng)
    frames += rng.standard_normal(frames.shape, np.float32) * rng.uniform(2, 5)
    return Case(frames.clip(0, 255).astype(np.uint8), visits)


def _texture(rng: np.random.Generator, blur: float) -> Array:
    texture = ndimage.gaussian_filter(rng.standard_normal((_HEIGHT, _WIDTH), np.float32), blur)
    unit: Array = texture / texture.std()
    return unit


def _scene(rng: np.random.Generator) -> Array:
    scene = 120 + 14 * _texture(rng, 8) + 6 * _texture(rng, 1.5)
    for _ in range(6):
        top, left = rng.integers(0, [_HEIGHT - 20, _WIDTH - 20])
        height, width = rng.integers(8, 35, 2)
        scene[top : top + height, left : left + width] += rng.uniform(-35, 35)
    return scene


def _during(start: float, end: float) -> Array:
    return np.arange(round(start * RATE), min(round(end * RATE), len(_TIMES)))


def _walk(frames: Array, rng: np.random.Generator, start: float, end: float, radius: float) -> None:
    """Draw a visitor who crosses the picture in six seconds at most, and spends any more time standing halfway."""
    numbers = _during(start, end)
    half = min(3 * RATE, len(numbers) / 2 - 0.5)
    shares = np.interp(np.arange(len(numbers)), [0, half, len(numbers) - half, len(numbers)], [0, 0.5, 0.5, 1])
    columns = _WIDTH * shares if rng.random() < 0.5 else _WIDTH * (1 - shares)
    row = rng.uniform(0.55, 0.8) * _HEIGHT
    shade = rng.choice([rng.uniform(20, 60), rng.uniform(185, 230)])
    tallness = 1 if radius < 2 else 2.5
    for number, column in zip(numbers, columns, strict=True):
        cover = np.clip(radius + 0.5 - np.hypot(_X - column, (_Y - row) / tallness), 0, 1)
        frames[number] += cover * (shade - frames[number])


def _nothing(frames: Array, rng: np.random.Generator) -> None:
    """Leave the footage as it is, where the trouble is the visitor."""


def _clock(frames: Array, rng: np.random.Generator) -> None:
    turn = rng.integers(3, _SECONDS - 3)  # The second at which every digit changes.
    for second in range(_SECONDS):
        minutes, seconds = divmod(36000 + second - turn, 60)
        picture = Image.new("L", (2 * _WIDTH, 2 * _HEIGHT))
        ImageDraw.Draw(picture).text((6, 4), f"2026-03-01 {minutes // 60:02}:{minutes % 60:02}:{seconds:02}", 255)
        cover = np.asarray(picture.reduce(2)) / 255
        frames[_during(second, second + 1)] += cover * (255 - frames[second * RATE])


def _infrared(frames: Array, rng: np.random.Generator) -> None:
    after = _during(rng.uniform(20, 41), _SECONDS)
    lamp = 1.2 - np.hypot(_X / _WIDTH - 0.5, _Y / _HEIGHT - 0.5)
    frames[after] = lamp * (0.6 * frames[after] + 40 + 16 * _texture(rng, 3))


def _knock(frames: Array, rng: np.random.Generator) -> None:
    after = _during(rng.uniform(20, 41), _SECONDS)
    frames[after] = np.roll(frames[after], rng.integers(3, 9, 2), axis=(1, 2))


def _lamp(frames: Array, rng: np.random.Generator) -> None:
    start = rng.uniform(8, 30)
    beam = np.exp(-((_X - rng.uniform(0, _WIDTH)) ** 2 + _Y**2) / 90**2)
    frames *= 0.35
    frames[_during(start, start + rng.uniform(8, 15))] *= 1 + 2.5 * beam


def _cloud(frames: Array, rng: np.random.Generator) -> None:
    front = (_TIMES[:, None, None] - rng.uniform(20, 40)) / 4 - _X / _WIDTH
    frames *= (1 - 0.45 * np.exp(-(front**2))).astype(np.float32)


def _torn(frames: Array, rng: np.random.Generator) -> None:
    for number in rng.choice(len(frames), 5):
        row = rng.integers(10, _HEIGHT // 2)
        frames[number, row:] = frames[number, row]


def _tree(frames: Array, rng: np.random.Generator) -> None:
    leaves = 110 + 35 * _texture(rng, 1.5)
    wind = np.abs(ndimage.gaussian_filter(rng.normal(size=len(frames)), 25))
    sway = (0.5 + 2 * wind / wind.max()) * np.sin(5 * _TIMES + rng.normal(size=len(frames)).cumsum() / 4)
    crown = np.hypot(_X - _WIDTH * 0.8, _Y - 15) < 26
    bend = 1 + 0.5 * _texture(rng, 6)[crown]
    for frame, shift in zip(frames, sway, strict=True):
        frame[crown] = ndimage.map_coordinates(leaves, [_Y[crown], _X[crown] + shift * bend], order=1, mode="mirror")


def _rain(frames: Array, rng: np.random.Generator) -> None:
    start = rng.uniform(20, 25)
    for number in _during(start, start + rng.uniform(8, 16)):
        for top, left in rng.integers(0, [_HEIGHT, _WIDTH], (rng.integers(5, 20), 2)):
            frames[number, top : top + 7, left] += 60


def _shake(frames: Array, rng: np.random.Generator) -> None:
    for frame in frames:
        frame[:] = ndimage.shift(frame, rng.normal(0, 0.6, 2), order=1, mode="nearest")


def _flicker(frames: Array, rng: np.random.Generator) -> None:
    bands = np.sin(_Y[:, :1] / 12 + _TIMES[:, None, None] * rng.uniform(2, 9))
    frames *= (1 + 0.08 * bands).astype(np.float32)


def _gain(frames: Array, rng: np.random.Generator) -> None:
    start = rng.uniform(20, 25)
    noisy = _during(start, start + rng.uniform(8, 16))
    frames[noisy] += 20 * rng.standard_normal(frames[noisy].shape, np.float32)


def _fog(frames: Array, rng: np.random.Generator) -> None:
    thickness = 0.6 * np.exp(-(((_TIMES - rng.uniform(20, 45)) / 12) ** 2))
    frames += thickness[:, None, None].astype(np.float32) * (190 - frames)


def _focus(frames: Array, rng: np.random.Generator) -> None:
    start = rng.uniform(20, 35)
    for step, number in enumerate(_during(start, start + 3)):
        frames[number] = ndimage.gaussian_filter(frames[number], 3 * np.sin(np.pi * step / (3 * RATE)))


def _snow(frames: Array, rng: np.random.Generator) -> None:
    start = rng.uniform(15, 25)
    flakes = 150.0 * (rng.random((_HEIGHT, _WIDTH)) < 0.004)
    for number in _during(start, start + rng.uniform(10, 30)):
        frames[number] += np.roll(flakes, (2 * number, number // 2), axis=(0, 1))


def _exposure(frames: Array, rng: np.random.Generator) -> None:
    start = rng.uniform(8, 35)
    frames[_during(start, start + rng.uniform(5, 15))] *= 1.8


TROUBLES: dict[str, Callable[[Array, np.random.Generator], None]] = {
    "clock": _clock,
    "infrared": _infrared,
    "knock": _knock,
    "lamp": _lamp,
    "torn": _torn,
    "tree": _tree,
    "rain": _rain,
    "small": _nothing,
    "stay": _nothing,
    "cloud": _cloud,
    "shake": _shake,
    "flicker": _flicker,
    "gain": _gain,
    "fog": _fog,
    "focus": _focus,
    "snow": _snow,
    "exposure": _exposure,
}
