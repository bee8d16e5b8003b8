"""Reading zones from a YAML or JSON file, or from a table."""

import os
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from slowsight.annotations.tables.columns import texts_of
from slowsight.annotations.tables.source import TableSource, naming, open_source, say_code_page
from slowsight.annotations.tables.values import LineError
from slowsight.annotations.zone_editing import GivenZone
from slowsight.core.errors import SettingsError
from slowsight.core.tables import NoHeaderError, Rows, Table, read_table, title
from slowsight.core.urls import local_path
from slowsight.corpus.within import Within
from slowsight.settings import yaml_file

_MAPPING_SUFFIXES = (".yaml", ".yml", ".json")
_NAME = "zone zonename name roi"
_WITHIN = "within clip camera file video"
_COORDINATES = ({"x", "y"}, {"xpx", "ypx"})


def given_zones(zones: Any, within: Within, encoding: str | None) -> list[GivenZone]:
    """Return the zones in a mapping, a file or a DataFrame. ``within`` is for those that name no clips themselves."""
    if isinstance(zones, str | os.PathLike) and local_path(zones).suffix.lower() in _MAPPING_SUFFIXES:
        zones = yaml_file.load(local_path(zones), "file of zones")
        if not isinstance(zones, Mapping):
            raise SettingsError("A file of zones should hold lines such as 'door: [[10, 20], [90, 20], [90, 80]]'.")
    if isinstance(zones, Mapping):
        # Only a table may remove a zone, since a name with nothing after it is more likely a mistake.
        return [GivenZone(name, "" if shape is None else shape, within) for name, shape in zones.items()]
    if not isinstance(zones, str | os.PathLike | pd.DataFrame):
        raise SettingsError(f"Zones need names, as in {{'door': [[x, y], …]}}, and not only {zones!r:.60}.")
    return _of_table(open_source(zones, "zones"), within, encoding)


def _of_table(source: TableSource, within: Within, encoding: str | None) -> list[GivenZone]:
    with naming(source.name):
        try:
            table = read_table(source.content, _is_header, encoding)
        except NoHeaderError:
            raise SettingsError(
                f"{source.name} has no header with the columns zone and shape, or zone, x and y. Add one."
            ) from None
        say_code_page(source.name, table.sheet.code_page)
        titles = list(map(title, table.header))
        numeric = [position for position, name in enumerate(titles) if name in set().union(*_COORDINATES)]
        rows = table.rows(text=[position for position in range(len(titles)) if position not in numeric])
        if "shape" not in titles:
            rows = rows.without_remarks()
        names = texts_of(table, rows, _NAME)
        clips = texts_of(table, rows, _WITHIN) or [""] * len(rows)
        if within is not None and any(clips):
            raise SettingsError(f"{source.name} says which clips its zones are for, so leave out within.")
        zones = []
        for line, name, clip in zip(rows.lines.tolist(), names, clips, strict=True):
            zones.append(GivenZone(name, None, clip or within, f"{source.name}, line {line:,}"))
        if "shape" not in titles:
            return _from_corners(table, rows, zones)
    shapes = texts_of(table, rows, "shape")
    return [zone if shape == "none" else zone._replace(shape=shape) for zone, shape in zip(zones, shapes, strict=True)]


def _is_header(cells: list[str]) -> bool:
    titles = set(map(title, cells))
    has_shapes = "shape" in titles or any(map(titles.issuperset, _COORDINATES))
    return has_shapes and not titles.isdisjoint(_NAME.split())


def _from_corners(table: Table, rows: Rows, corners: list[GivenZone]) -> list[GivenZone]:
    """Gather a table that has a row for each corner. A row with no name goes on with the zone above it."""
    titles = [title(name).removesuffix("px") for name in table.header]
    positions = np.stack([rows.numbers(titles.index(axis)) for axis in "xy"], axis=1)
    first_corners: dict[tuple[object, str], GivenZone] = {}
    points = defaultdict[tuple[object, str], list[list[float]]](list)
    key = None
    for line, corner, position in zip(rows.lines.tolist(), corners, positions, strict=True):
        if corner.name:
            key = corner.name, str(corner.within)
        if key is None or np.isnan(position).any():
            raise LineError(line, "a corner needs its zone, its x and its y. Fill them in, or delete the row.")
        first_corners.setdefault(key, corner)
        points[key].append(position.tolist())
    return [first._replace(shape=points[key]) for key, first in first_corners.items()]
