"""What the view of events reads: the days, what there is to filter by, and the whole events."""

from datetime import tzinfo
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import Field

from slowsight.core.intervals import Intervals
from slowsight.core.time_zones import reading_at
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.source_views import stored_layout
from slowsight.explorer.backend.answers import Answers
from slowsight.explorer.backend.cameras.asking import zone_names
from slowsight.explorer.backend.cameras.choice import TOUCHING, Choice, Chosen
from slowsight.explorer.backend.cameras.days import camera_days, latest_night
from slowsight.explorer.backend.cameras.left_out import left_out
from slowsight.explorer.backend.cameras.recorded import seconds_during
from slowsight.explorer.backend.held import HeldStore, rows_of
from slowsight.output.display.origin import coverage_of
from slowsight.store.records import ClipRecord, name_id

Order = Literal["earliest", "latest", "longest", "strongest", "rarest"]

BOX = ["left", "top", "width", "height"]
_PART_COLUMNS = ["clip", "start", "end", "start_frame", "stop_frame", "frame", "time", *BOX]
_GREATEST_FIRST = {"longest": "seconds", "strongest": "score", "rarest": "rarity"}
_INSTANT = 1e-3  # Seconds.


class EventListing:
    def __init__(self, store: HeldStore, answers: Answers) -> None:
        self._store = store
        self._answers = answers

    def overview(self, choice: Choice, zone: str | None = None, whole: str | None = None) -> dict[str, Any]:
        """Return each camera's days, what there is to filter by, and what is left out of the chosen footage.

        With a ``zone`` the choice has that zone's answer, so ``whole`` is the answer for the whole picture.
        """
        chosen = Chosen.of(self._store, self._answers, choice)
        recorded = chosen.recorded
        on_camera = recorded[recorded["camera"] == choice.camera] if choice.camera else recorded
        return {
            "days": camera_days(chosen),
            "cameras": sorted(set(recorded["camera"])),
            "zones": zone_names(chosen.corpus, set(on_camera["clip"])),
            "latestNight": latest_night(on_camera),
            "undatedClips": on_camera["clip"][on_camera["begins"].isna()].nunique(),
            **left_out(chosen, zone, self._answers.get(whole) if whole else None),
        }

    def unexamined_frames(self, clip: str, preferred: str | None = None) -> list[tuple[int, int]]:
        """Return the start and stop of each part of a clip that the answer on its timeline did not examine."""
        record = self._store.clip(clip)
        answer = self._answers.latest("events", preferred)
        coverage = coverage_of(answer.table) if answer else None
        if coverage is None:
            return []
        examined = Intervals(
            (frames.start, frames.stop) for frames in coverage.ranges if frames.clip.name == record.name
        )
        return list(Intervals([(0, record.frames)]) - examined)

    def kinds(self, choice: Choice) -> list[dict[str, Any]]:
        """Return the user's labels and the model's kinds on the chosen camera and span, each with an example."""
        chosen = Chosen.of(self._store, self._answers, choice)
        if chosen.parts_of_any_kind.empty:
            return []
        events = whole_events(chosen.parts_of_any_kind, "strongest")
        labelled = sorted(chosen.labelled_events.items())
        groups = [("label", label, events[events["event"].isin(numbers)]) for label, numbers in labelled]
        if chosen.events_answer.options.get("kinds"):
            best_first = events.sort_values("fit", ascending=False, kind="stable")
            groups += [("kind", kind, own) for kind, own in best_first.groupby("kind")]
        return [
            {"filter": filter_name, "name": name, "events": len(own), "example": _cards(chosen, own.iloc[:1])[0]}
            for filter_name, name, own in sorted(groups, key=lambda group: -len(group[2]))
            if len(own)
        ]

    def events(
        self,
        choice: Choice,
        order: Order = "earliest",
        first: Annotated[int, Field(ge=0)] = 0,
        count: Annotated[int, Field(ge=0, le=200)] = 24,
        key: str | None = None,
    ) -> dict[str, Any]:
        """Return some of the chosen events. With a ``key`` they begin at that event, or are none without it."""
        chosen = Chosen.of(self._store, self._answers, choice)
        if chosen.events_answer.table.empty:
            return {"total": 0, "first": 0, "earlier": 0, "cut": 0, "events": []}
        events = whole_events(chosen.parts, order)
        if key is not None:
            keys = list(map(_key, events["clip"], events["start_frame"]))
            first = keys.index(key) if key in keys else len(keys)
        first_instants = events.assign(ends=events["begins"] + _INSTANT)
        earlier = (seconds_during(first_instants, chosen.span) < _INSTANT / 2).sum() if chosen.span else 0
        cut = (events["start_is_cut"] | events["end_is_cut"]).sum()
        cards = _cards(chosen, events.iloc[first : first + count])
        return {"total": len(events), "first": first, "earlier": int(earlier), "cut": int(cut), "events": cards}


