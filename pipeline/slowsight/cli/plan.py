"""The command `plan`."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from slowsight.api.descriptions import advice_on_plan, describe_unread_files
from slowsight.cli import printing
from slowsight.cli.cameras import camera_table
from slowsight.cli.opening import on_store
from slowsight.cli.outcome import Outcome
from slowsight.cli.printing import Data, relative
from slowsight.cli.run_flags import run_flags
from slowsight.core.text import clock, count, file_size, paragraphs, short_list

if TYPE_CHECKING:
    from slowsight.library import Store

# The lists of sources in a plan, by their keys, with their titles.
_SOURCE_LISTS = {
    "to_compare": "To be read again, and replaced only if their frames have changed",
    "settling": "Still being recorded",
    "kept_out": "Kept out",
    "vanished": "Vanished",
}
_CAMERAS_MAY_CHANGE = "New files are grouped here by their names. Unless --camera is given, their scenes will decide."


@click.command()
@run_flags
@on_store(computes=True, writes=True, creates=True)
def plan(store: "Store", sources: list[str] | None, config: str | None, **settings: Any) -> Outcome:
    """Say what `run` would do, and change nothing."""
    forecast = store.plan(sources, config=config, **settings)
    clips = []
    failures = []
    for reading in forecast["readings"]:
        clips += reading["clips"]
        if reading["failure"]:
            failures.append([relative(reading["source"]), reading["failure"]])
    clip_header = ["would be read", "frames", "length", "size", "times from", "as"]
    replacements = [[short_list(source["clips"]), source["reason"]] for source in forecast["replaced"]]
    text = paragraphs(
        _totals(forecast),
        printing.listing(clip_header, [_clip_row(clip) for clip in clips]),
        camera_table(forecast["cameras"], forecast["clock_warnings"]),
        _CAMERAS_MAY_CHANGE if len(clips) > 1 else "",
        _remarks(forecast, clips),
        printing.listing(["would be set aside", "because"], failures),
        printing.listing(["would be replaced", "because"], replacements),
    )
    return Outcome(forecast, text)


def _totals(forecast: Data) -> str:
    fit = forecast["fit"]
    lines = [
        f"Ingest: {len(forecast['new']):,} new and {len(forecast['changed']):,} changed sources, "
        f"{file_size(forecast['bytes_to_read'])}, "
        f"about {count(forecast['frames_to_ingest'], 'frame')}. Unchanged: {forecast['unchanged']:,}.",
        f"Fit:    preset {fit['preset']}, {fit['layers']} layers." if fit else "Fit:    none; the model stays.",
        f"Embed:  {count(forecast['clips_to_embed'], 'clip')}, about {count(forecast['frames_to_embed'], 'frame')}.",
        f"Disk:   about {file_size(forecast['bytes_to_write'])} before compression, "
        f"in {count(forecast['files_to_write'], 'file')}.",
        f"Memory: about {file_size(forecast['memory_bytes'])} with {count(forecast['workers'], 'thread')}.",
    ]
    for key, title in _SOURCE_LISTS.items():
        sources = [relative(source) for source in forecast[key]]
        if sources:
            lines.append(f"{title}: {short_list(sources)}.")
    return "\n".join(lines)


def _clip_row(clip: Data) -> list[str]:
    length = clock(clip["seconds"]) if clip["seconds"] else ""
    size = "×".join(str(side) for side in clip["size"])
    return [clip["name"], f"{clip['frames']:,}", length, size, clip["times_from"] or "none", _read_as(clip)]


def _read_as(clip: Data) -> str:
    """Return the axes of a stack, the word "images", or the stream of a video that has several."""
    if clip["axes"]:
        return str(clip["axes"])
    if clip["images"]:
        return "images"
    return "" if clip["stream"] is None else f"stream {clip['stream']}"


def _remarks(forecast: Data, clips: Sequence[Data]) -> str:
    """Return what would be assumed of the clips, and what would not be read."""
    names_by_note = defaultdict[str, list[str]](list)
    for clip in clips:
        for note in clip["notes"]:
            names_by_note[note].append(clip["name"])
    lines = []
    for note, names in names_by_note.items():
        each = "each " if len(names) > 1 else ""
        lines.append(f"{short_list(names)}: {each}{note}.")
    lines += advice_on_plan(forecast)
    if forecast["passed_over"]:
        lines.append(describe_unread_files(forecast["passed_over"]))
    return "\n".join(lines)
