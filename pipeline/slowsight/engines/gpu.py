"""CuPy, on a worker that has it."""

import itertools
import threading
from functools import cache
from typing import Any

_turns = itertools.count()
_this_thread = threading.local()


@cache
def absence() -> str | None:
    """Why this process cannot use a GPU, or None if it can."""
    try:
        import cupy

        return None if cupy.cuda.runtime.getDeviceCount() else "CUDA sees no device"
    except ImportError:
        return 'CuPy is not installed; the extras cuda12 and cuda13 have it, as in pip install ".[cuda12]"'
    except RuntimeError as error:
        return f"CUDA cannot start: {error}"


def claim() -> tuple[Any, int]:
    """CuPy, and the number of this thread's GPU, which is made current. Threads take the visible GPUs in turn."""
    import cupy

    if not hasattr(_this_thread, "number"):
        _this_thread.number = next(_turns) % cupy.cuda.runtime.getDeviceCount()
    cupy.cuda.Device(_this_thread.number).use()
    return cupy, _this_thread.number
