"""The cores and memory that this process may use: a batch job's or a container's, not the whole node's."""

import os
from functools import cache

import numpy as np

from slowsight.core.errors import SettingsError

# More processes than this for each core gain nothing, and each takes hundreds of megabytes.
_MOST_PROCESSES_PER_CORE = 4
# This many processes are allowed on any machine, however few cores it has.
_PROCESSES_ALWAYS_ALLOWED = 64
# The variables in which SLURM, PBS, Grid Engine and LSF state a job's cores, in order of preference.
_CORE_VARIABLES = ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "NCPUS", "PBS_NUM_PPN", "NSLOTS", "LSB_DJOB_NUMPROC")
_MEBIBYTE = 2**20


def cores() -> int:
    """Return how many cores this process may use.

    Dask knows of control groups and affinity, but many schedulers enforce neither and only set a variable.
    """
    allowed = _allowed_cores()
    for variable in _CORE_VARIABLES:
        allocated = _environment_number(variable)
        if allocated:
            return min(allowed, allocated)
    return allowed


def is_enforced() -> bool:
    """Return whether the system keeps this process to its `cores`, however many threads it starts."""
    return cores() == _allowed_cores()


def _allowed_cores() -> int:
    import dask.system  # Commands that start no task need not wait for it.

    allowed: int = dask.system.cpu_count()
    return allowed


def processes(workers: int | None) -> int:
    """Return how many worker processes to start here. A number that was meant for a cluster is refused."""
    if not workers:
        return cores()
    most = max(_MOST_PROCESSES_PER_CORE * cores(), _PROCESSES_ALWAYS_ALLOWED)
    if workers > most:
        raise SettingsError(f"workers: {workers:,} processes are too many for this machine. Use at most {most}.")
    return workers


def memory() -> int:
    """Return how many bytes of memory this process may use."""
    from distributed.system import memory_limit

    allowed = memory_limit()
    mebibytes = _environment_number("SLURM_MEM_PER_NODE")
    if not mebibytes:
        mebibytes = _environment_number("SLURM_MEM_PER_CPU") * cores()
    if not mebibytes:
        return allowed
    return min(allowed, mebibytes * _MEBIBYTE)


@cache
def reuse_freed_memory() -> None:
    """Have glibc keep the memory that one task frees for the next, which would otherwise fault every page in again.

    Each thread keeps twice the size of the largest block that was ever freed, if that is under 32 MB.
    """
    np.empty(31 * _MEBIBYTE, np.uint8)


def _environment_number(variable: str) -> int:
    """Return an environment variable as a whole number, or 0 if it is unset or holds anything else."""
    value = os.environ.get(variable, "")
    return int(value) if value.isdecimal() else 0
