"""Dask's threaded scheduler: the default, since it starts at once and NumPy and FFmpeg release the GIL."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import dask.threaded

from slowsight.engines import allocation
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task, dask_graph
from slowsight.engines.preflight import Needs

T = TypeVar("T")

_MOST_WAITING = 16
_TURN_SECONDS = 0.003
_this_thread, _turn = threading.local(), threading.Lock()


def stop_if_cancelled() -> None:
    """For long tasks to call now and then: a thread cannot be ended from outside."""
    cancelled = getattr(_this_thread, "cancelled", None)
    if cancelled is not None and cancelled.is_set():
        raise CancelledError


@contextmanager
def in_turn() -> Iterator[None]:
    """For a burst of quick system calls, at each of which threads would trade the interpreter's lock, to their cost.

    A thread waits only briefly for its turn. If a burst takes longer, its disk is slow, and calls had better overlap.
    """
    has_turn = _turn.acquire(timeout=_TURN_SECONDS)
    try:
        yield
    finally:
        if has_turn:
            _turn.release()


class Threads(Engine):
    """Threads of this process, by default one for each core that it may use.

    With a remote store, tasks wait for much of their time. Then there are more, unless that could take others' cores.
    """

    def __init__(self, workers: int | None = None, needs: Needs | None = None) -> None:
        super().__init__(needs or Needs())
        self.cores = self._workers = workers or allocation.cores()
        if not workers and "://" in (self.needs.store_file or "") and allocation.is_enforced():
            self._workers += min(2 * self.cores, _MOST_WAITING)

    @property
    def slots(self) -> int:
        return self._workers

    @property
    def memory(self) -> int:
        return allocation.memory()

    def _run(self, roots: Sequence[Task[T]], done: Callable[[T], object], tick: Callable[[], object]) -> list[Task[T]]:
        keys = {root.key: None for root in roots}

        def finished(key: str, result: Any, *_: object) -> None:
            tick()
            if key in keys:
                done(result)

        cancelled = threading.Event()
        with ThreadPoolExecutor(self.slots, "slowsight", setattr, (_this_thread, "cancelled", cancelled)) as pool:
            try:
                callbacks = [(None, None, None, finished, None)]
                dask.threaded.get(dask_graph(roots), list(keys), pool=pool, callbacks=callbacks)
            finally:
                cancelled.set()
        return []


def in_this_process(engine: Engine) -> Engine:
    """Return an engine for the tasks that need what only this process has."""
    if type(engine) is Threads:
        return engine
    (threads := Threads()).on_progress = engine.on_progress
    return threads
