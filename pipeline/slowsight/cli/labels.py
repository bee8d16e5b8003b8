"""The command `labels`."""

from typing import TYPE_CHECKING

import click

from slowsight.cli import printing
from slowsight.cli.common import Outcome, csv_option, encoding_option, on_store, within_option
from slowsight.cli.questions import outcome, summing
from slowsight.cli.save import saving

if TYPE_CHECKING:
    from slowsight.api import Store


@click.command()
@click.option("--add", metavar="FILE", help="First add the labels in this file.")
@encoding_option
@within_option
@csv_option
@on_store()
@summing
@saving
def labels(store: "Store", add: str | None, encoding: str | None, within: list[str] | None, as_csv: bool) -> Outcome:
    """List the labels that the store keeps, or add to them."""
    if add is not None:
        store.add_labels(add, encoding=encoding)
    table = store.labels(within=within)
    none = "There are no labels. Make some with `slowsight explore`, or give a file with --add."
    return outcome(table, as_csv, none if table.empty else printing.bouts("Labels", table, ["label"]))
