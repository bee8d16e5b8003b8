"""The sources of features that `encode` has added to a store, and reading their vectors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.errors import SettingsError
from slowsight.core.intervals import Intervals
from slowsight.core.logs import log
from slowsight.core.text import short_list
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.per_corpus import once_per_corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.features.source import FeatureSource, Request
from slowsight.store import encoders
from slowsight.store.encoders import EncoderRecord, Piece
from slowsight.store.records import ClipRecord
from slowsight.store.shards import Reader


@once_per_corpus
def encoder_records(corpus: Corpus) -> dict[str, EncoderRecord]:
    """Return the store's encoders by name."""
    return encoders.read_all(corpus.storage).sound


def record_named(corpus: Corpus, name: str) -> EncoderRecord:
    records = encoder_records(corpus)
    if name not in records:
        raise SettingsError(f"There is no encoder {name!r:.40}. This store has {short_list(list(records)) or 'none'}.")
    return records[name]


def encoded_source(record: EncoderRecord) -> FeatureSource:
    vectors = StoredVectors(record)
    version = int(record.id, 16)
    return FeatureSource(record.name, version, record.width, vectors.compute, compute_at=vectors.at, is_encoded=True)


@dataclass(frozen=True, eq=False)
class StoredVectors:
    """Reads one encoder's vectors."""

    record: EncoderRecord

    def pieces(self, corpus: Corpus, clip: ClipRecord) -> list[Piece]:
        return encoders.pieces_of(corpus.storage, self.record.id, clip.id, clip.version)

    def coverage(self, corpus: Corpus, clip: ClipRecord, share: float = 0) -> Intervals:
        """Return the frames that have vectors, from at least this share."""
        return Intervals((piece.start, piece.stop) for piece in self.pieces(corpus, clip) if piece.share >= share)

    def stored_width(self, corpus: Corpus, clips: Sequence[ClipRecord]) -> int:
        """Return the width of the vectors that any of these clips has, or 0 if none has any."""
        for clip in clips:
            for piece in self.pieces(corpus, clip):
                return self._reader(corpus, clip, piece, "vectors").format.shape[1]
        return 0

    def compute(self, request: Request) -> Mapping[str, Array]:
        frames = request.frames
        return {self.record.name: self.at(request.corpus, frames.clip, np.arange(frames.start, frames.stop))}

    def at(self, corpus: Corpus, clip: ClipRecord, numbers: Array) -> Array:
        """Return the vectors of some frames in float32."""
        return self._read(corpus, clip, numbers, "vectors", np.empty((len(numbers), self.record.width), np.float32))

    def were_seen(self, corpus: Corpus, clip: ClipRecord, numbers: Array) -> Array:
        """Return whether each frame's vector is the encoder's own, and was not filled in."""
        return self._read(corpus, clip, numbers, "seen", np.empty(len(numbers), bool))

    def _read(self, corpus: Corpus, clip: ClipRecord, numbers: Array, array: str, rows: Array) -> Array:
        is_unread = np.ones(len(numbers), bool)
        for piece in reversed(self.pieces(corpus, clip)):
            is_inside = is_unread & (piece.start <= numbers) & (numbers < piece.stop)
            if is_inside.any():
                distinct, places = np.unique(numbers[is_inside], return_inverse=True)
                rows[is_inside] = self._reader(corpus, clip, piece, array)[distinct - piece.start][places]
                is_unread &= ~is_inside
        if is_unread.any():
            place = f"{clip.name}#{numbers[is_unread][0]}"
            raise SettingsError(f"{place} has no features {self.record.name!r} yet. {how_to_encode(self.record)}")
        return rows

    def _reader(self, corpus: Corpus, clip: ClipRecord, piece: Piece, array: str) -> Reader:
        owner = f"The encoding {self.record.name!r} of {clip.name}"
        return corpus.storage.reader(piece.item(self.record.id, clip), array, owner, piece.stop - piece.start)


def covered_parts(corpus: Corpus, record: EncoderRecord, ranges: Sequence[FrameRange]) -> list[FrameRange]:
    """Return the parts of the ranges that have vectors."""
    parts, _ = _parts_and_lacking(corpus, record, ranges, whole=False)
    return parts


def _parts_and_lacking(
    corpus: Corpus, record: EncoderRecord, ranges: Sequence[FrameRange], whole: bool
) -> tuple[list[FrameRange], list[str]]:
    """Return the parts of the ranges that have vectors, and the names of the clips that have other parts."""
    vectors = StoredVectors(record)
    coverages = corpus.storage.files.each(lambda frames: vectors.coverage(corpus, frames.clip), ranges)
    parts = []
    lacking: dict[str, None] = {}
    for frames, coverage in zip(ranges, coverages, strict=True):
        if whole and coverage.total < frames.clip.frames:
            coverage = Intervals()
        covered = coverage & Intervals([(frames.start, frames.stop)])
        parts += [FrameRange(frames.clip, start, stop) for start, stop in covered]
        if covered.total < len(frames):
            lacking[frames.clip.name] = None
    return parts, list(lacking)


def encoded_parts(corpus: Corpus, record: EncoderRecord, ranges: Sequence[FrameRange], whole: bool) -> list[FrameRange]:
    """Return the parts of the ranges that have vectors, with a warning of the rest. Raise if that leaves none.

    With ``whole``, only those clips count that have vectors from end to end.
    """
    parts, lacking = _parts_and_lacking(corpus, record, ranges, whole)
    if not lacking:
        return parts
    extent = "Whole clips are needed, and features" if whole else "Features"
    lack = f"{extent} {record.name!r} are lacking for all or part of {short_list(lacking, 3)}"
    if not parts:
        raise SettingsError(f"{lack}. {how_to_encode(record)}")
    log.warning("%s, so that footage is left out. %s", lack, how_to_encode(record))
    return parts


def how_to_encode(record: EncoderRecord) -> str:
    """Return a sentence on how to get the vectors of more footage."""
    argument = {"network": "", "function": " FILE.py:FUNCTION", "vectors": " FILE.npz"}[record.kind]
    return f"`slowsight encode {record.name}{argument} --within CLIP` adds them."
