"""Add an encoder to a store, and bring the footage that it was asked for up to date."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from slowsight.core.errors import FootageError, SettingsError
from slowsight.core.logs import log
from slowsight.core.text import count, short_list
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.sameness import source_of
from slowsight.corpus.within import scope
from slowsight.engines.graph import shared
from slowsight.features.encoded import StoredVectors, encoder_records, how_to_encode
from slowsight.features.encoders import known
from slowsight.features.encoders.encoder import Encoder
from slowsight.features.encoders.pictures import ClipPictures
from slowsight.stages.encode import sameness
from slowsight.stages.encode.given import GivenVectors
from slowsight.stages.encode.pieces import Encoded, Job, PieceEncoding, Unread, jobs_for, write_piece
from slowsight.store import encoders
from slowsight.store.encoders import EncoderRecord, Order, Piece
from slowsight.store.records import ClipRecord

if TYPE_CHECKING:
    from slowsight.stages.run import Run

DEFAULT_SHARE = 1 / 30


def add_encoder(
    run: "Run", corpus: Corpus, candidate: known.Candidate, within: list[str] | None, share: float | None, replace: bool
) -> None:
    """Encode some footage, and record that later runs are to keep it up to date."""
    clips = corpus.embedded_clips()
    ranges = scope(corpus, clips, within)
    record = candidate.record
    earlier = _earlier(corpus, record.name, replace)
    if earlier and not replace:
        sameness.require_same_encoder(run, corpus, earlier, candidate)
        record = record.model_copy(update={"id": earlier.id})
    if earlier and earlier.id == record.id:
        record = record.model_copy(update={"width": earlier.width, "orders": earlier.orders})

    orders = [order for order in record.orders if order.within != within]
    earlier_shares = [order.share for order in record.orders if order.within == within]
    order = Order(within=within, share=share or max(earlier_shares, default=DEFAULT_SHARE))
    encoding = _Encoding(run, corpus, record.model_copy(update={"orders": [*orders, order]}), candidate.encoder)
    encoding.take_over(clips)
    encoding.encode(ranges, order.share)
    encoding.report_unread(as_failures=True)


def stored_candidate(corpus: Corpus, name: str) -> known.Candidate:
    """Return the encoder that a store has under a name, or raise if the user must give it."""
    record = _earlier(corpus, name, replace=False)
    if record is None:
        raise SettingsError(f"This store has no encoder {name!r} yet. Give one: {known.FORMS}.")
    encoder = known.encoder_of(record)
    if encoder is None:
        raise SettingsError(f"A store does not keep the {record.kind} behind {name!r}. {how_to_encode(record)}")
    return known.Candidate(record, encoder)


def resume(run: "Run", corpus: Corpus, record: EncoderRecord, as_failures: bool) -> None:
    """Encode what is lacking of all the footage that an encoder was ever asked for."""
    stale = {clip.name for clip in corpus.awaiting_crops}
    clips = [clip for clip in corpus.clips_by_embedding()[0] if clip.name not in stale]
    encoding = _Encoding(run, corpus, record, known.encoder_of(record))
    for order in sorted(record.orders, key=lambda order: -order.share):
        encoding.encode(scope(corpus, clips, order.within, missing_ok=True), order.share)
    encoding.report_unread(as_failures)


def add_vectors(run: "Run", corpus: Corpus, name: str, given: Any, within: list[str] | None, replace: bool) -> None:
    """Store vectors that the user already has."""
    clips = corpus.usable_clips()
    vectors = GivenVectors(corpus, given, corpus.having_frames(scope(corpus, clips, within)))
    record = _earlier(corpus, name, replace)
    if record is None or replace:
        record = EncoderRecord(name=name, id=known.new_id(), kind="vectors", width=vectors.width)
    sameness.require_same_vectors(corpus, record, vectors)

    encoding = _Encoding(run, corpus, record, None)
    stored = StoredVectors(record)
    for frames, rows in vectors.blocks():
        if stored.coverage(corpus, frames.clip).contains(np.arange(frames.start, frames.stop)).all():
            continue
        job = Job(frames.clip, Piece(frames.start, frames.stop, len(frames)))
        write_piece(corpus.storage, record, job, rows, np.ones(len(rows), bool))
        encoding.commit(Encoded(job, vectors.width, len(rows)))


def _earlier(corpus: Corpus, name: str, replace: bool) -> EncoderRecord | None:
    item = encoders.item_of(name)
    if not replace and item in encoders.read_all(corpus.storage).damaged:
        raise SettingsError(
            f"The record of the encoder {name!r} is damaged ({item.path}). Restore it, or give --replace."
        )
    return encoder_records(corpus).get(name)


class _Encoding:
    """One encoder's work in a run. Its record is stored with its first vectors, so one that fails replaces nothing."""

    def __init__(self, run: "Run", corpus: Corpus, record: EncoderRecord, encoder: Encoder | None) -> None:
        self._run = run
        self._corpus = corpus
        self._record = record
        self._encoder = encoder
        self._is_recorded = encoder_records(corpus).get(record.name) == record
        self._encoded_clips: set[str] = set()
        self._unread: dict[str, Unread] = {}  # By the clip's name.

    def take_over(self, clips: Sequence[ClipRecord]) -> None:
        """Store the record at once if some vectors are there, which a network's may be even if its record was lost."""
        width = self._record.width or StoredVectors(self._record).stored_width(self._corpus, clips)
        if width:
            self._store_record(width)

    def encode(self, ranges: Sequence[FrameRange], share: float) -> None:
        jobs = self._with_sources(jobs_for(self._corpus, self._record, ranges, share))
        if not jobs:
            return
        clips = count(len({job.clip.name for job in jobs}), "clip")
        if self._encoder is None:
            raise SettingsError(f"They lack {clips}, and a store keeps no function. {how_to_encode(self._record)}")
        seen = count(sum(job.piece.seen for job in jobs), "frame")
        log.info("Encoding %s as %s, from %s.", clips, self._record.name, seen)

        sameness.require_sendable(self._encoder, self._run.engine)
        while jobs and not self._record.width:  # The first piece tries the encoder, and fixes the width.
            self._carry_out(jobs[:1], self._encoder, "Trying the encoder" if jobs[1:] else "Encoding")
            jobs = [job for job in jobs[1:] if job.clip.name not in self._unread]
        if jobs:
            self._carry_out(jobs, self._encoder, "Encoding")

    def _carry_out(self, jobs: Sequence[Job], encoder: Encoder, label: str) -> None:
        engine = self._run.engine
        workers = math.ceil(engine.slots / len(jobs))
        work = [PieceEncoding(self._pictures(job), self._record, job, engine.needs.device, workers) for job in jobs]
        sent = shared(encoder)
        total = 1 + sum(piece.task_count for piece in work)
        engine.each((piece.graph(sent) for piece in work), self.commit, total, label)

    def commit(self, result: Encoded | Unread) -> None:
        job = result.job
        if isinstance(result, Unread):
            self._unread[job.clip.name] = result
            return
        self._store_record(result.width)
        self._corpus.storage.commit(job.piece.item(self._record.id, job.clip), {"clip": job.clip.name})
        counts = self._run.record.counts
        counts.encoded += job.clip.name not in self._encoded_clips
        counts.frames_encoded += len(job.frames)
        counts.frames_seen += result.seen
        self._encoded_clips.add(job.clip.name)

    def report_unread(self, as_failures: bool) -> None:
        """Warn of the clips whose sources could not be read. Raise if a new encoder has seen nothing at all."""
        names_by_reason = defaultdict[str, list[str]](list)
        for name, (job, reason) in sorted(self._unread.items()):
            names_by_reason[reason].append(name)
            if as_failures:
                self._run.record.failed.append({"source": self._corpus.source_of(job.clip).address, "reason": reason})
        if not names_by_reason:
            return
        causes = [f"{short_list(names, 3)} ({reason})" for reason, names in names_by_reason.items()]
        message = (
            f"An encoder sees the source's own pixels, and {self._record.name!r} could not read those of "
            f"{short_list(causes, 3)}. Give `slowsight run` the sources where they are now."
        )
        if not self._is_recorded:
            raise FootageError(message)
        self._run.warn(message)

    def _store_record(self, width: int) -> None:
        if not self._is_recorded:
            self._record = self._record.model_copy(update={"width": width})
            encoders.write(self._corpus.storage, self._record)
            self._is_recorded = True
        if self._encoder:
            known.remember(self._record, self._encoder)

    def _pictures(self, job: Job) -> ClipPictures:
        return ClipPictures.of(self._corpus, job.clip)

    def _with_sources(self, jobs: Sequence[Job]) -> list[Job]:
        """Leave out the clips whose sources are gone, so that no run describes their frames in vain."""
        in_memory = []
        for name, job in {job.clip.name: job for job in jobs}.items():
            pictures = self._pictures(job)
            if not pictures.has_source:
                in_memory.append(name)
            elif not source_of(pictures.source, job.clip):
                self._unread[name] = Unread(job, f"it is no longer at {pictures.source.address}")
        if in_memory and self._encoder:
            log.info("The encoder sees the stored frames of %s, for lack of a file.", short_list(in_memory, 3))
        return [job for job in jobs if job.clip.name not in self._unread]
