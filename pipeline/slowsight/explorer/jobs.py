"""Long work, which goes on while the page is reloaded, shows its progress and can be cancelled."""

import logging
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextvars import ContextVar
from typing import Any

from slowsight.core.errors import SettingsError, SlowsightError
from slowsight.core.logs import log
from slowsight.explorer.backend.held import HeldStore
from slowsight.explorer.backend.wording import for_page
from slowsight.explorer.backend.work import followed

# What the page is told of a job, as JSON.
JobState = dict[str, Any]

_MOST_RUNNING = 4
# The page can still ask for the results of this many jobs that have ended.
_MOST_ENDED = 64
# Seconds that a request for a job's state waits for the job to end, so that quick work is answered at once.
_ANSWER_SECONDS = 0.25
# Seconds that the server waits for each job to stop when it closes.
_CLOSING_SECONDS = 10

_current_job: ContextVar["_BackgroundJob | None"] = ContextVar("job", default=None)


def error_message(error: Exception) -> str:
    """Return what to tell the user of an error. An error that was not raised on purpose is also logged."""
    if isinstance(error, SlowsightError | OSError):
        return for_page(str(error))
    log.error("The explorer met an unexpected error.", exc_info=error)
    return f"An unexpected error stopped this: {error!r:.200}"


class _BackgroundJob:
    """One piece of work on a thread. Its ``state`` is replaced whole, so that a request never sees half a change."""

    def __init__(self, kind: str, title: str) -> None:
        self.id = uuid.uuid4().hex
        self.state: JobState = {"id": self.id, "kind": kind, "title": title, "outcome": "running", "warnings": []}
        self.cancelled = threading.Event()
        self.ended = threading.Event()

    @property
    def is_running(self) -> bool:
        return not (self.ended.is_set() or self.cancelled.is_set())

    def run(self, store: HeldStore, work: Callable[[], object]) -> None:
        _current_job.set(self)
        try:
            with followed(store, self._report, self.cancelled):
                ending = {"result": work(), "outcome": "done"}
        except CancelledError:
            ending = {"outcome": "cancelled"}
        except Exception as error:
            ending = {"outcome": "failed", "error": error_message(error)}
        self.state = self.state | ending
        self.ended.set()

    def add_warning(self, message: str) -> None:
        if message not in self.state["warnings"]:
            self.state["warnings"].append(message)

    def _report(self, progress: Any) -> None:
        """Note the work's progress, and stop the work if it was cancelled."""
        self.state = self.state | {"step": progress.label, "done": progress.done, "total": progress.total}
        if self.cancelled.is_set():
            raise CancelledError


class _JobWarnings(logging.Handler):
    """Gives each warning to the job whose thread logged it, unless the result holds the warning too."""

    def emit(self, record: logging.LogRecord) -> None:
        job = _current_job.get()
        if job is not None and not getattr(record, "in_result", False):
            job.add_warning(for_page(record.getMessage()))


class Jobs:
    """The running jobs of one server, and the latest that have ended. The page names a job by its id."""

    def __init__(self, store: HeldStore) -> None:
        self._store = store
        self._jobs: dict[str, _BackgroundJob] = {}
        self._starting = threading.Lock()
        self._warnings = _JobWarnings(logging.WARNING)
        log.addHandler(self._warnings)

    def close(self) -> None:
        """Stop all work, and give it time to release the store's lock."""
        jobs = list(self._jobs.values())
        for job in jobs:
            job.cancelled.set()
        for job in jobs:
            job.ended.wait(_CLOSING_SECONDS)
        log.removeHandler(self._warnings)

    def start(self, kind: str, title: str, work: Callable[[], object]) -> JobState:
        """Start work on a new thread, and return its state."""
        job = _BackgroundJob(kind, title)
        with self._starting:
            if len(self.running()) >= _MOST_RUNNING:
                raise SettingsError(f"{_MOST_RUNNING} questions are under way. Wait for one, or cancel it.")
            self._forget_oldest()
            self._jobs[job.id] = job
        thread = threading.Thread(target=job.run, args=(self._store, work), name=f"slowsight-{kind}", daemon=True)
        thread.start()
        return self.state(job.id)

    def running(self) -> list[JobState]:
        jobs = list(self._jobs.values())  # A copy, since another request may start a job.
        return [job.state for job in jobs if job.is_running]

    def state(self, job: str) -> JobState:
        """Return a job's state. A job that was cancelled is shown so at once, though its thread may still run."""
        named_job = self._find(job)
        named_job.ended.wait(_ANSWER_SECONDS)
        if named_job.cancelled.is_set() and not named_job.ended.is_set():
            return named_job.state | {"outcome": "cancelled"}
        return named_job.state

    def known(self, jobs: list[str]) -> list[JobState | None]:
        """Return the state of each of these jobs, or None for one that this server does not know."""
        found = [self._jobs.get(job_id) for job_id in jobs]
        return [job.state if job else None for job in found]

    def cancel(self, job: str) -> None:
        self._find(job).cancelled.set()

    def _find(self, job_id: str) -> _BackgroundJob:
        job = self._jobs.get(job_id)
        if job is None:
            raise SettingsError("That work is no longer known. Ask the question again.")
        return job

    def _forget_oldest(self) -> None:
        ended = [job.id for job in self._jobs.values() if job.ended.is_set()]
        for job_id in ended[:-_MOST_ENDED]:
            del self._jobs[job_id]
