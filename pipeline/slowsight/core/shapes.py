"""The shapes of zones as users write them, and as the text that a store keeps: ``circle:320,240,100``."""

import math
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import shapely

from slowsight.core.arrays import Array
from slowsight.core.errors import SettingsError
from slowsight.core.polygons import Point, Zone

_FORMS = (
    "Give three or more corners as [[x, y], …], or {'rectangle': [left, top, width, height]}, or "
    "{'circle': [x, y, radius]}. As text these are 10,20,90,20,50,80 and rectangle:10,20,80,60 and circle:50,50,30."
)
_KIND = re.compile(r"\s*(polygon|rectangle|circle)\s*:?", re.IGNORECASE)
_BETWEEN_NUMBERS = re.compile(r"[\s,;()\[\]]+")
_CIRCLE_CORNERS = 96  # The polygon then has 99.9% of the circle's area.
_MOST_CORNERS = 10_000
_FARTHEST = 1e7  # Pixels.


def shape_text(name: str, shape: object) -> str:
    """Return a shape in any of its forms as text. Raise unless it encloses one area.

    Examples
    --------
    >>> shape_text("door", [[0, 0], [8, 0], [8, 2.5]]), shape_text("dish", {"circle": (50, 50, 30)})
    ('polygon:0,0 8,0 8,2.5', 'circle:50,50,30')
    """
    kind, numbers = _kind_and_numbers(name, shape)
    _require_one_area(name, _corners(kind, numbers))
    rows = numbers.reshape(-1, 2) if kind == "polygon" else [numbers]
    written = [",".join(f"{number:.10g}" for number in row) for row in rows]
    return f"{kind}:{' '.join(written)}"


@lru_cache(maxsize=1 << 12)
def zone_from(name: str, text: str) -> Zone:
    """Return the zone that a text from `shape_text` describes."""
    return Zone(name, _corners(*_kind_and_numbers(name, text)))


def numbers_in(value: Any) -> Array | None:
    """Return the numbers in a text or in nested lists, or None if it holds anything else."""
    if isinstance(value, str):
        value = [part for part in _BETWEEN_NUMBERS.split(value) if part]
    try:
        numbers = np.asarray(value, np.float64)
    except (TypeError, ValueError, OverflowError):
        return None
    return numbers if np.all(np.abs(numbers) < _FARTHEST) else None


def _kind_and_numbers(name: str, shape: object) -> tuple[str, Array]:
    kind: object = "polygon"
    values = shape
    if isinstance(shape, Mapping) and len(shape) == 1:
        ((kind, values),) = shape.items()
    elif isinstance(shape, str):
        named = _KIND.match(shape)
        if named:
            kind = named[1].lower()
            values = shape[named.end() :]

    numbers = numbers_in(values)
    if numbers is None or not _fits(kind, numbers):
        raise SettingsError(f"The zone {name!r} is {shape!r:.80}, which is no shape. {_FORMS}")
    if numbers.size > 2 * _MOST_CORNERS:
        raise SettingsError(f"The zone {name!r} has over {_MOST_CORNERS:,} corners, the limit. Draw it with fewer.")
    if kind != "polygon" and numbers[2:].min() <= 0:
        sizes = "radius" if kind == "circle" else "width and height"
        raise SettingsError(f"The zone {name!r} is a {kind}, whose {sizes} must be above 0. {_FORMS}")
    return str(kind), numbers.ravel()


def _fits(kind: object, numbers: Array) -> bool:
    if kind == "polygon":
        are_pairs = numbers.shape[1:] == (2,) or (numbers.ndim == 1 and numbers.size % 2 == 0)
        return are_pairs and numbers.size >= 6
    return (kind, numbers.shape) in [("rectangle", (4,)), ("circle", (3,))]


def _corners(kind: str, numbers: Array) -> tuple[Point, ...]:
    if kind == "rectangle":
        left, top, width, height = numbers.tolist()
        return (left, top), (left + width, top), (left + width, top + height), (left, top + height)
    if kind == "circle":
        x, y, radius = numbers.tolist()
        angles = [math.tau * corner / _CIRCLE_CORNERS for corner in range(_CIRCLE_CORNERS)]
        return tuple((x + radius * math.cos(angle), y + radius * math.sin(angle)) for angle in angles)
    return tuple((x, y) for x, y in numbers.reshape(-1, 2).tolist())


def _require_one_area(name: str, corners: tuple[Point, ...]) -> None:
    if shapely.MultiPoint(corners).convex_hull.area == 0:
        raise SettingsError(f"The zone {name!r} has no area, since its corners lie on one line. Correct them.")
    polygon = shapely.Polygon(corners)
    if not polygon.is_valid:
        place = re.search(r"\[(\S+) (\S+)\]", shapely.is_valid_reason(polygon))
        near = f" near x={float(place[1]):.0f}, y={float(place[2]):.0f}" if place else ""
        raise SettingsError(f"The zone {name!r} crosses itself{near}. List its corners in order, round its edge.")
