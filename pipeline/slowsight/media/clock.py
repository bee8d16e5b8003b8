"""The date and time at which a recording began, where its source says.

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
