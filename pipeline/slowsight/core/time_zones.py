"""Time zones as people name them, and the moments that a clock's readings stand for."""

import re
from bisect import bisect_left
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from slowsight.core.text import suggestion

_OFFSET = re.compile(r"(?:UTC|GMT)? ?([-+])(0?\d|1[0-4])(?::?([0-5]\d))?", re.IGNORECASE)
_EXAMPLES = "a name such as Europe/Berlin or America/New_York, or an offset in quotes such as '+02:00'"


def zone_name(typed: object) -> str:
    """Return the usual spelling of a time zone. Raise ValueError, with the remedy, if there is no such zone."""
    if isinstance(typed, tzinfo):
        typed = str(typed)
    if not isinstance(typed, str):
        raise ValueError(f"should be {_EXAMPLES}, not {typed!r:.40}.")
    offset = _OFFSET.fullmatch(typed.strip())
    if offset:
        sign, hours, minutes = offset.groups(default="00")
        return f"{sign}{int(hours):02}:{minutes}"
    wanted = typed.strip().replace(" ", "_").lower()
    names = _zone_names()
    if wanted in names:
        return names[wanted]
    same_city = [name for key, name in names.items() if key.endswith(f"/{wanted}")]
    advice = f" Did you mean {same_city[0]!r}?" if same_city else suggestion(typed, names.values())
    raise ValueError(f"{typed!r:.60} is not a time zone.{advice} Give {_EXAMPLES}.")


@cache
def _zone_names() -> dict[str, str]:
    """Return the zones by their names in lower case. The machine's own zone is left out, since stores travel."""
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime"})}


@cache
def zone_of(name: str) -> tzinfo | None:
    """Return the zone of a name that `zone_name` gave, or None for an empty name."""
    if not name:
        return None
    if name[0] not in "+-":
        return ZoneInfo(name)
    offset = timedelta(hours=int(name[1:3]), minutes=int(name[4:]))
    return timezone(-offset if name[0] == "-" else offset)


def moment_of(reading: datetime, zone: tzinfo | None) -> float:
    """Return the seconds since 1970 at which a clock in a zone read this. A clock in no known zone counts as UTC."""
    return reading.replace(tzinfo=zone or UTC).timestamp()


def jump_over(reading: datetime, zone: tzinfo | None) -> float | None:
    """Return the moment at which a clock jumped, if the jump made it skip this reading or show it twice."""
    early, late = sorted(moment_of(reading.replace(fold=fold), zone) for fold in (0, 1))
    if early == late:
        return None
    seconds = range(int(early), int(late) + 1)
    offset = datetime.fromtimestamp(late, zone).utcoffset()
    return seconds[
        bisect_left(seconds, True, key=lambda time: datetime.fromtimestamp(time, zone).utcoffset() == offset)
    ]


def reading_at(moment: float, zone: tzinfo | None) -> datetime:
    """Return what a clock in a zone read at a moment. This undoes `moment_of`."""
    in_utc = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=moment)  # Windows has no timestamps below 0.
    return in_utc.astimezone(zone or UTC).replace(tzinfo=None)
