"""Footage as people name it: a clip, a glob, a camera, a range such as ``CLIP@12:04-12:06``, or a time by the clock."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import tzinfo
from itertools import groupby
from typing import Any

import numpy as np

from slowsight.core.clock import SAME_TIME, Clock
from slowsight.core.clock_intervals import ClockInterval, clock_interval
from slowsight.core.errors import SettingsError
from slowsight.core.logs import log
from slowsight.core.tables import text_of
from slowsight.core.text import count, short_list, shortened, suggestion
from slowsight.core.time_zones import reading_at
from slowsight.core.times import seconds
from slowsight.corpus.cameras import cameras_named, cameras_of, unknown_camera, warn_of_overlaps
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.metadata import clips_with, metadata_columns, metadata_of
from slowsight.corpus.ranges import FrameRange, shared_ranges, united
from slowsight.corpus.wall_clock import NO_CLOCK_REMEDY, starts_of
from slowsight.store.records import ClipRecord

Within = str | Iterable[str] | None
FORMS = "Name a frame as CLIP@SECONDS, CLIP@MM:SS or CLIP#INDEX, and a range as CLIP@12:04-12:06 or CLIP#100-160"
_PLACE = re.compile(r"(.+)([@#])([^@#]*)", re.DOTALL)
_CAMERA = "camera"  # As in camera=NAME, which means the camera even where a folder has its name.
_FOOTAGE = ""  # The kind of every text but a column of the metadata.
_PRINTED_TO = 0.01  # Seconds. Times are printed rounded to this.
_DASH = re.compile(r"(?<![eE])[-–]")  # After an e, a dash is the sign of an exponent.


def named(corpus: Corpus, name: str) -> FrameRange:
    """Return the one frame, or the range, that a name means. Either end of a range may be left out."""
    match = _PLACE.fullmatch(name)
    if not match:
        raise SettingsError(f"{name!r:.200} names no frame. {FORMS}.")
    clip_name, sign, place = match.groups()
    clip = corpus.clip(clip_name)
    ends = [end.strip() for end in _DASH.split(place, maxsplit=1)]
    if sign == "#":
        return _by_index(clip, name, ends)
    if len(ends) == 1:
        return FrameRange.single(clip, _nearest_frame(clip, corpus.clock(clip), ends[0]))
    return _by_time(clip, corpus.clock(clip), name, *ends)


def _by_index(clip: ClipRecord, name: str, ends: list[str]) -> FrameRange:
    if len(ends) == 1:
        return FrameRange.single(clip, _index(clip, ends[0], clip.frames - 1))
    first, last = ends
    start = _index(clip, first, clip.frames - 1) if first else 0
    stop = _index(clip, last, clip.frames) if last else clip.frames
    _require_order(name, start, stop)
    return FrameRange(clip, start, stop)


def _by_time(clip: ClipRecord, clock: Clock, name: str, first: str, last: str) -> FrameRange:
    """Return the frames at start ≤ time < end, and at least the frame that is shown at the start."""
    start = _time(clip, clock, first) if first else 0.0
    end = _time(clip, clock, last) if last else np.inf
    _require_order(name, start, end)
    frames = FrameRange(clip, *clock.frames(start, end, clock.rounding))
    if not frames:
        raise SettingsError(f"Nothing was recorded in the range {name:.200}.")
    return frames


def _nearest_frame(clip: ClipRecord, clock: Clock, text: str) -> int:
    """Return the frame that begins nearest to a typed time, since times are printed rounded."""
    time = _time(clip, clock, text)
    frame = int(np.abs(clock.starts - time).argmin())
    is_near = abs(clock.starts[frame] - time) <= clock.ends[frame] - clock.starts[frame] + _PRINTED_TO
    if not is_near and clock.frame_at(time) is None:
        raise SettingsError(f"{clip.name} has a gap in its recording at {shortened(text)}.")
    return frame


def _require_order(name: str, start: float, end: float) -> None:
    if start >= end:
        fault = "reversed" if start > end else "empty"
        raise SettingsError(f"The range {name:.200} is {fault}. Give its start, then a later end.")


def _index(clip: ClipRecord, text: str, most: int) -> int:
    if not text.isdecimal() or float(text) > most:
        raise SettingsError(f"{clip.name} has the frames 0 to {clip.frames - 1}, and no frame {shortened(text)}.")
    return int(float(text))


def _time(clip: ClipRecord, clock: Clock, text: str) -> float:
    time = seconds(text)
    if time is None:
        raise SettingsError(f"{shortened(text)!r} is not a time. {FORMS}.")
    if time > clock.end + _PRINTED_TO:
        length = f"lasts {clock.end:.1f} s" if clock.timed else f"has {count(clip.frames, 'frame')} and no times"
        raise SettingsError(f"{shortened(text)} is past the end of {clip.name}, which {length}.")
    return time


def names_in(within: Within) -> list[str] | None:
    """Return what the user gave as ``within`` as a list of texts, or None if it was left out."""
    if within is None:
        return None
    is_one = isinstance(within, str) or not isinstance(within, Iterable)
    names: list[Any] = [within] if is_one else list(within)
    if not names or not all(isinstance(name, str | os.PathLike) for name in names):
        raise SettingsError(
            f"within takes clip names, globs and ranges, not {within!r:.60}. Give cameras and clock time as texts too, "
            "such as '2026-03-01T22:00/2026-03-02T06:00'."
        )
    return [os.fspath(name) for name in names]


def scope(corpus: Corpus, clips: Sequence[ClipRecord], within: Within, *, missing_ok: bool = False) -> list[FrameRange]:
    """Return the ranges of these clips that a question is limited to. They are disjoint, and in the clips' order.

    Texts of one kind add up, and each kind narrows the others. The kinds are footage, clock time, and each column of
    the metadata. With ``missing_ok``, a text that matches nothing is no error.
    """
    names = names_in(within)
    ranges = [FrameRange.whole(clip) for clip in clips]
    if names is None:
        return ranges
    position = {clip.name: number for number, clip in enumerate(clips)}
    by_kind = defaultdict[str, list[FrameRange]](list)
    intervals = []
    for name in names:
        kind, meant = _meaning(corpus, name, missing_ok)
        if isinstance(meant, ClockInterval):
            intervals.append(meant)
            continue
        usable = [frames for frames in meant if frames.clip.name in position]
        if not usable and not missing_ok:
            raise SettingsError(f"within={name!r:.200} matches only clips that are damaged or not yet embedded.")
        by_kind[kind] += usable

    for chosen in by_kind.values():
        ranges = shared_ranges(ranges, united(chosen))
    if not ranges and clips and not missing_ok:
        raise SettingsError(f"No footage is within all of {short_list(names)}. Leave one of them out.")
    if intervals:
        ranges = _on_clock(corpus, ranges, intervals, missing_ok)
    return sorted(united(ranges), key=lambda frames: position[frames.clip.name])


def _meaning(corpus: Corpus, name: str, missing_ok: bool) -> tuple[str, list[FrameRange] | ClockInterval]:
    """Return a text's kind, and what it means. The name of a clip or a folder comes before any other reading."""
    is_footage = _names_footage(corpus, name)
    column, sign, _ = (part.strip() for part in name.partition("="))
    kind = column if sign and not is_footage and column != _CAMERA else _FOOTAGE
    try:
        interval = None if is_footage else clock_interval(name)
        return kind, interval or _ranges_meant(corpus, name)
    except SettingsError:
        if missing_ok:
            return kind, []
        raise


