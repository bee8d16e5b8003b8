"""The settings that say whose files an entry's are, and how to read their clock. No frame depends on them."""

import re
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator

from slowsight.core.time_zones import zone_name

# `within` takes a camera's name, and gives these characters a meaning.
_CAMERA_NAME = re.compile(r"[^@#=*?\x00-\x1f\ud800-\udfff]{1,100}")


class CameraFacts(NamedTuple):
    """What the user said of a source's camera. A source's record has a field for each."""

    camera: str = ""
    timezone: str = ""
    utc_clock: bool = False


def _camera_name(value: Any) -> str:
    name = str(value).strip()  # YAML reads a name such as 1 as a number, and one such as "on" as a boolean.
    if isinstance(value, bool) or not isinstance(value, str | int) or not _CAMERA_NAME.fullmatch(name):
        raise ValueError(f"{value!r:.40} cannot name a camera. Use text, in quotes if need be, without @ # = * or ?.")
    return name


CameraName = Annotated[str, BeforeValidator(_camera_name)]
TimeZone = Annotated[str, BeforeValidator(zone_name)]
