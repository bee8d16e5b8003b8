"""A camera's footage in blocks of a few minutes, and the blocks that make the memory for each.

A block's memory depends only on which clips the camera has, and never on the order or batches in which they came.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.corpus.cameras import Camera
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.per_corpus import once_per_listing
from slowsight.corpus.ranges import FrameRange, has_steady_rate
from slowsight.corpus.wall_clock import started
from slowsight.store.records import ClipRecord, name_id

# Raise this with any change to the scores. Clips that still have their frames are then scored again.
METHOD_VERSION = 3

_DAY = 86400


@dataclass(frozen=True)
class BlockRule:
    """How footage is divided for scoring."""

    # Seconds from one frame that is scored, a tick, to the next. A frame without a time counts as this long.
    tick: float = 0.1
    # Seconds. A slower frame counts as this long, so that a block of a time-lapse has enough frames.
    longest_frame: float = 2.0
    # Seconds in a block.
    block: float = 300.0
    # Blocks of the same sitting on each side that share a block's memory. They reach as far as the longest stay.
    reach: int = 4
    # Seconds. Recordings this short may never show the scene empty, so those that follow one another make one sitting,
    short: float = 150.0
    # unless their clocks put them this far apart, and so in another light. Any other recording is a sitting by itself.
    apart: float = 1200.0
    # The memory also has this many blocks from other times. The first choice is an earlier day, to within some seconds.
    other_times: int = 3
    same_hour: float = 1800.0
    # Seconds. A camera's first footage has nothing earlier to go by, so all within this much shares its memory.
    beginning: float = 600.0


BLOCKS = BlockRule()


class Piece(NamedTuple):
    """One of ``total`` equal lengths of time into which a clip is divided. It may be the first of a recording."""

    clip: ClipRecord
    number: int
    total: int
    after_gap: bool

    @property
    def seconds(self) -> float:
        return _counted_seconds(self.clip) / self.total

    def frames(self, corpus: Corpus) -> FrameRange:
        """Return the piece's frames. A piece that lies in a gap has none."""
        clip = self.clip
        shares = np.array([self.number, self.number + 1]) / self.total
        if self.total == 1 or not clip.is_timed or has_steady_rate(clip):
            edges = np.rint(shares * clip.frames)
        else:
            edges = np.searchsorted(corpus.clock(clip).starts, shares * clip.duration)
        return FrameRange(clip, int(edges[0]), int(edges[1]))


@dataclass(eq=False)
class Block:
    """Consecutive pieces of one sitting. ``clock`` is when it begins, in seconds since 1970, if that is known."""

    sitting: int
    clock: float | None
    pieces: list[Piece]

    @cached_property
    def key(self) -> str:
        return name_id(str([(clip.id, clip.version, *place) for clip, *place in self.pieces]))


class Plan(NamedTuple):
    """A block, and the blocks of its memory. Those that are ``near`` are consecutive, and include it."""

    block: Block
    near: list[Block]
    other_times: list[Block]

    @property
    def key(self) -> str:
        """A hash of all that the block's scores depend on."""
        keys = [block.key for block in (self.block, *self.near, *self.other_times)]
        return name_id(f"{METHOD_VERSION} {len(self.near)} {keys}")


class CameraBlocks:
    """The ``blocks`` of one camera, in order of time."""

    def __init__(self, corpus: Corpus, camera: Camera) -> None:
        self.name = camera.name
        self.blocks: list[Block] = []
        for number, recordings in enumerate(_sittings(corpus, camera)):
            self.blocks += _blocks_of(corpus, recordings, number)
        clocked = [(block.clock, index) for index, block in enumerate(self.blocks) if block.clock is not None]
        self._by_clock = sorted(clocked)
        seconds = accumulate(sum(piece.seconds for piece in block.pieces) for block in self.blocks)
        self._beginning = range(bisect_left(list(seconds), BLOCKS.beginning))

    def around(self, index: int, reach: int) -> range:
        """Return the blocks of one block's sitting that are at most ``reach`` from it."""
        candidates = range(max(index - reach, 0), min(index + reach + 1, len(self.blocks)))
        same = [other for other in candidates if self.blocks[other].sitting == self.blocks[index].sitting]
        return range(same[0], same[-1] + 1)

    def plan(self, index: int) -> Plan:
        near = self.around(index, BLOCKS.reach)
        earlier = range(near.start - 1, -1, -1)[: BLOCKS.other_times]
        later = self._beginning[near.stop :]
        candidates = dict.fromkeys([*self._on_earlier_days(index), *earlier, *later])
        others = [other for other in candidates if other not in near][: BLOCKS.other_times]
        return Plan(self.blocks[index], self.blocks[near.start : near.stop], [self.blocks[other] for other in others])

    def _on_earlier_days(self, index: int) -> list[int]:
        """Return the blocks that are nearest to a block's time of day, on each of the days before it."""
        clock = self.blocks[index].clock
        if clock is None:
            return []
        found = []
        for days in range(1, BLOCKS.other_times + 1):
            wanted = clock - days * _DAY
            place = bisect_left(self._by_clock, (wanted, 0))
            beside = self._by_clock[max(place - 1, 0) : place + 1]
            offset, other = min((abs(begins - wanted), other) for begins, other in beside)
            if offset <= BLOCKS.same_hour:
                found.append(other)
        return found


