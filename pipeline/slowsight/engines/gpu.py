"""CuPy, on a worker that has it."""

import errno
import itertools
import os
import socket
import sys
import threading
from contextlib import suppress
from functools import cache
from typing import Any

_this_thread = threading.local()
_sockets: list[socket.socket] = []  # Each marks a GPU as in use, until this process ends.
_vacant: list[int] = []  # The GPUs that this process has marked, and that none of its threads has now.
_turns = itertools.count(os.getpid())


@cache
def absence() -> str | None:
    """Why this process cannot use a GPU, or None if it can. A driver alone is not enough, so one is tried."""
    try:
        import cupy
    except ImportError:
        return 'CuPy is not installed; the extras cuda12 and cuda13 have it, as in pip install ".[cuda12]"'
    try:
        if not cupy.cuda.runtime.getDeviceCount():
            return "CUDA sees no device"
    except RuntimeError as error:
        return f"CUDA cannot start: {error}"
    try:
        seat = _Seat(cupy)
        cupy.cuda.Device(seat.number).use()
        ones = cupy.asarray([[1.0, 1.0], [1.0, 1.0]])
        if (cupy.asnumpy((ones + ones) @ ones) != 4).any():
            return "the GPU gives wrong results"
    except Exception as error:  # The compiler, cuBLAS and the driver each have errors of their own.
        return (
            f"CuPy cannot run a kernel and a product: {' '.join(str(error).split())[:200]}; "
            "the extras cuda12 and cuda13 bring its compiler and cuBLAS"
        )
    return None


def claim() -> tuple[Any, int]:
    """CuPy, and the number of this thread's GPU, which is made current."""
    import cupy

    if not hasattr(_this_thread, "seat"):
        _this_thread.seat = _Seat(cupy)
    cupy.cuda.Device(_this_thread.seat.number).use()
    return cupy, _this_thread.seat.number


class _Seat:
    """A thread's hold on a GPU. When the thread ends, the process's next one takes it over."""

    def __init__(self, cupy: Any) -> None:
        try:
            self.number = _vacant.pop()
        except IndexError:
            self.number = _least_used(cupy)

    def __del__(self, vacant: list[int] = _vacant) -> None:
        with suppress(AttributeError):
            vacant.append(self.number)


def _least_used(cupy: Any) -> int:
    """Mark the visible GPU that has the fewest marks from all of this machine's processes.

    A mark is the name of a Linux socket that nothing listens on. It needs no shared folder, and cannot go stale.
    """
    cards = [cupy.cuda.Device(number).pci_bus_id for number in range(cupy.cuda.runtime.getDeviceCount())]
    if sys.platform != "linux":
        return next(_turns) % len(cards)
    _sockets.append(mark := socket.socket(socket.AF_UNIX))
    tries = 0
    while True:
        sharers, number = divmod(tries, len(cards))
        try:
            mark.bind(f"\0slowsight-gpu-{cards[number]}-{sharers}")
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                return next(_turns) % len(cards)
            tries += 1
        else:
            return number
