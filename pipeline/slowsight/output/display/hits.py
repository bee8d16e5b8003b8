"""Search results: a table that a notebook shows with its frames, and the gallery of them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from slowsight.core.arrays import Array
from slowsight.core.errors import SlowsightError
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.metadata import with_metadata
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.wall_clock import with_clock
from slowsight.output.display.origin import AnswerTable, Origin, find_origin, origin_of, set_origin
from slowsight.questions.search.hits import Hit
from slowsight.questions.search.queries import Query

if TYPE_CHECKING:
    from slowsight.output.display.stills import Still, Stills

_COLUMNS = ["query", "clip", "frame", "time", "similarity", "start", "end", "start_frame", "stop_frame"]
_SHOWN_IN_NOTEBOOK = 60


class Hits(AnswerTable):
    """A DataFrame of ``query``, ``clip``, ``frame``, ``time``, ``similarity`` and a bout, best first for each query."""

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        ranges: Sequence[FrameRange],
        queries: Sequence[Query],
        hits_by_query: Sequence[Sequence[Hit]],
        by_motion: bool = False,
    ) -> "Hits":
        """Return the table of each query's hits in the ranges that were searched."""
        hits = pd.DataFrame(list(chain.from_iterable(hits_by_query)), columns=Hit._fields)
        clips = [ranges[number].clip for number in hits["range_number"]]
        labels = []
        for query, query_hits in zip(queries, hits_by_query, strict=True):
            labels += [query.label] * len(query_hits)
        columns = {
            "query": labels,
            "clip": [clip.name for clip in clips],
            "frame": hits.frame.to_numpy(np.int64),
            "similarity": np.exp(-hits.distance.to_numpy(float).clip(0)),
            **_bout_columns(corpus, ranges, hits),
        }
        plain = pd.DataFrame({name: columns[name] for name in _COLUMNS}).astype({"query": str, "clip": str})
        table = cls(with_metadata(corpus, with_clock(corpus, plain)))

        certificate = corpus.model.certificate
        origin = Origin(
            corpus,
            clips={clip.name: clip for clip in clips},
            queries={query.label: query for query in queries},
            same_above=1 - certificate.threshold / 2 if certificate and not by_motion else None,
        )
        set_origin(table, origin)
        return table

    def _repr_html_(self) -> str | None:
        from slowsight.output.display.pages import render

        if find_origin(self) and set(_COLUMNS) <= set(self.columns) and len(self):
            with suppress(LookupError, SlowsightError):  # The table has been edited, or the store has changed.
                shown = self.head(_SHOWN_IN_NOTEBOOK)
                return render("hits", galleries=galleries(shown), more=len(self) - len(shown))
        plain: str | None = super()._repr_html_()
        return plain


class Gallery(NamedTuple):
    """One query with its still, and its hits with theirs. A hit that is not above ``same_above`` is drawn faint."""

    query: Query
    still: Callable[[], "Still"]
    hits: list[dict[str, Any]]
    same_above: float | None


def galleries(hits: Hits, stills: "Stills | None" = None) -> list[Gallery]:
    """Return a gallery for each query. A page that shows more gives its ``stills``."""
    from slowsight.output.display.stills import Stills

    origin = origin_of(hits)
    stills = stills or Stills(origin.corpus)
    shown = []
    for label, rows in hits.groupby("query", sort=False):
        query = origin.queries[label]
        illustrated = stills.of_rows(origin.clips, rows.to_dict("records"))
        shown.append(Gallery(query, _still_of(query, stills), illustrated, origin.same_above))
    return shown


def gallery_page(hits: Hits) -> str:
    """Return a page of HTML with the galleries and a timeline of the hits."""
    from slowsight.output.display import bands, charts
    from slowsight.output.display.pages import render

    origin = origin_of(hits)
    picture = None
    if len(hits):
        laid_out = bands.timeline(hits, origin.clips, lambda name: origin.corpus.clock(origin.clips[name]).observed)
        picture = charts.timeline(laid_out)
    return render("gallery", galleries=galleries(hits), picture=picture)


def _bout_columns(corpus: Corpus, ranges: Sequence[FrameRange], hits: pd.DataFrame) -> dict[str, Array]:
    """Return each hit's time and bout. A bout is cut at any gap in the recording, and keeps the side with its frame."""
    frames = hits["frame"].to_numpy(np.int64)
    start_frames = hits["start"].to_numpy(np.int64, copy=True)
    stop_frames = hits["stop"].to_numpy(np.int64, copy=True)
    times = np.empty(len(hits))
    starts = np.empty(len(hits))
    ends = np.empty(len(hits))
    rows_by_range = hits.groupby("range_number").indices
    spans = []
    for number, rows in rows_by_range.items():
        spans.append(FrameRange(ranges[number].clip, int(start_frames[rows].min()), int(stop_frames[rows].max())))
    clocks = corpus.storage.files.each(corpus.clock_over, spans)
    for rows, span, clock in zip(rows_by_range.values(), spans, clocks, strict=True):
        first = span.start
        edges = first + np.concatenate([[0], clock.after_gaps, [len(clock)]])
        next_edge = edges.searchsorted(frames[rows], side="right")
        start_frames[rows] = np.maximum(start_frames[rows], edges[next_edge - 1])
        stop_frames[rows] = np.minimum(stop_frames[rows], edges[next_edge])

        times[rows] = clock.starts[frames[rows] - first]
        starts[rows] = clock.starts[start_frames[rows] - first]
        ends[rows] = clock.ends[stop_frames[rows] - 1 - first]
    return {"time": times, "start": starts, "end": ends, "start_frame": start_frames, "stop_frame": stop_frames}


def _still_of(query: Query, stills: "Stills") -> Callable[[], "Still"]:
    """Return what gives a query's image, or the middle frame of its range."""
    from slowsight.output.display.stills import Still

    if query.frames is None:
        return lambda: Still(query.pixels)
    return stills.of(query.frames.clip, query.frames.found_spread(1)[0])