def camera_blocks(corpus: Corpus, camera: Camera) -> CameraBlocks:
    """Return the blocks of one of a corpus's cameras. They are made once, as it may have thousands of clips."""
    known = _blocks_by_camera(corpus)
    if camera.name not in known:
        known[camera.name] = CameraBlocks(corpus, camera)
    return known[camera.name]


@once_per_listing
def _blocks_by_camera(_: Corpus) -> dict[str, CameraBlocks]:
    return {}


_Recording = list[ClipRecord]


def _sittings(corpus: Corpus, camera: Camera) -> list[list[_Recording]]:
    """Gather a camera's recordings into sittings, each of which is scored as if it had no gaps."""
    sittings = [camera.recordings[:1]]
    for earlier, later in pairwise(camera.recordings):
        are_short = all(sum(map(_counted_seconds, clips)) <= BLOCKS.short for clips in (earlier, later))
        before = started(corpus, earlier[-1])
        after = started(corpus, later[0])
        are_apart = before and after and after.timestamp() - before.timestamp() > BLOCKS.apart
        if are_short and not are_apart:
            sittings[-1].append(later)
        else:
            sittings.append([later])
    return sittings


def _blocks_of(corpus: Corpus, recordings: list[_Recording], sitting: int) -> list[Block]:
    """Divide a sitting. Short clips share a block if they begin in the same few minutes, by the clock if known."""
    blocks: list[Block] = []
    elapsed = 0.0
    last_slot = None
    first_names = {clips[0].name for clips in recordings}
    for clip in chain.from_iterable(recordings):
        after_gap = clip.name in first_names
        start = started(corpus, clip)
        clock = None if start is None else start.timestamp()
        seconds = _counted_seconds(clip)
        total = max(math.ceil(seconds / BLOCKS.block - 0.01), 1)
        slot = (elapsed if clock is None else clock) // BLOCKS.block
        elapsed += seconds
        if total == 1 and slot == last_slot:
            blocks[-1].pieces.append(Piece(clip, 0, 1, after_gap))
            continue
        last_slot = slot
        for number in range(total):
            begins = None if clock is None else clock + clip.duration * number / total
            blocks.append(Block(sitting, begins, [Piece(clip, number, total, after_gap and not number)]))
    return blocks


def _counted_seconds(clip: ClipRecord) -> float:
    if not clip.is_timed:
        return clip.frames * BLOCKS.tick
    return min(clip.duration, clip.frames * BLOCKS.longest_frame)


def frame_lengths(corpus: Corpus, frames: FrameRange) -> Array:
    """Return the seconds that each frame counts for. Gaps count for nothing."""
    clip = frames.clip
    if not clip.is_timed:
        return np.full(len(frames), BLOCKS.tick)
    lengths = np.full(len(frames), 1 / clip.rate) if has_steady_rate(clip) else corpus.clock_over(frames).lengths
    return np.minimum(lengths, BLOCKS.longest_frame)


def ticks_of(seconds: Array) -> Array:
    """Return which of the frames that begin at these seconds are scored: the first in each `BlockRule.tick`."""
    # The quarter keeps a frame whose time was rounded down in its own tick.
    _, firsts = np.unique(np.floor(seconds / BLOCKS.tick + 0.25), return_index=True)
    return firsts