def whole_events(parts: pd.DataFrame, order: Order = "earliest") -> pd.DataFrame:
    """Return each event's first row, with its whole ``ends``, ``seconds``, ``score``, ``peak_row`` and ``files``."""
    by_event = parts.assign(seconds=parts["end"] - parts["start"]).groupby("event")
    events = parts.drop_duplicates("event")
    sums = by_event.agg(
        ends=("ends", "max"),
        seconds=("seconds", "sum"),
        score=("score", "max"),
        peak_row=("score", "idxmax"),
        files=("clip", "nunique"),
    )
    events = events.drop(columns=sums.columns, errors="ignore").join(sums, on="event")
    events = events.sort_values(["begins", "event"], ascending=order != "latest")
    if order in _GREATEST_FIRST:
        events = events.sort_values(_GREATEST_FIRST[order], ascending=False, kind="stable")
    return events


def _key(clip: str, start_frame: int) -> str:
    """Return the text by which an address names an event. It holds in any answer that has the event."""
    return f"{name_id(clip)}-{start_frame}"


def _cards(chosen: Chosen, events: pd.DataFrame) -> list[dict[str, Any]]:
    """Return each event as its first row, with all of its rows as ``parts`` and the strongest of them as ``peak``."""
    table = chosen.listed_parts[chosen.listed_parts["event"].isin(events["event"])]
    parts = dict(zip(table.index, rows_of(table[_PART_COLUMNS].assign(row=table.index)), strict=True))
    rows_by_event = table.groupby("event").groups
    cards = []
    for event in events.itertuples():
        peak_clip = chosen.corpus.by_id[parts[event.peak_row]["clip"]]
        whole = {
            "key": _key(event.clip, event.start_frame),
            "event": event.event,
            "camera": event.camera,
            "kind": event.kind,
            "clock": _clock(event.begins, event.time_zone),
            "seconds": event.seconds,
            "isStartCut": event.start_is_cut,
            "isEndCut": event.end_is_cut,
            "score": event.score,
            "rarity": event.rarity,
            "parts": [parts[row] for row in rows_by_event[event.event]],
            "peak": parts[event.peak_row],
            "picture": _picture_of(chosen.corpus, peak_clip),
        }
        cards.append(parts[event.Index] | whole)
    return cards


def _clock(moment: float, zone: tzinfo | None) -> str | None:
    return None if pd.isna(moment) else f"{reading_at(moment + TOUCHING, zone):%Y-%m-%d %H:%M:%S}"


def _picture_of(corpus: Corpus, clip: ClipRecord) -> dict[str, Any]:
    """Return the top, left, height and width of what a clip's pictures show of its source.

    That is ``source`` for a picture from the source, and ``stored`` for a stored frame, which may have black bars.
    """
    region, (rows, columns) = stored_layout(clip, corpus.source_of(clip))
    top, left, height, width = region or (0, 0, *clip.shape[:2])
    stored_top, stored_height = _with_bars(top, height, rows, clip.shape[0])
    stored_left, stored_width = _with_bars(left, width, columns, clip.shape[1])
    return {
        "source": clip.reading.crop or (0, 0, *(clip.reading.source_size or clip.shape[:2])),
        "stored": (stored_top, stored_left, stored_height, stored_width),
        "pixelAspect": clip.reading.pixel_aspect,
    }


def _with_bars(start: int, length: int, inner: slice, stored_side: int) -> tuple[float, float]:
    """Return the start and length of one side of a region, widened by the bars around ``inner`` in a stored frame."""
    first, stop, _ = inner.indices(stored_side)
    scale = length / (stop - first)
    return start - first * scale, stored_side * scale
