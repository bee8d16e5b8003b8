"""Search results: a table that a notebook shows with its frames, and the gallery of them."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.display.pages import render
from slowsight.errors import SlowsightError
from slowsight.search.queries import Frame
from slowsight.search.scan import Hit
from slowsight.store.records import ClipRecord

_COLUMNS = ["query", "clip", "frame", "time", "similarity"]
_SHOWN_IN_NOTEBOOK = 60


class Hits(pd.DataFrame):  # type: ignore[misc]
    """A DataFrame of ``query``, ``clip``, ``frame``, ``time`` and ``similarity``, best first for each query."""

    _metadata: ClassVar[list[str]] = ["_source", "_same_above"]
    _source: tuple[Corpus, dict[str, ClipRecord], dict[str, Frame]] | None = None
    _same_above: float | None = None  # Above this similarity the certificate calls two frames the same.

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        clips: Sequence[ClipRecord],
        queries: Sequence[Frame],
        found: Sequence[Sequence[Hit]],
    ) -> "Hits":
        wanted: dict[int, list[int]] = {}
        for _, clip, frame in chain.from_iterable(found):
            wanted.setdefault(clip, []).append(frame)
        times = {n: iter(corpus.times(FrameRange.whole(clips[n]), np.array(frames))) for n, frames in wanted.items()}
        rows = [
            (query.label, clips[clip].name, frame, next(times[clip]), np.exp(-squared))
            for query, hits in zip(queries, found, strict=True)
            for squared, clip, frame in hits
        ]
        table = cls(rows, columns=_COLUMNS)
        named = {clips[clip].name: clips[clip] for clip in wanted}
        table._source = corpus, named, {query.label: query for query in queries}
        table._same_above = 1 - certificate.threshold / 2 if (certificate := corpus.model.certificate) else None
        return table

    @property
    def _constructor(self) -> type["Hits"]:
        return Hits

    def _galleries(self) -> list[dict[str, Any]]:
        assert self._source
        corpus, clips, queries = self._source
        return [
            {
                "query": queries[label],
                "same_above": self._same_above,
                "hits": [
                    hit | {"pixels": corpus.frames(FrameRange.single(clips[hit["clip"]], hit["frame"]))[0]}
                    for hit in rows.to_dict("records")
                ],
            }
            for label, rows in self.groupby("query", sort=False)
        ]

    def _repr_html_(self) -> str | None:
        if self._source and list(self.columns) == _COLUMNS and len(self):
            with suppress(LookupError, SlowsightError):  # The table has been edited, or the store has moved on.
                shown = self.head(_SHOWN_IN_NOTEBOOK)
                return render("hits", galleries=shown._galleries(), more=len(self) - len(shown))
        plain: str | None = super()._repr_html_()
        return plain
