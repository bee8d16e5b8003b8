"""Dask's threaded scheduler: the default, since it starts at once and NumPy and FFmpeg release the GIL."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from slowsight.engines import allocation
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task, dask_graph, in_order
from slowsight.engines.preflight import Needs

T = TypeVar("T")

# With a remote store, this many threads are added for each core, to wait for the network,
_WAITING_THREADS_PER_CORE = 2
# up to this many in all.
_MOST_WAITING_THREADS = 16
# Seconds that a thread waits for its turn. If a turn takes longer, the disk is slow, and calls had better overlap.
_TURN_SECONDS = 0.003

_this_thread = threading.local()
_turn = threading.Lock()


def stop_if_cancelled() -> None:
    """Raise if the work was cancelled. Long tasks call this now and then, as a thread cannot be ended from outside."""
    for cancelled in _cancellations():
        if cancelled.is_set():
            raise CancelledError


@contextmanager
def cancelled_by(event: threading.Event) -> Iterator[None]:
    """Let another thread cancel the work of a ``with`` block by setting an event, even in the middle of a task."""
    before = _cancellations()
    _this_thread.cancellations = (*before, event)
    try:
        yield
    finally:
        _this_thread.cancellations = before


def _cancellations() -> tuple[threading.Event, ...]:
    """Return the events that cancel this thread's work."""
    return getattr(_this_thread, "cancellations", ())


@contextmanager
def in_turn() -> Iterator[None]:
    """Let one thread at a time make a burst of quick system calls.

    Otherwise the threads would trade the interpreter's lock at each call, which costs more than the calls do.
    """
    has_turn = _turn.acquire(timeout=_TURN_SECONDS)
    try:
        yield
    finally:
        if has_turn:
            _turn.release()


class Threads(Engine):
    """Threads of this process, by default one for each core that it may use.

    With a remote store, tasks wait for much of their time. Then there are more threads, unless they could take cores
    that belong to other jobs.
    """

    def __init__(self, workers: int | None = None, needs: Needs | None = None) -> None:
        super().__init__(needs or Needs())
        self.cores = workers or allocation.cores()
        self._threads = self.cores
        has_remote_store = "://" in (self.needs.store_file or "")
        if not workers and has_remote_store and allocation.is_enforced():
            self._threads += min(_WAITING_THREADS_PER_CORE * self.cores, _MOST_WAITING_THREADS)

    @property
    def slots(self) -> int:
        return self._threads

    @property
    def memory(self) -> int:
        return allocation.memory()

    def _run(self, roots: Sequence[Task[T]], done: Callable[[T], object], tick: Callable[[], object]) -> list[Task[T]]:
        import dask.threaded  # Commands that start no task need not wait for it.

        root_keys = dict.fromkeys(root.key for root in roots)
        cancelled = threading.Event()
        cancellations = (*_cancellations(), cancelled)

        def start_thread() -> None:
            _this_thread.cancellations = cancellations

        def start_in_given_order(_: object, state: dict[str, Any]) -> None:
            places = {task.key: place for place, task in enumerate(in_order(roots))}
            state["ready"].sort(key=places.__getitem__, reverse=True)  # Dask takes tasks from the end.

        def after_task(key: str, result: Any, *_: object) -> None:
            stop_if_cancelled()
            tick()
            if key in root_keys:
                done(result)

        # Dask's callbacks are start, start_state, pretask, posttask and finish.
        callbacks = [(None, start_in_given_order, None, after_task, None)]
        with ThreadPoolExecutor(self.slots, thread_name_prefix="slowsight", initializer=start_thread) as pool:
            try:
                dask.threaded.get(dask_graph(roots), list(root_keys), pool=pool, callbacks=callbacks)
            finally:
                cancelled.set()
        return []


def in_this_process(engine: Engine) -> Engine:
    """Return an engine for the tasks that need what only this process has, such as arrays in its memory."""
    if type(engine) is Threads:
        return engine
    threads = Threads()
    threads.on_progress = engine.on_progress
    return threads
