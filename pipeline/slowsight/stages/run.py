"""A run: it holds the store, starts the engine if there is work, carries out stages, and leaves a record."""

import platform
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from typing import Any

from slowsight.annotations.upgrade import upgrade
from slowsight.core.errors import StoreError
from slowsight.core.logs import log
from slowsight.core.text import count, short_list
from slowsight.corpus import models
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.finding_cameras import store_cameras
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.sameness import CRASHES
from slowsight.engines import choice
from slowsight.engines.base import Engine, OnProgress
from slowsight.engines.threads import Threads
from slowsight.model.fitted import Model
from slowsight.output.report import stamped
from slowsight.settings import placement
from slowsight.settings.age import age_in_seconds
from slowsight.settings.config import Config
from slowsight.settings.fitting import FitSettings
from slowsight.stages import suiting
from slowsight.stages.adopting import GivenModel, adopt
from slowsight.stages.embed import Embedded, embed
from slowsight.stages.fit import fit_in
from slowsight.stages.ingest.changes import Changes, Job
from slowsight.stages.ingest.stage import Ingest
from slowsight.stages.novelty import score_new
from slowsight.stages.run_record import RunRecord
from slowsight.store.storage import Storage, run_name
from slowsight.upkeep.records import restore_records
from slowsight.version import __version__

_RECORDED_LIBRARIES = ("av", "dask", "numpy", "scipy", "zarr")


