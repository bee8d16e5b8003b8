"""A task's BLAS threads, which decide the last bits of a fit."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np  # noqa: F401  It loads a BLAS.
from threadpoolctl import threadpool_info, threadpool_limits

from slowsight.engines import blas


def counts():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def in_a_task():
    with blas.one_thread():
        return counts()


def test_a_task_has_one_thread_whichever_thread_set_a_limit_first():
    with threadpool_limits(2, user_api="blas"), blas.threads(2), ThreadPoolExecutor(1) as pool:
        assert pool.submit(in_a_task).result() == {1}
        assert counts() == {2}
