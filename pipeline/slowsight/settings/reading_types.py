"""The types of the reading settings: what users may write for each, and its limits."""

import os
import re
from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool

from slowsight.settings.axes import letters_of
from slowsight.settings.base import Count, Number, Whole, either

_MOST_SUBJECTS = 100
_MOST_TRACKED_FRAMES = 30_000_000  # The most frames that a track file may have.
_FARTHEST_OFFSET = 1 << 20  # Pixels.
_WIDEST_SUBJECT = 1 << 14  # Pixels.
# A region's or a subject's name ends a clip's name, in which these characters have a meaning or cannot be stored.
_VIEW_NAME = re.compile(r"[^:@#/\\\x00-\x1f\ud800-\udfff]{1,100}")


def as_list(value: Any) -> Any:
    """Return a single text as a list of one."""
    return [value] if isinstance(value, str) else value


def as_text(value: Any) -> Any:
    """Return a path object as text."""
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _split_at_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


def _only_false(value: bool) -> bool:
    if value:
        raise ValueError("should be a number")
    return value


def _increasing(window: tuple[float, float]) -> tuple[float, float]:
    if window[0] >= window[1]:
        raise ValueError(f"the low end must lie below the high end, not {window}.")
    return window


def _by_name(noun: str, example: str, value: Any) -> dict[str, Any]:
    """Return each region's box, or each subject's point, by its checked name."""
    named = {}
    for key, numbers in _named_numbers(noun, example, value):
        name = str(key).strip()  # YAML reads a name such as 1 as a number, and one such as "on" as a boolean.
        if isinstance(key, bool) or not _VIEW_NAME.fullmatch(name):
            raise ValueError(
                f"{key!r:.40} cannot name a {noun}. Use text, in quotes if need be, without : @ # / or \\."
            )
        if name in named:
            raise ValueError(f"{name!r} is given twice.")
        named[name] = numbers
    return named


def _named_numbers(noun: str, example: str, value: Any) -> list[tuple[Any, Any]]:
    """Return the names and numbers in a mapping, or in texts such as ``left=0,0,480,320;right=0,320,480,320``."""
    if isinstance(value, Mapping):
        return list(value.items())
    texts = as_list(value)
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) and "=" in text for text in texts):
        name, _, numbers = example.partition("=")
        as_mapping = f"{{{name}: [{numbers.replace(',', ', ')}]}}"
        raise ValueError(f"should name each {noun}, as in {example} or {as_mapping}, not {value!r:.60}.")
    pairs = []
    for assignment in ";".join(texts).split(";"):
        if assignment.strip():
            name, _, numbers = assignment.partition("=")
            pairs.append((name, numbers))
    return pairs


def _split_into_corners(value: Any) -> Any:
    """Return a text such as ``0,0;100,0;50,80`` as a text for each corner."""
    if not isinstance(value, str):
        return value
    return re.split(r"[;\s]+", re.sub(r"\s*,\s*", ",", value).strip("; "))


def _enclosing(corners: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
    if not corners:
        return corners
    from shapely import Polygon  # It takes a while to import.

    if len(corners) < 3 or not Polygon(corners).is_valid:
        raise ValueError("should be three or more corners of an area, in order round its edge.")
    return corners


_Index = Annotated[Whole, Field(ge=0)]
_Distance = Annotated[Number, Field(ge=-_FARTHEST_OFFSET, le=_FARTHEST_OFFSET)]
_Off = Annotated[StrictBool, AfterValidator(_only_false)]

Rate = Annotated[Number, Field(ge=1e-9, le=1e6)]
AxisLetters = Annotated[str | None, BeforeValidator(letters_of)]
Stream = Annotated[_Index | Literal["all"] | None, either("the number of a video stream, or all")]
Region = Annotated[
    tuple[_Index, _Index, Count, Count],
    BeforeValidator(_split_at_commas),
    either("top, left, height and width in pixels, such as 0,80,480,480"),
]
NamedRegions = Annotated[dict[str, Region], BeforeValidator(partial(_by_name, "region", "left=0,0,480,320"))]
IntensityWindow = Annotated[
    tuple[Number, Number],
    BeforeValidator(_split_at_commas),
    either("the values to show as black and as white, such as 100,4095"),
    AfterValidator(_increasing),
]

SubjectCount = Annotated[
    Annotated[Whole, Field(ge=1, le=_MOST_SUBJECTS)] | _Off | None,
    either(f"the number of subjects, from 1 to {_MOST_SUBJECTS}"),
]
_Position = Annotated[
    tuple[_Distance, _Distance], BeforeValidator(_split_at_commas), either("x and y in pixels, such as 120,340")
]
NamedPoints = Annotated[
    dict[str, _Position],
    BeforeValidator(partial(_by_name, "subject", "male=120,340")),
    Field(max_length=_MOST_SUBJECTS),
]
FrameNumber = Annotated[_Index, Field(le=_MOST_TRACKED_FRAMES)]
SearchZone = Annotated[tuple[_Position, ...], BeforeValidator(_split_into_corners), AfterValidator(_enclosing)]
SubjectWidth = Annotated[Number, Field(ge=2, le=_WIDEST_SUBJECT)]
TrackFile = Annotated[Annotated[str, Field(min_length=1)] | None, BeforeValidator(as_text)]
Nodes = Annotated[tuple[str, ...], BeforeValidator(_split_at_commas)]
HeadingNodes = Annotated[Nodes, Field(max_length=2)]
Corner = Annotated[
    tuple[_Distance, _Distance],
    BeforeValidator(_split_at_commas),
    either("the top and left of the analysed crop in pixels, such as 40,120"),
]
FrameShift = Annotated[Whole, Field(ge=-_MOST_TRACKED_FRAMES, le=_MOST_TRACKED_FRAMES)]
Likelihood = Annotated[Number, Field(ge=0, le=1)]
TextEncoding = Annotated[str, Field(pattern=r"^[\w .-]{1,40}$")]
