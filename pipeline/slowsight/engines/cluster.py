"""dask.distributed: a client that the user brings, or one that we start."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from dask.system import CPU_COUNT
from distributed import Client, LocalCluster, as_completed
from distributed.system import MEMORY_LIMIT

from slowsight.engines.base import Engine
from slowsight.engines.graph import Task, dask_graph

T = TypeVar("T")


class Cluster(Engine):
    """The workers behind a Dask client."""

    def __init__(self, client: Client) -> None:
        self._client = client

    @property
    def slots(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    @property
    def memory(self) -> int:
        workers = self._client.scheduler_info(n_workers=-1)["workers"].values()
        return int(max((worker["memory_limit"] or MEMORY_LIMIT for worker in workers), default=MEMORY_LIMIT))

    def _run(self, roots: Sequence[Task[T]], done: Callable[[T], object], tick: Callable[[], object]) -> None:
        futures = self._client.get(dask_graph(roots), [root.key for root in roots], sync=False)
        try:
            for future in as_completed(futures, loop=self._client.loop):
                done(future.result())
                tick()
        except BaseException:
            self._client.cancel(futures)
            raise


@contextmanager
def local(workers: int | None) -> Iterator[Engine]:
    """Worker processes on this machine, which listen on loopback alone."""
    with (
        LocalCluster(
            n_workers=workers or CPU_COUNT,
            threads_per_worker=1,
            host="127.0.0.1",
            protocol="tcp://",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            memory_limit=MEMORY_LIMIT,
            silence_logs=logging.ERROR,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield Cluster(client)
