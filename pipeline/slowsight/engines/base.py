"""What a stage may ask of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from slowsight.engines.graph import Task, in_order
from slowsight.engines.preflight import Needs
from slowsight.errors import EngineError

T = TypeVar("T")


class Progress(NamedTuple):
    """How far one labelled piece of work has come. ``ended`` is set on its last report, even if it failed."""

    label: str
    done: int
    total: int | None
    ended: bool = False


OnProgress = Callable[[Progress], object]


class Engine(ABC):
    """Runs tasks, and tells ``on_progress`` when labelled work begins, after each of its tasks, and when it ends.

    The callback runs in the calling thread. An exception from it stops the work.
    """

    on_progress: OnProgress | None = None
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
        done = 0

        def report(more: int = 1, ended: bool = False) -> None:
            nonlocal done
            done += more
            if self.on_progress and label:
                self.on_progress(Progress(label, done, total, ended))

        try:
            report(0)
            yield report
        finally:
            report(0, ended=True)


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
