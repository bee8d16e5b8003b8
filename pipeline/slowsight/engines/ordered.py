"""Running tasks whose arguments or results are large, or whose results are needed in order."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from slowsight.engines.base import Engine, Progress
from slowsight.engines.graph import Task

T = TypeVar("T")

_WAVE_TASKS_PER_SLOT = 4


def results_in_order(engine: Engine, tasks: Iterable[Task[T]], label: str) -> Iterator[T]:
    """Yield each task's result. Only a few tasks for each slot are made, and their results held, at a time."""
    waiting = iter(tasks)
    done = 0

    def report(ended: bool = False) -> None:
        if engine.on_progress and label:
            engine.on_progress(Progress(label, done, None, ended))

    try:
        while True:
            report()
            wave = list(islice(waiting, _WAVE_TASKS_PER_SLOT * engine.slots))
            if not wave:
                return
            results: dict[int, T] = {}
            numbered = [Task(_numbered, task, number=number) for number, task in enumerate(wave)]
            engine.each(numbered, results.update, None)
            done += len(wave)
            yield from (results.pop(number) for number in range(len(wave)))
    finally:
        report(ended=True)


def _numbered(result: T, number: int) -> dict[int, T]:
    return {number: result}
