"""Pairs of patches drawn independently, and the tasks that fetch their codes. Their number is bounded.

The footage is taken as a stationary process that picks a clip, each as likely as any other, and then a time.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slowsight.engines.graph import Task
from slowsight.engines.threads import stop_if_cancelled
from slowsight.fitting.footage import Clip, Frames, Labelled, Starts, random
from slowsight.hierarchy import Array
from slowsight.hierarchy.geometry import Window, crop
from slowsight.hierarchy.jitter import TURNS, jitter, turned
from slowsight.hierarchy.network import Hierarchy
from slowsight.settings.fitting import Jitter

_TASK_PIXELS = 1 << 21
_TASK_CLIPS = 128
_FRAMES_AT_ONCE = 128


@dataclass(frozen=True, eq=False)
class Pairs:
    """For each pair, the clip and frame of both ends, ``(2, n)``, and the position that they share, ``(n,)``."""

    clips: Sequence[Clip]
    clip: Array
    frame: Array
    position: Array

    def __add__(self, other: "Pairs") -> "Pairs":
        ends = np.hstack([self.clip, other.clip]), np.hstack([self.frame, other.frame])
        return Pairs(self.clips, *ends, np.concatenate([self.position, other.position]))


def similar_pairs(footage: Sequence[Starts], n: int, positions: int, rng: np.random.Generator) -> Pairs:
    """(F₀, F_τ): one lag apart in one clip."""
    clip = rng.integers(len(footage), size=n)
    first = _random_starts(footage, clip, rng)
    lag = np.array([starts.lag for starts in footage])[clip]
    return Pairs(
        [starts.clip for starts in footage],
        np.stack([clip, clip]),
        np.stack([first, first + lag]),
        rng.integers(positions, size=n),
    )


def dissimilar_pairs(
    footage: Sequence[Starts], n: int, positions: int, rng: np.random.Generator, *, two_clips: bool = False
) -> Pairs:
    """(F₀, F₀′): independent. With ``two_clips``, from different clips, as in a corpus without end."""
    clip = rng.integers(len(footage), size=(2, n))
    if two_clips:
        clip[1] = (clip[0] + rng.integers(1, len(footage), size=n)) % len(footage)
    # Either end of a similar pair will do, and together they reach the frames at the end of a shot.
    late = np.array([starts.lag for starts in footage])[clip] * rng.integers(2, size=(2, n))
    return Pairs(
        [starts.clip for starts in footage],
        clip,
        _random_starts(footage, clip, rng) + late,
        rng.integers(positions, size=n),
    )


def both_kinds(footage: Sequence[Starts], n: int, positions: int, rng: np.random.Generator) -> Pairs:
    """n dissimilar pairs, and then n similar ones."""
    return dissimilar_pairs(footage, n, positions, rng) + similar_pairs(footage, n, positions, rng)


class LabelledFrames(NamedTuple):
    """Whole frames, laid out as ``pairs`` only to be fetched, and the numbers of each one's range, clip and label."""

    pairs: Pairs
    range: Array
    clip: Array
    label: Array
    label_shares: Array  # The chance that a frame has each label.


def labelled_frames(ranges: Sequence[Labelled], n: int, rng: np.random.Generator) -> LabelledFrames:
    """Draw 2n frames: a clip, each as likely as any other, and then a labelled frame of it."""
    stretches, numbers = [each.stretch for each in ranges], dict[str, int]()
    clip = np.array([numbers.setdefault(stretch.clip.name, len(numbers)) for stretch in stretches])
    _, label = np.unique([each.label for each in ranges], return_inverse=True)
    lengths = np.array([stretch.stop - stretch.start for stretch in stretches])
    chance = lengths / np.bincount(clip, lengths)[clip]
    which = rng.choice(len(stretches), (2, n), p=chance / chance.sum())
    frame = np.array([stretch.start for stretch in stretches])[which] + rng.integers(lengths[which])
    pairs, flat = Pairs([stretch.clip for stretch in stretches], which, frame, np.zeros(n, np.int64)), which.ravel()
    return LabelledFrames(pairs, flat, clip[flat], label[flat], np.bincount(label, chance) / chance.sum())


