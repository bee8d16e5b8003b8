"""Arrays of any dimensions: which axis is time, which are colour, and which tell clips apart.

Axes go by tifffile's letters: T time, Z depth, C channels, S the samples of a pixel (RGB, alpha), Y, X, and
Q or I unlabelled. Any other, such as R for a stage position, separates clips.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from slowsight.media import framing
from slowsight.media.recording import Options, Picture, Pixels, Recording, UnreadableError, check_frame_size, spread

_BLOCK_BYTES = 1 << 25
_MOST_BLOCK_BYTES = 1 << 29
_LETTERS = {
    "T": ("t", "time", "frame", "frames"),
    "Z": ("z", "depth", "plane"),
    "C": ("c", "channel", "channels", "band"),
    "S": ("s", "rgb", "rgba", "color", "colour"),
    "Y": ("y", "row", "height"),
    "X": ("x", "col", "column", "width"),
}
SECONDS = {
    "s": 1.0,
    "ms": 1e-3,
    "us": 1e-6,
    "µs": 1e-6,
    "ns": 1e-9,
    "min": 60.0,
    "h": 3600.0,
    "d": 86400.0,
    "sec": 1.0,
    "second": 1.0,
    "millisecond": 1e-3,
    "microsecond": 1e-6,
    "nanosecond": 1e-9,
    "minute": 60.0,
    "hour": 3600.0,
    "day": 86400.0,
}


def axes_of(shape: Sequence[int], names: Sequence[object] | None = None) -> str:
    """Letters for an array's axes, from their names if those tell Y and X, and otherwise from the shape."""
    named = "".join(map(_letter, names or ()))
    if named.count("Y") == named.count("X") == 1:
        # Three channels that come last are red, green and blue, not three stains.
        return named[:-1] + "S" if named[-1] == "C" and shape[-1] == 3 else named
    if len(shape) in (3, 4, 5) and shape[-1] <= 4:
        return "RTYXS"[-len(shape) :]
    if len(shape) == 4 and shape[1] <= 4:
        return "TCYX"
    if len(shape) in (2, 3, 4):
        return "RTYX"[-len(shape) :]
    raise UnreadableError(
        f"an array of shape {tuple(shape)} is not footage; make it (time, y, x[, channel]), or name its axes"
    )


def in_standard_order(array: Any) -> Any:
    """Return an xarray with its named axes ordered as (others, time, y, x, channel). Anything else is left as it is."""
    if not hasattr(array, "dims"):
        return array
    letters = {name: _letter(name).replace("S", "C") for name in array.dims}
    if {"Y", "X"} <= set(letters.values()):
        return array.transpose(*sorted(letters, key=lambda name: "TYXC".find(letters[name])))
    # The picture's axes are not named as such, so they are the last two others, in the order that they have.
    others = [name for name in letters if letters[name] not in "TC"]
    times, channels = ([name for name in letters if letters[name] == letter] for letter in "TC")
    return array.transpose(*others[:-2], *times, *others[-2:], *channels)


def _letter(name: object) -> str:
    return next((letter for letter, words in _LETTERS.items() if str(name).lower() in words), "Q")


@dataclass(frozen=True)
class Stack:
    """Anything that slices like an array, with its axes and the seconds of each step of T, if known."""

    array: Any
    axes: str
    times: Sequence[float] | None = None
    name: str = ""
    facts: Mapping[str, Any] = field(default_factory=dict)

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

        notes = []
        if time is not None and self.axes[time] == "Z":
            notes.append(f"has no time axis, so its {shape[time]} slices were read as frames")
        elif any(self.axes[axis] == "Z" for axis in long):
            notes.append("has depth as well as time; each frame is the maximum over depth")
        if "S" in self.axes and shape[self.axes.index("S")] in (2, 4):
            notes.append("was drawn over black, with its last channel as opacity; for stains, name that axis channel")
        facts = {"source_size": size, "bits": 8 * dtype.itemsize, "axes": self.axes, **self.facts}
        length = 1 if time is None else shape[time]
        seconds = self.times[-1] - self.times[0] if self.times else None
        found = []
        for place in np.ndindex(*(shape[axis] for axis in apart)):
            fixed = dict(zip(apart, place, strict=True))
            pictures, some = partial(self._pictures, time, fixed), partial(self._some, time, fixed, length)
            part = ".".join(filter(None, [self.name, *map(str, place)]))
            found.append(Recording(pictures, lambda: (length, seconds), part, dict(facts), list(notes), some=some))
            found[-1].stamps, found[-1].resume = partial(self._stamps, time, length), pictures
        return found

    def _stamps(self, time: int | None, length: int) -> Sequence[float | None]:
        return self.times if self.times and time is not None and self.axes[time] == "T" else [None] * length

    def _some(self, time: int | None, fixed: dict[int, int], length: int, most: int) -> Iterator[tuple[int, Picture]]:
        for number in spread(length, most):
            index = self._index(fixed if time is None else fixed | {time: number})
            yield number, Picture(None, partial(_render, self._arranged(np.asarray(self.array[tuple(index)]), time)[0]))

    def _index(self, fixed: dict[int, int]) -> list[slice]:
        return [slice(fixed[axis], fixed[axis] + 1) if axis in fixed else slice(None) for axis in range(len(self.axes))]

    def _pictures(self, time: int | None, fixed: dict[int, int], first: int = 0) -> Iterator[Picture]:
        shape, index = self.array.shape, self._index(fixed)
        inner = [axis for axis in range(len(shape)) if axis != time and axis not in fixed]
        frame_bytes = math.prod(shape[axis] for axis in inner) * np.dtype(self.array.dtype).itemsize
        step = max(1, _BLOCK_BYTES // frame_bytes)
        if time is not None and (chunks := getattr(self.array, "chunksize", getattr(self.array, "chunks", None))):
            # Whole chunks, so that each is decompressed or computed once.
            step = min(max(1, step // chunks[time]) * chunks[time], max(1, _MOST_BLOCK_BYTES // frame_bytes))
        times = self.times if time is not None and self.axes[time] == "T" else None
        for start in range(first, 1 if time is None else shape[time], step):
            if time is not None:
                index[time] = slice(start, start + step)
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


def _render(planes: Pixels, options: Options) -> Pixels:
    """Stains are averaged, except that in colour two or three of them become red, green and blue."""
    if planes.shape[3] > 4:
        planes = planes.reshape(*planes.shape[:2], -1, 1)
    drawn = [framing.render(planes[:, :, channel], options) for channel in range(planes.shape[2])]
    if options.colour and planes.shape[2:] in ((2, 1), (3, 1)):
        return np.concatenate([*drawn, np.zeros_like(drawn[0])][:3], axis=2)
    mean: Pixels = np.mean(drawn, axis=0)
    return np.rint(mean).astype(np.uint8) if planes.dtype == np.uint8 else mean
