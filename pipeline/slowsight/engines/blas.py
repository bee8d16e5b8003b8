"""One BLAS thread for each task. Tasks already fill the cores, and the thread count changes a result's bits."""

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
    """The limit is process-wide, so the first task in sets it and the last one out puts the user's back."""
    global _holders, _limited
    with _guard:
        if not _holders or _limited != len(sys.modules):
            _limit.enter_context(_libraries(_limited := len(sys.modules)).limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _guard:
            _holders -= 1
            if not _holders:
                _limit.close()


@contextmanager
def threads(count: int) -> Iterator[None]:
    """For a task that runs alone, such as an eigendecomposition, to use more."""
    with _libraries(len(sys.modules)).limit(limits=count, user_api="blas"):
        yield
