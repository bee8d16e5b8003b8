"""The commands `status` and `use`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from slowsight.api.base import connection_of
from slowsight.api.descriptions import describe_model
from slowsight.cli import printing
from slowsight.cli.cameras import camera_table
from slowsight.cli.encode import encoder_table
from slowsight.cli.flags import model_flag
from slowsight.cli.opening import on_store
from slowsight.cli.outcome import Outcome
from slowsight.cli.printing import Data, shown
from slowsight.cli.tracks import describe_tracks
from slowsight.core.text import count, escaped, paragraphs, short_list, table

if TYPE_CHECKING:
    from slowsight.library import Store


@click.command()
@model_flag
@on_store()
def status(store: "Store", model: str | None) -> Outcome:
    """Show clips, models, the certificate and what was set aside."""
    state = store.status(model=model)
    clip_rows = [_clip_row(clip) for clip in state["clips"]]
    classifier_rows = [[classifier["name"], short_list(classifier["labels"])] for classifier in state["classifiers"]]
    text = paragraphs(
        _totals(state),
        printing.listing(["clip", "frames", "seconds", "cuts", "embedded"], clip_rows),
        camera_table(state["cameras"], state["clock_warnings"]),
        printing.listing(["classifier", "labels"], classifier_rows),
        encoder_table(state["encoders"]),
        describe_tracks(state["tracks"]),
        *_remarks(state),
        _model_table(state),
        describe_model(state),
    )
    return Outcome(state, text)


@click.command()
@click.argument("model", metavar="ID|FILE|STORE")
@on_store(writes=True, creates=True)
def use(store: "Store", model: str) -> Outcome:
    """Make an earlier model current, or one from a file or another store."""
    store.use(model)
    current = connection_of(store).state()["model"]
    return Outcome({"model": current}, f"Model {current} is current. The next run embeds any clips that it lacks.")


def _totals(state: Data) -> str:
    clips = state["clips"]
    frames = sum(clip["frames"] for clip in clips)
    text = f"{shown(state['store'])}: {count(len(clips), 'clip')}, {count(frames, 'frame')}"
    if clips:
        height, width = state["size"]
        colour = "colour" if state["colour"] else "grey"
        embedded = [clip for clip in clips if clip["embedded"]]
        text += f" at {height}×{width} in {colour}; {len(embedded):,} embedded"
    indexed = [clip for clip in clips if clip["indexed"]]
    if indexed:
        text += f", {len(indexed):,} indexed"
    return f"{text}."


def _clip_row(clip: Data) -> list[object]:
    seconds = "" if clip["seconds"] is None else f"{clip['seconds']:.1f}"
    embedded = "yes" if clip["embedded"] else "no"
    if clip["dropped"]:
        embedded = "frames dropped"
    if clip["damaged"]:
        embedded = "to rebuild"
    return [clip["name"], f"{clip['frames']:,}", seconds, len(clip["cuts"]), embedded]


def _remarks(state: Data) -> Iterator[str]:
    """Yield a paragraph on each thing that may need the user's attention."""
    if state["labels_apart"]:
        yield (
            f"Kept apart, because the footage has gone or changed: {count(state['labels_apart'], 'label')}. "
            "`slowsight labels --apart` lists them."
        )
    if state["failed"]:
        yield "\n".join(f"Set aside: {shown(item['source'])}: {escaped(item['reason'])}." for item in state["failed"])
    if state["vanished"]:
        yield f"Vanished, with stored data kept: {short_list(state['vanished'])}."
    if state["kept_out"]:
        kept_out = short_list([printing.relative(source) for source in state["kept_out"]])
        yield f"Kept out of runs: {kept_out}. `slowsight let-in NAME` lets one in again."
    older_tracks = set(state["older_tracks"])
    older_readings = [name for name in state["read_by_older_release"] if name not in older_tracks]
    if older_readings:
        yield f"An older release read {short_list(older_readings)}. `--reread` reads them by today's rules."
    if older_tracks:
        yield (
            f"An older release made the tracks of {short_list(state['older_tracks'])}. They stay as they are, and "
            "`slowsight doubts` checks them. `--reread` makes them again by today's rules."
        )


def _model_table(state: Data) -> str:
    """Return a table of the models, if there are several."""
    if len(state["models"]) < 2:
        return ""
    roles = {state["next_model"]: "current once embedded", state["model"]: "shown here"}
    rows = []
    for model in state["models"]:
        minute = model["created"][: len("YYYY-MM-DDTHH:MM")].replace("T", " ")
        rows.append([model["id"], model["preset"], minute, roles.get(model["id"], "")])
    return table(["model", "preset", "fitted (UTC)", ""], rows)
