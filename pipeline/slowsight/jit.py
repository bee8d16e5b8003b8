"""Numba, set up in one way for the few loops that NumPy cannot do quickly."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def jit(function: F) -> F:
    """Compile on first use and keep the result on disk, if anywhere can be written."""
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        return cast(F, numba.njit(**options)(function))


@jit
def warm_up() -> None:
    """Start Numba, which takes most of a second at the first call of any compiled function."""
