"""Dask's threaded scheduler: the default, since it starts at once and NumPy and FFmpeg release the GIL."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any, TypeVar

import dask.threaded
from dask.system import CPU_COUNT

from slowsight.engines.base import Engine
from slowsight.engines.graph import Task, dask_graph

T = TypeVar("T")

_this_thread = threading.local()


def stop_if_cancelled() -> None:
    """For long tasks to call now and then: a thread cannot be ended from outside."""
    cancelled = getattr(_this_thread, "cancelled", None)
    if cancelled is not None and cancelled.is_set():
        raise CancelledError


class Threads(Engine):
    """Threads of this process, by default one for each core that it may use."""

    def __init__(self, workers: int | None = None) -> None:
        self._workers = workers or CPU_COUNT

    @property
    def slots(self) -> int:
        return self._workers

    @property
    def memory(self) -> int:
        from distributed.system import MEMORY_LIMIT  # Knows of control groups and resource limits.

        return MEMORY_LIMIT

    def _run(self, roots: Sequence[Task[T]], done: Callable[[T], object], tick: Callable[[], object]) -> None:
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
