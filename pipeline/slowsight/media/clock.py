"""The date and time at which a recording began, where its source says. Each function returns it as a fact, or nothing.

It is kept in ISO 8601, with an offset from UTC only if the source gives one.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from PIL import ExifTags, Image

# The first keeps the camera's time zone. FFmpeg gives the last in UTC.
_TAGS = ("com.apple.quicktime.creationdate", "date_recorded", "date", "creation_time")
_FIRST_YEAR = 1981  # A clock that was never set counts from 1904, 1970 or 1980.
_PREFIXES = {"": 1.0, "k": 1e3, "d": 0.1, "c": 1e-2, "m": 1e-3, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "n": 1e-9, "p": 1e-12}
_LONG_PREFIXES = {
    "": 1.0,
    "kilo": 1e3,
    "deci": 0.1,
    "centi": 1e-2,
    "milli": 1e-3,
    "micro": 1e-6,
    "nano": 1e-9,
    "pico": 1e-12,
}
_SECONDS = {
    **{prefix + unit: size for prefix, size in _PREFIXES.items() for unit in ("s", "sec")},
    **{f"{prefix}second": size for prefix, size in _LONG_PREFIXES.items()},
    **dict.fromkeys(("min", "minute"), 60.0),
    **dict.fromkeys(("h", "hr", "hour"), 3600.0),
    **dict.fromkeys(("d", "day"), 86400.0),
}
_EARLIER_UNITS = "s ms us µs ns min h d sec second millisecond microsecond nanosecond minute hour day"


def seconds_in(unit: str, earlier: bool = False) -> float | None:
    """Return the seconds in a unit of time, as OME, ImageJ or xarray spell it, or None if it is not one."""
    if earlier and unit not in _EARLIER_UNITS.split():
        return None
    plain = unit.strip().replace("\\u00B5", "µ")  # ImageJ escapes what is not ASCII.
    plain = plain.lower() if len(plain) > 2 else plain
    return _SECONDS.get(plain) or _SECONDS.get(plain.removesuffix("s"))


def of_text(text: str, later: float = 0.0, first_year: int = _FIRST_YEAR) -> dict[str, str]:
    """Read a date with a time, such as ``2024-05-01 08:30:00``, and add so many seconds."""
    with suppress(ValueError, OverflowError):
        plain = re.sub(r"^(\d{4}):(\d\d):", r"\1-\2-", text.strip("\0 ")).replace(" UTC", "Z")
        if (start := datetime.fromisoformat(plain) + timedelta(seconds=later)).year >= first_year:
            return {"started": start.isoformat()}
    return {}


def of_tags(tags: Mapping[str, str]) -> dict[str, str]:
    """Read a video container's tags. A date without a time of day is passed over."""
    known = {key.lower(): value for key, value in tags.items() if ":" in value}
    return next(filter(None, (of_text(known.get(tag, "")) for tag in _TAGS)), {})


def of_exif(exif: Image.Exif) -> dict[str, str]:
    return _of_shutter(exif) or of_text(str(exif.get(ExifTags.Base.DateTime, "")))


def taken(exif: Image.Exif) -> float | None:
    """Return the seconds at which a picture was taken. A clock that was never set still tells their order."""
    if not (text := _of_shutter(exif, first_year=1).get("started")):
        return None
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _of_shutter(exif: Image.Exif, first_year: int = _FIRST_YEAR) -> dict[str, str]:
    photo, tags = exif.get_ifd(ExifTags.IFD.Exif), ExifTags.Base
    when, fraction, offset = (
        str(photo.get(tag, "")).strip("\0 ")
        for tag in (tags.DateTimeOriginal, tags.SubsecTimeOriginal, tags.OffsetTimeOriginal)
    )
    return of_text(f"{when}.{fraction or 0}{offset}", 0, first_year) or of_text(when, 0, first_year)
