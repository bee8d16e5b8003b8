"""The command `save`, and ``--save`` for every command that lists bouts or frames."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from slowsight.api.base import connection_of
from slowsight.cli import printing
from slowsight.cli.flags import (
    combined,
    csv_flag,
    encoding_flag,
    list_or_none,
)
from slowsight.cli.opening import on_store
from slowsight.cli.outcome import Outcome
from slowsight.core.errors import SettingsError
from slowsight.core.logs import log
from slowsight.core.table_writing import records
from slowsight.core.text import count, escaped, paragraphs, printable

if TYPE_CHECKING:
    import pandas as pd

    from slowsight.library import Store

_saving_flags = combined(
    click.option("--pad", metavar="TIME", help="Also save this much time before and after each row, such as 2s."),
    click.option("--images", is_flag=True, help="Save one image of each bout in place of a clip."),
    click.option("--whole", is_flag=True, help="Save the whole picture, and not only a region or a subject."),
    click.option(
        "--show",
        metavar="WHAT",
        multiple=True,
        callback=list_or_none,
        help="Draw any of track, name, zones, clock, label and box, with commas between.",
    ),
)


def saving(function: Callable[..., Outcome]) -> Callable[..., Outcome]:
    """Give a command ``--save``, which writes its outcome's ``table``. It goes under `on_store` and `summing`."""

    @click.option(
        "--save", "folder", metavar="FOLDER", help="Also write the rows as clips in a folder, or as one FILE.mp4."
    )
    @_saving_flags
    @functools.wraps(function)
    def command(store: "Store", folder: str | None, **arguments: Any) -> Outcome:
        how = {name: arguments.pop(name) for name in ("pad", "images", "whole", "show")}
        if folder is None:
            if any(how.values()):
                raise SettingsError("--pad, --images, --whole and --show say how to save. Give --save FOLDER too.")
            return function(store, **arguments)
        from slowsight.api.export import save_request

        save_request(connection_of(store), folder, **how)  # A mistake should show before the long question.
        outcome = function(store, **arguments)
        if outcome.table is None:
            raise SettingsError("This lists neither bouts nor frames, so --save has nothing to write.")
        saved = store.save(outcome.table, folder, **how)
        log.info("%s", _summary(saved, folder))
        data = outcome.json_value()
        if isinstance(data, dict):
            return replace(outcome, data=data | {"saved": records(saved)})
        return outcome

    return command


@click.command()
@click.argument("paths", nargs=-1, metavar="TABLE.csv FOLDER")
@click.option("--table", "table_path", metavar="FILE", help="The same as giving the table first.")
@click.option("--folder", metavar="FOLDER", help="The same as giving the folder last.")
@_saving_flags
@encoding_flag
@csv_flag
@on_store(computes=True)
def save(
    store: "Store", paths: Sequence[str], table_path: str | None, folder: str | None, as_csv: bool, **arguments: Any
) -> Outcome:
    """Write a table's bouts as clips and its frames as images, or all as one video if FOLDER ends in .mp4."""
    named = [path for path in (table_path, *paths, folder) if path is not None]
    if len(named) != 2:
        raise SettingsError("Name one table and one folder or video, as in: slowsight save bouts.csv clips")
    table_path, folder = named
    saved = store.save(table_path, folder, **arguments)
    text = printing.csv(saved) if as_csv else paragraphs(_files(saved), _summary(saved, folder))
    return Outcome(lambda: records(saved), text)


def _files(saved: "pd.DataFrame") -> str:
    if saved.empty:
        return ""
    has_shared_file = saved.file.duplicated().any()
    columns = ["file", "file_time", "clip"] if has_shared_file else ["file"]
    return printing.first_rows("Files", saved, [*columns, "note"] if saved.note.any() else columns)


def _summary(saved: "pd.DataFrame", folder: str) -> str:
    place = escaped(printable(folder))
    if Path(folder).expanduser().is_file():
        return f"Saved {count(len(saved), 'row')} as one video, {place}."
    if saved.empty:
        return "There is nothing to save."
    return f"Saved {count(saved.file.nunique(), 'file')} in {place}, with a table of them."
