"""What a stage may ask of an engine."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from tqdm.auto import tqdm

from slowsight.engines.graph import Task, in_order
from slowsight.engines.preflight import Needs
from slowsight.errors import EngineError

log = logging.getLogger(__name__)

T = TypeVar("T")

_LOG_SECONDS = 60.0


class Engine(ABC):
    """Runs tasks. With ``progress``, it draws a bar where standard error is a terminal or a notebook.

    Elsewhere, as in a batch job, long work logs a line each minute.
    """

    progress = False
    cores: int | None = None  # Those that one task may take when it runs alone. None is all of its worker's.

    def __init__(self, needs: Needs) -> None:
        self.needs = needs

    @property
    @abstractmethod
    def slots(self) -> int:
        """How many tasks can run at once."""

    @property
    @abstractmethod
    def memory(self) -> int:
        """The bytes that the largest single task may use."""

    @abstractmethod
    def _run(self, roots: Sequence[Task[T]], done: Callable[[T], object], tick: Callable[[], object]) -> list[Task[T]]:
        """Call ``done`` with each root's result and ``tick`` for each finished task, in the calling thread.

        Returns the roots that were given up because their workers kept dying.
        """

    def compute(self, root: Task[T], label: str = "") -> T:
        """The result of one task graph."""
        results: list[T] = []
        self.each([root], results.append, len(in_order([root])), label)
        return results[0]

    def each(
        self,
        tasks: Iterable[Task[T]],
        done: Callable[[T], object],
        total: int | None,
        label: str = "",
        crashed: Callable[[Task[T]], object] | None = None,
    ) -> None:
        """Run independent tasks in waves of bounded size, and hand over each result as it arrives.

        ``total`` counts their inputs too. A task that keeps killing its worker is an error, or goes to ``crashed``.
        """
        with self._progress(label, total) as tick:
            for wave in _waves(tasks, max(512, 32 * self.slots)):
                for suspect in self._run(wave, done, tick):
                    # It may only have shared a worker with the culprit, so it gets one more try, alone.
                    if not self._run([suspect.again()], done, tick):
                        continue
                    if crashed is None:
                        raise EngineError(
                            f"Workers keep dying on one task ({label or suspect.key}), most likely for lack of memory. "
                            "Give them more and run again. Finished work is kept."
                        )
                    crashed(suspect)

    @contextmanager
    def _progress(self, label: str, total: int | None) -> Iterator[Callable[[], object]]:
        finished, told = 0, time.monotonic()

        def note() -> None:
            nonlocal finished, told
            finished += 1
            if label and time.monotonic() - told >= _LOG_SECONDS:
                told = time.monotonic()
                log.info("%s: %s tasks done.", label, f"{finished:,} of {total:,}" if total else f"{finished:,}")

        hidden = None if self.progress and label else True
        with tqdm(desc=label, total=total, unit="task", leave=False, disable=hidden, delay=0.5) as bar:
            yield note if bar.disable else bar.update


def _waves(roots: Iterable[Task[T]], size: int) -> Iterator[list[Task[T]]]:
    wave: list[Task[T]] = []
    held = 0
    for root in roots:
        wave.append(root)
        if (held := held + len(in_order([root]))) >= size:
            yield wave
            wave, held = [], 0
    if wave:
        yield wave
