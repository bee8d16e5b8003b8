"""CuPy on a worker: whether it can use a GPU, and which GPU each thread takes."""

import errno
import itertools
import os
import socket
import sys
import threading
from contextlib import suppress
from functools import cache
from typing import Any

from slowsight.core.text import one_line

_this_thread = threading.local()
# Each of these sockets marks a GPU as in use, until this process ends.
_sockets: list[socket.socket] = []
# The numbers of the GPUs that this process has marked, and that none of its threads holds now.
_vacant: list[int] = []
# Where GPUs cannot be marked, they are taken in turn. Processes start at different turns.
_turns = itertools.count(os.getpid())


@cache
def absence() -> str | None:
    """Return why this process cannot use a GPU, or None if it can. A driver is not enough, so the GPU is tried."""
    try:
        import cupy
    except Exception as error:  # A broken CuPy raises errors of several kinds, with its own diagnosis.
        if isinstance(error, ModuleNotFoundError) and error.name == "cupy":
            return 'CuPy is not installed; the extras cuda12 and cuda13 have it, as in pip install ".[cuda12]"'
        return f"CuPy is installed, but cannot be imported: {_diagnosis(error)}"
    try:
        if not cupy.cuda.runtime.getDeviceCount():
            return "CUDA sees no device"
    except RuntimeError as error:
        return f"CUDA cannot start: {error}"
    try:
        if not _computes_correctly(cupy):
            return "the GPU gives wrong results"
    except Exception as error:  # The compiler, cuBLAS and the driver each raise different errors.
        return (
            f"CuPy cannot run a kernel and a product: {_diagnosis(error)}; "
            "the extras cuda12 and cuda13 bring its compiler and cuBLAS"
        )
    return None


def _diagnosis(error: Exception) -> str:
    """Return CuPy's message in one line, without the rules that it draws above and below."""
    return one_line(str(error)).strip("= ")


def _computes_correctly(cupy: Any) -> bool:
    """Return whether a sum, which needs the compiler, and a product, which needs cuBLAS, come out right."""
    lease = _GpuLease(cupy)
    cupy.cuda.Device(lease.number).use()
    ones = cupy.asarray([[1.0, 1.0], [1.0, 1.0]])
    product = cupy.asnumpy((ones + ones) @ ones)
    return bool((product == 4).all())


def claim() -> tuple[Any, int]:
    """Make this thread's GPU the current one, and return CuPy and the GPU's number."""
    import cupy

    if not hasattr(_this_thread, "lease"):
        _this_thread.lease = _GpuLease(cupy)
    number = _this_thread.lease.number
    cupy.cuda.Device(number).use()
    return cupy, number


class _GpuLease:
    """A thread's hold on a GPU. When the thread ends, the next thread of this process takes the GPU over."""

    def __init__(self, cupy: Any) -> None:
        try:
            self.number = _vacant.pop()
        except IndexError:
            self.number = _mark_least_used(cupy)

    # The list is bound as a default, since a module's names may be gone when the interpreter exits.
    def __del__(self, vacant: list[int] = _vacant) -> None:
        with suppress(AttributeError):  # There is no number if `__init__` failed.
            vacant.append(self.number)


def _mark_least_used(cupy: Any) -> int:
    """Mark the visible GPU that has the fewest marks from all of this machine's processes, and return its number.

    A mark is the name of a Linux socket that nothing listens on. It needs no shared folder, and cannot go stale.
    """
    count: int = cupy.cuda.runtime.getDeviceCount()
    bus_ids = [cupy.cuda.Device(number).pci_bus_id for number in range(count)]
    if sys.platform != "linux":
        return next(_turns) % count
    mark = socket.socket(socket.AF_UNIX)
    _sockets.append(mark)
    attempt = 0
    while True:
        sharers, number = divmod(attempt, count)
        try:
            mark.bind(f"\0slowsight-gpu-{bus_ids[number]}-{sharers}")
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                return next(_turns) % count
            attempt += 1
        else:
            return number
