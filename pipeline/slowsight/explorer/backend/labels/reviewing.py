"""Reading the stored labels: of one clip, of each state, and all of them as a list to review."""

from bisect import bisect_left, bisect_right
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from slowsight.annotations import stored
from slowsight.annotations.label_list import LabelList
from slowsight.annotations.marks import Mark
from slowsight.core.errors import SettingsError
from slowsight.corpus.ranges import FrameRange
from slowsight.explorer.backend.answers import ALL_CLIPS, Answers, Shown
from slowsight.explorer.backend.exports import write_table
from slowsight.explorer.backend.held import HeldStore
from slowsight.explorer.backend.labels.amounts import for_page
from slowsight.explorer.backend.labels.held import HeldLabels


class Reviewing:
    def __init__(self, store: HeldStore, answers: Answers, held: HeldLabels) -> None:
        self._store = store
        self._answers = answers
        self._held = held

    def of_clip(self, clip: str) -> list[tuple[int, int, str]]:
        """Return the start, the stop and the label of each labelled range of one clip."""
        marks = stored.marks_of_clip(self._store.corpus(), self._store.clip(clip))
        return sorted((mark.frames.start, mark.frames.stop, mark.label) for mark in marks)

    def of_states(self, shown: Shown) -> dict[int, dict[str, Any]]:
        """Return the label that covers most of each state, and its share of the state's frames."""
        table = self._answers.table(shown)
        with self._held.lock:
            marks = self._held.marks()
        frames_of_state = (table["stop_frame"] - table["start_frame"]).groupby(table["state"]).sum()
        best: dict[int, dict[str, Any]] = {}
        for (state, label), frames in _frames_by_state_and_label(table, marks).most_common():
            best.setdefault(state, {"label": label, "share": float(frames / frames_of_state[state])})
        return best

    def list_ranges(self) -> dict[str, Any] | None:
        """Keep all labelled ranges as an answer, and describe it. The latest serves again if it still holds."""
        with self._held.lock:
            self._held.note_any_change()
            options = {"revision": self._held.revision()}
            latest = self._answers.latest("labels")
            if latest is None or latest.options != options or latest.outdated:
                self._answers.keep("labels", self._store.methods.labels, ALL_CLIPS, options)
            return self._answers.about("labels")

    def as_they_are_now(self, shown: Shown) -> dict[str, Any]:
        """Return what has become of the shown part of an earlier list of ranges, as a part of the present list."""
        self.list_ranges()
        latest = self._answers.latest("labels")
        assert latest is not None
        if shown.rows is not None:
            rows = _successors(self._answers.get(shown.answer).table, shown.rows, latest.table)
            return Shown(answer=latest.id, rows=rows).model_dump()
        label_list = LabelList.read(self._store.storage())
        where = {
            column: [label_list.present_name(str(name)) for name in names] for column, names in shown.where.items()
        }
        return shown.model_dump() | {"answer": latest.id, "where": where}

    def totals(self, shown: Shown) -> list[dict[str, Any]]:
        """Return how much each label has in the shown part of a list of ranges."""
        names = self._store.corpus().names
        marks = []
        for row in self._answers.table(shown).to_dict("records"):
            frames = FrameRange(names.one(row["clip"]), row["start_frame"], row["stop_frame"])
            marks.append(Mark(frames, row["label"], row["start"], row["end"]))
        return for_page(marks)

    def write_backup(self, folder: Path) -> Path:
        """Write every label, also those that are kept apart, as a table that can be imported again."""
        table = self._store.methods.labels(with_apart=True)
        if table.empty:
            raise SettingsError("Nothing has been labelled yet, so there is nothing to back up.")
        return write_table(table, folder / "labels-backup.csv")


def _successors(before: pd.DataFrame, rows: list[int], now: pd.DataFrame) -> list[int]:
    """Return the ranges that now lie where some earlier ``rows`` lay, but for other ranges that were there already."""
    columns = ["clip", "start_frame", "stop_frame", "label"]
    columns += ["subject"] if "subject" in before and "subject" in now else []
    is_meant = before.index.isin(rows)
    others = set(before.loc[~is_meant, columns].itertuples(index=False))
    meets = pd.Series(False, now.index)
    for clip, start, stop, *_ in before.loc[is_meant, columns].itertuples(index=False):
        meets |= (now["clip"] == clip) & (now["start_frame"] < stop) & (start < now["stop_frame"])
    return [row for row, *cells in now.loc[meets, columns].itertuples() if tuple(cells) not in others]


def _frames_by_state_and_label(bouts: pd.DataFrame, marks: list[Mark]) -> Counter[tuple[int, str]]:
    """Count the frames of each state that have each label."""
    starts = bouts["start_frame"].to_numpy()
    stops = bouts["stop_frame"].to_numpy()
    states = bouts["state"].to_numpy()
    rows_by_clip = bouts.groupby("clip").indices
    counts = Counter[tuple[int, str]]()
    for mark in marks:
        frames = mark.frames
        # A clip's bouts follow one another, so bisection finds the ones that the mark overlaps.
        rows = rows_by_clip.get(frames.clip.name, [])
        first = bisect_right(rows, frames.start, key=lambda row: stops[row])
        after_last = bisect_left(rows, frames.stop, key=lambda row: starts[row])
        for row in rows[first:after_last]:
            counts[int(states[row]), mark.label] += min(stops[row], frames.stop) - max(starts[row], frames.start)
    return counts
