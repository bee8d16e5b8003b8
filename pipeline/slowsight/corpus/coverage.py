"""`Coverage`: what a question looked at. It tells a true zero from footage that nobody examined."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from slowsight.core.logs import log
from slowsight.core.text import short_list
from slowsight.corpus.ranges import FrameRange, united

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Coverage:
    """The footage that a table of bouts speaks for. It stays with the table when the user filters the rows.

    ``rows`` counts the rows that the question gave, by clip and label. ``absent`` are labels that get zeros if no row
    has them.
    """

    ranges: Sequence[FrameRange]
    rows: Mapping[tuple[str, str], int]
    absent: Sequence[str] = ()

    @classmethod
    def of(cls, table: "pd.DataFrame", ranges: Sequence[FrameRange], absent: Sequence[str] = ()) -> "Coverage":
        return cls(ranges, _count_rows(table), absent)

    @classmethod
    def union(cls, coverages: Sequence["Coverage"]) -> "Coverage":
        """Return what several tables speak for together."""
        ranges: list[FrameRange] = []
        rows = Counter[tuple[str, str]]()
        absent: set[str] = set()
        for coverage in coverages:
            ranges += coverage.ranges
            rows.update(coverage.rows)
            absent.update(coverage.absent)
        return cls(united(ranges), rows, sorted(absent))

    def ranges_for(self, table: "pd.DataFrame") -> list[FrameRange]:
        """Return the footage that the table speaks for, now that some of its rows may be gone."""
        dropped = self._dropped_clips(table)
        if dropped:
            log.info("Taken as filtered out, and given no zeros: %s.", short_list(sorted(dropped)))
        return [frames for frames in self.ranges if frames.clip.name not in dropped]

    def _dropped_clips(self, table: "pd.DataFrame") -> set[str]:
        """Return the clips that the user left out of the table, and that so are not zeros.

        A clip that never had one of the table's labels is a true zero. If the other clips either kept all their rows of
        those labels or lost them all, the user picked clips. Any other filter picked bouts, such as the long ones, and
        a clip that has none left is a true zero.
        """
        rows_now = _count_rows(table)
        if any(self.rows.get(key) != rows for key, rows in rows_now.items()):
            return set()
        labels_now = {label for _, label in rows_now}
        clips_now = {clip for clip, _ in rows_now}
        return {clip for clip, label in self.rows if label in labels_now} - clips_now


def _count_rows(table: "pd.DataFrame") -> Counter[tuple[str, str]]:
    """Count the rows of each clip and label. In a table of events without kinds, the label is empty."""
    column = next((name for name in ("label", "state", "kind") if name in table), None)
    labels = map(str, table[column].tolist()) if column else [""] * len(table)
    return Counter(zip(table["clip"].tolist(), labels, strict=True))
