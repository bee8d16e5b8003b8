"""Numba, set up in one way for the few loops that NumPy cannot do quickly.

``numba.njit(cache=True)`` is not enough on a cluster, for three reasons:

- If neither the installation nor the home folder can be written, it raises on import.
- If the disk is full or a cached file is damaged, it raises at the first call.
- It numbers all of a function's compiled versions in one index, without a lock. Two processes that compile for
  different processors or argument types at once can take the same number, and one then loads the other's code.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime.nrt import rtsys

from slowsight.core.logs import log

F = TypeVar("F", bound=Callable[..., Any])

_FunctionCache: Any = FunctionCache  # Numba's class has no type annotations.

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
    "no_cfunc_wrapper": True,  # Nothing is called from C, and such a wrapper takes time to compile.
}


def jit(function: F) -> F:
    """Compile a function on first use, and keep the result on disk if any folder can be written."""
    compiled: Any = numba.njit(function, **_OPTIONS)
    try:
        compiled._cache = _TolerantCache(function)
    except RuntimeError:
        _warn_once("no folder can be written")
    return cast(F, compiled)


class _TolerantCache(_FunctionCache):  # type: ignore[misc]
    """Numba's cache of one function, changed so that a full disk or a damaged file never fails a run."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        source_stamp = self._impl.locator.get_source_stamp()
        self._cache_file: Any = _CacheFiles(Path(self.cache_path), self._impl.filename_base, source_stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Load compiled code without first preparing the compiler, as Numba would. That takes a third of a second."""
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except Exception:  # Unpickling a damaged file can raise anything. Numba then compiles the function again.
            return None

    def save_overload(self, signature: Any, code: Any) -> None:
        try:
            super().save_overload(signature, code)
        except OSError as error:
            _warn_once(error.strerror)


@dataclass(frozen=True)
class _CacheFiles:
    """A separate index for each compiled version of a function, so that two versions never share a number.

    Numba's ``key`` names a version by its signature, its processor and its bytecode.
    """

    root: Path
    function_name: str
    source_stamp: Any

    def load(self, key: Any) -> Any:
        return self._index(key).load(key)

    def save(self, key: Any, code: Any) -> None:
        self._folder(key).mkdir(exist_ok=True)
        index = self._index(key)
        index.flush()  # This replaces an index that is damaged.
        index.save(key, code)

    def _folder(self, key: Any) -> Path:
        _, processor, _ = key
        return self.root / f"numba-{_short_hash(processor)}"

    def _index(self, key: Any) -> Any:
        version = _short_hash((key, self.source_stamp, numba.__version__))
        return IndexDataCacheFile(str(self._folder(key)), f"{self.function_name}-{version}", self.source_stamp)


def _short_hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]


@cache
def _warn_once(cause: str) -> None:
    log.warning("Compiled code cannot be kept (%s), so each run compiles it again. Set NUMBA_CACHE_DIR.", cause)


@jit
def warm_up() -> None:
    """Start Numba, which takes most of a second at the first call of any compiled function."""