def _names_footage(corpus: Corpus, name: str) -> bool:
    """Return whether a text is a range, or names clips. A folder of one day's files means that day, on every camera."""
    if _PLACE.fullmatch(name):
        return True
    clips = corpus.names.meant(name) or corpus.names.in_folder(name)
    if not re.fullmatch(r"\d{4}-\d\d-\d\d", name):
        return bool(clips)
    starts = [starts_of(corpus).get(clip.name) for clip in clips]
    return any(start is None or start.date_and_time.date().isoformat() != name for start in starts)


def _ranges_meant(corpus: Corpus, name: str) -> list[FrameRange]:
    """Return the ranges that a name or a glob means. Either may end in a range, which holds for each of its clips."""
    match = _PLACE.fullmatch(name)
    if match and corpus.names.matching(match[1]) and not corpus.names.matching(name):
        # Trying each of thousands of ranges as a glob would go through all the names for each.
        return [named(corpus, f"{clip.name}{match[2]}{match[3]}") for clip in corpus.names.matching(match[1])]
    clips = corpus.names.meant(name) if match else clips_meant(corpus, name)
    if clips:
        return [FrameRange.whole(clip) for clip in clips]
    clip_name = name
    if match:
        clip_name, sign, place = match.groups()
        clips = clips_meant(corpus, clip_name)
        if clips:
            return [named(corpus, f"{clip.name}{sign}{place}") for clip in clips]
    column, sign, _ = clip_name.partition("=")
    if sign:
        values = {text_of(metadata_of(corpus, clip).get(column.strip(), "")) for clip in corpus.clips}
        raise SettingsError(
            f"within={name!r:.200} matches no clip. The values are {short_list(sorted(values - {''}))}."
        )
    cameras = [camera.name for camera in cameras_of(corpus)]
    hint = corpus.names.hint(clip_name) or suggestion(clip_name, cameras) or " `slowsight status` lists them."
    raise SettingsError(
        f"within={name!r:.200} matches no clip.{hint} Nor is it a folder, or one of the cameras: {short_list(cameras)}."
    )


