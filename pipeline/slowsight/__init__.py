"""Learn from unlabelled video what makes two frames the same.

The names in ``__all__`` are the public interface. Every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from slowsight.core.errors import (
    DamagedStoreError,
    EncoderError,
    EngineError,
    FootageError,
    FootageWarning,
    SettingsError,
    SlowsightError,
    StoreBusyError,
    StoreError,
)
from slowsight.version import __version__ as __version__

if TYPE_CHECKING:
    from slowsight.api.estimator import SlowKernel
    from slowsight.library import Store, open

__all__ = [
    "DamagedStoreError",
    "EncoderError",
    "EngineError",
    "FootageError",
    "FootageWarning",
    "SettingsError",
    "SlowKernel",
    "SlowsightError",
    "Store",
    "StoreBusyError",
    "StoreError",
    "open",
]

# These names are imported on first use, so that `slowsight --help` does not wait for NumPy and scikit-learn.
_MODULE_OF = {"SlowKernel": "slowsight.api.estimator", "Store": "slowsight.library", "open": "slowsight.library"}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'slowsight' has no attribute {name!r}")
    module = import_module(_MODULE_OF[name])
    return getattr(module, name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
