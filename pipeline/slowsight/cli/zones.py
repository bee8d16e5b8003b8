"""The commands `zones`, `add-zones` and `remove-zones`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from slowsight.cli import printing
from slowsight.cli.flags import combined, csv_flag, encoding_flag, list_or_none
from slowsight.cli.opening import on_store
from slowsight.cli.outcome import Outcome
from slowsight.core.errors import SettingsError
from slowsight.core.table_writing import records
from slowsight.core.text import paragraphs, shortened

if TYPE_CHECKING:
    import pandas as pd

    from slowsight.library import Store

_SHAPE_LETTERS = 60

clips_flag = click.option(
    "--within",
    metavar="WHERE",
    multiple=True,
    callback=list_or_none,
    help="Only for this clip, glob, folder or camera. Repeat the flag for more. Default: all clips.",
)
_shared_flags = combined(
    clips_flag,
    click.option("--picture", metavar="FILE", help="Draw the zones on the footage, in this picture."),
    csv_flag,
)


@click.command()
@_shared_flags
@on_store()
def zones(store: "Store", within: list[str] | None, picture: str | None, as_csv: bool) -> Outcome:
    """List the zones, or draw them. --csv is a full backup."""
    return _outcome(store.zones(within=within, picture=picture), picture, as_csv)


@click.command("add-zones")
@click.argument("given", nargs=-1, required=True, metavar="NAME=SHAPE... | FILE")
@encoding_flag
@_shared_flags
@on_store()
def add_zones(
    store: "Store",
    given: Sequence[str],
    encoding: str | None,
    within: list[str] | None,
    picture: str | None,
    as_csv: bool,
) -> Outcome:
    """Add named polygons, rectangles or circles.

    In the source's pixels, a SHAPE is X,Y,X,Y,X,Y… or rectangle:LEFT,TOP,WIDTH,HEIGHT or circle:X,Y,RADIUS.
    A FILE is YAML, JSON, CSV or a workbook.
    """
    is_file = len(given) == 1 and ("=" not in given[0] or Path(given[0][:255]).is_file())
    table = store.add_zones(given[0] if is_file else _shapes_by_name(given), within, encoding=encoding)
    if picture:
        store.zones(within=within, picture=picture)
    return _outcome(table, picture, as_csv)


@click.command("remove-zones")
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@clips_flag
@csv_flag
@on_store()
def remove_zones(store: "Store", names: Sequence[str], within: list[str] | None, as_csv: bool) -> Outcome:
    """Remove zones, from all clips or from some."""
    return _outcome(store.remove_zones(names, within), None, as_csv)


def _shapes_by_name(assignments: Sequence[str]) -> dict[str, str]:
    shapes = {}
    for assignment in assignments:
        name, equals, shape = assignment.partition("=")
        if not equals:
            raise SettingsError(
                f"{shortened(assignment)!r} is not NAME=SHAPE, such as door=10,20,90,20,90,80. "
                "Put a shape that has spaces in quotes."
            )
        if name in shapes:
            raise SettingsError(f"The zone {name!r:.60} is given twice. Keep one.")
        shapes[name] = shape
    return shapes


def _outcome(table: "pd.DataFrame", picture: str | None, as_csv: bool) -> Outcome:
    data = {"zones": records(table)}
    if as_csv:
        return Outcome(data, printing.csv(table.drop(columns="points")))
    rows = []
    for row in data["zones"]:
        rows.append([row["zone"], row["within"] or "all", row["clips"], shortened(row["shape"], _SHAPE_LETTERS)])
    listing = printing.titled("Zones", ["zone", "within", "clips", "shape"], rows)
    return Outcome(data, paragraphs(listing, f"Wrote {printing.shown(picture)}." if picture else ""))
