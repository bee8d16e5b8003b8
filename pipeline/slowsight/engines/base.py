"""What a stage may ask of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from tqdm.auto import tqdm

from slowsight.engines.graph import Task, in_order
from slowsight.engines.preflight import Needs
from slowsight.errors import EngineError

T = TypeVar("T")


class Engine(ABC):
    """Runs tasks. With ``progress``, it draws a bar where standard error is a terminal or a notebook."""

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
        with self._bar(label, total) as bar:
            for wave in _waves(tasks, max(512, 32 * self.slots)):
                for suspect in self._run(wave, done, bar.update):
                    # It may only have shared a worker with the culprit, so it gets one more try, alone.
                    if not self._run([suspect.again()], done, bar.update):
                        continue
                    if crashed is None:
                        raise EngineError(
                            f"Workers keep dying on one task ({label or suspect.key}), most likely for lack of memory. "
                            "Give them more and run again. Finished work is kept."
                        )
                    crashed(suspect)

    def _bar(self, label: str, total: int | None) -> "tqdm[Any]":
        hidden = None if self.progress and label else True
        return tqdm(desc=label, total=total, unit="task", leave=False, disable=hidden, delay=0.5)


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