class Run:
    """One command's work on a store. It has a method for each stage, and stages/order.py calls them in turn."""

    def __init__(
        self, storage: Storage, command: str, config: Config, client: Any = None, on_progress: OnProgress | None = None
    ) -> None:
        choice.check("client" if client else config.engine.engine, config.engine.device)
        self.storage = storage
        self.config = config
        self.client = client
        self.record = RunRecord(
            command=command,
            store=storage.address,
            versions=_versions(),
            settings=config.engine.model_dump(mode="json", exclude={"tls", "slurm"}),  # These may hold secrets.
        )
        self._on_progress = on_progress
        self._resources = ExitStack()
        self._record_file = ""
        self._source_files: list[str] = []
        self._last_run_died = False

    @contextmanager
    def holding(self, wait: bool) -> Iterator[None]:
        """Hold the store, put back any records that it has lost, and bring it to today's format."""
        with self.storage.writing(wait), self._resources:
            for reason in restore_records(self.storage):
                self.warn(f"Repaired: {reason}.")
            upgrade(Corpus(self.storage))
            self._last_run_died = self.storage.latest_run().get("outcome") == "running"
            with self._recorded(), self.timing("total"):
                yield

    @contextmanager
    def _recorded(self) -> Iterator[None]:
        """Write the run's record before and after the block. So the record of a killed run still says "running"."""
        started = datetime.now(UTC)
        name = run_name(started)
        self.record.started = started.isoformat()
        self._record_file = self.storage.commit_run(name, self.record.as_json())
        try:
            yield
        except BaseException as error:
            is_failure = isinstance(error, Exception) and not isinstance(error, CancelledError)
            self.record.outcome = "failed" if is_failure else "interrupted"
            self.record.error = str(error)
            with suppress(OSError, StoreError):
                self.storage.commit_run(name, self.record.as_json())
            raise
        self.record.outcome = "done"
        self.storage.commit_run(name, self.record.as_json())

    @cached_property
    def engine(self) -> Engine:
        """The engine, started on first use. Its workers must see this run's record, which no other store has."""
        engine = placement.started(
            self.config.engine, self._record_file, self.client, self._on_progress, self._source_files
        )
        return self._resources.enter_context(engine)

    def expect(self, changes: Changes) -> None:
        """Note the sources to be read. Call this before the engine starts, to refuse workers that cannot see them."""
        self._source_files = changes.sample_files()

    def ingest(self, changes: Changes) -> None:
        """Read the sources that are new or changed."""
        height, width, channels = changes.shape
        self.record.settings |= self.config.ingest.model_dump(mode="json")
        self.record.settings |= {"size": [height, width], "colour": channels == 3}
        with self.timing("ingest"):
            Ingest(self.storage, self.record, self.warn, self._decoding_engine).apply(changes)
            self._find_cameras(has_changes=bool(changes.jobs or changes.refreshed))

    def _find_cameras(self, has_changes: bool) -> None:
        """Give each new clip its camera, and warn of clocks that overlap."""
        corpus = Corpus(self.storage)
        store_cameras(corpus, lambda: self.engine)
        if has_changes:
            from slowsight.corpus.cameras import overlapping_clocks  # An idle run need not wait for pandas.

            for warning in overlapping_clocks(corpus, corpus.clips):
                self.warn(warning)

    def follow_corrections(self) -> None:
        """Cut corrected crops again before a stage reads them, unless this run has ingested, which does so too."""
        if "ingest" not in self.record.timings:
            Ingest(self.storage, self.record, self.warn, self._decoding_engine).follow_corrections()

    def _decoding_engine(self, jobs: Sequence[Job]) -> Engine:
        """Return the run's engine, or separate processes if a decoder may have crashed a thread, and so a whole run."""
        source_has_crashed = any(job.previous and job.previous.failure == CRASHES for job in jobs)
        may_crash = self._last_run_died or source_has_crashed
        if not may_crash or not isinstance(self.engine, Threads):
            return self.engine
        from slowsight.engines.isolated import Isolated

        log.info("An earlier run died, so sources are read in other processes, in case one crashes the decoder.")
        engine = Isolated(self.engine.cores, self.engine.needs)
        engine.on_progress = self._on_progress
        return engine

    def score(self) -> None:
        """Store the scores that `events` goes by, for the footage that lacks them."""
        with self.timing("score"):
            score_new(Corpus(self.storage), lambda: self.engine)

    def fit(self, settings: FitSettings, labels: Sequence[tuple[FrameRange, str]] = ()) -> Model:
        """Fit a model on the store's clips."""
        self.record.settings |= settings.model_dump(mode="json")
        with self.timing("fit"):
            self._warn_of_left_out(Corpus(self.storage))
            model = fit_in(self.storage, settings, self.engine, labels)
        self.record.model = model.id
        for note in model.notes:
            self.warn(note)
        return model

    def adopt(self, given: GivenModel) -> None:
        """Store a model from elsewhere, and its classifiers."""
        with self.timing("use"):
            for warning in adopt(self.storage, given):
                self.warn(warning)
        self.record.model = given.model.id

    def embed(self, model_id: str | None = None, layer: int = -1) -> None:
        """Embed the clips that lack an embedding, by default with the newest fit, which then becomes current."""
        self.follow_corrections()
        pointer = self.storage.pointer()
        corpus = Corpus(self.storage, models.resolve(self.storage, model_id or pointer.next))
        self.record.model = corpus.model_id
        depth = corpus.model.depth(layer)

        with self.timing("embed"):
            self._warn_of_left_out(corpus)
            _, unembedded = corpus.clips_by_embedding(depth)
            if unembedded:
                log.info("Embedding %s.", count(len(unembedded), "clip"))
                embed(corpus, depth, unembedded, self.engine, self._count_embedded)

        if corpus.model_id == pointer.next and depth == corpus.model.depth(-1):
            self.storage.point(pointer.model_copy(update={"current": pointer.next, "next": None}))
        if unembedded:
            warning = suiting.advice(corpus, unembedded, sorted(self.record.misfits), self.engine)
            if warning:
                self.warn(warning)

    def _count_embedded(self, embedded: Embedded) -> None:
        self.record.counts.embedded += 1
        self.record.counts.frames_embedded += embedded.clip.frames
        if embedded.misfits:
            self.record.misfits.append(embedded.clip.name)

    def index(self, corpus: Corpus) -> None:
        """Add to the index the embedded clips that it lacks."""
        from slowsight.stages import index  # Numba takes a while to import.

        with self.timing("index"):
            plan = index.plan(corpus)
            if plan.clips:
                log.info("Indexing %s.", count(len(plan.clips), "clip"))
            index.carry_out(corpus, plan, self.engine if plan.clips else Threads())
        self.record.model = corpus.model_id
        self.record.counts.indexed = len(plan.clips)
        self.record.counts.frames_indexed = sum(clip.frames for clip in plan.clips)

    def prune(self) -> None:
        """Drop the frames of old clips, if the settings give an age."""
        age = self.config.ingest.prune_older_than
        if age is None:
            return
        from slowsight.stages.ageing import drop_old_frames

        with self.timing("prune"):
            ageing = drop_old_frames(self.storage, age_in_seconds("prune_older_than", age), lambda: self.engine)
        self.record.dropped = ageing.dropped
        if ageing.kept:
            log.info("Old, and kept for labels or a classifier: %s.", short_list(list(ageing.kept), 3))

    def report(self, corpus: Corpus) -> None:
        """Write the store's report."""
        log.info("Writing the report.")
        with self.timing("report"):
            from slowsight.output.display.report import report  # Matplotlib takes a while to import.

            page = stamped(report(corpus, self.engine), corpus)
            self.record.report = self.storage.write_report(page)

    def _warn_of_left_out(self, corpus: Corpus) -> None:
        for sentence in corpus.left_out():
            if sentence not in self.record.warnings:
                self.warn(sentence)

    def warn(self, message: str) -> None:
        """Log a warning, and keep it in the record."""
        self.record.warnings.append(message)
        log.warning("%s", message)

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        """Record how long the block takes, under the stage's name."""
        began = time.perf_counter()
        try:
            yield
        finally:
            self.record.timings[stage] = round(time.perf_counter() - began, 3)


def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in _RECORDED_LIBRARIES}
    return {"slowsight": __version__, "python": platform.python_version(), **libraries}
