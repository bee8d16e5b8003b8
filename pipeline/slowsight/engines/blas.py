"""One BLAS thread and one OpenMP thread for each task.

Tasks already fill the cores, and the thread count changes a result's bits. OpenMP's threads also spin while they wait
for each other, which makes t-SNE and k-means many times slower when other work shares the cores.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

_guard = threading.Lock()
_limit = ExitStack()
_holders, _limited = 0, 0


@lru_cache(maxsize=1)
def _libraries(modules: int) -> ThreadpoolController:
    """SciPy and others each bring a BLAS, which is only seen once loaded. So any new import means another look."""
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """BLAS has one limit for the process, so the first task in sets it and the last one out puts the user's back.

    OpenMP has a limit for each thread, so every task sets its own.
    """
    global _holders, _limited
    with _guard:
        if not _holders or _limited != len(sys.modules):
            _limited = len(sys.modules)
            _limit.enter_context(_set("blas", 1))
        _holders += 1
    try:
        with _set("openmp", 1):
            yield
    finally:
        with _guard:
            _holders -= 1
            if not _holders:
                _limit.close()


@contextmanager
def threads(count: int) -> Iterator[None]:
    """For a task that runs alone, such as an eigendecomposition, to use more. Some builds of BLAS run on OpenMP."""
    with _set("openmp", count), _set("blas", count):
        yield


@contextmanager
def _set(kind: str, count: int) -> Iterator[None]:
    with ExitStack() as restoring:
        for library in _libraries(len(sys.modules)).select(user_api=kind).lib_controllers:
            # For OpenBLAS, the public setter obeys only the first thread that calls it, and tasks run on any thread.
            set_count = getattr(library, "_real_set_num_threads", library.set_num_threads)
            restoring.callback(set_count, library.num_threads)
            set_count(count)
        yield
