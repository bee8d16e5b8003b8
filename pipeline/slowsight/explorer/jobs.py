"""Long work, which goes on while the page is reloaded, shows its progress and can be cancelled."""

import logging
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextvars import ContextVar
from typing import Any

from slowsight.api.browsing import HeldStore
from slowsight.errors import SettingsError, SlowsightError
from slowsight.logs import log

_RUNNING, _KEPT = 4, 64
_ANSWER_SECONDS = 0.25  # A question about a job waits so long for it to end.

_this_job: ContextVar["_Job | None"] = ContextVar("job", default=None)


def explained(error: Exception) -> str:
    """Return what to tell the user of an error. One that was not raised on purpose is also logged."""
    if isinstance(error, SlowsightError | OSError):
        return str(error)
    log.error("The explorer met an unexpected error.", exc_info=error)
    return f"An unexpected error stopped this: {error!r:.200}"


class _Job:
    def __init__(self, kind: str) -> None:
        self.state: dict[str, Any] = {"id": uuid.uuid4().hex, "kind": kind, "outcome": "running", "warnings": []}
        self.cancelled, self.ended = threading.Event(), threading.Event()

    def report(self, progress: Any) -> None:
        self.state = self.state | {"step": progress.label, "done": progress.done, "total": progress.total}
        if self.cancelled.is_set():
            raise CancelledError

    def run(self, store: HeldStore, work: Callable[[], object]) -> None:
        _this_job.set(self)
        try:
            with store.reporting_to(self.report):
                ending = {"result": work(), "outcome": "done"}
        except CancelledError:
            ending = {"outcome": "cancelled"}
        except Exception as error:
            ending = {"outcome": "failed", "error": explained(error)}
        self.state = self.state | ending
        self.ended.set()


class _Warnings(logging.Handler):
    """Gives each warning to the job whose thread logged it."""

    def emit(self, record: logging.LogRecord) -> None:
        if (job := _this_job.get()) and record.getMessage() not in job.state["warnings"]:
            job.state["warnings"].append(record.getMessage())


class Jobs:
    def __init__(self, store: HeldStore) -> None:
        self._store, self._jobs, self._starting = store, dict[str, _Job](), threading.Lock()
        self._warnings = _Warnings(logging.WARNING)
        log.addHandler(self._warnings)

    def close(self) -> None:
        """Stop all work, and give it time to let go of the store's lock."""
        for job in (jobs := list(self._jobs.values())):
            job.cancelled.set()
        for job in jobs:
            job.ended.wait(10)
        log.removeHandler(self._warnings)

    def start(self, kind: str, work: Callable[[], object]) -> dict[str, Any]:
        with self._starting:
            if len(self.running()) >= _RUNNING:
                raise SettingsError(f"{_RUNNING} questions are under way. Wait for one, or cancel it.")
            for old in [key for key, job in self._jobs.items() if job.ended.is_set()][:-_KEPT]:
                del self._jobs[old]
            job = _Job(kind)
            self._jobs[job.state["id"]] = job
        threading.Thread(target=job.run, args=(self._store, work), name=f"slowsight-{kind}", daemon=True).start()
        return self.state(job.state["id"])

    def running(self) -> list[dict[str, Any]]:
        return [job.state for job in list(self._jobs.values()) if not (job.ended.is_set() or job.cancelled.is_set())]

    def state(self, job: str) -> dict[str, Any]:
        (found := self._find(job)).ended.wait(_ANSWER_SECONDS)
        stopping = found.cancelled.is_set() and not found.ended.is_set()
        return found.state | {"outcome": "cancelled"} if stopping else found.state

    def cancel(self, job: str) -> None:
        self._find(job).cancelled.set()

    def _find(self, job: str) -> _Job:
        if not (found := self._jobs.get(job)):
            raise SettingsError("That work is no longer known. Ask the question again.")
        return found
