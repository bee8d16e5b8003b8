"""Drawing an overlay: the clock, labels and boxes, and the zones, tracks and names."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from typing import NamedTuple

import numpy as np
import pandas as pd

from slowsight.core.arrays import Array
from slowsight.core.intervals import Intervals
from slowsight.core.text import clock
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, frames_in
from slowsight.output.videos.overlays import Cue, Overlay
from slowsight.output.videos.pen import WHITE, Pen
from slowsight.output.videos.screen import Area, Colour, Ink
from slowsight.readers.recording import Box

_LABEL_COLOUR: Colour = (255, 221, 51)
_ZONE_COLOUR: Colour = (120, 255, 140)
# These are told apart with the common kinds of colour blindness (Okabe and Ito, 2008).
_SUBJECT_COLOURS: list[Colour] = [(230, 159, 0), (86, 180, 233), (0, 158, 115), (204, 121, 167), (213, 94, 0)]
_CIRCLE = np.exp(2j * np.pi * np.linspace(0, 1, 13)).view(float).reshape(-1, 2)


@dataclass(frozen=True)
class PaintingRule:
    # Seconds on each side of its peak for which a box is drawn whole. Little moves far in this time.
    box_holds: float = 0.25
    # The arms of the corners that stand for a box at other times, as a share of its sides, and their opacity.
    corner_arms: float = 0.15
    corner_opacity: float = 0.8
    # Seconds of the track that trail behind a subject.
    trail: float = 2.0
    # Below this confidence a track is in doubt, and the subject's name gets a question mark.
    sure: float = 0.5
    # Lines of labels. More would cover the picture.
    most_labels: int = 3


_RULE = PaintingRule()


class _ShownTrack(NamedTuple):
    name: str
    colour: Colour
    poses: Array
    confidence: Array


class Painter:
    """Paints an overlay on some frames, whose picture shows a ``box`` of the source in an ``area`` of the screen.

    Without a box, places in the source have no place on the screen, and only the captions are drawn.
    """

    def __init__(
        self, corpus: Corpus, frames: FrameRange, overlay: Overlay, pen: Pen, box: Box | None, area: Area
    ) -> None:
        self._corpus = corpus
        self._overlay = overlay
        self._pen = pen
        self._box = box
        self._area = area
        self._near = frames.widened(frames_in(frames.clip, _RULE.trail))
        self._cue_starts = np.array([cue.start for cue in overlay.cues])
        self._cue_stops = np.array([cue.stop for cue in overlay.cues])
        self._box_inks: dict[tuple[Cue, bool], list[Ink]] = {}

    def inks(self, frame: int, time: float, remark: str = "") -> Iterator[Ink]:
        """Yield the inks for the picture at a time, which belongs to a stored frame."""
        is_current = (self._cue_starts <= frame) & (frame < self._cue_stops)
        cues = [self._overlay.cues[number] for number in np.flatnonzero(is_current)]
        if self._box is not None:
            yield from self._zones
            for track in self._tracks:
                yield from self._subject(track, frame, time)
            if "box" in self._overlay.shown:
                yield from self._boxes(cues, frame, time)
        for row, (text, colour) in enumerate(self._captions(cues, time, remark)):
            yield from self._pen.caption(row, text, colour)

    # Captions

    def _captions(self, cues: list[Cue], time: float, remark: str) -> Iterator[tuple[str, Colour]]:
        """Yield the lines from the top down. The clock has a line of its own, so that it is never shortened."""
        if "clock" in self._overlay.shown:
            yield self._time_text(time, "%Y-%m-%d %H:%M:%S %Z"), WHITE
            yield self._overlay.title, WHITE
        if remark:
            yield remark, WHITE
        if "label" in self._overlay.shown:
            labels = list(dict.fromkeys(cue.text for cue in cues if cue.text))
            if len(labels) > _RULE.most_labels:
                listed = _RULE.most_labels - 1
                labels = [*labels[:listed], f"and {len(labels) - listed:,} more"]
            yield from ((label, _LABEL_COLOUR) for label in labels)

    def _time_text(self, time: float, date_format: str) -> str:
        if not self._near.clip.is_timed:
            return f"frame {time:.0f}"
        if self._overlay.started is None:
            return clock(time)
        moment = self._overlay.started + pd.Timedelta(seconds=round(time, 3))
        return str(moment.strftime(date_format))

    # Boxes

    def _boxes(self, cues: list[Cue], frame: int, time: float) -> Iterator[Ink]:
        inks = {}
        for cue in cues:
            if cue.box is None:
                continue
            key = cue, cue.peak in (None, frame) or abs(time - self._peak_time(cue)) <= _RULE.box_holds
            inks[key] = self._box_inks.get(key) or self._new_box(*key)
            yield from inks[key]
        self._box_inks = inks

    def _new_box(self, cue: Cue, holds: bool) -> list[Ink]:
        """Return a box. While it does not hold it has only faint corners, with the time at which it does."""
        assert cue.box is not None
        left, top, width, height = cue.box
        source_corners = [(left, top), (left + width, top), (left + width, top + height), (left, top + height)]
        corners = self._on_screen(np.array(source_corners))
        if holds:
            return self._pen.lines([_closed(corners)], _LABEL_COLOUR)
        arms_before = corners + _RULE.corner_arms * (np.roll(corners, 1, axis=0) - corners)
        arms_after = corners + _RULE.corner_arms * (np.roll(corners, -1, axis=0) - corners)
        brackets = list(np.stack([arms_before, corners, arms_after], axis=1))
        when = self._time_text(self._peak_time(cue), "%H:%M:%S")
        bottom_left = corners[3]  # At the top, the time would cover a face.
        return self._pen.lines(brackets, WHITE, _RULE.corner_opacity) + self._pen.name(f"at {when}", bottom_left, WHITE)

    def _peak_time(self, cue: Cue) -> float:
        return float(self._corpus.clock(self._near.clip).starts[cue.peak])

    # Zones and subjects

    @cached_property
    def _zones(self) -> list[Ink]:
        outlines = [_closed(self._on_screen(np.array(zone.points))) for zone in self._overlay.zones]
        inks = self._pen.lines(outlines, _ZONE_COLOUR)
        for zone, outline in zip(self._overlay.zones, outlines, strict=True):
            top_left = outline[outline.sum(axis=1).argmin()]
            inks += self._pen.name(zone.name, top_left, _ZONE_COLOUR)
        return inks

    @cached_property
    def _times(self) -> Array:
        return self._corpus.times(self._near)

    @cached_property
    def _tracks(self) -> list[_ShownTrack]:
        tracks = []
        for (name, clip), colour in zip(self._overlay.subjects, cycle(_SUBJECT_COLOURS)):
            frames = FrameRange(clip, self._near.start, self._near.stop)
            tracks.append(_ShownTrack(name, colour, self._corpus.track(frames), self._corpus.confidence(frames)))
        return tracks

    def _subject(self, track: _ShownTrack, frame: int, time: float) -> Iterator[Ink]:
        """Yield a subject's trail, a ring on it with a line to its head, and its name. Unfound, it has only a trail."""
        row = frame - self._near.start
        first_row = max(row - frames_in(self._near.clip, _RULE.trail), 0)
        position = self._position(track, row, time)
        trail = self._on_screen(np.vstack([track.poses[first_row : row + 1, :2], position]))
        is_found = np.isfinite(trail[:, 0])
        paths = [trail[start:stop] for start, stop in Intervals.from_mask(is_found)]
        centre = trail[-1]
        length, heading = np.nan_to_num(track.poses[row, 2]), track.poses[row, 3]
        if is_found[-1]:
            paths.append(centre + _CIRCLE * self._pen.letters / 5)
        if is_found[-1] and np.isfinite(heading):
            head = position + length / 2 * np.array([np.cos(heading), np.sin(heading)])
            paths.append(np.array([centre, self._on_screen(head)]))
        if "track" in self._overlay.shown:
            yield from self._pen.lines(paths, track.colour)
        if "name" in self._overlay.shown and is_found[-1]:
            name = track.name if track.confidence[row] >= _RULE.sure else f"{track.name} ?"
            beside = self._on_screen(position + length / 4 * np.array([1, -1]))
            yield from self._pen.name(name, beside, track.colour)

    def _position(self, track: _ShownTrack, row: int, time: float) -> Array:
        """Return where a subject is. In frames that ``fps`` left out, it glides to its next stored position."""
        times = self._times[row : row + 2]
        positions: Array = track.poses[row : row + 2, :2]
        if not np.isfinite(positions).all():
            return np.asarray(positions[0])
        return np.array([np.interp(time, times, values) for values in positions.T])

    def _on_screen(self, points: Array) -> Array:
        assert self._box is not None
        top, left, height, width = self._box
        scale = np.array([self._area.width / width, self._area.height / height])
        placed: Array = (points - np.array([left, top])) * scale + np.array([self._area.left, self._area.top])
        return placed


def _closed(corners: Array) -> Array:
    return np.vstack([corners, corners[:2]])  # Going round the first corner again closes the joint there.