def _random_starts(footage: Sequence[Starts], clip: Array, rng: np.random.Generator) -> Array:
    frames = rng.integers(np.array([len(starts) for starts in footage])[clip])
    for index in np.unique(clip):
        frames[clip == index] = footage[index][frames[clip == index]]
    return frames


@dataclass(frozen=True)
class Reading:
    """How tasks turn addresses into codes: cut out ``field``, jitter it, and pass it up through ``layers``."""

    layers: Task[Hierarchy]
    field: Window
    jitter: Jitter | None = None
    key: str = ""


def fetch(pairs: Pairs, reading: Reading) -> Task[Array]:
    """The grid of codes over each patch: ``(2, n, rows, columns, features)``."""
    wanted = np.column_stack([pairs.clip.ravel(), pairs.frame.ravel(), np.tile(pairs.position, 2)])
    wanted = np.pad(wanted, ((0, 0), (0, 1)))
    if reading.jitter:  # Every draw is then a different patch.
        turns = random(reading.key, "turns").integers(TURNS, size=pairs.clip.shape)
        turns[1] = np.where(pairs.clip[0] == pairs.clip[1], turns[0], turns[1])
        wanted[:, 3] = turns.ravel()
        order = np.lexsort(wanted.T[::-1])
        patches, place = wanted[order], np.argsort(order)
    else:
        patches, place = np.unique(wanted, axis=0, return_inverse=True)
    tasks = [
        Task(
            _patch_codes,
            reading.layers,
            reads=[(pairs.clips[rows[0, 0]].frames, rows[:, 1], rows[:, 2]) for rows in batch],
            turns=np.concatenate(batch)[:, 3],
            field=reading.field,
            amounts=reading.jitter,
            key=f"{reading.key}:{number}",
        )
        for number, batch in enumerate(_batches(patches, reading.field))
    ]
    return Task(_arrange, *tasks, place=place.reshape(2, -1))


def _batches(patches: Array, field: Window) -> Iterator[list[Array]]:
    """Cut sorted rows of (clip, frame, position, turn) into a task's worth at a time, divided by clip."""
    step = max(1, _TASK_PIXELS // (field.size[0] * field.size[1]))
    for start in range(0, len(patches), step):
        rows = patches[start : start + step]
        by_clip = np.split(rows, np.flatnonzero(np.diff(rows[:, 0])) + 1)
        yield from (by_clip[i : i + _TASK_CLIPS] for i in range(0, len(by_clip), _TASK_CLIPS))


def _patch_codes(
    layers: Hierarchy,
    reads: list[tuple[Frames, Array, Array]],
    turns: Array,
    field: Window,
    amounts: Jitter | None,
    key: str,
) -> Array:
    pixels = np.concatenate([read_patches(*read, field) for read in reads])
    return layers(jittered(pixels, turns, amounts, random(key)))


def _arrange(*codes: Array, place: Array) -> Array:
    arranged: Array = np.concatenate(codes)[place]
    return arranged


def read_patches(frames: Frames, index: Array, position: Array, field: Window) -> Array:
    """The pixels of patches of one clip. Each frame is read once, and few are held at a time."""
    needed, which = np.unique(index, return_inverse=True)
    parts, places = [], []
    for start in range(0, len(needed), _FRAMES_AT_ONCE):
        stop_if_cancelled()
        places.append(here := np.flatnonzero(which // _FRAMES_AT_ONCE == start // _FRAMES_AT_ONCE))
        parts.append(crop(frames[needed[start : start + _FRAMES_AT_ONCE]], which[here] - start, position[here], field))
    patches: Array = np.concatenate(parts)[np.argsort(np.concatenate(places))]
    return patches


def jittered(pixels: Array, turns: Array, amounts: Jitter | None, rng: np.random.Generator) -> Array:
    if not amounts:
        return pixels
    pixels = turned(pixels, turns) if amounts.turn else pixels
    return jitter(pixels, rng, crop=amounts.crop, gamma=amounts.gamma, gain=amounts.gain)
