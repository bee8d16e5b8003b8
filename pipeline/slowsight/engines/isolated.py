"""Threads that each hand their tasks to a process of their own, so that a crash costs one task."""

from collections.abc import Callable, Sequence
from concurrent.futures import wait
from enum import Enum, auto
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from loky import BrokenProcessPool, ProcessPoolExecutor

from slowsight.engines.graph import Task, in_order
from slowsight.engines.threads import Threads, stop_if_cancelled

T = TypeVar("T")

_IDLE_SECONDS = 10  # A process ends by itself after so long, also if this one was killed.


class _Outcome(Enum):
    CRASHED = auto()


class Isolated(Threads):
    """It needs no cluster, and no guard in the user's script."""

    def _run(self, roots: Sequence[Task[T]], done: Callable[[T], object], tick: Callable[[], object]) -> list[Task[T]]:
        idle, crashed = SimpleQueue[Any](), set[str]()
        for _ in range(self.slots):
            idle.put(_process())

        def apart(key: str, call: Callable[..., Any], *inputs: Any) -> Any:
            if all(each is not _Outcome.CRASHED for each in inputs):
                process = idle.get()
                try:
                    return _result(process.submit(call, *inputs))
                except BrokenProcessPool:
                    process = _process()
                finally:
                    idle.put(process)
            crashed.add(key)
            return _Outcome.CRASHED

        copies = [root.again() for root in roots]
        for task in in_order(copies):
            task.call = partial(apart, task.key, task.call)
        try:
            super()._run(copies, lambda result: result is _Outcome.CRASHED or done(result), tick)
        finally:
            while not idle.empty():
                idle.get().shutdown(kill_workers=True)
        return [root for root, copy in zip(roots, copies, strict=True) if copy.key in crashed]


def _process() -> Any:
    return ProcessPoolExecutor(1, timeout=_IDLE_SECONDS)


def _result(future: Any) -> Any:
    while not wait([future], 0.2).done:
        stop_if_cancelled()
    return future.result()
