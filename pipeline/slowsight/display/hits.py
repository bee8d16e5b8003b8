"""Search results: a table that a notebook shows with its frames, and the gallery of them."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.errors import SlowsightError
from slowsight.search.hits import Hit
from slowsight.search.queries import Query
from slowsight.store.records import ClipRecord

if TYPE_CHECKING:
    from slowsight.display.stills import Still

_COLUMNS = ["query", "clip", "frame", "time", "similarity", "start", "end", "start_frame", "stop_frame"]
_SHOWN_IN_NOTEBOOK = 60


class Hits(pd.DataFrame):  # type: ignore[misc]
    """A DataFrame of ``query``, ``clip``, ``frame``, ``time``, ``similarity`` and a bout, best first for each query."""

    _metadata: ClassVar[list[str]] = ["_source", "_same_above"]
    _source: tuple[Corpus, dict[str, ClipRecord], dict[str, Query]] | None = None
    _same_above: float | None = None  # Above this similarity the certificate calls two frames the same.

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        ranges: Sequence[FrameRange],
        queries: Sequence[Query],
        found: Sequence[Sequence[Hit]],
        by_motion: bool = False,
    ) -> "Hits":
        hits = pd.DataFrame(list(chain.from_iterable(found)), columns=Hit._fields)
        frames, times = hits[["frame", "start", "stop"]].to_numpy(np.int64), np.empty((len(hits), 3))
        for number, rows in hits.groupby("clip").indices.items():
            times[rows] = corpus.times(ranges[number], (frames[rows] - [0, 0, 1]).ravel()).reshape(-1, 3)
        labels = [query.label for query, own in zip(queries, found, strict=True) for _ in own]
        clips, similarity = [ranges[n].clip for n in hits["clip"]], np.exp(-hits.distance.to_numpy(float).clip(0))
        columns = (
            labels,
            [clip.name for clip in clips],
            frames[:, 0],
            times[:, 0],
            similarity,
            *times.T[1:],
            *frames.T[1:],
        )
        table: Hits = cls(dict(zip(_COLUMNS, columns, strict=True))).astype({"query": str, "clip": str})
        table._source = corpus, {clip.name: clip for clip in clips}, {query.label: query for query in queries}
        if (certificate := corpus.model.certificate) and not by_motion:
            table._same_above = 1 - certificate.threshold / 2
        return table

    @property
    def _constructor(self) -> type["Hits"]:
        return Hits

    def _galleries(self) -> list[dict[str, Any]]:
        from slowsight.display.stills import illustrated

        assert self._source
        corpus, clips, queries = self._source
        return [
            {
                "query": queries[label],
                "same_above": self._same_above,
                "still": _still_of(corpus, queries[label]),
                "hits": illustrated(corpus, clips, rows.to_dict("records")),
            }
            for label, rows in self.groupby("query", sort=False)
        ]

    def _page(self) -> str:
        from slowsight.display import bands, plots
        from slowsight.display.pages import render

        assert self._source
        picture = plots.inline(bands.timeline(self, self._source[1])) if len(self) else None
        return render("gallery", galleries=self._galleries(), picture=picture)

    def _repr_html_(self) -> str | None:
        from slowsight.display.pages import render

        if self._source and list(self.columns) == _COLUMNS and len(self):
            with suppress(LookupError, SlowsightError):  # The table has been edited, or the store has moved on.
                shown = self.head(_SHOWN_IN_NOTEBOOK)
                return render("hits", galleries=shown._galleries(), more=len(self) - len(shown))
        plain: str | None = super()._repr_html_()
        return plain


def _still_of(corpus: Corpus, query: Query) -> "Still":
    from slowsight.display.stills import Still, stills

    if query.frames is None:
        return Still(query.pixels)
    return stills(corpus, [(query.frames.clip, int(query.frames.found_spread(1)[0]))])[0]
