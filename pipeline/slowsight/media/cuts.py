"""Where the picture is cut, from thumbnails of its frames.

A cut is a large change of layout, far beyond those just before and just after it. Fast motion is large too, but it
lasts; a change of light keeps the layout; and after a flash the picture comes back.
"""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

_NEIGHBOURS = 6
_CONTEXT = _NEIGHBOURS + 1
_RATIO = 2.5
_CORRELATION = 0.75
_FULL_CONTRAST = 24.0  # With a lower standard deviation than this, a smaller change is enough,
_LEAST_SHARE = 1 / 8  # down to this share of the usual one.
_BAR_LEVELS, _BAR_SHARE, _FILLED = 1.5, 3 / 8, 0.75
_FLASH_FRAMES = 5


class CutFinder:
    """Takes thumbnails, ``(n, y, x)``, and keeps only the last few. A cut changes a picture by over ``levels``."""

    def __init__(self, levels: float) -> None:
        self._levels, self._cuts = levels, list[int]()
        self._held: NDArray[Any] | None = None
        self._first = self._judged = 0  # The numbers of the first frame that is held, and of the next to be judged.

    def add(self, small: NDArray[Any]) -> None:
        self._held = held = small if self._held is None else np.concatenate([self._held, small])
        if (stop := len(held) - _CONTEXT) > _CONTEXT:
            self._cuts += self._among(held, stop)
            self._judged, self._first = self._first + stop, self._first + stop - _CONTEXT
            self._held = held[stop - _CONTEXT :]

    def finish(self) -> list[int]:
        return self._cuts + ([] if self._held is None else self._among(self._held, len(self._held)))

    def _among(self, small: NDArray[Any], stop: int) -> list[int]:
        flat, change = small.reshape(len(small), -1), np.zeros(len(small), np.float32)
        change[1:] = np.abs(flat[1:] - flat[:-1]).mean(axis=1)
        # Bars may take up three quarters of the picture.
        possible = change > self._levels * _LEAST_SHARE / 4
        if possible.any():
            possible &= change > _RATIO * np.sort(np.delete(around(change), _NEIGHBOURS, axis=1))[:, -2]
        start = self._judged - self._first
        return [
            self._first + at
            for at in (start + np.flatnonzero(possible[start:stop])).tolist()
            if self._is_cut(small, at)
        ]

    def _is_cut(self, small: NDArray[Any], at: int) -> bool:
        first = max(at - 1 - _FLASH_FRAMES, 0)
        near = small[(slice(first, at + 1 + _FLASH_FRAMES), *_between_bars(small[at - 1 : at + 1]))]
        near, at = near.reshape(len(near), -1), at - first
        before, after = near[at - 1], near[at]
        least = self._levels * float(np.clip(max(before.std(), after.std()) / _FULL_CONTRAST, _LEAST_SHARE, 1))
        change = float(np.abs(after - before).mean())
        # A flat picture has no layout to lose, so a small change to or from one is only a change of light.
        has_layout = min(before.std(), after.std()) > self._levels * _LEAST_SHARE / 2
        if change <= (least if has_layout else self._levels) or _correlation(before, after) >= _CORRELATION:
            return False
        light = near.mean(axis=1)
        spans = [(at - 1, end) for end in range(at + 1, len(near))] + [(start, at) for start in range(at - 1)]
        return not any(
            light[start + 1 : end].min() > max(light[start], light[end])
            and light[start + 1 : end].max() > max(light[start], light[end]) + max(least, change / 2)
            and (
                np.abs(near[end] - near[start]).mean() <= least or _correlation(near[start], near[end]) >= _CORRELATION
            )
            for start, end in spans
        )


def around(values: NDArray[Any]) -> NDArray[Any]:
    """Each value amid its neighbours. SciPy's rank filters ignore a hole in a 1-D footprint, and some crash."""
    return sliding_window_view(np.pad(values, _NEIGHBOURS, "reflect"), 2 * _NEIGHBOURS + 1)


def _between_bars(pair: NDArray[Any]) -> tuple[slice, slice]:
    """Return the rows and columns inside any bars of two thumbnails: flat strips of one level on opposite sides."""
    is_bar, inside = np.abs(pair - pair[0, 0, 0]) <= _BAR_LEVELS, []
    for lines in (is_bar.all(axis=(0, 2)), is_bar.all(axis=(0, 1))):
        width = min(int(lines.argmin()), int(lines[::-1].argmin()))
        # The next line is partly bar too.
        width = min(width + 1, int(_BAR_SHARE * len(lines))) if width else 0
        inside.append(slice(width, len(lines) - width))
    # A subject on a plain ground has flat strips around it too, but does not fill what is between them.
    is_filled = (~is_bar[:, inside[0], inside[1]]).mean(axis=(1, 2)).min() >= _FILLED
    return (inside[0], inside[1]) if is_filled else (slice(None), slice(None))


def _correlation(one: NDArray[Any], other: NDArray[Any]) -> float:
    one, other = one - one.mean(), other - other.mean()
    return float(one @ other / ((np.linalg.norm(one) + 1e-3) * (np.linalg.norm(other) + 1e-3)))
