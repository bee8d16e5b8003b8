"""The commands `timeline`, `export`, `export-tracks` and `report`, which write one result to a file."""

from typing import TYPE_CHECKING, Any

import click

from slowsight.api.questions.summary import BOUTS_OPTION, BY_CLOCK_OPTION
from slowsight.cli import printing
from slowsight.cli.flags import (
    argument_for,
    csv_flag,
    encoding_flag,
    flag_for,
    given_once,
    layer_flag,
    model_flag,
    within_flag,
)
from slowsight.cli.opening import on_store
from slowsight.cli.outcome import Outcome
from slowsight.core.table_writing import records
from slowsight.core.text import count, escaped, printable, short_list

if TYPE_CHECKING:
    from slowsight.library import Store


@click.command()
@argument_for(BOUTS_OPTION, "bouts_argument", required=True)
@flag_for(BOUTS_OPTION)
@encoding_flag
@click.option(
    "--path", default="timeline.png", metavar="FILE", help="The picture or page to write. Default: timeline.png."
)
@flag_for(BY_CLOCK_OPTION)
@on_store()
def timeline(store: "Store", bouts_argument: str | None, bouts: str | None, path: str, **options: Any) -> Outcome:
    """Draw a table of bouts or of labels as a timeline."""
    store.timeline(given_once(BOUTS_OPTION, bouts_argument, bouts, required=True), path, **options)
    return _wrote([path])


@click.command()
@click.argument("path", metavar="FILE")
@within_flag
@layer_flag
@model_flag
@on_store()
def export(store: "Store", path: str, **arguments: Any) -> Outcome:
    """Write embeddings (.parquet, .npy) or the model (.npz)."""
    files = store.export(path, **arguments)
    return _wrote([str(file) for file in files])


@click.command("export-tracks")
@click.argument("path", metavar="FILE")
@within_flag
@click.option("--unit", metavar="UNIT", help="px or cm. Default: cm if every clip has a scale, and otherwise px.")
@click.option(
    "--bouts", metavar="FILE", help="For NWB, a table of bouts to write beside the labels, visits and doubts."
)
@encoding_flag
@csv_flag
@on_store(computes=True)
def export_tracks(store: "Store", path: str, as_csv: bool, **arguments: Any) -> Outcome:
    """Write all tracks as a table (.csv, .parquet), for movement (.nc), or as NWB (.nwb)."""
    written = store.export_tracks(path, **arguments)
    files = short_list([printable(file) for file in written.file.unique()], limit=3)
    tracks = f"{count(len(written), 'track')} of {count(written.frames.sum(), 'frame')} in all"
    summary = f"Wrote {tracks}, in {written.unit.iloc[0]}, to {files}."
    return Outcome(lambda: records(written), printing.csv(written) if as_csv else summary)


@click.command()
@click.argument("path", metavar="[FILE]", required=False)
@model_flag
@on_store(computes=True)
def report(store: "Store", path: str | None, model: str | None) -> Outcome:
    """Write the HTML report, by default in the store."""
    return _wrote([store.report(path, model=model)])


def _wrote(files: list[str]) -> Outcome:
    return Outcome({"files": files}, f"Wrote {escaped(' and '.join(files))}.")
