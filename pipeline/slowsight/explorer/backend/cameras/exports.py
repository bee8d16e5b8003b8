"""The chosen events as files to hand in: a digest, a video of each, a table, and the counts for each hour."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from slowsight.annotations.marks import cut_marks
from slowsight.api.arguments import seconds_in
from slowsight.core.errors import SettingsError
from slowsight.corpus.coverage import Coverage
from slowsight.corpus.metadata import with_metadata
from slowsight.corpus.ranges import shared_ranges
from slowsight.corpus.wall_clock import timestamps
from slowsight.corpus.within import scope
from slowsight.engines.base import OnProgress
from slowsight.explorer.backend.answers import Answers, Shown
from slowsight.explorer.backend.cameras.choice import Choice, Chosen
from slowsight.explorer.backend.cameras.days import HOUR
from slowsight.explorer.backend.cameras.listing import BOX, whole_events
from slowsight.explorer.backend.exports import Exports, write_table
from slowsight.explorer.backend.held import HeldStore
from slowsight.explorer.backend.wording import fields_called
from slowsight.output.videos.playing import PACE
from slowsight.questions.summary import summarise
from slowsight.questions.summary_input import read_bouts
from slowsight.store.records import ClipRecord

MOST_DIGEST_SECONDS = 2 * HOUR
_CUT_ENDS = {(False, False): "", (True, False): "start", (False, True): "end", (True, True): "both"}


class EventExports:
    def __init__(self, store: HeldStore, answers: Answers) -> None:
        self._store = store
        self._answers = answers

    def size(self, choice: Choice) -> dict[str, Any]:
        """Return the number of events that an export would have, and the seconds of their digest and its limit."""
        chosen = Chosen.of(self._store, self._answers, choice)
        events = chosen.parts["event"].nunique()
        return {"events": events, "seconds": _digest_seconds(chosen), "mostSeconds": MOST_DIGEST_SECONDS}

    def write(
        self,
        folder: Path,
        choice: Choice,
        form: Literal["digest", "videos", "table", "hours"],
        pad: str | None = None,
        with_zones: bool = False,
    ) -> Path:
        """Write the chosen events into an empty folder."""
        chosen = Chosen.of(self._store, self._answers, choice)
        answer = chosen.events_answer
        if form == "hours":
            return write_table(_hourly_counts(chosen, self._store.on_progress()), folder / "events-by-hour.csv")
        if chosen.parts.empty:
            raise SettingsError("No events are shown, so there is nothing to export.")
        if form == "table":
            return write_table(_event_table(chosen), folder / "events.csv")
        if form == "videos":
            shown = Shown(answer=answer.id, rows=chosen.parts.index.tolist())
            archive = Exports(self._store, self._answers).write(folder, shown, "clips", pad=pad)
            return archive.rename(folder / "events.zip")
        path = folder / "digest.mp4"
        with fields_called(pad="Extra time at each end"):
            _require_short_digest(chosen, seconds_in("pad", pad) or 0.0)
            rows = answer.table.loc[chosen.parts.index]
            self._store.methods.save(rows, path, pad=pad, show="zones" if with_zones else None)
        return path


def _digest_seconds(chosen: Chosen) -> float:
    """Return for how long the chosen events play."""
    clips = {clip.name: clip for clip in chosen.corpus.clips}
    parts = chosen.parts
    if parts.empty:
        return 0.0
    is_live = parts["clip"].map(lambda name: _plays_at_its_rate(clips[name]))
    frames = parts["stop_frame"] - parts["start_frame"]
    return float((parts["end"] - parts["start"]).where(is_live, frames * PACE.default).sum())


def _plays_at_its_rate(clip: ClipRecord) -> bool:
    return 1 / PACE.longest <= clip.rate <= PACE.fastest


def _require_short_digest(chosen: Chosen, pad: float) -> None:
    seconds = _digest_seconds(chosen) + 2 * pad * chosen.parts["event"].nunique()
    if seconds > MOST_DIGEST_SECONDS:
        raise SettingsError(
            f"This digest would last up to {math.ceil(seconds / 60):,} min, "
            f"and the limit is {MOST_DIGEST_SECONDS // 60} min. "
            "Choose a shorter span of time, tick some of the events, or add less extra time."
        )


def _event_table(chosen: Chosen) -> pd.DataFrame:
    """Return one row for each event, however many files it runs through. Frames stand in where a clip has no times."""
    parts = chosen.parts
    events = whole_events(parts).set_index("event")
    peaks = parts.loc[events["peak_row"]].set_index("event")
    untimed = {clip.name for clip in chosen.corpus.clips if not clip.is_timed}
    is_timed = ~events["clip"].isin(untimed)
    table = events[["camera", "kind"] if chosen.events_answer.options.get("kinds") else ["camera"]].copy()
    labelled = sorted(chosen.labelled_events.items())
    if labelled:
        table["labels"] = ["; ".join(label for label, own in labelled if event in own) for event in table.index]
    if events["begins"].notna().any():
        for name, column in (("began", "begins"), ("ended", "ends")):
            times = timestamps(events[column].to_numpy(float), events["time_zone"].tolist())
            table[name] = [None if pd.isna(time) else time.isoformat(timespec="milliseconds") for time in times]
    table["seconds"] = events["seconds"].where(is_timed).round(3)
    table["frames"] = (parts["stop_frame"] - parts["start_frame"]).groupby(parts["event"]).sum()
    table["cut_off"] = [_CUT_ENDS[cuts] for cuts in zip(events["start_is_cut"], events["end_is_cut"], strict=True)]
    table["files"] = events["files"]
    table["clip"] = events["clip"]
    table["seconds_into_clip"] = events["start"].where(is_timed).round(3)
    table["frames_into_clip"] = events["start_frame"]
    table[["score", "rarity"]] = events[["score", "rarity"]].round(3)
    table[BOX] = peaks[BOX]
    return with_metadata(chosen.corpus, _with_zone(chosen, table.reset_index()))


def _hourly_counts(chosen: Chosen, on_progress: OnProgress) -> pd.DataFrame:
    """Return a summary of the chosen footage. An hour that was not examined has no row, so a zero is a true one."""
    corpus = chosen.corpus
    answer = chosen.events_answer
    names = set(chosen.narrowed(chosen.examined)["clip"])
    ranges = [frames for frames in chosen.examined_ranges if frames.clip.name in names]
    if chosen.span:
        clips = list({frames.clip.name: frames.clip for frames in ranges}.values())
        ranges = shared_ranges(ranges, scope(corpus, clips, chosen.within, missing_ok=True))
    if not ranges:
        raise SettingsError("None of this footage was examined, so there is nothing to count.")
    rows = answer.table.loc[chosen.parts.index]
    coverage = Coverage.of(rows, ranges, [chosen.choice.kind] if chosen.choice.kind else chosen.sought)
    marks, absent = read_bouts(corpus, rows, coverage, None)
    in_ranges = replace(marks, marks=cut_marks(corpus, marks.marks, ranges))
    summary = summarise(corpus, in_ranges, HOUR, absent, on_progress=on_progress)
    if chosen.choice.label:
        summary["labelled_as"] = chosen.choice.label
    summary = _with_zone(chosen, summary)
    if "camera" in summary and summary["camera"].notna().all():
        summary = summary.drop(columns=["clip", "start", "end"])  # The clock names each hour.
    leading = [column for column in ("camera", "clock") if column in summary]
    summary = summary[[*leading, *summary.columns.drop(leading)]]
    return summary.rename(columns={"bouts": "events", "observed": "seconds_examined", "seconds": "seconds_of_events"})


def _with_zone(chosen: Chosen, table: pd.DataFrame) -> pd.DataFrame:
    """Return a table that names its zone, if it has one, so that it is not taken for that of the whole picture."""
    zone = chosen.events_answer.options.get("zone")
    return table.assign(zone=zone) if zone else table
