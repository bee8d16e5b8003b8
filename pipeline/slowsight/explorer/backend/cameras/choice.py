"""What the user has chosen to see: some cameras, a span of time, and the whole events of an answer that lie there."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
from pydantic import BaseModel

from slowsight.annotations.marks import Mark
from slowsight.annotations.stored import marks_of_store
from slowsight.core.clock_intervals import ClockInterval, clock_interval
from slowsight.core.errors import SettingsError
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.per_corpus import once_per_listing
from slowsight.corpus.ranges import FrameRange
from slowsight.explorer.backend.answers import Answer, Answers
from slowsight.explorer.backend.cameras.edges import with_cuts
from slowsight.explorer.backend.cameras.recorded import on_clock, pieces_of, recorded_pieces, seconds_during
from slowsight.explorer.backend.held import HeldStore
from slowsight.explorer.backend.held_corpus import HeldCorpus
from slowsight.output.display.origin import coverage_of

# Seconds. What only touches a span does not lie in it, and seconds since 1970 are not much more exact than this.
TOUCHING = 1e-4
_KEPT_COVERAGES = 4


class Choice(BaseModel):
    """The view's filters. ``clips`` are those that the clip filter lists, and ``rows`` those of the ticked events."""

    answer: str | None = None
    clips: list[str] | None = None
    camera: str | None = None
    when: str | None = None
    kind: str | None = None
    label: str | None = None
    rows: list[int] | None = None


@dataclass(frozen=True)
class Chosen:
    """The footage and the events that a `Choice` means. Every count, list and export is taken from here."""

    corpus: HeldCorpus
    choice: Choice
    answer: Answer | None
    span: ClockInterval | None

    @classmethod
    def of(cls, store: HeldStore, answers: Answers, choice: Choice) -> "Chosen":
        answer = answers.get(choice.answer) if choice.answer else None
        return cls(store.corpus(), choice, answer, _span_in(choice.when))

    @property
    def within(self) -> str | None:
        """The span as a text for ``within``. What the user typed might also be the name of a folder."""
        if self.span is None:
            return None
        form = "%H:%M:%S.%f" if self.span.is_daily else "%Y-%m-%dT%H:%M:%S.%f"
        return "/".join(end.strftime(form) if end else "" for end in (self.span.start, self.span.end))

    # Footage

    @cached_property
    def recorded(self) -> pd.DataFrame:
        """The pieces of the listed clips, on every camera and at any time."""
        pieces = recorded_pieces(self.corpus)
        return pieces[self._is_listed(pieces)]

    @cached_property
    def examined_ranges(self) -> Sequence[FrameRange]:
        """All that the answer examined, in clips that are still as they were."""
        coverage = coverage_of(self.answer.table) if self.answer else None
        if self.answer is None or coverage is None:
            return []
        return [frames for frames in coverage.ranges if frames.clip.name in self.answer.examined]

    @cached_property
    def examined(self) -> pd.DataFrame:
        """The part of `recorded` that the answer examined."""
        if self.answer is None:
            return self.recorded.iloc[:0]
        kept = _examined_pieces(self.corpus)
        pieces = kept.get(self.answer.id)
        if pieces is None:
            pieces = pieces_of(self.corpus, self.examined_ranges)
            if len(kept) >= _KEPT_COVERAGES:
                kept.clear()
            kept[self.answer.id] = pieces
        return pieces[self._is_listed(pieces)]

    def narrowed(self, pieces: pd.DataFrame) -> pd.DataFrame:
        """Return the pieces that lie on the chosen camera and in the span, with their ``seconds`` in it."""
        if self.choice.camera:
            pieces = pieces[pieces["camera"] == self.choice.camera]
        pieces = pieces.assign(seconds=seconds_during(pieces, self.span))
        return pieces[pieces["seconds"] > TOUCHING]

    def _is_listed(self, table: pd.DataFrame) -> pd.Series:
        if self.choice.clips is None:
            return pd.Series(True, table.index)
        by_id = self.corpus.by_id
        return table["clip"].isin({by_id[clip_id].name for clip_id in self.choice.clips if clip_id in by_id})

    # Events. Each has a row for each file that it runs through, and is taken whole or not at all.

    @property
    def events_answer(self) -> Answer:
        if self.answer is None or "event" not in self.answer.table:
            raise SettingsError("There are no events yet. Find them first.")
        return self.answer

    @property
    def sought(self) -> Sequence[str]:
        """The kinds that the answer looked for, or only "event"."""
        coverage = coverage_of(self.events_answer.table)
        return coverage.absent if coverage else []

    @cached_property
    def listed_parts(self) -> pd.DataFrame:
        """The rows of the events that touch a listed clip, of any kind, on every camera and at any time."""
        if self.answer is None:
            return self.recorded.iloc[:0].assign(event=0, kind="")
        table = self.events_answer.table
        has_kinds = bool(self.answer.options.get("kinds"))
        parts = on_clock(self.corpus, table).assign(kind=table["kind"] if has_kinds else "")
        listed = _whole(parts, parts[self._is_listed(parts)])
        return with_cuts(self.corpus, listed, self.examined_ranges)

    @cached_property
    def labelled_events(self) -> dict[str, set[int]]:
        """The numbers of the events that each of the user's labels touches."""
        marks = defaultdict[str, list[Mark]](list)
        for mark in marks_of_store(self.corpus, warn=False):
            marks[mark.frames.clip.name].append(mark)
        events = defaultdict[str, set[int]](set)
        for part in self.listed_parts[self.listed_parts["clip"].isin(marks)].itertuples():
            for mark in marks[part.clip]:
                if mark.frames.start < part.stop_frame and part.start_frame < mark.frames.stop:
                    events[mark.label].add(part.event)
        return dict(events)

    def of_kind(self, parts: pd.DataFrame) -> pd.DataFrame:
        """Return the rows of the events that have the chosen kind and label."""
        if self.choice.label:
            parts = parts[parts["event"].isin(self.labelled_events.get(self.choice.label, ()))]
        return parts[parts["kind"] == self.choice.kind] if self.choice.kind else parts

    @cached_property
    def parts_of_any_kind(self) -> pd.DataFrame:
        """The rows of the events that touch the span, on the chosen camera."""
        return _whole(self.listed_parts, self.narrowed(self.listed_parts))

    @cached_property
    def parts(self) -> pd.DataFrame:
        """The rows of the events that are shown, or of those among them that are ticked."""
        parts = self.of_kind(self.parts_of_any_kind)
        if self.choice.rows is None:
            return parts
        return _whole(parts, parts[parts.index.isin(self.choice.rows)])


@once_per_listing
def _examined_pieces(corpus: Corpus) -> dict[str, pd.DataFrame]:
    """Return a place to keep the pieces that the latest answers examined, by the answers' ids."""
    return {}


def _whole(parts: pd.DataFrame, some: pd.DataFrame) -> pd.DataFrame:
    """Return all rows of the events that ``some`` has a row of."""
    return parts[parts["event"].isin(some["event"])]


def _span_in(text: str | None) -> ClockInterval | None:
    if text is None or not text.strip():
        return None
    try:
        span = clock_interval(text)
    except SettingsError:
        span = None
    if span is None:
        raise SettingsError(
            f"“{text:.60}” is not a span of time with a start and a later end. Write it as 2026-03-01 22:00 to 06:00, "
            "as 2026-03-01 for a day, or as 22:00 to 06:00 for every night."
        )
    if span.has_zone:
        raise SettingsError("Times are read on each camera's own clock, so leave the time zone out.")
    return span
