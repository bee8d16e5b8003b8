"""The commands `metadata`, `add-metadata`, `add-scale` and `remove-metadata`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from slowsight.cli import printing
from slowsight.cli.flags import csv_flag, encoding_flag
from slowsight.cli.opening import on_store
from slowsight.cli.outcome import Outcome
from slowsight.cli.zones import clips_flag
from slowsight.core.table_writing import records

if TYPE_CHECKING:
    import pandas as pd

    from slowsight.library import Store


@click.command()
@clips_flag
@csv_flag
@on_store()
def metadata(store: "Store", within: list[str] | None, as_csv: bool) -> Outcome:
    """List each clip's metadata. --csv is a backup, and a form to fill in."""
    return _outcome(store.metadata(within=within), as_csv)


@click.command("add-metadata")
@click.argument("table", metavar="FILE")
@click.option("--keep-unmatched", is_flag=True, help="Keep rows that match no clip, for footage that is yet to come.")
@encoding_flag
@csv_flag
@on_store()
def add_metadata(store: "Store", table: str, keep_unmatched: bool, encoding: str | None, as_csv: bool) -> Outcome:
    """Add columns for each clip, such as animal and group, from a CSV file or a workbook."""
    return _outcome(store.add_metadata(table, keep_unmatched=keep_unmatched, encoding=encoding), as_csv)


@click.command("add-scale")
@click.argument("points", metavar="X,Y,X,Y")
@click.option("--cm", type=float, required=True, metavar="NUMBER", help="The centimetres between the two points.")
@clips_flag
@csv_flag
@on_store()
def add_scale(store: "Store", points: str, cm: float, within: list[str] | None, as_csv: bool) -> Outcome:
    """Set px_per_cm from the two ends of a known length."""
    return _outcome(store.add_scale(points, cm, within), as_csv)


@click.command("remove-metadata")
@click.argument("names", nargs=-1, required=True, metavar="COLUMN...")
@clips_flag
@csv_flag
@on_store()
def remove_metadata(store: "Store", names: Sequence[str], within: list[str] | None, as_csv: bool) -> Outcome:
    """Remove columns of the metadata, from all clips or from some."""
    return _outcome(store.remove_metadata(names, within), as_csv)


def _outcome(table: "pd.DataFrame", as_csv: bool) -> Outcome:
    rows = records(table)
    if as_csv:
        return Outcome({"metadata": rows}, printing.csv(table))
    cells = [[_shown(value) for value in row.values()] for row in rows]
    return Outcome({"metadata": rows}, printing.titled("Metadata", list(table), cells))


def _shown(value: object) -> object:
    if value is None:
        return ""
    return f"{value:.10g}" if isinstance(value, float) else value
