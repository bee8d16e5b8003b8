"""The one picture of a table of bouts, and the table that a notebook shows as that picture."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from slowsight.corpus.corpus import Corpus
from slowsight.display.pages import render
from slowsight.display.stills import illustrated
from slowsight.errors import SlowsightError
from slowsight.store.records import ClipRecord
from slowsight.text import clock, escaped, printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NAMED_BY = ("label", "state", "group", "query")
_MOST_CLIPS, _MOST_LANES, _PIXELS = 40, 8, 1200
_SHOWN_EVENTS, _LISTED = 24, 200
_COLOURS = (
    "#1b6ca8",
    "#d9822b",
    "#3a9d5d",
    "#c8434f",
    "#8561b5",
    "#e2bf2d",
    "#4bb5c9",
    "#8a5a44",
    "#dd84bd",
    "#28334a",
)
_OTHER, _NOTHING = "#b4bcc8", "#eef1f5"


class Bouts(pd.DataFrame):  # type: ignore[misc]
    """A DataFrame with a row for each bout."""

    _metadata: ClassVar[list[str]] = ["_source"]
    _source: tuple[Corpus, Mapping[str, ClipRecord]] | None = None

    @classmethod
    def of(cls, corpus: Corpus, table: pd.DataFrame, asked: tuple[ClipRecord, ...] = ()) -> "Bouts":
        """``asked`` are clips to draw even if they have no bout."""
        clips = {name: corpus.names.one(name) for name in table["clip"].unique()}
        bouts = cls(table)
        bouts.attrs, bouts._source = table.attrs, (corpus, {clip.name: clip for clip in asked[:_MOST_CLIPS]} | clips)
        return bouts

    @property
    def _constructor(self) -> type["Bouts"]:
        return Bouts

    def _figure(self) -> "Figure":
        assert self._source
        return timeline(self, self._source[1])

    def _view(self) -> dict[str, Any]:
        """Return what the templates show: the picture, frames of each state or event, and what ``attrs`` holds."""
        from slowsight.display import plots

        assert self._source
        corpus, clips = self._source

        shown = partial(illustrated, corpus, clips)
        events = self.nlargest(_SHOWN_EVENTS, "score").sort_index().to_dict("records") if "rarity" in self else []
        states = [state | {"examples": shown(state["examples"])} for state in self.attrs.get("states", ())]
        return {
            "picture": plots.inline(self._figure()),
            "events": shown(events),
            "states": states,
            "colours": _COLOURS,
            **{key: self.attrs.get(key) for key in ("transitions", "accuracy", "features", "to_label")},
        }

    def _page(self, title: str) -> str:
        listed = pd.DataFrame(self.head(_LISTED)).round(3)
        return render("timeline", title=title, view=self._view(), listed=listed, more=len(self) - len(listed))

    def _repr_html_(self) -> str | None:
        plain: str | None = pd.DataFrame(self)._repr_html_()
        if self._source and plain:
            with suppress(LookupError, AttributeError, TypeError, ValueError, SlowsightError):  # It has been edited.
                return render("bouts", view=self._view()) + plain
        return plain


def timeline(bouts: pd.DataFrame, clips: Mapping[str, ClipRecord]) -> "Figure":
    """Draw a band for each clip. Labels that overlap in time get a lane each."""
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch
    from matplotlib.ticker import FuncFormatter, MultipleLocator

    column = next((name for name in _NAMED_BY if name in bouts), None)
    names = sorted(dict.fromkeys([*bouts["clip"].unique(), *clips]))
    busy = set(bouts["clip"].unique())
    shown = sorted(sorted(names, key=lambda name: name not in busy)[:_MOST_CLIPS])
    table = pd.DataFrame(bouts[bouts["clip"].isin(shown)]).assign(kind=lambda rows: rows[column] if column else "bout")
    table = table[~table.kind.isin([-1, ""])].sort_values(["clip", "start_frame"])
    colours = _colours(table.kind)
    overlaps = (
        table.stop_frame.groupby(table["clip"]).cummax().groupby(table["clip"]).shift() > table.start_frame
    ).any()
    lanes = min(len(colours), _MOST_LANES) if overlaps else 1
    longest = max((_seconds(clips[name]) for name in shown), default=1)

    figure = Figure((9, 1.0 + 0.25 * bool(column) + max(len(shown), 1) * (0.24 + 0.08 * lanes)), layout="constrained")
    axes, by_clip = figure.add_subplot(), dict(list(table.groupby("clip")))
    for row, name in enumerate(shown):
        axes.barh(row, _seconds(clips[name]), 0.8, color=_NOTHING)
        if name in by_clip:
            band = _band(by_clip[name], clips[name], colours, lanes, longest)
            axes.imshow(
                band, extent=(0, longest, row + 0.4, row - 0.4), aspect="auto", interpolation="nearest", zorder=2
            )
    axes.set_yticks(range(len(shown)), list(map(_short, shown)), fontsize="small", parse_math=False)
    axes.set(xlim=(0, longest), ylim=(max(len(shown), 1) - 0.5, -0.5))
    axes.set_xlabel("time" + f" (and {len(names) - len(shown):,} more clips, not drawn)" * (len(names) > len(shown)))
    steps = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200)
    axes.xaxis.set_major_locator(
        MultipleLocator(next((s for s in steps if longest < 10 * s), 86400 * (longest // 864000 + 1)))
    )
    axes.xaxis.set_major_formatter(FuncFormatter(lambda time, _: clock(max(time, 0)).removesuffix(".00")))
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    if column and colours:
        titles = [_short(f"{column} {kind}" if column in ("state", "group") else str(kind)) for kind in colours]
        handles = [Patch(color=colour) for colour in colours.values()]
        if len(titles) > len(_COLOURS) + 1:
            titles, handles = [*titles[: len(_COLOURS)], "the rest"], [*handles[: len(_COLOURS)], Patch(color=_OTHER)]
        columns = max(1, 96 // (max(map(len, titles)) + 8))
        legend = figure.legend(
            handles, titles, loc="outside upper center", ncols=columns, frameon=False, fontsize="small"
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    return figure


def _colours(kinds: pd.Series) -> dict[Any, str]:
    """A state has the colour of its number. What a single label was learned against is grey."""
    if pd.api.types.is_integer_dtype(kinds):
        return {kind: _COLOURS[kind] if kind < len(_COLOURS) else _OTHER for kind in sorted(kinds.unique())}
    named = sorted(kinds.unique(), key=lambda kind: (kind == "other", str(kind)))
    return {kind: _COLOURS[n] if n < len(_COLOURS) and kind != "other" else _OTHER for n, kind in enumerate(named)}


def _band(bouts: pd.DataFrame, clip: ClipRecord, colours: Mapping[Any, str], lanes: int, longest: float) -> np.ndarray:
    """Return ``(lanes, pixels, RGBA)``. Bouts that share a pixel mix their colours, and none is too short to see."""
    from matplotlib.colors import to_rgb

    mixed, edges = np.zeros((lanes, _PIXELS, 4)), np.linspace(0, longest, _PIXELS + 1)
    for number, (kind, colour) in enumerate(colours.items()):
        if len(own := bouts[bouts.kind == kind]):
            ends = np.maximum(own.end + 1 / (clip.rate or 1), own.start + (len(own) < 100) * 1.5 * longest / _PIXELS)
            covered = _time_since(own.start.to_numpy(), edges) - _time_since(ends.to_numpy(), edges)
            share = (np.diff(covered) * _PIXELS / longest).clip(0, 1)
            mixed[min(number, lanes - 1)] += share[:, None] * [*to_rgb(colour), 1]
    mixed[..., :3] /= np.maximum(mixed[..., 3:], 1e-9)
    mixed[..., 3] = np.where(mixed[..., 3] > 1e-6, 0.35 + 0.65 * mixed[..., 3], 0)
    return mixed.clip(0, 1)


def _time_since(times: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Return for each edge the sum of the time that has passed since each of the times before it."""
    before = np.searchsorted(ordered := np.sort(times), edges)
    sums: np.ndarray = before * edges - np.r_[0, np.cumsum(ordered)][before]
    return sums


def _seconds(clip: ClipRecord) -> float:
    return clip.seconds + 1 / (clip.rate or 1)


def _short(name: str) -> str:
    return escaped(printable(name if len(name) <= 32 else f"{name[:14]}…{name[-17:]}"))