def clips_meant(corpus: Corpus, name: str) -> list[ClipRecord]:
    """Return the clips of a name, a glob, a camera, a source's folder or ``COLUMN=VALUE``. There may be none.

    Raise for a column that the metadata lacks, and for an unknown camera in ``camera=NAME``.
    """
    clips = corpus.names.matching(name) or _of_glob_and_camera(corpus, name) or corpus.names.in_folder(name)
    column, sign, value = (part.strip() for part in name.partition("="))
    if clips or not sign:
        return clips
    if column == _CAMERA and cameras_named(corpus, value):
        return _clips_of_camera(corpus, value)
    if column == _CAMERA and column not in metadata_columns(corpus):
        raise unknown_camera(corpus, value)
    return clips_with(corpus, column, value)


def _of_glob_and_camera(corpus: Corpus, name: str) -> list[ClipRecord]:
    """Return the clips that a text means as a glob, and as a camera. A name that the user gave a camera is no glob."""
    is_given = any(source.camera == name for source in corpus.sources)
    of_glob = [] if is_given else corpus.names.meant(name)
    return list({clip.name: clip for clip in of_glob + _clips_of_camera(corpus, name)}.values())


def _clips_of_camera(corpus: Corpus, name: str) -> list[ClipRecord]:
    return [clip for camera in cameras_named(corpus, name) for clip in camera.clips]


def _on_clock(
    corpus: Corpus, ranges: list[FrameRange], intervals: list[ClockInterval], missing_ok: bool
) -> list[FrameRange]:
    """Return the parts of some ranges that lie in any interval. Only the clips at its edges have their times read."""
    starts = starts_of(corpus)
    clips = list({frames.clip.name: frames.clip for frames in ranges}.values())
    known = [clip for clip in clips if clip.name in starts]
    by_zone = defaultdict[tzinfo | None, list[ClipRecord]](list)
    for clip in known:
        by_zone[starts[clip.name].zone].append(clip)
    inside = []
    for zone, in_zone in by_zone.items():
        for interval in intervals:
            inside += _frames_during(corpus, in_zone, zone, interval)
    found = shared_ranges(ranges, united(inside))
    if missing_ok:
        return found

    lacking = short_list([clip.name for clip in clips if clip.name not in starts])
    if not known:
        raise SettingsError(f"An interval of clock time needs a clock, and {lacking} had none. {NO_CLOCK_REMEDY}")
    if lacking:
        log.warning("Left out, for lack of a clock: %s. %s", lacking, NO_CLOCK_REMEDY)
    if not found:
        first = min((starts[clip.name] for clip in known), key=lambda start: start.moment)
        last = max(starts[clip.name].moment + clip.duration for clip in known)
        raise SettingsError(
            f"Nothing was recorded in that interval of clock time. The footage runs from "
            f"{first.date_and_time:%Y-%m-%d %H:%M:%S} to "
            f"{reading_at(last, first.zone):%Y-%m-%d %H:%M:%S}. `slowsight status` says which clock was taken."
        )
    warn_of_overlaps(corpus, {frames.clip.name: frames.clip for frames in found}.values())
    return found


def _frames_during(
    corpus: Corpus, clips: list[ClipRecord], zone: tzinfo | None, interval: ClockInterval
) -> list[FrameRange]:
    """Return the frames that lie in an interval, of clips whose clocks are in one zone."""
    if interval.has_zone and zone is None:
        raise SettingsError(
            f"The interval has a time zone, and the clock of {short_list([clip.name for clip in clips], 3)} has none. "
            "Leave the zone out of the interval, or ingest with `timezone`."
        )
    starts = np.array([starts_of(corpus)[clip.name].moment for clip in clips])
    ends = starts + [clip.duration for clip in clips]
    ranges = []
    for first, last in interval.moments(zone, starts.min(), ends.max()):
        for number in np.flatnonzero((ends > first) & (starts + SAME_TIME < last)):
            clip = clips[number]
            if first <= starts[number] and ends[number] <= last:
                ranges.append(FrameRange.whole(clip))
            else:
                clock = corpus.clock(clip)
                frames = clock.frames(max(first - starts[number], 0), last - starts[number], clock.rounding)
                ranges.append(FrameRange(clip, *frames))
    return ranges


def by_clip(ranges: Iterable[FrameRange]) -> list[list[FrameRange]]:
    """Group neighbouring ranges of one clip."""
    return [list(same_clip) for _, same_clip in groupby(ranges, lambda frames: frames.clip.name)]
