"""Tasks, and the Dask graph that they make."""

import operator
import uuid
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Generic, TypeVar

from slowsight.engines.blas import one_thread

T = TypeVar("T", covariant=True)


class Task(Generic[T]):
    """A call to make on a worker.

    ``inputs`` are other tasks, whose results become the positional arguments. Keywords are passed as they are.
    """

    def __init__(self, function: Callable[..., T], /, *inputs: "Task[Any]", **keywords: Any) -> None:
        self.key = f"{function.__name__.strip('_')}-{uuid.uuid4().hex}"
        self.call: Callable[..., T] = partial(_call, function, keywords)
        self.inputs = inputs


def _call(function: Callable[..., T], keywords: dict[str, Any], *inputs: Any) -> T:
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
