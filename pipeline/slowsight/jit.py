"""Numba, set up in one way for the few loops that NumPy cannot do quickly."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

from slowsight.logs import log

F = TypeVar("F", bound=Callable[..., Any])

_FunctionCache: Any = FunctionCache  # It has no types.


def jit(function: F) -> F:
    """Compile on first use and keep the result on disk, if anywhere can be written."""
    compiled: Any = numba.njit(nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})(function)
    try:
        compiled._cache = _Cache(function)
    except RuntimeError:
        _warn_once("no folder can be written")
    return cast(F, compiled)


class _Cache(_FunctionCache):  # type: ignore[misc]
    """One that never fails a run."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file: Any = _CacheFiles(self)

    def load_overload(self, *which: Any) -> Any:
        with suppress(Exception):  # A damaged file fails in every way there is. The function is then compiled again.
            return super().load_overload(*which)
        return None

    def save_overload(self, *what: Any) -> None:
        try:
            super().save_overload(*what)
        except OSError as error:
            _warn_once(error.strerror)


class _CacheFiles:
    """A folder for each kind of processor, and in it files for each version and signature of a function.

    Numba numbers all of them in one list. Two processes that compile at once can take the same number, and one then
    loads the other's code.
    """

    def __init__(self, kept: Any) -> None:
        self._root, self._name = Path(kept.cache_path), kept._impl.filename_base
        self._stamp = kept._impl.locator.get_source_stamp()

    def _folder(self, key: Any) -> Path:
        _, processor, _ = key
        return self._root / f"numba-{_short(processor)}"

    def _files(self, key: Any) -> Any:
        name = f"{self._name}-{_short((key, self._stamp, numba.__version__))}"
        return IndexDataCacheFile(str(self._folder(key)), name, self._stamp)

    def load(self, key: Any) -> Any:
        return self._files(key).load(key)

    def save(self, key: Any, code: Any) -> None:
        self._folder(key).mkdir(exist_ok=True)
        (files := self._files(key)).flush()  # In case they are there, and damaged.
        files.save(key, code)


def _short(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]


@cache
def _warn_once(cause: str) -> None:
    log.warning("Compiled code cannot be kept (%s), so each run compiles it again. Set NUMBA_CACHE_DIR.", cause)


@jit
def warm_up() -> None:
    """Start Numba, which takes most of a second at the first call of any compiled function."""
