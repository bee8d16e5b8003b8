"""A table of bouts that a notebook shows as a timeline, with frames of its events or states."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from slowsight.annotations.tables.joined import without_metadata
from slowsight.core.errors import SlowsightError
from slowsight.core.intervals import Intervals
from slowsight.core.table_writing import with_dates_as_text
from slowsight.corpus.bins import following_clock
from slowsight.corpus.cameras import camera_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.coverage import Coverage
from slowsight.corpus.ranges import FrameRange, has_steady_rate, ranges_by_name
from slowsight.output.display import bands, charts
from slowsight.output.display.origin import AnswerTable, Origin, find_origin, origin_of, set_origin, untimed_clips
from slowsight.output.display.pages import render
from slowsight.output.display.stills import Stills
from slowsight.store.records import ClipRecord

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHOWN_EVENTS = 24
_LISTED_ROWS = 200
_QUIET_CLIPS = 200  # The most clips without a bout that a table remembers for drawing.


class Bouts(AnswerTable):
    """A DataFrame with a row for each bout."""

    @classmethod
    def of(cls, corpus: Corpus, table: pd.DataFrame, coverage: Coverage | None = None) -> "Bouts":
        """Return a table as bouts that can be drawn. Clips that were looked at are drawn even if they have no bout."""
        looked_at = {frames.clip.name: frames.clip for frames in coverage.ranges} if coverage else {}
        clips = dict(islice(looked_at.items(), _QUIET_CLIPS))
        clips |= {name: corpus.names.one(name) for name in table["clip"].unique()}
        bouts = cls(table)
        bouts.attrs = table.attrs
        set_origin(bouts, Origin(corpus, clips, coverage))
        return bouts

    def __finalize__(self, other: Any, method: str | None = None, **options: Any) -> "Bouts":
        """Let tables that are concatenated speak for all that their parts looked at. pandas calls this."""
        super().__finalize__(other, method, **options)
        if method == "concat":
            parts = other.input_objs if hasattr(other, "input_objs") else other.objs  # pandas 2 has only objs.
            origin = _joint_origin(parts)
            if origin:
                set_origin(self, origin)
        return self

    def _repr_html_(self) -> str | None:
        plain: str | None = pd.DataFrame(self)._repr_html_()
        if find_origin(self) and plain:
            # A table that has been edited may no longer be drawable.
            with suppress(LookupError, AttributeError, TypeError, ValueError, SlowsightError):
                return render("bouts", view=timeline_view(self)) + plain
        return plain


class TimelineView(NamedTuple):
    """What the templates show of a table of bouts."""

    picture: str
    events: list[dict[str, Any]]  # The strongest events, each with a still.
    states: list[dict[str, Any]]  # Each state's share and examples.
    colours: tuple[str, ...]  # By state.
    # The rest are from the table's attrs, and are None where the question does not give them.
    transitions: list[list[int]] | None
    accuracy: list[dict[str, Any]] | None
    tested: str | None
    learned_from: list[str] | None
    to_label: list[dict[str, Any]] | None


def timeline_figure(bouts: Bouts) -> "Figure":
    """Return the picture of a table as a figure, to be saved in a file."""
    from slowsight.output.display.band_figure import band_figure  # Matplotlib takes a while to import.

    return band_figure(_bands_of(bouts))


def _bands_of(bouts: Bouts) -> bands.Bands:
    """Return a band for each camera along the clock, or else one for each clip."""
    origin = origin_of(bouts)
    table = without_metadata(origin.corpus, bouts)
    observed = _observed_by_clock(origin, set(table["clip"]))
    if observed:
        return bands.timeline_by_clock(origin.corpus, table, observed)
    return bands.timeline(table, origin.clips, partial(_observed_time, origin))


def timeline_view(bouts: Bouts, stills: Stills | None = None) -> TimelineView:
    """Return the picture of a table, with frames of its states or events. A page with more gives its ``stills``."""
    origin = origin_of(bouts)
    stills = stills or Stills(origin.corpus)
    states = []
    for state in bouts.attrs.get("states", ()):
        states.append(state | {"examples": stills.of_rows(origin.clips, state["examples"])})
    return TimelineView(
        picture=charts.timeline(_bands_of(bouts)),
        events=stills.of_rows(origin.clips, _strongest_events(bouts)),
        states=states,
        colours=bands.COLOURS,
        transitions=bouts.attrs.get("transitions"),
        accuracy=bouts.attrs.get("accuracy"),
        tested=bouts.attrs.get("tested"),
        learned_from=bouts.attrs.get("learned_from"),
        to_label=bouts.attrs.get("to_label"),
    )


def timeline_page(bouts: Bouts, title: str) -> str:
    """Return a page of HTML with the timeline and the first rows."""
    listed = with_dates_as_text(pd.DataFrame(bouts.head(_LISTED_ROWS))).round(3)
    return render(
        "timeline",
        title=title,
        view=timeline_view(bouts),
        listed=listed,
        more=len(bouts) - len(listed),
        untimed=untimed_clips(bouts),
    )


def _joint_origin(parts: Sequence[pd.DataFrame]) -> Origin | None:
    """Return the origin of several tables together, or None unless each knows what it looked at."""
    clips: dict[str, ClipRecord] = {}
    coverages = []
    for part in parts:
        origin = find_origin(part)
        if origin is None or origin.coverage is None or list(part.columns).count("clip") != 1:
            return None
        clips |= origin.clips
        coverages.append(Coverage.of(part, origin.coverage.ranges_for(part), origin.coverage.absent))
    return Origin(origin_of(parts[0]).corpus, clips, Coverage.union(coverages))


def _strongest_events(bouts: Bouts) -> list[dict[str, Any]]:
    """Return the rows with the highest scores in the table's order, or none if the table has no scores."""
    if not {"score", "frame", "time"} <= set(bouts):
        return []
    rows: list[dict[str, Any]] = bouts.nlargest(_SHOWN_EVENTS, "score").sort_index().to_dict("records")
    return rows


def _observed_by_clock(origin: Origin, with_bouts: set[str]) -> dict[str, Intervals]:
    """Return the time that was looked at in each clip, or nothing if the table is not drawn by the clock."""
    corpus = origin.corpus
    looked_at = ranges_by_name(origin.coverage.ranges if origin.coverage else ())
    for name in with_bouts - looked_at.keys():
        looked_at[name] = [FrameRange.whole(origin.clips[name])]
    clips = [ranges[0].clip for ranges in looked_at.values()]
    if len(following_clock(corpus, clips, 0, origin.by_clock)) < len(clips):
        return {}
    cameras = {camera_of(corpus, clip).name for clip in clips}
    if origin.by_clock is None and len(cameras) == len(clips):
        return {}
    return {name: _time_in(corpus, ranges) for name, ranges in looked_at.items()}


def _observed_time(origin: Origin, clip_name: str) -> Intervals:
    """Return the time that was looked at in one clip."""
    if origin.coverage is None:
        return _time_in(origin.corpus, [FrameRange.whole(origin.clips[clip_name])])
    return _time_in(origin.corpus, [frames for frames in origin.coverage.ranges if frames.clip.name == clip_name])


def _time_in(corpus: Corpus, ranges: Sequence[FrameRange]) -> Intervals:
    """Return the time that some ranges of one clip cover. The times of a whole, steady clip need not be read."""
    if not ranges:
        return Intervals()
    clip = ranges[0].clip
    if len(ranges[0]) == clip.frames and has_steady_rate(clip):
        return Intervals([(0.0, clip.duration)])
    return corpus.clock(clip).time_in(Intervals((frames.start, frames.stop) for frames in ranges))
