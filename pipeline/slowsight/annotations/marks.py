"""`Mark`: one labelled range of a stored clip, whether it came from a table, the explorer or the store."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from slowsight.core.clock import SAME_TIME, Clock
from slowsight.core.intervals import Intervals
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, ranges_by_name

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Mark:
    """A label on at least one frame.

    ``start`` and ``end`` are the half-open times that the user gave, on the clip's clock. They may fall between frames,
    as they do on a thinned clip. A point, or a range that was given in stored frames, has the times of its frames.
    ``subject`` is the animal that the user named, on a clip that is not cut to one subject. A mark ``from_state`` was
    given to a whole state at once.
    """

    frames: FrameRange
    label: str
    start: float
    end: float
    subject: str = ""
    from_state: bool = False

    @classmethod
    def of_frames(cls, clock: Clock, frames: FrameRange, label: str, subject: str = "") -> "Mark":
        """Make the mark that covers whole frames. ``clock`` is that of the whole clip."""
        start, end = clock.seconds(frames.start, frames.stop)
        return cls(frames, label, start, end, subject)


@dataclass(frozen=True)
class MarkTable:
    """All that one table of labels or bouts says.

    ``column`` is the title for its labels: ``label``, ``state``, ``group`` or ``query``. ``looked_at`` is the footage
    that the table speaks for, including any in which it found nothing.
    """

    marks: list[Mark]
    looked_at: list[FrameRange]
    column: str = "label"


def absence_of(label: str) -> str:
    """Return the label of the frames that lack a behaviour which overlaps others."""
    return f"not {label}"


def join_marks(corpus: Corpus, marks: Iterable[Mark]) -> list[Mark]:
    """Return marks as bouts: those of one label and subject that overlap or touch are one, and none crosses a gap.

    Labels that differ only in letter case are one label, with its first spelling. The same goes for subjects.
    """
    labels: dict[str, str] = {}
    subjects: dict[str, str] = {}
    groups = defaultdict[tuple[str, str, str], list[Mark]](list)
    for mark in marks:
        label = labels.setdefault(mark.label.casefold(), mark.label)
        subject = subjects.setdefault(mark.subject.casefold(), mark.subject)
        groups[mark.frames.clip.name, subject, label].append(mark)
    joined = []
    for (_, subject, label), group in sorted(groups.items()):
        clock = corpus.clock(group[0].frames.clip)
        joined += [replace(mark, label=label, subject=subject) for mark in _join_group(clock, group)]
    return joined


def _join_group(clock: Clock, group: list[Mark]) -> list[Mark]:
    """Join the marks of one clip, label and subject. A bout has the frames of the marks that it was made from."""
    times = Intervals((mark.start, mark.end) for mark in group).join(SAME_TIME)
    members = defaultdict[int, list[Mark]](list)
    for mark in group:
        members[int(times.starts.searchsorted(mark.start, side="right")) - 1].append(mark)
    bouts = []
    for number, (start, end) in enumerate(times):
        first = min(mark.frames.start for mark in members[number])
        stop = max(mark.frames.stop for mark in members[number])
        whole = replace(group[0], from_state=all(mark.from_state for mark in members[number]))
        for piece in clock.split_at_gaps(first, stop):
            frames = FrameRange(group[0].frames.clip, *piece)
            recorded_start, recorded_end = clock.recording_around(frames.start)
            bouts.append(replace(whole, frames=frames, start=max(start, recorded_start), end=min(end, recorded_end)))
    return bouts


def cut_marks(corpus: Corpus, marks: Iterable[Mark], ranges: Iterable[FrameRange]) -> list[Mark]:
    """Return the parts of marks that lie in some disjoint ranges. An end that is not cut keeps its time."""
    ranges_of = ranges_by_name(ranges)
    parts = []
    for mark in marks:
        for wanted in ranges_of[mark.frames.clip.name]:
            frames = mark.frames & wanted
            if not frames:
                continue
            start, end = corpus.clock(frames.clip).seconds(frames.start, frames.stop)
            if frames.start == mark.frames.start:
                start = mark.start
            if frames.stop == mark.frames.stop:
                end = mark.end
            parts.append(replace(mark, frames=frames, start=start, end=end))
    return parts


def mark_table(marks: Iterable[Mark], column: str = "label") -> "pd.DataFrame":
    """Return marks as a table of bouts. It has the column ``subject`` only if a mark names one."""
    from slowsight.corpus.bouts import Bout, bout_table

    bouts = []
    for mark in marks:
        frames = mark.frames
        cells = {"subject": mark.subject, column: mark.label}
        bouts.append(Bout(frames.clip.name, mark.start, mark.end, frames.start, frames.stop, cells))
    has_subjects = any(bout.more["subject"] for bout in bouts)
    columns = ["subject", column] if has_subjects else [column]
    table = bout_table(bouts, columns).astype(dict.fromkeys(columns, str))
    if are_numbers(table[column].unique(), column):
        return table.astype({column: int})
    return table


def are_numbers(labels: Iterable[str], column: str) -> bool:
    """Return whether these labels are the numbers of states or of groups."""
    return column in ("state", "group") and all(re.fullmatch(r"[0-9]{1,9}", label) for label in labels)
