"""From the rows of a table of labels to ranges of stored frames."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.errors import SettingsError
from slowsight.logs import log
from slowsight.store.records import ClipRecord
from slowsight.text import count, some
from slowsight.timeline.labels import Row, read_labels
from slowsight.timeline.labels.clips import Clips
from slowsight.timeline.labels.clock import Clock

if TYPE_CHECKING:
    import pandas as pd

_WARNINGS = 10  # Each may hold a hint, which is a search through all names.

_Span = tuple[int, int, str]


class Matched(NamedTuple):
    """The ranges with one label, the rows that name no frames and why, and the ranges with several labels."""

    ranges: list[tuple[FrameRange, str]]
    unmatched: list[dict[str, Any]]
    contested: list[tuple[FrameRange, tuple[str, ...]]]


def match(corpus: Corpus, rows: Sequence[Row], least_labels: int = 2) -> Matched:
    """Match the rows, and warn of those that are left out. Raise unless enough labels have frames of their own.

    Ranges are disjoint and in order, and hold no frame whose subject was not found. A label has its first spelling.
    """
    spellings = {row.label.casefold(): row.label for row in reversed(rows)}
    spans, unmatched = _spans(corpus, rows)
    matched = Matched([], unmatched, [])
    for clip in sorted(corpus.clips, key=lambda clip: clip.name):
        for frames, labels in _pieces(clip, spans[clip.name]) if clip.name in spans else ():
            names = tuple(spellings[label] for label in labels)
            if len(names) == 1:
                matched.ranges.append((frames, names[0]))
            else:
                matched.contested.append((frames, names))
    if (found := len({label for _, label in matched.ranges})) < least_labels:
        least = "a label" if least_labels == 1 else "two labels"
        if not rows:
            raise SettingsError(f"There are too few labels: the table has no rows, and this needs {least} or more.")
        shared = ", apart from frames that have several" if matched.contested else ""
        raise SettingsError(f"This needs {least} or more, and the rows that match clips have {found}{shared}.")
    return matched


def match_to_score(corpus: Corpus, rows: Sequence[Row]) -> Matched:
    """Match for scoring: leave out frames that have several labels, and ignore the labels' letter case."""
    matched = match(corpus, rows)
    if matched.contested:
        frames, labels = matched.contested[0]
        log.warning(
            "Left out, for having more than one label: %s, such as %s#%d (%s).",
            count(sum(len(each) for each, _ in matched.contested), "frame"),
            *(some([frames.clip.name]), frames.start, some(labels)),
        )
    return matched._replace(ranges=[(frames, label.casefold()) for frames, label in matched.ranges])


def read_bouts(corpus: Corpus, given: "str | os.PathLike[str] | pd.DataFrame", encoding: str | None) -> "pd.DataFrame":
    """Return any table of labels as bouts, with its label last. Those of one label that overlap are joined."""
    from slowsight.corpus.bouts import bout_table, bouts_of

    rows = read_labels(given, encoding)
    spellings, column = {row.label.casefold(): row.label for row in reversed(rows)}, rows[0].column if rows else "label"
    spans, unmatched = _spans(corpus, rows)
    if unmatched and not spans:
        raise SettingsError(f"No row of the table names stored frames. In the first, {unmatched[0]['reason']}")
    ranges = (
        (FrameRange(corpus.names.one(name), start, stop), {column: spellings[label]})
        for name, own in spans.items()
        for start, stop, label in joined(own)
    )
    table = bout_table(bouts_of(corpus, ranges), [column])
    is_number = column in ("state", "group") and all(re.fullmatch(r"\d{1,9}", label) for label in spellings)
    table = table.astype({column: int if is_number else str})
    table.attrs["covering"] = any(row.covering for row in rows)
    return table


