"""Search results: a table that a notebook shows with its frames, and the gallery of them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from slowsight.display.pages import render
from slowsight.errors import SlowsightError
from slowsight.model.fitted import Model
from slowsight.search.queries import Frame
from slowsight.search.scan import Hit
from slowsight.store.records import ClipRecord
from slowsight.store.storage import Storage

_COLUMNS = ["query", "clip", "frame", "time", "similarity"]
_SHOWN_IN_NOTEBOOK = 60


class Hits(pd.DataFrame):  # type: ignore[misc]
    """A DataFrame of ``query``, ``clip``, ``frame``, ``time`` and ``similarity``, best first for each query."""

    _metadata: ClassVar[list[str]] = ["_source", "_least"]
    _source: tuple[Storage, dict[str, ClipRecord], dict[str, Frame]] | None = None
    _least: float | None = None  # Above this similarity the certificate calls two frames the same.

    @classmethod
    def of(
        cls,
        store: Storage,
        model: Model,
        clips: Sequence[ClipRecord],
        queries: Sequence[Frame],
        found: Sequence[Sequence[Hit]],
    ) -> "Hits":
        rows = [
            (query.label, clips[clip].name, frame, store.times(clips[clip]).rows(frame, frame + 1)[0], np.exp(-squared))
            for query, hits in zip(queries, found, strict=True)
            for squared, clip, frame in hits
        ]
        table = cls(rows, columns=_COLUMNS)
        named = {clips[clip].name: clips[clip] for hits in found for _, clip, _ in hits}
        table._source = store, named, {query.label: query for query in queries}
        table._least = 1 - model.certificate.threshold / 2 if model.certificate else None
        return table

    @property
    def _constructor(self) -> type["Hits"]:
        return Hits

    def _galleries(self) -> list[dict[str, Any]]:
        assert self._source
        store, clips, queries = self._source
        return [
            {
                "query": queries[label],
                "least": self._least,
                "hits": [
                    hit | {"pixels": store.frames(clips[hit["clip"]]).rows(hit["frame"], hit["frame"] + 1)[0]}
                    for hit in rows.to_dict("records")
                ],
            }
            for label, rows in self.groupby("query", sort=False)
        ]

    def _repr_html_(self) -> str | None:
        if self._source and list(self.columns) == _COLUMNS and len(self):
            with suppress(KeyError, SlowsightError):  # The table has been edited, or the store has moved on.
                shown = self.head(_SHOWN_IN_NOTEBOOK)
                return render("hits", galleries=shown._galleries(), more=len(self) - len(shown))
        plain: str | None = super()._repr_html_()
        return plain
