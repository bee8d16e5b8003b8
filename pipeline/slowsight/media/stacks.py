"""Arrays of any dimensions as clips: time is one axis, colour and depth make a frame, and the rest tell clips apart."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from slowsight.media import framing
from slowsight.media.axes import resolved
from slowsight.media.recording import (
    Options,
    Picture,
    Pixels,
    Recording,
    UnreadableError,
    check_frame_size,
    check_planes,
    spread,
)
from slowsight.media.sources import Hints

_BLOCK_BYTES = 1 << 25
_MOST_BLOCK_BYTES = 1 << 29
_MOST_FRAME_VALUES = 1 << 32
_MOST_CLIPS = 1 << 16


class Planes:
    """An array that takes one slice for each axis, and reads only the planes that it needs.

    ``table`` has the number of the plane at each place on the outer axes, and ``read`` gives one, of shape ``inner``.
    """

    def __init__(self, table: Pixels, inner: Sequence[int], dtype: Any, read: Callable[[int], Pixels]) -> None:
        self._table, self._inner, self._read = table, tuple(inner), read
        self.shape, self.dtype = (*table.shape, *inner), np.dtype(dtype)
        if math.prod(inner) > _MOST_FRAME_VALUES:
            raise UnreadableError(f"its planes of shape {self._inner} are too large to read; downscale it first")

    def __getitem__(self, index: tuple[slice, ...]) -> Pixels:
        numbers, within = np.asarray(self._table[index[: self._table.ndim]]), index[self._table.ndim :]
        sides = [len(range(*part.indices(length))) for part, length in zip(within, self._inner, strict=True)]
        block = np.empty((*numbers.shape, *sides), self.dtype)
        for place, number in np.ndenumerate(numbers):
            block[place] = self._read(int(number)).reshape(self._inner)[within]
        return block


def numbered(shape: Sequence[int]) -> Pixels:
    """Return the table for planes that lie in the order of their axes."""
    check_planes(math.prod(shape))
    return np.arange(math.prod(shape), dtype=np.int32).reshape(shape)


@dataclass(frozen=True)
class Stack:
    """Anything that slices like an array, with its axes and the seconds of each step of T, if known.

    ``present`` says which planes were recorded, if some were not. It spans the first of the array's axes.
    ``times_apart`` has the times of each position on the axis R, where those differ.
    """

    array: Any
    axes: str
    times: Sequence[float] | None = None
    name: str = ""
    facts: Mapping[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()
    present: Pixels | None = None
    times_apart: Sequence[Sequence[float] | None] = ()

    @classmethod
    def of(cls, array: Any, own: str, hints: Hints, notes: Sequence[str] = (), **more: Any) -> "Stack":
        """Return the stack with the axes that were stated, or else its ``own``, or else a guess."""
        axes, doubts = resolved(array.shape, own, hints.axes)
        stack = cls(array, axes, notes=[*notes, *doubts], **more)
        check_planes(stack.length)
        return stack if axes.find("T") == own.find("T") or not own else replace(stack, times=None)

    @property
    def length(self) -> int:
        """The number of time points."""
        return int(self.array.shape[self.axes.index("T")]) if "T" in self.axes else 0

    def every(self, seconds: float | None) -> "Stack":
        """Return the stack with so many seconds between its time points, unless it has times of its own."""
        if self.times or not (seconds and self.length and 0 < seconds < math.inf):
            return self
        return replace(self, times=(np.arange(self.length) * seconds).tolist())

    def recordings(self) -> list[Recording]:
        shape, dtype = tuple(self.array.shape), np.dtype(self.array.dtype)
        if dtype.kind not in "biuf":
            raise UnreadableError(f"its values are {dtype}, not real numbers")
        if 0 in shape:
            raise UnreadableError(f"it is empty, of shape {shape}")
        size = shape[self.axes.index("Y")], shape[self.axes.index("X")]
        check_frame_size(*size)
        long = [axis for axis, length in enumerate(shape) if length > 1]
        time = next((axis for letters in ("T", "QI", "Z") for axis in long[::-1] if self.axes[axis] in letters), None)
        apart = [axis for axis in long if axis != time and self.axes[axis] not in "ZCSYX"]
        length, clips = 1 if time is None else shape[time], math.prod(shape[axis] for axis in apart)
        check_planes(length)
        if clips > _MOST_CLIPS or math.prod(shape) // (length * clips) > _MOST_FRAME_VALUES:
            raise UnreadableError(
                f"its shape {shape} exceeds the limit of {_MOST_CLIPS:,} clips, or of {_MOST_FRAME_VALUES:,} values in "
                "one time point; check its `axes`, or split it"
            )

        facts = {"source_size": size, "bits": 8 * dtype.itemsize, "axes": self.axes, **self.facts}
        found, notes = [], self._notes(time, long)
        for place in np.ndindex(*(shape[axis] for axis in apart)):
            fixed = dict(zip(apart, place, strict=True))
            if len(numbers := self._recorded(time, fixed, length)):
                part = ".".join(filter(None, [self.name, *map(str, place)]))
                found.append(
                    replace(self._recording(time, fixed, numbers), part=part, facts=dict(facts), notes=[*notes])
                )
                if len(numbers) < length:
                    found[-1].note(f"was stopped early or split, and has {len(numbers):,} of its {length:,} frames")
        if not found:
            raise UnreadableError("it has no whole frame: its planes are missing or lie in other files")
        if len(found) < clips:
            found[0].note(f"was stopped early or split, and has {len(found):,} of its {clips:,} positions")
        return found

    def _notes(self, time: int | None, long: Sequence[int]) -> list[str]:
        notes, shape = [], self.array.shape
        if time is not None and self.axes[time] == "Z":
            notes.append(f"has no time axis, so its {shape[time]} slices were read as frames")
        elif any(self.axes[axis] == "Z" for axis in long):
            notes.append("has depth as well as time; each frame is the maximum over depth")
        if "S" in self.axes and shape[self.axes.index("S")] in (2, 4):
            notes.append("was drawn over black, with its last channel as opacity; for stains, name that axis channel")
        return [*notes, *self.notes]

    def _recorded(self, time: int | None, fixed: dict[int, int], length: int) -> Sequence[int]:
        """Return the numbers of a clip's frames of which every plane is there."""
        if self.present is None:
            return range(length)
        present = self.present[tuple(self._index(fixed)[: self.present.ndim])]
        whole = present.all(axis=tuple(axis for axis in range(present.ndim) if axis != time))
        return np.flatnonzero(np.broadcast_to(whole, length)).tolist()

    def _times(self, time: int | None, fixed: dict[int, int]) -> Sequence[float] | None:
        if time is None or self.axes[time] != "T":
            return None
        return (self.times_apart[fixed[self.axes.index("R")]] if self.times_apart else None) or self.times

    def _recording(self, time: int | None, fixed: dict[int, int], numbers: Sequence[int]) -> Recording:
        times = self._times(time, fixed)
        seconds = times[numbers[-1]] - times[numbers[0]] if times else None
        pictures = partial(self._pictures, time, fixed, numbers)
        return Recording(
            pictures,
            lambda: (len(numbers), seconds),
            some=partial(self._some, time, fixed, numbers),
            stamps=lambda: [times[number] if times else None for number in numbers],
            resume=pictures,
            clock="its metadata" if times else "",
        )

    def _some(
        self, time: int | None, fixed: dict[int, int], numbers: Sequence[int], most: int
    ) -> Iterator[tuple[int, Picture]]:
        for number in spread(len(numbers), most):
            index = self._index(fixed if time is None else fixed | {time: numbers[number]})
            yield number, Picture(None, partial(_render, self._arranged(np.asarray(self.array[tuple(index)]), time)[0]))

    def _index(self, fixed: dict[int, int]) -> list[slice]:
        return [slice(fixed[axis], fixed[axis] + 1) if axis in fixed else slice(None) for axis in range(len(self.axes))]

    def _pictures(
        self, time: int | None, fixed: dict[int, int], numbers: Sequence[int], first: int = 0
    ) -> Iterator[Picture]:
        shape, index = self.array.shape, self._index(fixed)
        inner = [axis for axis in range(len(shape)) if axis != time and axis not in fixed]
        frame_bytes = math.prod(shape[axis] for axis in inner) * np.dtype(self.array.dtype).itemsize
        step = max(1, _BLOCK_BYTES // frame_bytes)
        if time is not None and (chunks := getattr(self.array, "chunksize", getattr(self.array, "chunks", None))):
            # Whole chunks, so that each is decompressed or computed once.
            step = min(max(1, step // chunks[time]) * chunks[time], max(1, _MOST_BLOCK_BYTES // frame_bytes))
        times = self._times(time, fixed)
        for start, stop in _blocks(numbers[first:], step):
            if time is not None:
                index[time] = slice(start, stop)
            for offset, planes in enumerate(self._arranged(np.asarray(self.array[tuple(index)]), time)):
                seconds = None if times is None else float(times[start + offset])
                yield Picture(seconds, partial(_render, planes))

    def _arranged(self, block: Pixels, time: int | None) -> Pixels:
        """The block as ``(time, y, x, channels, samples)``."""
        block = block.astype(np.uint8) * np.uint8(255) if block.dtype == bool else block
        letters = ["t" if axis == time else letter for axis, letter in enumerate(self.axes)]
        if depth := tuple(axis for axis, letter in enumerate(letters) if letter == "Z"):
            block = block.max(axis=depth, keepdims=True)
        order = sorted(range(block.ndim), key=lambda axis: "tYXCS".find(letters[axis]))
        return block.transpose(order).reshape([block.shape[letters.index(x)] if x in letters else 1 for x in "tYXCS"])


def _blocks(numbers: Sequence[int], most: int) -> Iterator[tuple[int, int]]:
    """Yield the start and stop of runs of up to so many consecutive numbers."""
    done = 0
    while done < len(numbers):
        run = numbers[done : done + most]
        count = len(run) if run[-1] - run[0] < len(run) else next(n for n, at in enumerate(run) if at > run[0] + n)
        yield run[0], run[0] + count
        done += count


def _render(planes: Pixels, options: Options) -> Pixels:
    """Stains are averaged, except that in colour two or three of them become red, green and blue."""
    if planes.shape[3] > 4:
        planes = planes.reshape(*planes.shape[:2], -1, 1)
    drawn = [framing.render(planes[:, :, channel], options) for channel in range(planes.shape[2])]
    if len(drawn) == 1:
        return drawn[0]
    if options.colour and planes.shape[2:] in ((2, 1), (3, 1)):
        return np.concatenate([*drawn, np.zeros_like(drawn[0])][:3], axis=2)
    mean: Pixels = np.mean(drawn, axis=0)
    return np.rint(mean).astype(np.uint8) if planes.dtype == np.uint8 else mean
