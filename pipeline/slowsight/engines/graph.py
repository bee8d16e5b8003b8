"""Tasks, and the Dask graph that they make."""

import operator
import uuid
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import partial
from typing import Any, Generic, Literal, Self, TypeVar

from slowsight.core.errors import EngineError
from slowsight.engines.blas import one_thread
from slowsight.version import __version__

T = TypeVar("T", covariant=True)

# The kinds of worker that a task can ask for.
Need = Literal["gpu", "solver"]


class Task(Generic[T]):
    """A call to make on a worker.

    ``inputs`` are other tasks, whose results become the positional arguments. Keywords are passed as they are.
    """

    def __init__(self, function: Callable[..., T], /, *inputs: "Task[Any]", **keywords: Any) -> None:
        self.name = function.__name__.strip("_")
        self.call: Callable[..., T] = partial(_call, function, keywords, __version__)
        self.inputs = inputs
        self.need: Need | None = None
        self.id = uuid.uuid4().hex

    @property
    def key(self) -> str:
        """The task's unique key in a graph. Dask groups tasks by what stands before the hyphen."""
        return f"{self.name}-{self.id}"

    def named(self, name: str) -> Self:
        """Show the task under this name, in place of its function's name."""
        self.name = name
        return self

    def needing(self, need: Need) -> Self:
        """Send the task to a worker with a GPU, or to the solver, if the engine has such workers."""
        self.need = need
        return self

    def graph_size(self) -> int:
        """Return the number of tasks that this one takes, counting itself."""
        return len(in_order([self]))

    def with_new_keys(self) -> "Task[T]":
        """Return a copy of this task's graph under new keys, since a scheduler remembers the keys that failed."""
        copies: dict[str, Task[Any]] = {}
        for task in in_order([self]):
            renamed = copy(task)
            renamed.id = f"{task.id}a"
            renamed.inputs = tuple(copies[needed.key] for needed in task.inputs)
            copies[task.key] = renamed
        return copies[self.key]


def _call(function: Callable[..., T], keywords: dict[str, Any], version: str, *inputs: Any) -> T:
    """Run a task's function on a worker."""
    if version != __version__:  # The worker joined after the others were checked.
        raise EngineError(f"A worker has slowsight {__version__}, not {version}. Install the same everywhere.")
    with one_thread():
        return function(*inputs, **keywords)


def _constant(value: Any) -> Any:
    return value


def shared(value: Any) -> Task[Any]:
    """Return a task that gives a value which many tasks need, so that the graph holds the value once."""
    return Task(_constant, value=value)


def listed(*tasks: Task[Any]) -> Task[list[Any]]:
    """Return a task that gives the results of several, which can so be computed side by side."""
    return Task(_as_list, *tasks)


def _as_list(*results: Any) -> list[Any]:
    return list(results)


def tree_sum(tasks: Sequence[Task[T]]) -> Task[T]:
    """Return a task that adds results pairwise. The order is fixed, so the bits do not depend on who finishes first."""
    if len(tasks) == 1:
        return tasks[0]
    half = len(tasks) // 2
    return Task(operator.add, tree_sum(tasks[:half]), tree_sum(tasks[half:]))


def in_order(roots: Iterable[Task[Any]]) -> list[Task[Any]]:
    """Return the roots and all the tasks that they need, each once and after its inputs."""
    visited: dict[str, Task[Any]] = {}

    def visit(task: Task[Any]) -> None:
        if task.id in visited:
            return
        for needed in task.inputs:
            visit(needed)
        visited[task.id] = task

    for root in roots:
        visit(root)
    return list(visited.values())


def dask_graph(roots: Iterable[Task[Any]]) -> dict[str, Any]:
    """Return the graph in the form that every Dask scheduler takes."""
    graph = {}
    for task in in_order(roots):
        input_keys = [needed.key for needed in task.inputs]
        graph[task.key] = (task.call, *input_keys)
    return graph
