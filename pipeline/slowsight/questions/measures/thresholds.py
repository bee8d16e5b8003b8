"""The thresholds of the measures, and the lengths in which they are given."""

import math
import re
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, NamedTuple

from slowsight.core.errors import SettingsError
from slowsight.core.times import duration

Unit = Literal["cm", "px", "bodies"]

_LENGTH = re.compile(r"\s*(?P<number>[\d.]+(?:e[-+]?\d+)?)\s*(?P<unit>[a-z]*)\s*(?P<rate>/\s*s)?\s*")
# Each spelling's unit, and how many of that unit it is. Without a spelling, the unit is that of the table.
_SPELLINGS: dict[str, tuple[Unit | None, float]] = {
    "": (None, 1),
    "mm": ("cm", 0.1),
    "cm": ("cm", 1),
    "m": ("cm", 100),
    "px": ("px", 1),
    "body": ("bodies", 1),
    "bodies": ("bodies", 1),
}


class Length(NamedTuple):
    """A length, or a length a second. With no ``unit``, it is in centimetres if there is a scale, or else in pixels."""

    number: float
    unit: Unit | None

    def __str__(self) -> str:
        return f"{self.number:g} {self.unit or 'units'}"

    def needs_scale(self, is_any_scaled: bool) -> bool:
        """Return whether it is in centimetres, as a bare number is once any of the clips has a scale."""
        return self.unit == "cm" or (self.unit is None and self.number > 0 and is_any_scaled)

    def pixels(self, px_per_cm: float | None, body_length: float) -> float:
        if self.unit == "bodies":
            return self.number * body_length
        if self.unit == "px":
            return self.number
        return self.number * (px_per_cm or 1)


def parse_length(name: str, value: Any, *, is_speed: bool = False) -> Length:
    """Return the length in a number, or in text such as "2cm", "5 px" or "0.2 bodies". A speed may end in "/s"."""
    match = _LENGTH.fullmatch(str(value).lower()) if isinstance(value, str | Real) else None
    if match and match["unit"] in _SPELLINGS and (is_speed or not match["rate"]):
        unit, factor = _SPELLINGS[match["unit"]]
        number = _number_in(match["number"])
        if math.isfinite(number):
            return Length(number * factor, unit)
    examples = "a speed such as 2cm/s, 5px/s or 0.2bodies/s" if is_speed else "a length such as 5cm, 20px or 2bodies"
    raise SettingsError(f"{name} should be {examples}, not {value!r:.40}.")


def _number_in(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


@dataclass(frozen=True)
class Thresholds:
    """The numbers in the measures' definitions. They go by the body's length, so they need no scale."""

    # A multiple of the time over which the path is smoothed.
    smoothing: float = 1.0
    # A second. For a mouse this is the usual 1.5 to 2 cm/s.
    immobile_below: Length = Length(0.2, "bodies")  # noqa: RUF009  A NamedTuple cannot change.
    # The share of the oval around the subject that may change. For a mouse 110 pixels long, it is ezTrack's 200 pixels.
    freezing_below: float = 0.02
    # Seconds: the least length of a bout of immobility or of freezing.
    shortest: float = 1.0
    # A subject that goes no further than this out of a zone, and comes back, has not left.
    margin: Length = Length(0.25, "bodies")  # noqa: RUF009
    # If it stays out for more seconds than this, or travels more margins out there than this, the margin shrinks in
    # proportion. To rest or to walk beside a zone is not to hesitate.
    hesitation: float = 1.5
    detour: float = 2.0
    # Between the centres of two subjects.
    near: Length = Length(2, "bodies")  # noqa: RUF009
    following_within: Length = Length(3, "bodies")  # noqa: RUF009
    # Degrees to either side of the heading.
    facing_within: float = 45.0
    # Seconds. Being near, facing and following neither begin nor end for less than this.
    flicker: float = 0.2

    def lengths(self) -> dict[str, Length]:
        """Return the thresholds that are lengths, by name."""
        return {name: value for name, value in vars(self).items() if isinstance(value, Length)}


def thresholds_from(
    smoothing: Any,
    immobile_below: Any,
    freezing_below: Any,
    shortest: Any,
    margin: Any,
    near: Any,
    following_within: Any,
    facing_within: Any,
) -> Thresholds:
    """Check the thresholds that a user gave. Those that are None keep their defaults."""
    given: dict[str, Any] = {}
    for name, value in {"margin": margin, "near": near, "following_within": following_within}.items():
        if value is not None:
            given[name] = parse_length(name, value)
    if immobile_below is not None:
        given["immobile_below"] = parse_length("immobile_below", immobile_below, is_speed=True)
    if shortest is not None:
        given["shortest"] = duration("shortest", shortest, allow_zero=True)
    if smoothing is not None:
        given["smoothing"] = _number_up_to(100, "smoothing", smoothing)
    if freezing_below is not None:
        given["freezing_below"] = _number_up_to(1, "freezing_below", freezing_below)
    if facing_within is not None:
        given["facing_within"] = _number_up_to(180, "facing_within", facing_within)
    return Thresholds(**given)


def _number_up_to(most: float, name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= most:
        raise SettingsError(f"{name} should be a number from 0 to {most}, not {value!r:.40}.")
    return float(value)
