"""Clock time: the date and time at which each stored clip began."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import tzinfo
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.finding_cameras import evidence_of, register_of
from slowsight.corpus.metadata import STARTED, column_values, metadata_of
from slowsight.corpus.per_corpus import LatestResults, once_per_listing
from slowsight.corpus.series import neighbours, series_of
from slowsight.corpus.starts import Evidence, Start, starts_from
from slowsight.store.cameras import seam_key
from slowsight.store.records import ClipRecord

if TYPE_CHECKING:  # An ingest asks for starts too, and pandas would add a fifth to its memory.
    import pandas as pd

NO_CLOCK_REMEDY = (
    "Name the files by their start, as in hall_20260301_235900.mp4, or give a column `started` to "
    "`slowsight add-metadata`. A clip without times also needs --rate."
)
_STARTS = LatestResults[dict[str, Start]]()  # Working them out takes longer than a search of as many clips.


def started(corpus: Corpus, clip: ClipRecord) -> pd.Timestamp | None:
    """Return the date and time of a clip's first frame, or None if it is not known.

    It is in the camera's time zone where that is known. Otherwise it has no zone, and is what the camera's clock read.
    """
    import pandas as pd

    start = starts_of(corpus).get(clip.name)
    return None if start is None else pd.Timestamp(start.date_and_time)


@once_per_listing
def starts_of(corpus: Corpus) -> dict[str, Start]:
    """Return the start of each clip that has one, by its name."""
    stated = column_values(corpus, STARTED)
    return _STARTS.of(corpus, (corpus.sources, stated), partial(_starts, corpus))


def _starts(corpus: Corpus) -> dict[str, Start]:
    evidence = stored_evidence(corpus)
    own = {name: start for name, start in zip(evidence, starts_from(list(evidence.values())), strict=True) if start}

    # Some recorders put the start of a whole recording in the name or tag of each file, or only of the first.
    starts = dict(own)
    for series in series_of(corpus):
        for earlier, later in neighbours(series):
            before = starts.get(earlier.clip.name)
            start = own.get(later.clip.name)
            is_repeated = start == own.get(earlier.clip.name) and not metadata_of(corpus, later.clip).get(STARTED)
            may_follow = later.clip.is_timed and (start is None or is_repeated)
            if before and may_follow and register_of(corpus).seams.get(seam_key(earlier.clip, later.clip)):
                moment = before.moment + earlier.clip.duration
                starts[later.clip.name] = before._replace(moment=moment, origin="the file before")
    return starts


def stored_evidence(corpus: Corpus) -> dict[str, Evidence]:
    """Return all that says when each clip with times began, by its name."""
    members = [member for series in series_of(corpus) for member in series if member.clip.is_timed]
    evidence = {}
    for member in members:
        stated = metadata_of(corpus, member.clip).get(STARTED, "")
        evidence[member.clip.name] = evidence_of(member)._replace(stated=stated)
    return evidence


def with_clock(corpus: Corpus, table: pd.DataFrame) -> pd.DataFrame:
    """Return bouts with ``clock``, the date and time at which each starts, if any of the store's clips has a start."""
    starts = starts_of(corpus)
    if "clock" in table or not starts:
        return table
    of_rows = [starts.get(name) for name in table["clip"].tolist()]
    if of_rows and not any(of_rows):
        return table
    moments = np.array([start.moment if start else np.nan for start in of_rows]) + table["start"].to_numpy()
    clock = timestamps(moments, [start.zone if start else None for start in of_rows])
    joined = table.copy()
    joined.insert(table.columns.get_loc("stop_frame") + 1, "clock", clock.set_axis(table.index))
    return joined


def timestamps(moments: Array, zones: Sequence[tzinfo | None]) -> pd.Series:
    """Return moments as dates and times in their zones, to the millisecond. NaN gives NaT.

    A column of dates has one zone, so moments in several zones give a column of `pandas.Timestamp` objects.
    """
    import pandas as pd

    in_utc = pd.Series(pd.to_datetime(np.round(moments * 1000), unit="ms", utc=True)).dt.as_unit("us")
    rows_by_zone: dict[tzinfo | None, list[int]] = {}
    for row in np.flatnonzero(~np.isnan(moments)).tolist():
        rows_by_zone.setdefault(zones[row], []).append(row)
    if len(rows_by_zone) <= 1:
        return in_utc.dt.tz_convert(next(iter(rows_by_zone), None))
    parts = [in_utc[rows].dt.tz_convert(zone).astype(object) for zone, rows in rows_by_zone.items()]
    return pd.concat(parts).reindex(in_utc.index, fill_value=pd.NaT)
