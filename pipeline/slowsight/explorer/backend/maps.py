"""The map: frames laid out in a plane, so that similar frames lie together."""

from typing import Any

import numpy as np
import pandas as pd

from slowsight.api.inquiry import Inquiry
from slowsight.explorer.backend.answers import ALL_CLIPS, LANE_COLUMNS, Answers, Scope, Shown
from slowsight.explorer.backend.held import HeldStore, rows_of


class Maps:
    def __init__(self, store: HeldStore, answers: Answers) -> None:
        self._store = store
        self._answers = answers

    def draw(self, scope: Scope = ALL_CLIPS) -> dict[str, str]:
        from slowsight.questions.search.map import embedding_map

        def lay_out() -> pd.DataFrame:
            inquiry = Inquiry(self._store, self._store.within(scope.clips), html=None, model=None)
            with self._store.engine() as engine:
                return embedding_map(inquiry.corpus, inquiry.ranges, engine)

        return self._answers.keep("map", lay_out, scope)

    def points(self, shown: Shown, preferred: dict[str, str]) -> list[dict[str, Any]]:
        """Return the map's points, each with the ``labels``, ``states`` and so on of the bouts that it lies in."""
        points = self._answers.table(shown).reset_index(drop=True)
        for kind, column in LANE_COLUMNS.items():
            answer = self._answers.latest(kind, preferred.get(kind))
            if answer is not None:
                points[kind] = _values_at(points, answer.table, column)
        points["labels"] = _values_at(points, self._store.methods.labels(), "label")
        return rows_of(points)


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
