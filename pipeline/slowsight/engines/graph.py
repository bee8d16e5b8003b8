"""Tasks, and the Dask graph that they make."""

import operator
import uuid
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import partial
from typing import Any, Generic, Literal, Self, TypeVar

from slowsight.engines.blas import one_thread
from slowsight.errors import EngineError
from slowsight.version import __version__

T = TypeVar("T", covariant=True)


class Task(Generic[T]):
    """A call to make on a worker.

    ``inputs`` are other tasks, whose results become the positional arguments. Keywords are passed as they are.
    """

    def __init__(self, function: Callable[..., T], /, *inputs: "Task[Any]", **keywords: Any) -> None:
        self.key = f"{function.__name__.strip('_')}-{uuid.uuid4().hex}"
        self.call: Callable[..., T] = partial(_call, function, keywords, __version__)
        self.inputs = inputs
        self.need: Literal["gpu", "solver"] | None = None

    def named(self, name: str) -> Self:
        """Show the task under another name than its function's."""
        self.key = f"{name}-{self.key.rpartition('-')[2]}"
        return self

    def needing(self, need: Literal["gpu", "solver"]) -> Self:
        """Mark the task as one for the GPU workers, or for the solver, where the engine has been given such."""
        self.need = need
        return self

    def again(self) -> "Task[T]":
        """The same graph under new keys, since a scheduler remembers those that failed."""
        copies: dict[str, Task[Any]] = {}
        for task in in_order([self]):
            copies[task.key] = renamed = copy(task)
            renamed.key, renamed.inputs = f"{task.key}a", tuple(copies[needed.key] for needed in task.inputs)
        return copies[self.key]


def _call(function: Callable[..., T], keywords: dict[str, Any], version: str, *inputs: Any) -> T:
    if version != __version__:  # A worker that joined after the others were checked.
        raise EngineError(f"A worker has slowsight {__version__}, not {version}. Install the same everywhere.")
    with one_thread():
        return function(*inputs, **keywords)


def _constant(value: Any) -> Any:
    return value


def shared(value: Any) -> Task[Any]:
    """A value that many tasks need, so that the graph holds it once."""
    return Task(_constant, value=value)


def tree_sum(tasks: Sequence[Task[T]]) -> Task[T]:
    """Add results pairwise. The order is fixed, so the bits do not depend on who finishes first."""
    if len(tasks) == 1:
        return tasks[0]
    half = len(tasks) // 2
    return Task(operator.add, tree_sum(tasks[:half]), tree_sum(tasks[half:]))


def in_order(roots: Iterable[Task[Any]]) -> list[Task[Any]]:
    """These tasks and all that they need, each once and after its inputs."""
    seen: dict[str, Task[Any]] = {}

    def visit(task: Task[Any]) -> None:
        if task.key not in seen:
            for needed in task.inputs:
                visit(needed)
            seen[task.key] = task

    for root in roots:
        visit(root)
    return list(seen.values())


def dask_graph(roots: Iterable[Task[Any]]) -> dict[str, Any]:
    """The graph in the form that every Dask scheduler takes."""
    return {task.key: (task.call, *(needed.key for needed in task.inputs)) for task in in_order(roots)}
