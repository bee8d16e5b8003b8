"""The latest answer to each question, which is kept so that the page can read it in parts."""

import uuid
from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from slowsight.core.errors import SettingsError
from slowsight.explorer.backend.held import HeldStore, rows_of

# The answers that the page draws along a clip, with the column that colours their bouts.
_LANES = {"events": "score", "states": "state", "predictions": "label"}
_KEPT_SEARCHES = 32


class _Answer(NamedTuple):
    table: pd.DataFrame
    about: dict[str, Any]  # The table's attrs, and an id.
    versions: dict[str, str]  # The table's frames hold only for these versions of the clips.


class Answers:
    """The answers by name. A question's answer has the question's name, and the hits of a search have a new id."""

    def __init__(self, store: HeldStore) -> None:
        self._store = store
        self._answers: dict[str, _Answer] = {}
        self._hits: dict[str, _Answer] = {}

    # Keeping

    def keep(self, name: str, ask: Callable[[], pd.DataFrame]) -> None:
        """Ask a question, and keep its answer in place of the last answer of this name."""
        versions = self._versions()
        table = ask()
        about = {**table.attrs, "id": uuid.uuid4().hex}
        # pandas would copy the attrs at each step. The table itself is kept, since it knows what was looked at.
        table.attrs = {}
        self._answers[name] = _Answer(table, about, versions)

    def keep_hits(self, hits: pd.DataFrame) -> dict[str, Any]:
        """Keep the hits of a search, and return their name and their rows."""
        name = uuid.uuid4().hex
        self._hits[name] = _Answer(pd.DataFrame(hits), {}, self._versions())
        for old_name in list(self._hits)[:-_KEPT_SEARCHES]:
            self._hits.pop(old_name, None)
        return {"answer": name, "rows": rows_of(hits)}

    def _versions(self) -> dict[str, str]:
        return {clip.name: clip.version for clip in self._store.corpus().clips}

    # Reading

    def is_search(self, answer: str) -> bool:
        return answer in self._hits

    def id_of(self, answer: str) -> str:
        """Return an answer's id, which is new each time that the question is asked."""
        return str(self._answers[answer].about["id"])

    def table(self, answer: str) -> pd.DataFrame:
        """Return an answer's rows for the clips that have not been read again since. "labels" are the stored labels."""
        if answer == "labels":
            return self._store.methods.labels()
        kept = self._answers.get(answer) or self._hits.get(answer)
        if kept is None:
            raise SettingsError("That answer is no longer at hand. Ask the question again.")
        changed = self._changed_clips(kept)
        if changed:
            return kept.table[~kept.table["clip"].isin(changed)]
        return kept.table

    def about(self, answer: str) -> dict[str, Any] | None:
        """Return what is known of an answer besides its bouts, or None if it has not been asked for."""
        kept = self._answers.get(answer)
        if kept is None:
            return None
        changed = self._changed_clips(kept)

        def current(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
            return rows_of(pd.DataFrame([row for row in rows if row["clip"] not in changed]))

        about = dict(kept.about)
        if "states" in about:
            about["states"] = [state | {"examples": current(state["examples"])} for state in about["states"]]
        if "to_label" in about:
            about["to_label"] = current(about["to_label"])
        if answer == "events":
            about["events"] = self.table(answer)["event"].nunique()
        return about | {"bouts": len(self.table(answer))}

    def rows(
        self,
        answer: str,
        order: Literal["time", "score", "rarity", "confidence"] = "time",
        label: str | None = None,
        first: Annotated[int, Field(ge=0)] = 0,
        count: Annotated[int, Field(ge=1, le=200)] = 24,
    ) -> dict[str, Any]:
        """Return some of an answer's bouts: in order of time, the strongest or rarest first, or the least sure."""
        table = self.table(answer)
        if label is not None:
            column = _LANES.get(answer, "label")
            if column not in table:
                raise SettingsError("The bouts of that answer have no labels.")
            table = table[table[column].astype(str) == label]
        if order != "time" and order in table:
            table = table.sort_values(order, ascending=order == "confidence", kind="stable")
        return {"total": len(table), "rows": rows_of(table.iloc[first : first + count])}

    def lanes(self, clip: str) -> dict[str, list[list[Any]]]:
        """Return the start, the stop and the value of one clip's bouts, for each lane that has an answer."""
        record = self._store.clip(clip)
        lanes = {}
        for name, column in _LANES.items():
            kept = self._answers.get(name)
            if kept is not None and kept.versions.get(record.name) == record.version:
                bouts = kept.table[kept.table["clip"] == record.name]
                lanes[name] = bouts[["start_frame", "stop_frame", column]].astype(object).to_numpy().tolist()
        return lanes

    def points(self) -> list[dict[str, Any]] | None:
        """Return the map's points, each with the ``labels``, ``states`` and so on of the bouts that it lies in."""
        if "map" not in self._answers:
            return None
        points = self.table("map").reset_index(drop=True)
        for name, column in _LANES.items():
            if name in self._answers:
                points[name] = _values_at(points, self.table(name), column)
        points["labels"] = _values_at(points, self.table("labels"), "label")
        return rows_of(points)

    def _changed_clips(self, answer: _Answer) -> set[str]:
        """Return the clips that have been removed or read again since the question was asked."""
        versions_now = self._versions()
        return {name for name, version in answer.versions.items() if versions_now.get(name) != version}


def _values_at(points: pd.DataFrame, bouts: pd.DataFrame, column: str) -> "pd.Series":
    """Return for each point the value of the last bout that its frame lies in, or None."""
    starts = bouts["start_frame"].to_numpy()
    stops = bouts["stop_frame"].to_numpy()
    bout_values = bouts[column].tolist()
    rows_by_clip = bouts.groupby("clip").indices
    values = np.full(len(points), None, object)
    for place, (clip, frame) in enumerate(zip(points["clip"], points["frame"], strict=True)):
        rows = rows_by_clip.get(clip)
        if rows is None:
            continue
        containing = rows[(starts[rows] <= frame) & (frame < stops[rows])]
        if len(containing):
            values[place] = bout_values[containing[-1]]
    return pd.Series(values, dtype=object)
