"""The map: frames laid out in a plane, so that similar frames lie together."""

from typing import Any

import numpy as np
import pandas as pd

from slowsight.api.inquiry import Inquiry
from slowsight.core.tables import text_of
from slowsight.corpus.metadata import STARTED, metadata_columns, metadata_of
from slowsight.corpus.wall_clock import with_clock
from slowsight.explorer.backend.answers import ALL_CLIPS, LANE_COLUMNS, Answers, Scope, Shown
from slowsight.explorer.backend.held import HeldStore, rows_of
from slowsight.store.records import name_id


class Maps:
    def __init__(self, store: HeldStore, answers: Answers) -> None:
        self._store = store
        self._answers = answers

    def draw(self, scope: Scope = ALL_CLIPS) -> dict[str, str]:
        """Lay out a sample of the frames of those clips in the scope that are ready."""
        from slowsight.questions.search.map import embedding_map

        inquiry = Inquiry(self._store, self._store.within(scope.clips), html=None, model=None)

        def lay_out() -> pd.DataFrame:
            with self._store.engine() as engine:
                return embedding_map(inquiry.corpus, inquiry.ranges, engine)

        sampled = Scope(clips=[frames.clip.id for frames in inquiry.ranges], filter=scope.filter)
        return self._answers.keep("map", lay_out, sampled)

    def points(self, shown: Shown, preferred: dict[str, str]) -> dict[str, Any]:
        """Return the map's ``points``, each with the ``labels``, ``states`` and so on of the bouts that it lies in.

        ``unexamined`` lists, for each kind of answer, the clips of which it says nothing. ``metadata`` has each
        column's values by clip.
        """
        table = self._answers.table(shown)
        points = table.assign(row=table.index).reset_index(drop=True)
        names = points["clip"].unique().tolist()
        unexamined = {}
        for kind, column in LANE_COLUMNS.items():
            answer = self._answers.latest(kind, preferred.get(kind))
            if answer is not None:
                points[kind] = _values_at(points, answer.table, column)
                unexamined[kind] = [name_id(name) for name in names if name not in answer.examined]
        points["labels"] = _values_at(points, self._store.methods.labels(), "label")
        return {"points": rows_of(self._dated(points)), "unexamined": unexamined, "metadata": self._metadata(names)}

    def _dated(self, points: pd.DataFrame) -> pd.DataFrame:
        """Return the points with the ``clock`` of each, if any clip has a date."""
        as_bouts = points.assign(start=points["time"], stop_frame=points["frame"] + 1)
        return with_clock(self._store.corpus(), as_bouts).drop(columns=["start", "stop_frame"])

    def _metadata(self, names: list[str]) -> dict[str, dict[str, str]]:
        corpus = self._store.corpus()
        columns: dict[str, dict[str, str]] = {column: {} for column in metadata_columns(corpus)}
        for clip_id in map(name_id, names):
            for column, value in metadata_of(corpus, self._store.clip(clip_id)).items():
                columns[column][clip_id] = text_of(value)
        return {column: values for column, values in columns.items() if values and column != STARTED}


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
