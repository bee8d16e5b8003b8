"""A block of a query's frames in memory: which of them are evidence, and which windows of them to look for."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.intervals import Intervals
from slowsight.core.smoothing import running_rank
from slowsight.questions.excerpts import warps
from slowsight.questions.excerpts.bars import picture_box
from slowsight.questions.excerpts.timebase import Timebase
from slowsight.questions.excerpts.warps import GRID, Extent, Resampler, Warp
from slowsight.readers.framing import to_grey

BLOCK_FRAMES = 1024
OVERLAP_FRAMES = 64  # Neighbouring blocks share these frames, so that their pieces can be joined.


@dataclass(frozen=True)
class QueryWindowRule:
    """Which frames of a query can be evidence of where it comes from."""

    # The least that a window must have, in seconds and in frames.
    shortest: float = 0.75
    fewest_frames: int = 4
    # Grey levels. A frame with a smaller standard deviation shows nothing.
    flat: float = 1.0
    # Cells at each edge that may be bars. A frame that is flat inside them is judged again, between its real bars.
    margin: int = 8
    # Grey levels. Where no cell's detail changes by more, nothing moves.
    still: float = 1.5
    # The most frames of a window that are looked at for bars and for a caption.
    samples: int = 8
    # Rows at the foot of the grid that a caption may cover.
    caption_rows: int = 7
    # They hold a caption if they have this many times the mean energy of detail.
    caption_ratio: float = 2


@dataclass(frozen=True)
class QueryCutRule:
    """Which frames of a query begin a new shot."""

    # Rows at the top and the foot of the grid that are left out, since a caption that comes or goes is no cut.
    top_rows: int = 6
    foot_rows: int = 8
    # Frames. A change is compared with those in a neighbourhood of this size,
    neighbourhood: int = 13
    # of which it takes the one of this rank: the third greatest, so that other cuts nearby do not hide it.
    rank: int = -3
    # A cut changes more than this many times as much,
    ratio: float = 3
    # plus these grey levels.
    floor: float = 0.5


WINDOWS = QueryWindowRule()
QUERY_CUTS = QueryCutRule()


class Section(NamedTuple):
    """Frames ``start`` to ``stop`` of a block, as in a Python slice: a window, or a whole shot."""

    start: int
    stop: int

    @property
    def length(self) -> int:
        return self.stop - self.start


@dataclass(frozen=True, eq=False)
class QueryBlock:
    """Frames as ``(n, y, x, channel)``, and their seconds on the timebase on which they are sought."""

    frames: Array
    seconds: Array
    timebase: Timebase
    aspect: float = 1.0  # The width of the frames over their height, as they are shown.
    _box_by_section: dict[Section, Warp] = field(default_factory=dict, repr=False)
    _boxes_by_section: dict[Section, list[Warp]] = field(default_factory=dict, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave out all that is cached, when the block is sent to a worker."""
        return QueryBlock, (self.frames, self.seconds, self.timebase, self.aspect)

    @property
    def whole(self) -> Section:
        return Section(0, len(self.frames))

    @cached_property
    def grey(self) -> Array:
        return to_grey(self.frames)

    @cached_property
    def step(self) -> float:
        """The seconds that a usual frame lasts."""
        return usual_step(self.seconds)

    def ends(self, section: Section) -> tuple[float, float]:
        """Return when the first and the last frame of a section begin."""
        return float(self.seconds[section.start]), float(self.seconds[section.stop - 1])

    def duration(self, section: Section) -> float:
        first, last = self.ends(section)
        return last - first + self.step

    def is_long_enough(self, section: Section) -> bool:
        return section.length >= WINDOWS.fewest_frames and self.duration(section) >= WINDOWS.shortest

    # Pictures

    def cells(self, numbers: Array, box: Warp) -> Array:
        """Return a part of some frames on the grid."""
        return Resampler.of(box, self.grey.shape[1:]).apply(self.grey[numbers])

    def cropped(self, numbers: Array, box: Warp, shape: tuple[int, ...]) -> Array:
        """Return a part of some frames as frames of another ``(y, x)`` shape."""
        down, across = Resampler.of(box, self.frames.shape[1:3], shape)
        planes = np.moveaxis(self.frames[numbers], 3, 1)
        frames: Array = np.moveaxis(down @ planes @ across.T, 1, 3)
        return frames.round().astype(np.uint8)

    def box(self, section: Section) -> Warp:
        """Return where the picture lies between its bars."""
        if section not in self._box_by_section:
            self._box_by_section[section] = picture_box(self.grey[_samples(section)])
        return self._box_by_section[section]

    def boxes(self, section: Section) -> list[Warp]:
        """Return the picture's box, and then a box without its foot if that seems to hold a caption."""
        if section not in self._boxes_by_section:
            self._boxes_by_section[section] = self._find_boxes(section)
        return self._boxes_by_section[section]

    def _find_boxes(self, section: Section) -> list[Warp]:
        box = self.box(section)
        detail = warps.detail(self.cells(_samples(section), box))
        changes = detail - detail.mean(axis=0)
        energies = np.maximum(_row_energies(detail), _row_energies(changes))
        if energies[-WINDOWS.caption_rows :].mean() <= WINDOWS.caption_ratio:
            return [box]
        above_caption = Extent(box.down.start, box.down.size * (1 - WINDOWS.caption_rows / GRID))
        return [box, Warp(above_caption, box.across)]

    @cached_property
    def _all_cells(self) -> Array:
        return self.cells(np.arange(len(self.frames)), Warp())

    @cached_property
    def _all_detail(self) -> Array:
        return warps.detail(self._all_cells)

    @cached_property
    def shows_something(self) -> Array:
        """Whether each frame has something in it. Bars alone are nothing."""
        middle = slice(WINDOWS.margin, -WINDOWS.margin)
        shows = ~is_flat(self._all_cells[:, middle, middle])
        only_at_edges = ~shows & ~is_flat(self._all_cells)
        for number in np.flatnonzero(only_at_edges).tolist():
            picture = self.cells(np.array([number]), self.box(Section(number, number + 1)))
            shows[number] = not is_flat(picture)[0]
        return shows

    # Shots and windows

    def activity(self, section: Section) -> float:
        """Return the greatest change of any cell's detail within a section, in grey levels."""
        if section.length <= 0:
            return 0.0
        return float(np.ptp(self._all_detail[section.start : section.stop], axis=0).max())

    def moves(self, section: Section) -> bool:
        return self.activity(section) > WINDOWS.still

    @cached_property
    def cuts(self) -> list[int]:
        """The frames that differ from the one before far more than their neighbours do."""
        rule = QUERY_CUTS
        steps = np.diff(self._all_cells[:, rule.top_rows : -rule.foot_rows], axis=0)
        changes = np.square(steps).mean(axis=(1, 2)) ** 0.5
        if len(changes) < 2:
            return []
        usual = running_rank(changes, rule.neighbourhood, rule.rank, "mirror")
        return [int(number) + 1 for number in np.flatnonzero(changes > rule.ratio * usual + rule.floor)]

    def shots(self, wanted: Array | bool = True) -> Iterator[Section]:
        """Yield the runs of wanted frames that show something, split at each cut that leaves enough on both sides."""
        for start, stop in Intervals.from_mask(self.shows_something & wanted):
            for cut in self.cuts:
                before = Section(start, cut)
                if self.is_long_enough(before) and self.is_long_enough(Section(cut, stop)):
                    yield before
                    start = cut
            if self.is_long_enough(Section(start, stop)):
                yield Section(start, stop)

    def windows(self, shot: Section, seconds: float) -> list[Section]:
        """Cut a shot into equal windows of about some seconds. Return those that move, the most active first."""
        most = shot.length // (2 * WINDOWS.fewest_frames)
        count = max(1, min(round(self.duration(shot) / seconds), most))
        edges = np.linspace(shot.start, shot.stop, count + 1).round().astype(int).tolist()
        windows = [Section(start, stop) for start, stop in pairwise(edges)]
        return sorted(filter(self.moves, windows), key=self.activity, reverse=True)


def is_flat(pictures: Array) -> Array:
    """Return whether each picture is of one level throughout."""
    flat: Array = pictures.reshape(len(pictures), -1).std(axis=1) < WINDOWS.flat
    return flat


def usual_step(seconds: Array) -> float:
    """Return the median step between frames. A lone frame lasts one second."""
    return float(np.median(np.diff(seconds))) if len(seconds) > 1 else 1.0


def _samples(section: Section) -> Array:
    return np.arange(section.start, section.stop, math.ceil(section.length / WINDOWS.samples))


def _row_energies(pictures: Array) -> Array:
    """Return the mean square of each row, over the mean square of all rows."""
    squares = np.square(pictures)
    energies: Array = squares.mean(axis=(0, 2)) / (squares.mean() + 1e-6)
    return energies
