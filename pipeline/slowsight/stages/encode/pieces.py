"""Encode footage a piece at a time: choose some frames, show them to the encoder, fill in the rest, and write."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.intervals import Intervals
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.originals import NoOriginalError
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.graph import Task
from slowsight.features.encoded import StoredVectors
from slowsight.features.encoders import filling
from slowsight.features.encoders.encoder import Encoder
from slowsight.features.encoders.pictures import ClipPictures, require_width
from slowsight.store.encoders import EncoderRecord, Piece
from slowsight.store.records import ClipRecord
from slowsight.store.storage import Storage

PIECE_FRAMES = 1 << 12  # The most frames in a piece, which is what an interruption can lose.
_MOST_SEEN = 1 << 8  # The most frames of a piece that an encoder sees. They take a large network a few minutes.
_FEWEST_IN_A_TASK = 8  # Fewer pictures are not worth opening a source for.
_SHARE_DIGITS = 9  # 0.1 × 120 is a little over 12 in floating point.


class Job(NamedTuple):
    """A piece that is yet to be encoded."""

    clip: ClipRecord
    piece: Piece

    @property
    def frames(self) -> FrameRange:
        return FrameRange(self.clip, self.piece.start, self.piece.stop)


class Encoded(NamedTuple):
    """A piece that has been written, with the width of its vectors and the number of frames that the encoder saw."""

    job: Job
    width: int
    seen: int


class Unread(NamedTuple):
    """A piece whose source could not be read."""

    job: Job
    reason: str


def jobs_for(corpus: Corpus, record: EncoderRecord, ranges: Sequence[FrameRange], share: float) -> list[Job]:
    """Return the pieces that these ranges lack, to be encoded from at least this share of their frames."""
    vectors = StoredVectors(record)
    least_share = share * (1 - 10**-_SHARE_DIGITS)
    coverages = corpus.storage.files.each(lambda frames: vectors.coverage(corpus, frames.clip, least_share), ranges)
    jobs = []
    for frames, coverage in zip(ranges, coverages, strict=True):
        for start, stop in Intervals([(frames.start, frames.stop)]) - coverage:
            jobs += [Job(frames.clip, piece) for piece in _cut(start, stop, share)]
    return jobs


def _cut(start: int, stop: int, share: float) -> Iterator[Piece]:
    """Cut some frames into pieces of one length."""
    longest = min(PIECE_FRAMES, _MOST_SEEN / share)
    edges = np.linspace(start, stop, math.ceil((stop - start) / longest) + 1).round().astype(int)
    for first, last in pairwise(edges.tolist()):
        yield Piece(first, last, max(math.ceil(round(share * (last - first), _SHARE_DIGITS)), 1))


def write_piece(storage: Storage, record: EncoderRecord, job: Job, vectors: Array, was_seen: Array) -> None:
    """Write a piece's arrays and its group. It counts once its record has been committed."""
    item = job.piece.item(record.id, job.clip)
    rows = len(vectors)
    writer = storage.writer(item, "vectors", ("time", "feature"), vectors.shape[1:], record.stored_type, rows)
    writer.write_all(vectors.astype(record.stored_type))
    storage.writer(item, "seen", ("time",), (), "uint8", rows).write_all(was_seen.astype(np.uint8))
    storage.write_attributes(item, {"clip": job.clip.name, "name": record.name, "first_frame": job.piece.start})


@dataclass(frozen=True, eq=False)
class PieceEncoding:
    """The work of encoding one piece. The chosen frames are shared among up to ``workers`` tasks."""

    pictures: ClipPictures
    record: EncoderRecord
    job: Job
    device: str
    workers: int

    @property
    def _looks(self) -> int:
        return min(self.workers, math.ceil(self.job.piece.seen / _FEWEST_IN_A_TASK))

    @property
    def task_count(self) -> int:
        return 3 + self._looks

    def graph(self, encoder: Task[Encoder]) -> Task[Encoded | Unread]:
        codes = Task(self.describe)
        chosen = Task(self.choose, codes)
        looks = [Task(self.look, encoder, chosen, turn=turn).needing("gpu") for turn in range(self._looks)]
        return Task(self.fill_in, codes, chosen, *looks)

    def describe(self) -> Array | None:
        """Return the hierarchy's codes of the frames that show the subject, unless the encoder sees them all."""
        frames = self.job.frames
        if frames.found().sum() <= self.job.piece.seen:
            return None
        return filling.codes_of(self.pictures.corpus, frames)

    def choose(self, codes: Array | None) -> Array:
        """Return the rows of the piece that the encoder is to see. It sees one, even if none shows the subject."""
        found = np.flatnonzero(self.job.frames.found())
        if codes is None:
            return found if len(found) else np.zeros(1, int)
        rows: Array = found[filling.choose(codes, self.job.piece.seen)]
        return rows

    def look(self, encoder: Encoder, chosen: Array, turn: int) -> Array | str | None:
        """Return the vectors of this task's part of the chosen frames, or why the source cannot give those."""
        numbers = self.job.piece.start + np.array_split(chosen, self._looks)[turn]
        if not len(numbers):
            return None
        try:
            return self.pictures.vectors(encoder, numbers, self.device)
        except NoOriginalError as error:
            return str(error)

    def fill_in(self, codes: Array | None, chosen: Array, *looks: Array | str | None) -> Encoded | Unread:
        """Write a vector for every frame. Those without their subject get the mean, and no question uses them."""
        blocks: list[Array] = []
        for look in looks:
            if isinstance(look, str):
                return Unread(self.job, look)
            if look is not None:
                blocks.append(look)
                require_width(look.shape[1], self.record.width or blocks[0].shape[1])
        seen = np.concatenate(blocks)

        is_found = self.job.frames.found()
        was_seen = np.isin(np.arange(len(is_found)), chosen)
        vectors = np.tile(seen.mean(axis=0), (len(is_found), 1))
        if codes is not None:
            vectors[is_found] = filling.fill(codes, np.flatnonzero(was_seen[is_found]), seen)
        vectors[chosen] = seen
        write_piece(self.pictures.corpus.storage, self.record, self.job, vectors, was_seen)
        return Encoded(self.job, seen.shape[1], len(chosen))
