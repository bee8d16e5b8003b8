"""One BLAS thread for each task. Tasks already fill the cores, and the thread count changes a result's bits."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_guard = threading.Lock()
_limit = ExitStack()
_holders = 0


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  SciPy brings a BLAS of its own, which is only seen once loaded.

    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """The limit is process-wide, so the first task in sets it and the last one out puts the user's back."""
    global _holders
    with _guard:
        if not _holders:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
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
    with _libraries().limit(limits=count, user_api="blas"):
        yield
