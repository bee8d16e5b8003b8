"""The one run that a server may have under way. It belongs to the server, so every tab sees it."""

import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from slowsight.core.errors import FootageError, SettingsError, StoreBusyError
from slowsight.explorer.backend.held import HeldStore
from slowsight.explorer.backend.setup.run_settings import RunSettings
from slowsight.explorer.backend.setup.sentences import of_file, plainly
from slowsight.explorer.jobs import Jobs, JobState
from slowsight.store.left_out import FileChoice, LeftOutChange, left_out_journal

_BUSY = "Another run is working on this store, perhaps a scheduled one. Start again when it has ended."
# The library's labels of progress while it brings clips up to date, and until a new model is learned.
_READING = re.compile("Comparing|Ingesting|Cutting crops|Finding cameras")
_LEARNING = re.compile("Scoring|Backgrounds|Layer|Trying|Certifying")
# The warnings that the page gives in words of its own, or that are only about the terminal.
_SAID_OTHERWISE = re.compile("Replacing |Passed over |.* vanished, with stored data kept|.* has its subject in ")


@dataclass
class _Run:
    """What is known of a run besides the state of its job."""

    reads: bool  # Whether it was given files to read.
    learns: bool  # Whether it has to learn a model.
    retry: bool  # Whether it tries again the files that were set aside.
    left_out: Sequence[FileChoice]  # The files that the user has newly left out or let in.
    job: JobState = field(default_factory=dict)
    is_stopping: bool = False
    read: dict[str, Any] | None = None  # What was read, once reading is over.
    unlearned: str | None = None  # Why no model could be learned.
    warnings: list[str] = field(default_factory=list)


class Runs:
    def __init__(self, store: HeldStore, jobs: Jobs) -> None:
        self._store = store
        self._jobs = jobs
        self._lock = threading.RLock()
        self._latest: _Run | None = None

    def start(
        self, settings: RunSettings, retry: bool = False, left_out: Sequence[FileChoice] = ()
    ) -> dict[str, Any] | None:
        """Start a run, and return its state. Without sources, it only finishes the work on the stored clips."""
        has_model = self._store.corpus().has_model or "model" in settings.learning
        run = _Run(reads="sources" in settings.reading, learns=not has_model, retry=retry, left_out=left_out)
        with self._lock:
            if self._latest and self._job_of(self._latest)["outcome"] == "running":
                raise SettingsError("A run is under way already. Wait for it, or stop it.")
            run.job = self._jobs.start("setup-run", "Working on the store", lambda: self._work(run, settings))
            self._latest = run
        return self.state()

    def stop(self) -> dict[str, Any] | None:
        with self._lock:
            run = self._latest
            if run and self._job_of(run)["outcome"] == "running":
                run.is_stopping = True
                self._jobs.cancel(run.job["id"])
        return self.state()

    def state(self) -> dict[str, Any] | None:
        """Return the state of the latest run. It counts as running until it has let go of the store."""
        with self._lock:
            run = self._latest
            if run is None:
                return None
            job = self._job_of(run)
        return {
            "id": job["id"],
            "outcome": job["outcome"],
            "isStopping": run.is_stopping,
            "reads": run.reads,
            "learns": run.learns,
            "stage": _stage(run, job.get("step", "")),
            "step": _step(job.get("step", "")),
            "done": job.get("done", 0),
            "total": job.get("total"),
            "read": run.read,
            "unlearned": run.unlearned,
            "warnings": run.warnings,
            "error": job.get("error"),
        }

    def _job_of(self, run: _Run) -> JobState:
        """Return the state of a run's job. The last that was seen is kept, since ended jobs are forgotten."""
        (known,) = self._jobs.known([run.job["id"]])
        if known:
            run.job = known
        elif run.job["outcome"] == "running":
            run.job = run.job | {"outcome": "cancelled" if run.is_stopping else "done"}
        return run.job

    def _work(self, run: _Run, settings: RunSettings) -> None:
        try:
            self._read(run, settings)
            self._learn(run, settings)
        except StoreBusyError as error:
            raise StoreBusyError(_BUSY) from error

    def _read(self, run: _Run, settings: RunSettings) -> None:
        """Read the files as a run of its own, so that the page has their clips while the model is being learned."""
        if not run.reads:
            return
        try:
            record = self._store.methods.ingest(**settings.reading, **settings.engine, retry=run.retry)
        finally:  # The store may be made by this run, and a run that is stopped must leave the choice behind too.
            self._remember(run.left_out)
        run.warnings = _plain_warnings(record)
        run.read = {
            "clips": record["counts"]["ingested"],
            "frames": record["counts"]["frames_ingested"],
            "unchanged": record["counts"]["unchanged"],
            "setAside": self._set_aside(),
            "tracks": record["tracks"],
        }

    def _remember(self, left_out: Sequence[FileChoice]) -> None:
        storage = self._store.storage()
        if left_out and storage.exists():
            left_out_journal(storage).append(LeftOutChange(files=list(left_out)))

    def _set_aside(self) -> list[dict[str, str]]:
        sources = self._store.corpus().sources
        return [{"name": source.name, "reason": of_file(source.failure)} for source in sources if source.failure]

    def _learn(self, run: _Run, settings: RunSettings) -> None:
        if not self._store.corpus().clips:
            return
        arguments: dict[str, Any] = settings.learning | settings.engine | {"report": False}
        try:
            record = self._store.methods.run(**arguments)
        except FootageError as error:
            run.unlearned = plainly(str(error))
        else:
            run.warnings = list(dict.fromkeys(run.warnings + _plain_warnings(record)))


def _plain_warnings(record: dict[str, Any]) -> list[str]:
    return [plainly(warning) for warning in record["warnings"] if not _SAID_OTHERWISE.match(warning)]


def _stage(run: _Run, step: str) -> str:
    """Return the stage that a run is in: read, learn or describe."""
    if run.read is None and (run.reads or not step or _READING.match(step)):
        return "read"
    has_just_read = not step or _READING.match(step)
    return "learn" if run.learns and (has_just_read or _LEARNING.match(step)) else "describe"


def _step(step: str) -> str:
    """Return the part of a stage that a run is in, where the stage has several."""
    layer = re.match(r"Layer (\d+ of \d+)", step)
    if layer:
        return f"step {layer[1]}"
    parts = {"Certifying": "testing it", "Trying": "trying a small one"}
    return next((words for start, words in parts.items() if step.startswith(start)), "")
