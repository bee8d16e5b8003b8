"""A task's BLAS and OpenMP threads, which decide the last bits of a fit."""

import os
from concurrent.futures import ThreadPoolExecutor

import sklearn  # noqa: F401  It loads a BLAS and OpenMP.
from threadpoolctl import threadpool_info, threadpool_limits

from footage import spawn
from slowsight.engines import blas


def counts(kind="blas"):
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == kind}


def in_a_task():
    with blas.one_thread():
        return counts()


def test_a_task_has_one_thread_whichever_thread_set_a_limit_first():
    with threadpool_limits(2, user_api="blas"), blas.threads(2), ThreadPoolExecutor(1) as pool:
        assert pool.submit(in_a_task).result() == {1}
        assert counts() == {2}


def test_a_task_has_one_openmp_thread_and_leaves_its_caller_the_others():
    with threadpool_limits(2, user_api="openmp"):
        with blas.one_thread():
            assert counts("openmp") == {1}
            with blas.threads(2):
                assert counts("openmp") == {2}
        assert counts("openmp") == {2}


def test_a_blas_that_is_loaded_after_the_first_task_is_limited_too():
    code = """
import numpy, threadpoolctl
from slowsight.engines.blas import one_thread
with one_thread():
    import scipy.linalg
    with one_thread():
        print([each["num_threads"] for each in threadpoolctl.threadpool_info()])
"""
    assert spawn(program=["-c", code], env=os.environ | {"OPENBLAS_NUM_THREADS": "2"}).communicate()[0] == "[1, 1]\n"
