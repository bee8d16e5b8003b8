"""Starting the engine that was asked for. Each is imported only when chosen."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from typing import Any

from slowsight.engines import gpu
from slowsight.engines.base import Engine
from slowsight.engines.preflight import Needs, no_gpu
from slowsight.engines.threads import Threads
from slowsight.errors import SettingsError
from slowsight.text import installing

_EXTRAS = {"ray": "ray", "slurm": "dask_jobqueue"}


def start(
    where: Any, workers: int | None, needs: Needs, tls: Mapping[str, str] | None, slurm: Mapping[str, Any]
) -> AbstractContextManager[Engine]:
    """The engine, for the length of a ``with`` block. ``where`` may be a Dask client, which is left open."""
    if where == "threads":
        return nullcontext(Threads(workers, needs))
    if isinstance(where, str) and where.partition("://")[0] == "ray":
        from slowsight.engines import ray

        return ray.start(where, workers, needs)
    if where == "slurm":
        from slowsight.engines import slurm as jobs

        return jobs.start(workers, slurm, needs)
    from slowsight.engines import cluster

    if where == "local":
        return cluster.local(workers, needs)
    return (
        cluster.connected(where, tls, needs) if isinstance(where, str) else nullcontext(cluster.Cluster(where, needs))
    )


def check(where: str, device: str) -> None:
    """Refuse what can be seen to be impossible before anything is started or written."""
    extra = where.partition("://")[0]
    if extra in _EXTRAS and not find_spec(_EXTRAS[extra]):
        raise SettingsError(f"The {extra} engine is an extra: {installing(extra)}.")
    if where in ("threads", "local") and device == "gpu" and (reason := gpu.absence()):
        raise no_gpu(reason)
