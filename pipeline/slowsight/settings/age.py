"""The age at which a clip's frames are dropped."""

import re
from typing import Annotated

from pydantic import BeforeValidator

from slowsight.core.errors import SettingsError
from slowsight.core.times import duration


def age_in_seconds(name: str, value: object) -> float:
    """Return the seconds in an age such as ``30d``. Frames are deleted by it, so its unit must leave no doubt.

    Examples
    --------
    >>> age_in_seconds("older_than", "2 days")
    172800.0
    """
    remedy = f"{name} should be a length of time with its unit, such as 30d, 12h or 90min, not {value!r:.40}."
    try:
        seconds = duration(name, value, allow_zero=True)
    except SettingsError:
        raise SettingsError(remedy) from None
    has_no_unit = re.fullmatch(r"[-+\d\s.,e]+", str(value))
    may_be_months = re.fullmatch(r"[\d\s.,]+[mM]\s*", str(value))
    if seconds and (has_no_unit or may_be_months):
        raise SettingsError(remedy)
    return float(seconds)


def _as_text(value: object) -> str | None:
    if value is None:
        return None
    seconds = age_in_seconds("it", value)
    return value if isinstance(value, str) else f"{seconds:f}s"


Age = Annotated[str | None, BeforeValidator(_as_text)]
