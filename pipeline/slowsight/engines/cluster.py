"""dask.distributed: a client that the user brings, a scheduler to connect to, or processes that we start."""

import logging
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import dask
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from distributed import Client, Future, KilledWorker, LocalCluster, Security
from distributed.comm.core import CommClosedError

from slowsight.core.errors import EngineError, SettingsError
from slowsight.core.logs import log
from slowsight.core.text import one_line, short_list
from slowsight.engines import allocation, private
from slowsight.engines.base import Engine
from slowsight.engines.graph import Need, Task, dask_graph, in_order
from slowsight.engines.preflight import Needs, WorkerReport, require_fit_workers, require_gpu_workers, worker_check
from slowsight.engines.threads import stop_if_cancelled

T = TypeVar("T")

# For each need, the Dask annotation that keeps a task on the workers that meet it: "resources" or "workers".
Restrictions = dict[Need | None, dict[str, Any]]

# Seconds without a result before we check that the cluster is still there.
_CHECK_SECONDS = 5.0
# Seconds between two looks for a first worker.
_POLL_SECONDS = 0.2


class Cluster(Engine):
    """The workers behind a Dask client. It waits for the first worker, and checks each worker that joins."""

    def __init__(self, client: Client, needs: Needs) -> None:
        super().__init__(needs)
        self._client = client
        # What the scheduler says of each worker, and what each worker says of itself, by its address.
        self._workers: dict[str, Any] = {}
        self._reports: dict[str, WorkerReport] = {}
        self._survey()

    @property
    def slots(self) -> int:
        return max(1, sum(worker["nthreads"] for worker in self._workers.values()))

    @property
    def memory(self) -> int:
        """The memory of the smallest worker that may be the one to solve."""
        limits = [worker["memory_limit"] for worker in self._solvers().values() if worker["memory_limit"]]
        return int(min(limits, default=allocation.memory()))

    def _run(self, roots: Sequence[Task[T]], done: Callable[[T], object], tick: Callable[[], object]) -> list[Task[T]]:
        restrictions = self._survey()
        with self._explaining_lost_scheduler():
            futures = self._submit(roots, restrictions)
        waiting = dict(zip(futures, roots, strict=True))
        finished: SimpleQueue[Future[T]] = SimpleQueue()
        for future in waiting:
            future.add_done_callback(finished.put)

        crashed = []
        try:
            while waiting:
                future = self._next_finished(finished, restrictions)
                root = waiting.pop(future)
                try:
                    result = future.result()
                except KilledWorker:
                    crashed.append(root)
                except (CancelledError, CommClosedError) as error:
                    raise _lost_scheduler(error) from None
                else:
                    done(result)
                    for _ in range(root.graph_size()):
                        tick()
                future.release()
        finally:
            for future in waiting:  # The scheduler drops the tasks that nobody waits for.
                future.release()
        return crashed

    def _submit(self, roots: Sequence[Task[T]], restrictions: Restrictions) -> "list[Future[T]]":
        """Send a graph with one layer for each need, since Dask restricts whole layers. Return the roots' futures."""
        tasks = in_order(roots)
        graph = dask_graph(roots)
        layers = {}
        for need in {task.need for task in tasks}:
            part = {task.key: graph[task.key] for task in tasks if task.need == need}
            layers[f"slowsight-{need}"] = MaterializedLayer(part, annotations=restrictions.get(need))
        annotated = HighLevelGraph(layers, {name: set() for name in layers})
        with warnings.catch_warnings():
            # Some tasks take megabytes as arguments on purpose, and a user could do nothing about that.
            warnings.filterwarnings("ignore", "Sending large graph", UserWarning)
            futures: list[Future[T]] = self._client.get(annotated, [root.key for root in roots], sync=False)
        return futures

    def _next_finished(self, finished: "SimpleQueue[Future[T]]", restrictions: Restrictions) -> "Future[T]":
        """Wait for a future to finish, and check now and then that the submitted tasks can still run."""
        while True:
            try:
                return finished.get(timeout=_CHECK_SECONDS)
            except Empty:
                stop_if_cancelled()
                self._survey()
                self._require_remaining_workers(restrictions)

    def _require_remaining_workers(self, restrictions: Restrictions) -> None:
        for need, restriction in restrictions.items():
            if "workers" in restriction and self._workers.keys().isdisjoint(restriction["workers"]):
                raise EngineError(
                    f"The {need} workers that tasks were sent to have all left. Run again to resume. Workers that "
                    "declare a Dask resource (GPU, or the solver's name) can take over from each other."
                )

    def _survey(self) -> Restrictions:
        """Bring the list of workers up to date, check the new ones, and return where tasks with a need may run."""
        with self._explaining_lost_scheduler():
            self._wait_for_a_worker()
            self._workers = self._client.scheduler_info(n_workers=-1)["workers"]
            self._update_reports()
        require_fit_workers(self._reports)
        return self._restrictions()

    def _wait_for_a_worker(self) -> None:
        began = time.monotonic()
        has_warned = False
        while not self._client.nthreads():  # Unlike `scheduler_info`, this raises if the scheduler is gone.
            stop_if_cancelled()
            waited = time.monotonic() - began
            if waited > self.needs.worker_timeout:
                raise EngineError(
                    f"The cluster has had no workers for {waited:.0f} s. Start some, or raise worker_timeout. "
                    "If they are batch jobs that end at once, read their logs. Finished work is kept."
                )
            if waited > _CHECK_SECONDS and not has_warned:
                log.warning(
                    "The cluster has no workers: they may be queued, or fail to start. Waiting up to %.0f s.",
                    self.needs.worker_timeout,
                )
                has_warned = True
            time.sleep(_POLL_SECONDS)

    def _update_reports(self) -> None:
        """Ask the workers that have joined for their reports, and forget the reports of workers that have left."""
        joined = list(self._workers.keys() - self._reports.keys())
        if joined:
            answers = self._client.run(worker_check(self.needs), workers=joined, on_error="ignore")
            for address, answer in answers.items():
                self._reports[address] = WorkerReport(**answer)
        for address in self._reports.keys() - self._workers.keys():
            del self._reports[address]

    def _restrictions(self) -> Restrictions:
        """Return where tasks with a need may run. A need that no worker meets is refused: it would wait for ever."""
        restrictions: Restrictions = {}
        if self.needs.device == "gpu":
            restrictions["gpu"] = self._restriction("GPU", require_gpu_workers(self._reports))
        if self.needs.solver:
            solvers = self._solvers()
            if not solvers:
                names = short_list([str(worker["name"]) for worker in self._workers.values()])
                raise SettingsError(
                    f"solver: no worker has the name, host or resource {self.needs.solver!r}. There are {names}."
                )
            restrictions["solver"] = self._restriction(self.needs.solver, set(solvers))
        return restrictions

    def _restriction(self, resource: str, addresses: set[str]) -> dict[str, Any]:
        """Return an annotation for these workers. A resource is preferred, as it covers workers that join later."""
        if all(resource in self._workers[address]["resources"] for address in addresses):
            return {"resources": {resource: 1}}
        return {"workers": sorted(addresses)}

    def _solvers(self) -> dict[str, Any]:
        """Return the workers that the setting ``solver`` names by address, name, host or resource, or else all."""
        if self.needs.solver is None:
            return self._workers
        solvers = {}
        for address, worker in self._workers.items():
            names = (address, str(worker["name"]), worker["host"], *worker["resources"])
            if self.needs.solver in names:
                solvers[address] = worker
        return solvers

    @contextmanager
    def _explaining_lost_scheduler(self) -> Iterator[None]:
        if self._client.status != "running":
            raise _lost_scheduler(f"the client is {self._client.status}")
        try:
            yield
        except (OSError, CancelledError) as error:
            raise _lost_scheduler(error) from None


