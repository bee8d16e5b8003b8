"""Dask workers as SLURM jobs, through dask-jobqueue."""

import shutil
import signal
import socket
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from ipaddress import ip_address
from typing import Any

import dask
from distributed import Client

from slowsight.engines.base import Engine
from slowsight.engines.cluster import Cluster
from slowsight.engines.preflight import Needs
from slowsight.errors import EngineError, SettingsError
from slowsight.logs import log
from slowsight.text import count

_DEFAULTS: dict[str, Any] = {"cores": 1, "memory": "4GB", "walltime": "01:00:00", "job_name": "slowsight"}
_CONFIGURABLE = (
    "cores", "memory", "walltime", "name", "processes", "interface", "worker_extra_args", "scheduler_options"
)  # fmt: skip


def walltime_seconds(walltime: str) -> int:
    """SLURM's forms: M, M:S, H:M:S, D-H, D-H:M and D-H:M:S."""
    days, _, clock = walltime.rpartition("-")
    parts = [int(part) for part in clock.split(":")]
    units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
    return int(days or 0) * 86400 + sum(part * unit for part, unit in zip(parts, units, strict=False))


def _configured(section: str) -> dict[str, Any]:
    """What the user's ``jobqueue.yaml``, environment or program says of the options that we would otherwise set."""
    now, shipped, written = (
        {key.replace("-", "_"): value for key, value in dask.config.get(f"jobqueue.{section}", {}, config).items()}
        for config in (dask.config.config, dask.config.merge(*dask.config.defaults), dask.config.collect())
    )
    return {
        "job_name" if key == "name" else key: now[key]
        for key in _CONFIGURABLE
        if now.get(key) and (key in written or now[key] != shipped.get(key))
    }


def job_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """The user's options for `SLURMCluster`, over one process for each core and retirement before the walltime."""
    options = _DEFAULTS | _configured(given.get("config_name", "slurm")) | dict(given)
    options.pop("adaptive", None)
    if not isinstance(options["walltime"], str):
        raise ValueError('walltime in jobqueue.yaml should be in quotes, as in "02:00:00".')
    seconds, extra = walltime_seconds(options["walltime"]), list(options.get("worker_extra_args", []))
    # A worker that retires hands its results to the others, which one that is killed cannot. They leave at
    # slightly different times, so that there are others.
    margin = min(seconds // 5, 600)
    is_given = any(str(each).partition("=")[0] == "--lifetime" for each in extra)
    retirement = [] if is_given else ["--lifetime", f"{seconds - margin}s", "--lifetime-stagger", f"{margin // 3}s"]
    scheduler = {"dashboard_address": "127.0.0.1:0", **options.get("scheduler_options", {})}
    if not options.get("interface") and not scheduler.keys() & {"host", "interface"}:
        scheduler["host"] = reachable_host()
    return {
        "processes": options["cores"],
        **options,
        "worker_extra_args": extra + retirement,
        "scheduler_options": scheduler,
    }


def reachable_host() -> str:
    """This host's name. If that means loopback, as on Debian, then its address on the way to the cluster's nodes."""
    with suppress(OSError):
        if not ip_address(socket.gethostbyname(name := socket.gethostname())).is_loopback:
            return name
    _require_slurm()
    nodes = subprocess.run(
        ["sinfo", "--noheader", "--Node", "--format=%o"], capture_output=True, text=True, check=False
    )
    own = ""
    for node in nodes.stdout.split():
        with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.connect((node, 9))  # This only picks a route, and sends nothing.
            if not ip_address(own := probe.getsockname()[0]).is_loopback:
                break
    if not own:
        raise EngineError(
            "It is not known at which address SLURM's nodes can reach this host. Set `interface` under `slurm`."
        )
    return own


def _require_slurm() -> None:
    if not (shutil.which("sbatch") and shutil.which("sinfo")):
        raise EngineError("There is no sbatch on this machine. Run from a node that can submit SLURM jobs.")


@contextmanager
def start(workers: int | None, given: Mapping[str, Any], needs: Needs) -> Iterator[Engine]:
    """Keep ``workers`` workers, replacing those that retire. With ``adaptive``, only as many as there is work for."""
    kind = _cluster_class()  # Importing it brings its configuration.
    try:
        options = job_options(given)
        cluster = kind(**options)
    except (AttributeError, RuntimeError, TypeError, ValueError) as error:
        cause = error.__cause__ if isinstance(error, RuntimeError) and error.__cause__ else error
        raise SettingsError(f"slurm: {' '.join(str(cause).split())[:300]}") from None
    with cluster, Client(cluster, set_as_default=False) as client:
        _try_submission(cluster.job_script())
        jobs = -(-(workers or options["processes"]) // options["processes"])
        log.info(
            "Asking SLURM for up to %s of %s, %s and %s. The scheduler is at %s.",
            *(count(jobs, "job"), count(options["cores"], "core"), options["memory"], options["walltime"]),
            cluster.scheduler_address,
        )
        cluster.adapt(minimum_jobs=1 if given.get("adaptive") else jobs, maximum_jobs=jobs, wait_count=30)
        yield Cluster(client, needs)


def _try_submission(script: str) -> None:
    """Jobs are submitted in the background, where a refusal would only show as an endless wait."""
    _require_slurm()
    trial = subprocess.run(["sbatch", "--test-only"], input=script, capture_output=True, text=True, check=False)
    if trial.returncode:
        raise EngineError(f"SLURM would not take the job ({' '.join(trial.stderr.split())}). Check the slurm settings.")


def _cluster_class() -> Any:
    """Importing dask-jobqueue turns Ctrl-C into a silent, successful exit, so the handler is put back."""
    handler = signal.getsignal(signal.SIGINT)
    from dask_jobqueue.slurm import SLURMCluster

    if signal.getsignal(signal.SIGINT) is not handler:
        signal.signal(signal.SIGINT, handler)
    return SLURMCluster
