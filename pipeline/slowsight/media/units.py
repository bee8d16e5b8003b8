"""Units of time, as the metadata of stacks and arrays spell them."""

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
