"""Checks of the arguments of `Store`'s methods, which are made before any work is done.

Each check takes an argument's name and its value, and raises a `SettingsError` that names the argument.
`slowsight --help` loads this module, so a check imports what it needs when it is called.
"""

import functools
import inspect
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from numbers import Integral, Real
from typing import Any, ParamSpec, TypeVar

from slowsight.core.errors import SettingsError

P = ParamSpec("P")
T = TypeVar("T")
Check = Callable[[str, Any], object]


def checking_arguments(method: Callable[P, T], checks: Mapping[str, Check] | None = None) -> Callable[P, T]:
    """Wrap a method so that it first checks its arguments.

    ``checks`` has the check for each argument's name. By default these are the checks of types that hold in every
    method. An argument that is annotated as True or False is always checked as a switch.
    """
    signature = inspect.signature(method)
    check_of = _TYPE_CHECKS if checks is None else checks

    @functools.wraps(method)
    def checked(*positional: P.args, **named: P.kwargs) -> T:
        try:
            arguments = signature.bind(*positional, **named).arguments
        except TypeError:
            arguments = {}  # The call itself then says what is missing or unknown, in Python's usual words.
        for name, value in arguments.items():
            parameter = signature.parameters[name]
            is_left_out = value is None and parameter.default is None
            if parameter.annotation in (bool, bool | None):
                require_switch(name, value)
            elif name in check_of and not is_left_out:
                check_of[name](name, value)
        return method(*positional, **named)

    return checked


# Values


def require_switch(name: str, value: Any) -> None:
    """Require True or False. Text such as "no" would count as true, and could delete data."""
    import numpy as np

    if not isinstance(value, int | np.bool_ | None):
        raise _wrong_type(name, "True or False", value)


def require_text(name: str, value: Any) -> None:
    if not isinstance(value, str):
        raise _wrong_type(name, "text", value)


def require_count(name: str, value: Any, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise SettingsError(f"{name} should be a whole number from {least} up, not {value!r:.40}.")


def require_positive(name: str, value: Any) -> None:
    if not isinstance(value, Real) or not 0 < value < math.inf:  # type: ignore[operator]
        raise SettingsError(f"{name} should be a positive number, not {value!r:.40}.")


def require_distance(name: str, value: Any) -> None:
    if not isinstance(value, Real) or not 0 < value < 2:  # type: ignore[operator]
        raise SettingsError(f"{name} is a distance, so it should lie between 0 and 2, not at {value!r:.40}.")


def seconds_in(name: str, value: Any) -> float | None:
    """Return the seconds in a length of time such as 2.5 or "2min", or None if the argument was left out."""
    from slowsight.core.times import duration

    return None if value is None else duration(name, value, allow_zero=True)


def features_in(name: str, value: Any) -> str | None:
    """Return "appearance", "motion" or the name of a source of features, or None if the argument was left out."""
    if value is None:
        return None
    if not isinstance(value, str) or not value.strip():
        raise SettingsError(f"{name} should be appearance or motion, or a source of features, not {value!r:.40}.")
    return value.strip().lower()


# Paths, data and models


def require_path(name: str, value: Any) -> None:
    if not isinstance(value, str | os.PathLike):
        raise _wrong_type(name, "a path", value)
    require_path_or_data(name, value)


def require_path_or_data(name: str, value: Any) -> None:
    """Check the addresses among an argument's values. The reader of the data says what else is wrong with it."""
    from slowsight.core.urls import check_address

    items = value if isinstance(value, list | tuple) else [value]
    for item in items:
        if isinstance(item, str | os.PathLike):
            check_address(item)


def _require_names(name: str, value: Any) -> None:
    if isinstance(value, str | os.PathLike):
        require_path(name, value)
    elif not isinstance(value, Iterable):
        raise _wrong_type(name, "a name or a list of names", value)
    elif not isinstance(value, Iterator):  # An iterator can be read only once.
        for item in value:
            require_path(f"Each of {name}", item)


def _require_footage(name: str, value: Any) -> None:
    is_data_frame = hasattr(value, "ndim") and not hasattr(value, "dtype")
    if is_data_frame:
        raise _wrong_type(name, "a path or an array of frames", value)
    require_path_or_data(name, value)


def _require_model(name: str, value: Any) -> None:
    from slowsight.api.base import StoreBase

    if isinstance(value, str | os.PathLike | StoreBase):
        require_path_or_data(name, value)
        return
    from slowsight.api.estimator import SlowKernel

    if not isinstance(value, SlowKernel):
        raise _wrong_type(name, "a model's id or one of `models`", value)
    if not value.__sklearn_is_fitted__():
        raise SettingsError(f"{name} has not been fitted. Give a model's id or one of `models`.")


def _wrong_type(name: str, wanted: str, value: Any) -> SettingsError:
    return SettingsError(f"{name} should be {wanted}, not of type {type(value).__name__}.")


# An argument's name means the same in every method, so the name chooses the check.
_TYPE_CHECKS: dict[str, Check] = {
    **dict.fromkeys(["config", "folder", "html", "path", "picture", "store"], require_path),
    **dict.fromkeys(["bouts", "labels", "table"], require_path_or_data),
    **dict.fromkeys(["sources", "video"], _require_footage),
    **dict.fromkeys(["classifier", "encoding", "name", "unit", "url"], require_text),
    "model": _require_model,
    **dict.fromkeys(["names", "restore"], _require_names),
}
