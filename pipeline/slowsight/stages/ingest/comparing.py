"""Comparing the sources that are there now with those on record, to decide what has to be read."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from slowsight.corpus.sameness import Sameness, sameness, sampled_hash
from slowsight.settings.ingest import IngestSettings
from slowsight.sources.sources import Source
from slowsight.stages.ingest import regrouping
from slowsight.stages.ingest.absent import AbsentRecords
from slowsight.stages.ingest.changes import Changes, Comparison, Job, frame_shape
from slowsight.stages.ingest.finding import find
from slowsight.stages.ingest.kept_out import Content, KeptOut
from slowsight.stages.ingest.naming import NewNames
from slowsight.stages.ingest.options import difference, keeping_exact_frames, with_track_file
from slowsight.stages.ingest.restoring import require_restorable, sources_to_restore
from slowsight.stages.redo import Redo
from slowsight.store.kept_out import kept_out_sources
from slowsight.store.records import SourceRecord
from slowsight.store.storage import Storage
from slowsight.tracking import track_files


def compare(storage: Storage, given: Any, settings: IngestSettings, redo: Redo) -> Changes:
    """Look at the sources that the user gave, and return what a run has to do about each. Nothing is written."""
    records = storage.sources()
    shape = frame_shape(storage.frame_shape(), settings)
    found = find(given, settings, shape, records)
    changes = Changes(
        shape, empty_places=found.empty_places, unknown_places=found.unknown_places, passed_over=found.passed_over
    )
    if redo.reread:
        grouping = regrouping.StoredGrouping(found.sources, corrections={})
    else:
        grouping = regrouping.keep_stored_grouping(found.sources, records)

    settled = []
    for source in grouping.sources.values():
        if settings.settle and time.time() - source.modified < settings.settle:
            changes.settling.append(source.address)
        else:
            settled.append(source)
    sorter = _SourceSorter(storage, records, grouping, settled, redo, changes)
    sorter.add_all()
    changes.vanished = sorter.vanished()
    require_restorable(storage, redo.restore, changes)
    return changes


class _SourceSorter:
    """Finds each source's record, and adds to ``changes`` what has to be done about the source."""

    def __init__(
        self,
        storage: Storage,
        records: Sequence[SourceRecord],
        grouping: regrouping.StoredGrouping,
        sources: Sequence[Source],
        redo: Redo,
        changes: Changes,
    ) -> None:
        self._storage = storage
        self._redo = redo
        self._changes = changes
        self._to_restore = sources_to_restore(storage, redo.restore)
        self._kept_out = KeptOut(kept_out_sources(storage))
        self._corrections = grouping.corrections
        self._by_address = {record.address: record for record in records}
        self._track_listings: track_files.Listings = {}

        absent = [record for record in records if record.address not in grouping.sources]
        self._absent = AbsentRecords(absent)
        superseded = regrouping.superseded(absent, grouping.sources.values())
        self._taken_over: dict[str, SourceRecord] = {}
        if redo.reread:
            self._taken_over = regrouping.taken_over(superseded, self._by_address)
            kept_names = {record.name for record in self._taken_over.values()}
            changes.superseded = [old for old in superseded if old.record.name not in kept_names]
        else:
            changes.corrections = [regrouping.replacement(old.record, regrouping.REGROUPED) for old in superseded]

        self._contents = {source.address: cache(partial(sampled_hash, source)) for source in sources}
        self._record_of: dict[str, SourceRecord | None] = {}  # Of the sources that are not kept out.
        for source in sources:
            self._find_record(source, self._contents[source.address])
        self._sources = [source for source in sources if source.address in self._record_of]
        self._new_names = NewNames(grouping.sources.values(), records, self._by_address | self._record_of)

    def _find_record(self, source: Source, content: Content) -> None:
        """Note a source's record, or that it has none, or that it is kept out."""
        address = source.address
        record = self._by_address.get(address) or self._taken_over.get(address)
        # A kept-out copy that has moved with its original must not claim the original's record.
        if record is None and self._kept_out.has_by_name(source, content):
            self._changes.kept_out.append(address)
            return
        record = record or self._absent.claim(source, content)
        if record is None and self._kept_out.has_by_content(source, content):
            self._changes.kept_out.append(address)
            return
        self._record_of[address] = record

    def add_all(self) -> None:
        """Decide what to do about each source."""
        for source in self._sources:
            self._add(source, self._record_of[source.address], self._contents[source.address])

    def _add(self, source: Source, record: SourceRecord | None, content: Content) -> None:
        options = with_track_file(source, record, self._track_listings)
        source = source.with_options(keeping_exact_frames(options, record))

        if record is None:
            self._changes.jobs.append(self._as_new(source))
        elif source.address in self._taken_over:
            self._reread(source, record, Sameness.DIFFERENT)
        elif self._redo.reread and _is_from_first_release(record):
            self._reread(source, record, sameness(self._storage, source, record, content))
        else:
            self._update(source, record, sameness(self._storage, source, record, content))

    def vanished(self) -> list[str]:
        """Return the addresses of the stored sources that are gone, and that no source has turned out to be."""
        return [record.address for record in self._absent.vanished.values() if record.clips]

    def _as_new(self, source: Source) -> Job:
        return Job(replace(source, name=self._new_names.name_for(source)))

    def _update(self, source: Source, record: SourceRecord, verdict: Sameness) -> None:
        """Read a source again if it has changed or is due, compare its frames if that is unsure, or else keep it."""
        changes = self._changes
        if verdict is Sameness.DIFFERENT or (verdict is Sameness.UNSURE and record.failure):
            changes.jobs.append(_job(source, record, "its content changed"))
            return
        due = self._due(source, record, self._redo.retry)
        if verdict is Sameness.UNSURE and source.address != record.address:
            # An edited copy in another place is a new source. It must not take the place of its original.
            changes.comparisons.append(Comparison(self._as_new(source), record, otherwise=due))
        elif due:
            changes.jobs.append(due)
        elif verdict is Sameness.UNSURE:
            changes.comparisons.append(Comparison(_job(source, record, "its content changed"), record))
        else:
            self._keep(source, record)

    def _keep(self, source: Source, record: SourceRecord) -> None:
        correction = record.correction or self._corrections.get(source.address)
        if correction:
            self._changes.corrections.append(regrouping.replacement(record, correction))
        if source.options.subjects:  # Its track file may have been moved or touched.
            self._changes.keep(source, record, options=source.options.recorded())
        else:
            self._changes.keep(source, record)

    def _reread(self, source: Source, record: SourceRecord, verdict: Sameness) -> None:
        """Read a source by today's rules, and replace its clips only if they come out otherwise."""
        corrected = _job(source, record, record.correction or "its reading has been corrected")
        due = self._due(source, record, retry=True)
        if due and due.reason:
            self._changes.jobs.append(due)
        elif due or verdict is Sameness.DIFFERENT:
            self._changes.jobs.append(corrected)
        else:
            self._changes.comparisons.append(Comparison(corrected, record, is_reread=True))

    def _due(self, source: Source, record: SourceRecord, retry: bool) -> Job | None:
        """Return a job if the source has to be read again even though it has not changed."""
        other_options = difference(record, source.options)
        # After a failure, the options on record are those of the failed attempt.
        if record.failure and (other_options or retry or record.unreachable):
            return _job(source, record, "the last attempt to read it failed")
        if not record.failure and (other_options or record.damaged or record.name in self._to_restore):
            return _job(source, record, other_options)
        if self._redo.reread and record.has_older_tracks:
            return _job(source, record, "its tracks are made by today's rules")
        return None


def _job(source: Source, record: SourceRecord, reason: str) -> Job:
    return Job(replace(source, name=record.name), record, reason)


def _is_from_first_release(record: SourceRecord) -> bool:
    """Return whether release 0.1.0 read the source or set it aside. Later attempts set ``correction`` to ""."""
    return record.is_of_earlier_rules if record.clips else record.correction != ""