def _spans(corpus: Corpus, rows: Sequence[Row]) -> tuple[dict[str, list[_Span]], list[dict[str, Any]]]:
    """Return the frames and the label of each row, by clip, and the rows that have no frames."""
    usable, clips = {clip.name for clip in corpus.usable_clips()}, Clips(corpus, rows)
    addresses = {clip.name: source.address for source in corpus.sources for clip in source.clips}
    clocks: dict[str, Clock] = {}
    spans = defaultdict[str, list[_Span]](list)
    unmatched: list[dict[str, Any]] = []

    def clock(clip: ClipRecord) -> Clock:
        if clip.name not in clocks:
            clocks[clip.name] = Clock(corpus, clip, addresses[clip.name])
        return clocks[clip.name]

    def add(row: Row) -> str:
        """Return why the row cannot be added, or nothing."""
        name, found = row.clip, clips.of(row)
        if len(found) > 1:
            return f"{name or row.subject!r} matches several clips: {some([clip.name for clip in found], 4)}."
        if not found and clips.named(name):
            return f"{name or 'the recording'!r} has no subject {row.subject!r}."
        if not found:
            return f"{name!r} matches no clip.{corpus.names.hint(name or '') if len(unmatched) < _WARNINGS else ''}"
        clip, name = found[0], name or found[0].name
        if clip.name not in usable:
            return f"{name!r} is marked as damaged."
        start, stop = clock(clip).frames(row)
        if start == stop:
            return f"{name!r} has no frame in that range. It lasts {clip.seconds:.1f} s."
        if clip.reading.get("missing") and not clock(clip).shows_subject(start, stop):
            return f"{name!r} has no frame in that range in which its subject was found."
        spans[clip.name].append((start, stop, row.label.casefold()))
        return ""

    for row in rows:
        try:
            for part in _played(row, clips, clock) if row.playlist else [clips.with_range(row)]:
                if reason := add(part):
                    unmatched.append({"line": row.line, "clip": part.clip or "", "reason": reason})
        except SettingsError as error:
            raise SettingsError(f"Line {row.line} of the labels: {error}") from None
    for each in unmatched[:_WARNINGS]:
        log.warning("Line %d of the labels is left out: %s", each["line"], each["reason"])
    if len(unmatched) > _WARNINGS:
        log.warning("Also left out of the labels: %s.", count(len(unmatched) - _WARNINGS, "more row"))
    return spans, unmatched


def _played(row: Row, clips: Clips, clock: Callable[[ClipRecord], Clock]) -> Iterator[Row]:
    """Divide a row among the files that were played in turn, by their stored lengths."""
    lengths = [clock(found[0]).seconds for name in row.playlist if (found := clips.named(name))]
    total = row.playlist_seconds or sum(lengths)
    if len(lengths) < len(row.playlist) or abs(sum(lengths) - total) > len(lengths) / 2:
        raise SettingsError(
            f"its times run on through several files ({some(row.playlist, 4)}), and the store does not hold all "
            "that were played. Export it from BORIS 8 or later, which gives each file's length."
        )
    return row.across(zip(row.playlist, lengths, strict=True))


def joined(spans: list[_Span]) -> list[_Span]:
    """Return starts, stops and labels in order of label, with those of one label that overlap made one."""
    found: list[_Span] = []
    for start, stop, label in sorted(spans, key=lambda span: (span[2], span[0])):
        if found and found[-1][2] == label and start < found[-1][1]:
            start, stop = found[-1][0], max(stop, found.pop()[1])
        found.append((start, stop, label))
    return found


def _pieces(clip: ClipRecord, spans: list[_Span]) -> Iterator[tuple[FrameRange, list[str]]]:
    """Cut a clip wherever a label or a loss of its subject begins or ends. Yield the pieces that have labels."""
    changes = defaultdict[int, set[str | None]](set)
    for start, stop, key in (*joined(spans), *((*run, None) for run in clip.missing)):
        changes[start] ^= {key}
        changes[stop] ^= {key}
    active: set[str | None] = set()
    for start, stop in pairwise(sorted(changes)):
        active ^= changes[start]
        if active and None not in active:
            yield FrameRange(clip, start, stop), sorted(map(str, active))
