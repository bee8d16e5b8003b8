"""Reading a table of labels as marks, and cutting marks into ranges that have one label each."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from slowsight.annotations.backup import follow_footage
from slowsight.annotations.marks import Mark
from slowsight.annotations.tables import own_bouts
from slowsight.annotations.tables.joined import without_metadata
from slowsight.annotations.tables.placing import MatchedTable, place_table
from slowsight.annotations.tables.reading import read_label_table
from slowsight.annotations.tables.source import open_source, say_code_page
from slowsight.core.errors import SettingsError
from slowsight.core.intervals import Intervals
from slowsight.core.logs import log
from slowsight.core.text import count, short_list
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange

if TYPE_CHECKING:
    import pandas as pd


class Matched(NamedTuple):
    """The ranges with one label, and the ranges with several."""

    ranges: list[tuple[FrameRange, str]]
    contested: list[tuple[FrameRange, tuple[str, ...]]]


def read_marks(
    corpus: Corpus, labels: "str | os.PathLike[str] | pd.DataFrame", encoding: str | None = None, called: str = ""
) -> MatchedTable:
    """Read labels or bouts in any form that docs/labels.md describes. The marks are joined, as `join_marks` does.

    Rows that name no stored frames are left out, with a warning. It is an error if that leaves none. ``called`` is the
    name that the user knows a file by, if that is not its path.
    """
    source = open_source(labels, "labels")
    if called:
        source = replace(source, name=called)
    if not isinstance(source.content, bytes):
        unchanged_bouts = own_bouts.read(corpus, without_metadata(corpus, source.content))
        if unchanged_bouts is not None:
            return unchanged_bouts
    table = read_label_table(corpus, source, encoding)
    say_code_page(source.name, table.code_page)
    return place_table(corpus, follow_footage(corpus, table))


def match(corpus: Corpus, marks: Sequence[Mark], least_labels: int = 2) -> Matched:
    """Cut marks into ranges. Raise unless enough labels have frames that they share with no other.

    Ranges are disjoint and in order, and hold no frame whose subject was not found. A label has its first spelling.
    """
    spellings: dict[str, str] = {}
    marks_by_clip = defaultdict[str, list[Mark]](list)
    for mark in marks:
        spellings.setdefault(mark.label.casefold(), mark.label)
        marks_by_clip[mark.frames.clip.name].append(mark)

    matched = Matched([], [])
    for name in sorted(marks_by_clip):
        for frames, folded_labels in _pieces(marks_by_clip[name]):
            labels = tuple(spellings[label] for label in folded_labels)
            if len(labels) == 1:
                matched.ranges.append((frames, labels[0]))
            else:
                matched.contested.append((frames, labels))
    _require_labels(matched, least_labels, has_rows=bool(marks))
    return matched


def match_to_score(corpus: Corpus, marks: Sequence[Mark]) -> Matched:
    """Match for scoring: leave out frames that have several labels, and ignore the labels' letter case."""
    matched = match(corpus, marks)
    if matched.contested:
        example, labels = matched.contested[0]
        contested_frames = sum(len(frames) for frames, _ in matched.contested)
        log.warning(
            "Left out, for having more than one label: %s, such as %s#%d (%s).",
            count(contested_frames, "frame"),
            short_list([example.clip.name]),
            example.start,
            short_list(labels),
        )
    return matched._replace(ranges=[(frames, label.casefold()) for frames, label in matched.ranges])


def _require_labels(matched: Matched, least_labels: int, has_rows: bool) -> None:
    label_count = len({label for _, label in matched.ranges})
    if label_count >= least_labels:
        return
    least = "a label" if least_labels == 1 else "two labels"
    if not has_rows:
        raise SettingsError(f"There are too few labels: the table has no rows, and this needs {least} or more.")
    shared = ", apart from frames that have several" if matched.contested else ""
    raise SettingsError(f"This needs {least} or more, and the rows that match clips have {label_count}{shared}.")


def _pieces(marks: Sequence[Mark]) -> Iterator[tuple[FrameRange, list[str]]]:
    """Cut one clip wherever a label or a loss of its subject begins or ends. Yield the pieces that have labels."""
    clip = marks[0].frames.clip
    spans_by_label = defaultdict[str, list[tuple[int, int]]](list)
    for mark in marks:
        spans_by_label[mark.label.casefold()].append((mark.frames.start, mark.frames.stop))

    missing = Intervals(clip.missing)
    switches = defaultdict[int, set[str]](set)  # The labels that begin or end at each frame.
    for label, spans in spans_by_label.items():
        for start, stop in Intervals(spans) - missing:
            switches[start].add(label)
            switches[stop].add(label)

    active: set[str] = set()
    for start, stop in pairwise(sorted(switches)):
        active ^= switches[start]
        if active:
            yield FrameRange(clip, start, stop), sorted(active)
