"""The footage of a table of bouts, divided by what the table says of it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slowsight.annotations.marks import Mark, MarkTable
from slowsight.core.errors import SettingsError
from slowsight.core.intervals import Intervals
from slowsight.core.text import short_list
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, ranges_by_name, sightings, united
from slowsight.store.records import ClipRecord, short_hash

Labels = tuple[str, ...]  # All the labels that a table gives a frame, in lower case and in order.


class Share(NamedTuple):
    """The frames of one clip that have the same labels."""

    clip: ClipRecord
    labels: Labels
    frames: Intervals
    seconds: float


@dataclass(frozen=True)
class Population:
    """All the footage that a table speaks for, in order of clip. ``spellings`` has each label as the table wrote it."""

    shares: list[Share]
    spellings: dict[str, str]

    @classmethod
    def of(cls, corpus: Corpus, table: MarkTable, absent: Sequence[str] = ()) -> "Population":
        """Divide a table's footage. Frames that lack their subject cannot be checked, and are left out."""
        spellings: dict[str, str] = {}
        for label in sorted({*absent, *(mark.label for mark in table.marks)}):
            spellings.setdefault(label.casefold(), label)
        marks_by_clip = defaultdict[str, list[Mark]](list)
        for mark in table.marks:
            marks_by_clip[mark.frames.clip.name].append(mark)

        shares: list[Share] = []
        for name, ranges in ranges_by_name(sightings(united(table.looked_at))).items():
            shares += _shares_of_clip(corpus, ranges, marks_by_clip[name])
        _require_one_unit(shares)
        return cls(shares, spellings)

    @property
    def is_timed(self) -> bool:
        return self.shares[0].clip.is_timed

    @property
    def digest(self) -> str:
        """A hash that changes with the footage, and with any frame's labels."""
        parts = [
            short_hash(share.clip.name, share.clip.digest, share.labels, list(share.frames)) for share in self.shares
        ]
        return short_hash(parts)


def _shares_of_clip(corpus: Corpus, ranges: Sequence[FrameRange], marks: Sequence[Mark]) -> Iterator[Share]:
    """Yield a share for each set of labels that occurs in some ranges of one clip."""
    spans_by_label = defaultdict[str, list[tuple[int, int]]](list)
    for mark in marks:
        spans_by_label[mark.label.casefold()].append((mark.frames.start, mark.frames.stop))

    parts: dict[Labels, Intervals] = {(): Intervals((frames.start, frames.stop) for frames in ranges)}
    for label, spans in sorted(spans_by_label.items()):
        labelled = Intervals(spans)
        divided = {}
        for labels, frames in parts.items():
            divided[*labels, label] = frames & labelled
            divided[labels] = frames - labelled
        parts = {labels: frames for labels, frames in divided.items() if frames}

    clip = ranges[0].clip
    elapsed = np.append(0, np.cumsum(corpus.clock(clip).lengths))
    for labels, frames in sorted(parts.items()):
        seconds = np.sum(elapsed[frames.stops] - elapsed[frames.starts])
        yield Share(clip, labels, frames, float(seconds))


def _require_one_unit(shares: Sequence[Share]) -> None:
    if not shares:
        raise SettingsError("The table of bouts covers no frame to check. Give one with rows, or `within`.")
    untimed = sorted({share.clip.name for share in shares if not share.clip.is_timed})
    if untimed and any(share.clip.is_timed for share in shares):
        raise SettingsError(
            f"The frames of {short_list(untimed)} have no times, so they cannot be added to the other clips' seconds. "
            "Leave them out with `within`, or ingest them with `fps`."
        )
