"""The commands `locate` and `overlaps`."""

from typing import TYPE_CHECKING, Any

import click

from slowsight.cli import printing
from slowsight.cli.common import Outcome, exact_option, on_store
from slowsight.cli.questions import outcome, question_options
from slowsight.cli.save import saving

if TYPE_CHECKING:
    from slowsight.api import Store


@click.command()
@click.argument("video")
@click.option("--fps", type=float, metavar="RATE", help="The rate of a query that has no times.")
@exact_option
@question_options
@on_store(computes=True)
@saving
def locate(store: "Store", video: str, as_csv: bool, **given: Any) -> Outcome:
    """Find where in the store an edited excerpt comes from."""
    table = store.locate(video, **given)
    text = printing.bouts("It comes from", table, ["query_start", "query_end", "speed", "mirrored", "score"])
    return outcome(table, as_csv, text if len(table) else "No part of it was found in the store.")


@click.command()
@exact_option
@question_options
@on_store(computes=True)
@saving
def overlaps(store: "Store", as_csv: bool, **given: Any) -> Outcome:
    """List the stretches that stored clips share."""
    table = store.overlaps(**given)
    columns = ["other", "other_start", "other_end", "speed", "mirrored", "score"]
    return outcome(table, as_csv, printing.bouts("Shared stretches", table, columns))
