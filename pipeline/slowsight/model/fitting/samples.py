"""Pairs of patches drawn independently, and the tasks that fetch their codes. Their number is bounded.

The footage is taken as a stationary process that picks a clip, each as likely as any other, and then a time.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.engines.graph import Task
from slowsight.hierarchy.geometry import Window
from slowsight.hierarchy.jitter import TURNS, jitter, turned
from slowsight.hierarchy.network import Hierarchy
from slowsight.model.fitting.footage import Clip, Labelled, Starts, random
from slowsight.model.fitting.patch_reading import ClipPatches, read_patches
from slowsight.settings.fitting import Jitter

# One task reads patches of at most this many pixels in all, from at most this many clips.
_TASK_PIXELS = 1 << 21
_TASK_CLIPS = 128


@dataclass(frozen=True, eq=False)
class Pairs:
    """For each pair, the clip and frame of both ends, ``(2, n)``, and the position that they share, ``(n,)``."""

    clips: Sequence[Clip]
    clip: Array
    frame: Array
    position: Array

    def __add__(self, other: "Pairs") -> "Pairs":
        return Pairs(
            clips=self.clips,
            clip=np.hstack([self.clip, other.clip]),
            frame=np.hstack([self.frame, other.frame]),
            position=np.concatenate([self.position, other.position]),
        )


def similar_pairs(footage: Sequence[Starts], n: int, positions: int, rng: np.random.Generator) -> Pairs:
    """Draw n pairs (F₀, F_τ), whose ends are one lag apart in one clip."""
    clip = rng.integers(len(footage), size=n)
    first = _random_starts(footage, clip, rng)
    second = first + _lags(footage)[clip]
    return Pairs(
        clips=[starts.clip for starts in footage],
        clip=np.stack([clip, clip]),
        frame=np.stack([first, second]),
        position=rng.integers(positions, size=n),
    )


def dissimilar_pairs(
    footage: Sequence[Starts], n: int, positions: int, rng: np.random.Generator, *, two_clips: bool = False
) -> Pairs:
    """Draw n pairs (F₀, F₀′), whose ends are independent.

    With ``two_clips``, the ends come from different clips, as they would in an endless corpus.
    """
    clip = rng.integers(len(footage), size=(2, n))
    if two_clips:
        clip[1] = (clip[0] + rng.integers(1, len(footage), size=n)) % len(footage)
    # Either end of a similar pair will do, and together they reach the frames at the end of a shot.
    takes_second_end = rng.integers(2, size=(2, n)) == 1
    first = _random_starts(footage, clip, rng)
    return Pairs(
        clips=[starts.clip for starts in footage],
        clip=clip,
        frame=np.where(takes_second_end, first + _lags(footage)[clip], first),
        position=rng.integers(positions, size=n),
    )


def both_kinds(footage: Sequence[Starts], n: int, positions: int, rng: np.random.Generator) -> Pairs:
    """Draw n dissimilar pairs, followed by n similar pairs."""
    return dissimilar_pairs(footage, n, positions, rng) + similar_pairs(footage, n, positions, rng)


def _lags(footage: Sequence[Starts]) -> Array:
    return np.array([starts.lag for starts in footage])


def _random_starts(footage: Sequence[Starts], clip: Array, rng: np.random.Generator) -> Array:
    """Draw, for each entry of ``clip``, a frame of that clip that begins a similar pair."""
    start_counts = np.array([len(starts) for starts in footage])
    numbers = rng.integers(start_counts[clip])
    frames = np.empty_like(numbers)
    for index in np.unique(clip):
        in_clip = clip == index
        frames[in_clip] = footage[index][numbers[in_clip]]
    return frames


class LabelledFrames(NamedTuple):
    """Whole frames with labels. They are laid out as ``pairs`` only so that `fetch` can read them."""

    pairs: Pairs
    range: Array  # The number of each frame's labelled range.
    clip: Array  # The number of each frame's clip.
    label: Array  # The number of each frame's label.
    label_shares: Array  # The chance that a frame has each label.


def labelled_frames(ranges: Sequence[Labelled], n: int, rng: np.random.Generator) -> LabelledFrames:
    """Draw 2n frames: a clip, each as likely as any other, and then a labelled frame of that clip."""
    stretches = [labelled.stretch for labelled in ranges]
    clip_numbers: dict[str, int] = {}
    for stretch in stretches:
        clip_numbers.setdefault(stretch.clip.name, len(clip_numbers))
    range_clip = np.array([clip_numbers[stretch.clip.name] for stretch in stretches])
    _, range_label = np.unique([labelled.label for labelled in ranges], return_inverse=True)
    range_start = np.array([stretch.start for stretch in stretches])
    range_length = np.array([stretch.stop - stretch.start for stretch in stretches])

    share_of_clip = range_length / np.bincount(range_clip, range_length)[range_clip]
    chosen = rng.choice(len(stretches), (2, n), p=share_of_clip / share_of_clip.sum())
    frame = range_start[chosen] + rng.integers(range_length[chosen])

    pairs = Pairs([stretch.clip for stretch in stretches], chosen, frame, position=np.zeros(n, np.int64))
    frame_range = chosen.ravel()
    label_shares = np.bincount(range_label, share_of_clip) / share_of_clip.sum()
    return LabelledFrames(pairs, frame_range, range_clip[frame_range], range_label[frame_range], label_shares)


@dataclass(frozen=True)
class Reading:
    """How tasks turn addresses into codes: cut out ``field``, jitter it, and pass it up through ``layers``."""

    layers: Task[Hierarchy]
    field: Window
    jitter: Jitter | None = None
    key: str = ""


# The columns of a table of patches' addresses.
_CLIP, _FRAME, _POSITION, _TURN = range(4)


def fetch(pairs: Pairs, reading: Reading) -> Task[Array]:
    """Return the task that gives the grid of codes over each patch: ``(2, n, rows, columns, features)``."""
    patches, patch_of_end = _sorted_addresses(pairs, reading)
    tasks = []
    for number, batch in enumerate(_batches(patches, reading.field)):
        reads = []
        for rows in batch:
            clip = pairs.clips[rows[0, _CLIP]]
            reads.append(ClipPatches.of(clip, rows[:, _FRAME], rows[:, _POSITION]))
        task = Task(
            _patch_codes,
            reading.layers,
            reads=reads,
            turns=np.concatenate(batch)[:, _TURN],
            field=reading.field,
            amounts=reading.jitter,
            key=f"{reading.key}:{number}",
        )
        tasks.append(task)
    return Task(_arrange, *tasks, patch_of_end=patch_of_end.reshape(2, -1))


def _sorted_addresses(pairs: Pairs, reading: Reading) -> tuple[Array, Array]:
    """Return the table of patches to read, sorted by clip and frame, and the row of each end of each pair."""
    turns = np.zeros(pairs.clip.shape, np.int64)
    if reading.jitter:
        turns = random(reading.key, "turns").integers(TURNS, size=pairs.clip.shape)
        same_clip = pairs.clip[0] == pairs.clip[1]
        turns[1, same_clip] = turns[0, same_clip]
    addresses = np.column_stack([pairs.clip.ravel(), pairs.frame.ravel(), np.tile(pairs.position, 2), turns.ravel()])
    order = np.lexsort(addresses.T[::-1])
    in_order = addresses[order]
    is_read = np.ones(len(order), bool)
    if not reading.jitter:  # With jitter, each reading of an address differs, so repeated addresses stay.
        is_read[1:] = np.diff(in_order, axis=0).any(axis=1)
    rows = np.cumsum(is_read) - 1
    return in_order[is_read], rows[np.argsort(order)]


def _batches(patches: Array, field: Window) -> Iterator[list[Array]]:
    """Yield one task's rows of the sorted table at a time, as a list with one array for each clip."""
    task_patches = max(1, _TASK_PIXELS // (field.size[0] * field.size[1]))
    for start in range(0, len(patches), task_patches):
        rows = patches[start : start + task_patches]
        clip_changes = np.flatnonzero(np.diff(rows[:, _CLIP])) + 1
        by_clip = np.split(rows, clip_changes)
        for first_clip in range(0, len(by_clip), _TASK_CLIPS):
            yield by_clip[first_clip : first_clip + _TASK_CLIPS]


def _patch_codes(
    layers: Hierarchy, reads: list[ClipPatches], turns: Array, field: Window, amounts: Jitter | None, key: str
) -> Array:
    pixels = read_patches(reads, field)
    return layers(jittered(pixels, turns, amounts, random(key)))


def _arrange(*codes: Array, patch_of_end: Array) -> Array:
    arranged: Array = np.concatenate(codes)[patch_of_end]
    return arranged


def jittered(pixels: Array, turns: Array, amounts: Jitter | None, rng: np.random.Generator) -> Array:
    """Return the patches turned and jittered by these amounts, or unchanged if there are none."""
    if not amounts:
        return pixels
    if amounts.turn:
        pixels = turned(pixels, turns)
    return jitter(pixels, rng, crop=amounts.crop, gamma=amounts.gamma, gain=amounts.gain)
