"""Starting the engine that was asked for. Each is imported only when chosen."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from slowsight.engines.base import Engine
from slowsight.engines.threads import Threads


def start(where: str, workers: int | None, client: Any = None) -> AbstractContextManager[Engine]:
    """The engine, for the length of a ``with`` block. A client that the user brought is left open."""
    if client is None and where == "threads":
        return nullcontext(Threads(workers))
    from slowsight.engines import cluster

    return cluster.local(workers) if client is None else nullcontext(cluster.Cluster(client))