def _lost_scheduler(cause: object) -> EngineError:
    reason = one_line(str(cause))[:120]
    return EngineError(f"The Dask scheduler was lost ({reason}). Finished work is kept: run again to resume.")


@contextmanager
def local(workers: int | None, needs: Needs) -> Iterator[Engine]:
    """Start worker processes on this machine. They listen on loopback alone, and share keys that are held in memory."""
    count = allocation.processes(workers)
    with (
        # Dask stops restarting a worker that happens to be down again this long after it first died.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "365d"}),
        dask.config.set(private.NO_SCHEDULER_ROUTES | private.NO_WORKER_ROUTES),
        LocalCluster(
            n_workers=count,
            threads_per_worker=1,
            host="127.0.0.1",
            protocol="tls://",
            security=Security.temporary(),
            scheduler_kwargs=private.NO_DASHBOARD,
            memory_limit=allocation.memory(),  # Not a share of it: whichever worker solves needs the most.
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        client.wait_for_workers(count)
        yield Cluster(client, needs)


@contextmanager
def connected(where: str, tls: Mapping[str, str] | None, needs: Needs) -> Iterator[Engine]:
    """Connect to a running scheduler, by its address or its scheduler file. Without ``tls``, Dask's settings apply."""
    client = _connect(where, tls)
    # Closing a client that is trying to reconnect logs a traceback, which says less than our error.
    client_log = logging.getLogger("distributed.client")
    with ExitStack() as restore, client:
        restore.callback(client_log.setLevel, client_log.level)
        client_log.setLevel(logging.CRITICAL)
        yield Cluster(client, needs)


def _connect(where: str, tls: Mapping[str, str] | None) -> Client:
    is_file = where.endswith(".json")
    if is_file and not Path(where).is_file():  # Dask would wait for the file for ever.
        raise SettingsError(f"There is no scheduler file {where}. Start the scheduler first.")
    security = None
    if tls:
        security = Security(
            tls_ca_file=tls["ca_file"],
            tls_client_cert=tls["cert"],
            tls_client_key=tls.get("key"),
            require_encryption=True,
        )
    try:
        if is_file:
            return Client(scheduler_file=where, security=security, set_as_default=False)
        return Client(where, security=security, set_as_default=False)
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        raise EngineError(
            f"The Dask scheduler at {where} cannot be reached: {error}. Check the address and tls."
        ) from None
