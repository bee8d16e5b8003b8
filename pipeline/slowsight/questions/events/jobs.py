"""The plans that tasks receive: which frames a block has, which of them are scored already, and what its memory is."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from slowsight.corpus.cameras import cameras_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, ranges_by_name
from slowsight.questions.events.blocks import Block, CameraBlocks, Piece, camera_blocks
from slowsight.questions.events.stored import StoredItems, item_of
from slowsight.store.kinds import Item

APPEARANCE = "appearance"
MOTION = "motion"


class Part(NamedTuple):
    """A piece of a block, and the item of its scores."""

    frames: FrameRange
    item: Item
    is_stored: bool
    after_gap: bool


def runs_of(parts: Sequence[Part]) -> list[slice]:
    """Return the runs of parts that follow one another with no gap."""
    starts = [number for number, part in enumerate(parts) if part.after_gap or not number]
    return [slice(start, stop) for start, stop in pairwise([*starts, len(parts)])]


class Sampled(NamedTuple):
    """A piece of a memory. If its frames were dropped, ``kept`` is the item that has a few of them."""

    frames: FrameRange
    kept: Item | None
    after_gap: bool


class Job(NamedTuple):
    """All that a task needs to get one block's scores. The memory is empty if they are all stored."""

    by: str
    parts: list[Part]
    near: list[Sampled]
    other_times: list[list[Sampled]]


class Jobs:
    """Makes the jobs of a store's blocks, for scores ``by`` appearance or by motion."""

    def __init__(self, corpus: Corpus, by: str) -> None:
        self.corpus = corpus
        self.by = by
        self.stored = StoredItems(corpus.storage, by)

    def cameras(self, ranges: Sequence[FrameRange]) -> Iterator[tuple[CameraBlocks, list[int]]]:
        """Yield each camera that has some of these ranges, with the blocks that they lie in. Subjects are left out."""
        by_clip = ranges_by_name(frames for frames in ranges if not frames.clip.has_track)
        for camera in cameras_of(self.corpus):
            if not any(clip.name in by_clip for clip in camera.clips):
                continue
            blocks = camera_blocks(self.corpus, camera)
            asked = []
            for index, block in enumerate(blocks.blocks):
                if any(self._overlaps(piece, by_clip.get(piece.clip.name, [])) for piece in block.pieces):
                    asked.append(index)
            yield blocks, asked

    def is_stored(self, camera: CameraBlocks, index: int) -> bool:
        """Return whether each piece of a block that has frames has just the scores that today's memory gives."""
        pieces = [piece for piece in camera.blocks[index].pieces if self.corpus.has_frames(piece.clip)]
        key = camera.plan(index).key if pieces else ""
        return all(self.stored.of(piece) == [item_of(piece, self.by, key)] for piece in pieces)

    def outdated(self, camera: CameraBlocks, index: int) -> list[Item]:
        """Return a block's items that were made with another memory, of the pieces that can be scored again."""
        key = camera.plan(index).key
        pieces = [piece for piece in camera.blocks[index].pieces if self.corpus.has_frames(piece.clip)]
        return [item for piece in pieces for item in self.stored.of(piece) if item != item_of(piece, self.by, key)]

    def job(self, camera: CameraBlocks, index: int) -> Job:
        """Return a block's job. A piece whose frames were dropped keeps the scores that it has, or is left out."""
        plan = camera.plan(index)
        key = plan.key
        parts = []
        for piece in plan.block.pieces:
            stored = self.stored.of(piece)
            item = item_of(piece, self.by, key)
            if self.corpus.has_frames(piece.clip):
                parts.append(Part(piece.frames(self.corpus), item, item in stored, piece.after_gap))
            elif stored:
                parts.append(Part(piece.frames(self.corpus), stored[0], is_stored=True, after_gap=piece.after_gap))
        if all(part.is_stored for part in parts):
            return Job(self.by, parts, [], [])
        return Job(self.by, parts, self._sampled(plan.near), [self._sampled([block]) for block in plan.other_times])

    def _overlaps(self, piece: Piece, ranges: list[FrameRange]) -> bool:
        return any(len(frames) == frames.clip.frames or frames & piece.frames(self.corpus) for frames in ranges)

    def _sampled(self, blocks: list[Block]) -> list[Sampled]:
        sampled = []
        for piece in (piece for block in blocks for piece in block.pieces):
            if self.corpus.has_frames(piece.clip):
                sampled.append(Sampled(piece.frames(self.corpus), None, piece.after_gap))
            elif self._with_pictures.of(piece):
                sampled.append(Sampled(piece.frames(self.corpus), self._with_pictures.of(piece)[0], piece.after_gap))
        return [each for each in sampled if each.frames]

    @cached_property
    def _with_pictures(self) -> StoredItems:
        """The items of appearance, which every clip has before its frames are dropped."""
        return self.stored if self.by == APPEARANCE else StoredItems(self.corpus.storage, APPEARANCE)
