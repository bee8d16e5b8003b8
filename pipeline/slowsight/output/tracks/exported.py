"""`ExportedTracks`: the tracks to export, in one stated unit. Every format reads them from here, a clip at a time."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from slowsight.core.errors import SettingsError
from slowsight.core.logs import log
from slowsight.core.text import printable, short_list
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.metadata import px_per_cm, with_metadata
from slowsight.corpus.ranges import FrameRange, ranges_by_name
from slowsight.corpus.wall_clock import started
from slowsight.questions.track import track_table, tracked_among
from slowsight.store.records import ClipRecord

# What each column holds. In the units, {unit} stands for px or cm, and {time} for s or frame.
MEANINGS = {
    "length": ("{unit}", "The length of the body."),
    "heading": ("radians", "The direction of the head, as atan2(dy, dx) with y downward."),
    "speed": ("{unit}/{time}", "The speed along the smoothed path."),
    "confidence": ("1", "How far the position can be trusted, from 0 to 1. Under 0.5 it is in doubt."),
}
AXES = "The origin is the top left of the upright picture, with x to the right and y downward."

_COLUMNS = ["frame", "time", "found", "x", "y", *MEANINGS]
_NODE_FIELDS = ("x", "y", "likelihood")
# The dimensions and variables of a Dataset, and the columns and attributes of NWB's table of clips.
_NAMES_IN_FORMATS = (
    "position", "space", "keypoint", "keypoints", "individual", "individuals",
    "id", "name", "description", "colnames", "columns", "series", "offset",
)  # fmt: skip


def node_columns(node: str) -> list[str]:
    return [f"{node}_{field}" for field in _NODE_FIELDS]


class ExportedTracks:
    """The tracks in some ranges of followed clips. ``unit`` is ``px`` or ``cm``."""

    def __init__(self, corpus: Corpus, ranges: Sequence[FrameRange], unit: str) -> None:
        self.corpus = corpus
        self.unit = unit
        self.ranges = ranges_by_name(ranges)
        self.clips = [same_clip[0].clip for same_clip in self.ranges.values()]
        self.nodes = list(dict.fromkeys(node for clip in self.clips for node in clip.reading.nodes))
        self.columns = [*_COLUMNS, *(column for node in self.nodes for column in node_columns(node))]

    def only(self, clip: ClipRecord) -> "ExportedTracks":
        return ExportedTracks(self.corpus, self.ranges[clip.name], self.unit)

    def within(self) -> list[str]:
        """Return the exported ranges as ``within`` takes them."""
        names = []
        for clip in self.clips:
            if self.frame_count(clip) == clip.frames:
                names.append(clip.name)
            else:
                names += [f"{clip.name}#{frames.start}-{frames.stop}" for frames in self.ranges[clip.name]]
        return names

    def frame_count(self, clip: ClipRecord) -> int:
        return sum(map(len, self.ranges[clip.name]))

    def table(self, clip: ClipRecord) -> pd.DataFrame:
        """Return a row for each exported frame of a clip, with `columns`. Nodes that it lacks are NaN."""
        table = track_table(self.corpus, clip)
        nodes = self.corpus.nodes(FrameRange.whole(clip)).reshape(clip.frames, -1)
        names = [column for node in clip.reading.nodes for column in node_columns(node)]
        table = pd.concat([table, pd.DataFrame(nodes, columns=names)], axis=1).reindex(columns=self.columns)
        if self.unit == "cm":
            self._to_centimetres(table, clip)
        frames = np.concatenate([np.arange(part.start, part.stop) for part in self.ranges[clip.name]])
        measured = self.columns[self.columns.index("x") :]
        return table.iloc[frames].astype(dict.fromkeys(measured, np.float32))

    @cached_property
    def about(self) -> pd.DataFrame:
        """A row for each clip, with what holds for all of its frames: its units, its start and its metadata."""
        starts = [started(self.corpus, clip) for clip in self.clips]
        own: dict[str, object] = {
            "clip": [clip.name for clip in self.clips],
            "subject": _subject_names(self.clips),
            "unit": self.unit,
            "time_unit": ["s" if clip.is_timed else "frame" for clip in self.clips],
        }
        if any(start is not None for start in starts):
            own["started"] = [None if start is None else start.isoformat() for start in starts]
        # Metadata is renamed where the table has its name, so the table is given every name that a format uses.
        taken = [*self.columns, *_NAMES_IN_FORMATS]
        table = with_metadata(self.corpus, pd.DataFrame(own | dict.fromkeys(taken, False))).drop(columns=taken)
        return table.map(lambda cell: printable(cell) if isinstance(cell, str) else cell)

    def _to_centimetres(self, table: pd.DataFrame, clip: ClipRecord) -> None:
        """A scale counts pixel widths, so where pixels are not square, y and the heading change by their shape too."""
        scale = px_per_cm(self.corpus, clip)
        aspect = clip.reading.pixel_aspect
        for x, y in [("x", "y"), *(node_columns(node)[:2] for node in self.nodes)]:
            table[x] /= scale
            table[y] /= scale
            table[y] /= aspect
        ahead_x = np.cos(table["heading"])
        ahead_y = np.sin(table["heading"]) / aspect
        table["length"] *= np.hypot(ahead_x, ahead_y).fillna(1) / scale
        table["heading"] = np.arctan2(ahead_y, ahead_x)
        table["speed"] /= scale


def _subject_names(clips: Sequence[ClipRecord]) -> list[str] | list[int]:
    """Return the subjects' names. If they were only numbered, these are numbers, which CSV need not mark as text."""
    names = [str(clip.reading.subject) for clip in clips]
    are_numbers = all(re.fullmatch(r"0|[1-9][0-9]{0,8}", name) for name in names)
    return [int(name) for name in names] if are_numbers else names


def exported_tracks(corpus: Corpus, ranges: Sequence[FrameRange], unit: str | None) -> ExportedTracks:
    """Return the tracks in some ranges. By default they are in centimetres if every clip has a scale."""
    if unit not in (None, "px", "cm"):
        raise SettingsError(f"unit should be px or cm, not {unit!r:.40}.")
    tracked = tracked_among(ranges)
    clips = {frames.clip.name: frames.clip for frames in tracked}
    unscaled = [name for name, clip in clips.items() if px_per_cm(corpus, clip) is None]
    remedy = f"there is no scale for {short_list(unscaled)}. Add px_per_cm to the metadata"
    if unit == "cm" and unscaled:
        raise SettingsError(f"The tracks cannot be given in centimetres, because {remedy}, or ask for px.")
    if unit is None and 0 < len(unscaled) < len(clips):
        log.warning("All tracks are given in pixels, because %s to have centimetres.", remedy)
    return ExportedTracks(corpus, tracked, unit or ("px" if unscaled else "cm"))
