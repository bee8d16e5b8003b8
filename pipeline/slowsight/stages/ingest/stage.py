"""The ingest stage of a run: acting on what has changed, and saying so in the run's record."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from slowsight.annotations.moving import move_labels
from slowsight.annotations.stored import apart_sentence, apart_sets, total
from slowsight.core.errors import DamagedStoreError
from slowsight.core.logs import log
from slowsight.core.text import count, short_list
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.vanished import vanished_among
from slowsight.engines.base import Engine
from slowsight.settings.camera import CameraFacts
from slowsight.stages.ingest import decode, regrouping
from slowsight.stages.ingest.changes import Changes, Comparison, Job
from slowsight.stages.ingest.finding import advice_on
from slowsight.stages.ingest.same_frames import FrameVerdict, compare_frames
from slowsight.stages.run_record import RunRecord
from slowsight.store import arrivals, labels
from slowsight.store.records import SourceRecord
from slowsight.store.storage import Storage
from slowsight.upkeep.remove import remove
from slowsight.upkeep.repair import describe_clip

if TYPE_CHECKING:
    from slowsight.stages.ingest.recutting import Recut

_OTHER_FRAMES = "it now gives other frames or times, by an edit or by today's rules"


@dataclass
class Ingest:
    """The ingest stage. It calls ``engine_for`` only if there are sources to read, so an idle run starts no engine."""

    storage: Storage
    record: RunRecord
    warn: Callable[[str], None]
    engine_for: Callable[[Sequence[Job]], Engine]

    def apply(self, changes: Changes) -> None:
        """Bring the store up to date with its sources."""
        if changes.comparisons:
            self._compare_frames(changes)
        self._record_findings(changes)
        self._warn_of_unset_cameras(changes.refreshed)
        for record in changes.refreshed:
            self._refresh(record)
        if changes.jobs:
            self._announce_replacements(changes.jobs)
            arrivals.note(self.storage, {job.source.name: _stored_hash(job.previous) for job in changes.jobs})
            self._read(changes.jobs)
            self.storage.write_groups()
            self._keep_numbers([job.previous for job in changes.jobs if job.previous])
        self._recut()
        self._move_labels()
        if changes.superseded:
            self._remove_superseded(changes.superseded)
        self._advise(changes)

    def follow_corrections(self) -> None:
        """Bring the crops, and the labels on them, up to date with the corrections. No source is looked for."""
        if self._recut():
            self._move_labels()

    def _keep_numbers(self, replaced: Sequence[SourceRecord]) -> None:
        """Keep each animal's metadata with it, where a new reading has numbered the subjects otherwise."""
        replaced = [source for source in replaced if sum(clip.has_track for clip in source.clips) > 1]
        if not replaced:
            return
        from slowsight.annotations.numbering import keep_numbers  # Numba takes a while to import.

        corpus = Corpus(self.storage)
        sources = {source.name: source for source in corpus.sources}
        arenas = []
        for before in replaced:
            with suppress(DamagedStoreError):  # Its earlier tracks are lost.
                arenas += keep_numbers(corpus, before, sources.get(before.name, before))
        if arenas:
            self.warn(
                f"The subjects of {short_list(arenas)} came out in another order, and were swapped back to keep their "
                "metadata. `slowsight corrections` lists the swaps."
            )

    def _recut(self) -> bool:
        """Cut again the crops that do not follow their corrections. Return whether there were any."""
        corpus = Corpus(self.storage)
        stale_names = {clip.name for clip in corpus.awaiting_crops}
        sources = [source for source in corpus.sources if any(clip.name in stale_names for clip in source.clips)]
        if not sources:
            return False
        from slowsight.stages.ingest.recutting import recut  # Numba takes a while to import.

        log.info("Cutting the crops of %s again, by the corrections.", count(len(sources), "source"))
        arrivals.note(self.storage, {source.name: _stored_hash(source) for source in sources})
        recut(self.storage, sources, self.engine_for([]), self._record_recut)
        return True

    def _record_recut(self, outcome: "Recut") -> None:
        source = outcome.source
        names = [clip.name for clip in source.clips]
        if outcome.failure:
            self.warn(f"The crops of {short_list(names)} cannot follow the corrections: {outcome.failure}.")
            return
        self.record.counts.recut += len(names)
        self.record.tracks = [track for track in self.record.tracks if track["clip"] not in names]
        self.record.tracks += [clip.track_quality for clip in source.clips]
        if outcome.unapplied:
            self.warn(
                f"Not applied, for being of other footage or subjects than {short_list([source.name])} now has: "
                f"{count(outcome.unapplied, 'correction')}. `slowsight corrections` lists them."
            )

    def _compare_frames(self, changes: Changes) -> None:
        """Turn each comparison into a job, or else into an unchanged source."""
        log.info("Comparing %s with the stored frames.", count(len(changes.comparisons), "source"))
        engine = self.engine_for([comparison.job for comparison in changes.comparisons])
        verdicts = compare_frames(Corpus(self.storage), changes.comparisons, engine)
        for comparison in changes.comparisons:
            _settle(comparison, verdicts.get(comparison.record.name), changes)

    def _record_findings(self, changes: Changes) -> None:
        self.record.vanished = changes.vanished
        self.record.settling = changes.settling
        self.record.kept_out = changes.kept_out
        self.record.passed_over = changes.passed_over
        self.record.corrections = changes.corrections
        self.record.counts.unchanged = changes.unchanged
        self.record.counts.failed_before = changes.failed_before

    def _warn_of_unset_cameras(self, refreshed: Sequence[SourceRecord]) -> None:
        """Warn if a setting about the camera was left out of this run, since clocks and cameras then change."""
        stored = {record.name: record for record in self.storage.sources()}
        for setting in CameraFacts._fields:
            unset = [record.name for record in refreshed if not getattr(record, setting)]
            names = [name for name in unset if name in stored and getattr(stored[name], setting)]
            if names:
                self.warn(f"{setting} is no longer set for {short_list(names)}. To keep it, give it on every run.")

    def _refresh(self, record: SourceRecord) -> None:
        """Commit a source's new address, time or camera. Its clips keep a copy, in case the record is lost."""
        before = self.storage.source(record.name)
        self.storage.commit_source(record)
        if before and (before.address, before.camera_facts) != (record.address, record.camera_facts):
            for clip in record.clips:
                describe_clip(self.storage, record.name, clip)

    def _announce_replacements(self, jobs: list[Job]) -> None:
        by_reason: dict[str, list[str]] = defaultdict(list)
        for job in jobs:
            replacement = job.replacement()
            if replacement:
                by_reason[replacement["reason"]] += replacement["clips"]
        for reason, clips in by_reason.items():
            self.warn(f"Replacing {short_list(clips)}: {reason}. The old frames stay on disk until `slowsight prune`.")

    def _read(self, jobs: list[Job]) -> None:
        """Read the sources, record the outcome of each, and warn of what their readers noted."""
        jobs_by_name = {job.source.name: job for job in jobs}
        clips_by_note: dict[str, list[str]] = defaultdict(list)

        def done(source: SourceRecord) -> None:
            job = jobs_by_name[source.name]
            if source.failure:
                self._record_failure(job, source, source.failure)
                return
            self._record_success(job, source)
            for clip in source.clips:
                for note in clip.notes:
                    clips_by_note[note].append(clip.name)

        log.info("Reading %s.", count(len(jobs), "source"))
        decode.ingest(self.storage, jobs, self.engine_for(jobs), done)
        for note, names in sorted(clips_by_note.items()):
            remark = f"each {note}" if len(names) > 1 else note
            self.warn(f"{short_list(sorted(names))}: {remark}.")

    def _record_failure(self, job: Job, source: SourceRecord, reason: str) -> None:
        log.warning("Set aside %s: %s.", source.address, reason)
        if source.unreachable and job.previous and job.previous.unreachable:
            self.record.counts.failed_before += 1
        else:
            self.record.failed.append({"source": source.address, "reason": reason})

    def _record_success(self, job: Job, source: SourceRecord) -> None:
        replacement = job.replacement()
        if replacement:
            self.record.replaced.append(replacement)
        self.record.counts.ingested += len(source.clips)
        self.record.counts.frames_ingested += sum(clip.frames for clip in source.clips)
        self.record.tracks += [clip.track_quality for clip in source.clips if clip.has_track]

    def _move_labels(self) -> None:
        """Move labels to the clips that now hold their footage, and warn of labels whose footage is in no clip."""
        corpus = Corpus(self.storage)
        move_labels(corpus)
        apart = apart_sets(corpus)
        self.record.labels_apart = total(apart)
        if apart:
            self.warn(apart_sentence(apart))

    def _remove_superseded(self, superseded: Sequence[regrouping.Superseded]) -> None:
        """Remove the sequences whose images have all been stored in other clips, unless they have labels."""
        stored = {source.address for source in self.storage.sources() if source.clips and not source.failure}
        removable = []
        labelled_clips = []
        for record, successors in superseded:
            if not all(successor.address in stored for successor in successors):
                continue
            labelled = [clip.name for clip in record.clips if labels.read(self.storage, labels.footage_id(clip))]
            labelled_clips += labelled
            if not labelled:
                removable.append(record)

        if labelled_clips:
            self.warn(
                f"{short_list(labelled_clips)}: its images are now in other clips too, but it was kept for its labels. "
                "`slowsight labels` lists them, and `slowsight remove` deletes the clip."
            )
        if removable:
            removed = remove(self.storage, [record.name for record in removable], vanished=False, dry_run=False)
            self.record.replaced += [regrouping.replacement(record, regrouping.REGROUPED) for record in removable]
            self.warn(f"Removed {short_list(removed['clips'])}: {regrouping.REGROUPED}.")

    def _advise(self, changes: Changes) -> None:
        """Warn of what was not read, and of what is gone."""
        for sentence in advice_on(changes.passed_over) + regrouping.sentences(changes.corrections):
            self.warn(sentence)
        if changes.unknown_places:
            self.warn(f"No video, image or array was found in {short_list(changes.unknown_places)}.")
        if changes.settling:
            log.info("Still being recorded, and left for the next run: %s.", short_list(changes.settling))
        if changes.kept_out:
            log.info("Kept out, until `slowsight let-in` names them: %s.", short_list(changes.kept_out))
        if changes.vanished:
            self.warn(
                f"{count(len(changes.vanished), 'source')} vanished, with stored data kept: "
                f"{short_list(changes.vanished)}. "
                "If that was meant, `slowsight remove --vanished` deletes the data."
            )


def _settle(comparison: Comparison, verdict: FrameVerdict | None, changes: Changes) -> None:
    """Add to the changes what follows from comparing a source's frames. There is no verdict if it cannot be read."""
    job = comparison.job
    record = comparison.record
    if verdict is None or (not verdict.is_same and comparison.may_replace):
        changes.jobs.append(job)
        if job.previous is None:  # It is a new source after all, so the one on record may be gone.
            changes.vanished += [gone.address for gone in vanished_among([record])]
        return
    if comparison.otherwise:
        changes.jobs.append(comparison.otherwise)
        return

    correction = "" if comparison.is_reread else record.correction
    if not verdict.is_same:
        correction = correction or _OTHER_FRAMES
    if correction:
        changes.corrections.append(regrouping.replacement(record, correction))
    known: dict[str, Any] = {"hash": verdict.hash, "size": job.source.size, "options": job.source.options.recorded()}
    changes.keep(job.source, record, correction=correction, **known)


def _stored_hash(record: SourceRecord | None) -> str:
    """Return the hash of the content that a source's clips were read from, where its record has that."""
    return record.hash if record and not record.failure else ""
