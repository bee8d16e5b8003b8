"""When something unusual happened in front of a fixed camera, and where in the picture."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from slowsight.core.arrays import Array
from slowsight.core.clock import SAME_TIME
from slowsight.core.logs import log
from slowsight.core.text import short_list
from slowsight.corpus.bouts import Bout, bout_table
from slowsight.corpus.cameras import camera_of, cameras_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, ranges_by_name, united
from slowsight.corpus.zones import require_zones, zones_of
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.questions.events.blocks import CameraBlocks
from slowsight.questions.events.finding import Findings, Search, find
from slowsight.questions.events.jobs import APPEARANCE, Jobs
from slowsight.questions.events.places import CellEdges
from slowsight.questions.events.things import THINGS
from slowsight.store.records import ClipRecord

_COLUMNS = {
    "event": np.int64,
    "camera": str,
    "score": float,
    "rarity": float,
    "frame": np.int64,
    "time": float,
    **dict.fromkeys(["left", "top", "width", "height"], np.int64),
}
_BLOCKS_IN_TASK = 6
_COMPARED_EVENTS = 2048  # Rarity is estimated from at most this many of a camera's events.

UNFIT_SUBJECT = "it follows a subject, so it has no fixed scene"
UNFIT_CAMERA = "the camera moves"
UNFIT_DROPPED = "its frames were dropped before it was scored in this way"


@dataclass(frozen=True)
class Wanted:
    """Which events to list. The fields are the arguments of `Store.events`."""

    by: str = APPEARANCE
    zone: Sequence[str] = ()
    outside: Sequence[str] = ()
    sensitivity: float = 1.0
    shortest: float = 0.0


class Busy(NamedTuple):
    """A camera's name, its last clip that was searched, and the share of the time that a thing was in each cell."""

    name: str
    clip: ClipRecord
    shares: Array


class Events(NamedTuple):
    """The table of events, the footage that was searched, why any clip is unfit, and where each camera is busy."""

    table: pd.DataFrame
    searched: list[FrameRange]
    unfit: dict[str, str]
    busy: list[Busy]


def events(corpus: Corpus, ranges: Sequence[FrameRange], wanted: Wanted, engine: Engine) -> Events:
    """Find the events in some ranges. Scores that are not stored are computed, and not kept."""
    unfit = {frames.clip.name: UNFIT_SUBJECT for frames in ranges if frames.clip.has_track}
    searches = list(_searches(corpus, ranges, wanted))
    findings: list[Findings] = []
    tasks = (Task(find, corpus=corpus, search=search) for search in searches)
    engine.each(tasks, findings.extend, len(searches), "Finding events")

    moving = {(frames.clip.name, frames.start) for found in findings for frames in found.moving}
    unfit |= {name: UNFIT_CAMERA for name, _ in moving}
    scored = [frames for search in searches for frames in search.ranges]
    searched = united(frames for frames in scored if (frames.clip.name, frames.start) not in moving)
    scored_names = {frames.clip.name for frames in scored}
    for frames in ranges:
        if frames.clip.name not in scored_names and not corpus.has_frames(frames.clip):
            unfit.setdefault(frames.clip.name, UNFIT_DROPPED)
    bouts = [bout for found in findings for bout in found.bouts]
    table = _table(corpus, bouts, wanted.shortest)
    return Events(table, searched, dict(sorted(unfit.items())), _busy(searches, findings))


def watched_ranges(corpus: Corpus, ranges: Sequence[FrameRange], wanted: Wanted) -> list[FrameRange]:
    """Return the ranges whose clips have one of the zones to keep to, if any are given. Raise for an unknown zone."""
    require_zones(corpus, [frames.clip for frames in ranges], [*wanted.zone, *wanted.outside])
    if not wanted.zone:
        return list(ranges)
    watched = [frames for frames in ranges if zones_of(corpus, frames.clip).keys() & set(wanted.zone)]
    cameras = {camera_of(corpus, frames.clip).name for frames in watched}
    on_those_cameras = {frames.clip.name for frames in ranges if camera_of(corpus, frames.clip).name in cameras}
    lacking = sorted(on_those_cameras - {frames.clip.name for frames in watched})
    if lacking:
        log.warning(
            "These clips lack the zone, and were left out: %s. Add the zone within their camera to cover them all.",
            short_list(lacking),
        )
    return watched


def warn_of_unfit(unfit: dict[str, str]) -> None:
    for reason in sorted(set(unfit.values())):
        names = [name for name, own_reason in unfit.items() if own_reason == reason]
        log.warning("Unfit for events, since %s: %s.", reason, short_list(names), extra={"in_result": True})


def _busy(searches: list[Search], findings: list[Findings]) -> list[Busy]:
    last_clips = {search.camera: search.ranges[-1].clip for search in searches if search.ranges}
    by_camera = defaultdict[str, list[Findings]](list)
    for found in findings:
        if found.seconds:
            by_camera[found.camera].append(found)
    cameras = []
    for name, own in sorted(by_camera.items()):
        shares = np.sum([found.busy for found in own], axis=0) / sum(found.seconds for found in own)
        cameras.append(Busy(name, last_clips[name], shares))
    return cameras


# Planning the search


def _searches(corpus: Corpus, ranges: Sequence[FrameRange], wanted: Wanted) -> Iterator[Search]:
    jobs = Jobs(corpus, wanted.by)
    by_clip = ranges_by_name(ranges)
    rule = THINGS.with_sensitivity(wanted.sensitivity)
    for camera, asked in jobs.cameras(ranges):
        job_of = cache(partial(jobs.job, camera))
        for own in _consecutive(camera, asked):
            parts = [part for index in own for part in job_of(index).parts]
            reported = [part.frames & frames for part in parts for frames in by_clip.get(part.frames.clip.name, [])]
            # A thing may begin or end in the block on either side.
            read = [job_of(index) for index in range(camera.around(own[0], 1).start, camera.around(own[-1], 1).stop)]
            watched = None
            if wanted.zone or wanted.outside:
                clips = [part.frames.clip for job in read for part in job.parts]
                watched = {clip.name: _watched_cells(corpus, clip, wanted) for clip in clips}
            yield Search(camera.name, read, [frames for frames in reported if frames], watched, rule)


def _consecutive(camera: CameraBlocks, asked: list[int]) -> list[list[int]]:
    """Gather blocks into runs of a few that follow one another in one sitting."""
    runs: list[list[int]] = []
    for index in asked:
        if runs and len(runs[-1]) < _BLOCKS_IN_TASK and runs[-1][-1] in camera.around(index, 1):
            runs[-1].append(index)
        else:
            runs.append([index])
    return runs


def _watched_cells(corpus: Corpus, clip: ClipRecord, wanted: Wanted) -> Array:
    zones = zones_of(corpus, clip)
    inside = [zones[name] for name in wanted.zone if name in zones] if wanted.zone else None
    outside = [zones[name] for name in wanted.outside if name in zones]
    return CellEdges.of(corpus, clip).watched(inside, outside)


# From the bouts of pieces to the table


def _table(corpus: Corpus, bouts: list[Bout], shortest: float) -> pd.DataFrame:
    by_clip = defaultdict[str, list[Bout]](list)
    for bout in sorted(bouts, key=lambda bout: bout.start_frame):
        by_clip[bout.clip].append(bout)
    rows: list[Bout] = []
    number = 0
    for camera in cameras_of(corpus):
        found = [event for clips in camera.recordings for event in _joined(clips, by_clip)]
        found = [event for event in found if _is_listed(event, shortest)]
        footprints = [np.max([bout.more["footprint"] for _, bout in event], axis=0) for event in found]
        for event, rarity in zip(found, _rarities(footprints), strict=True):
            number += 1
            strongest = max((bout for _, bout in event), key=lambda bout: bout.more["strength"])
            for clip, bout in event:
                box = CellEdges.of(corpus, clip).box(*(bout.more["cells"] or strongest.more["cells"]))
                more = {**bout.more, **box, "event": number, "camera": camera.name, "rarity": rarity}
                rows.append(bout._replace(more=more | {"row": len(rows)}))
    table = bout_table(rows, [*_COLUMNS, "row"]).astype(_COLUMNS)
    return table.sort_values("row", ignore_index=True).drop(columns="row")  # Names need not sort by time.


_Event = list[tuple[ClipRecord, Bout]]  # A bout for each clip that it runs through.


def _joined(recording: list[ClipRecord], by_clip: dict[str, list[Bout]]) -> list[_Event]:
    """Return a recording's events. Bouts that touch are of one event, within a clip and from one clip to the next."""
    found: list[_Event] = []
    runs_on = False
    for clip in recording:
        bouts = _merged(by_clip.get(clip.name, []))
        for bout in bouts:
            if not (runs_on and bout.start_frame == 0):
                found.append([])
            found[-1].append((clip, bout))
        runs_on = bool(bouts) and bouts[-1].stop_frame == clip.frames
    return found


def _merged(bouts: list[Bout]) -> list[Bout]:
    """Make one of a clip's bouts that touch, as those of consecutive pieces do."""
    merged: list[Bout] = []
    for bout in bouts:
        if not merged or bout.start - merged[-1].end > SAME_TIME:
            merged.append(bout)
            continue
        earlier = merged.pop()
        stronger = max(earlier, bout, key=lambda each: each.more["strength"])
        footprint = np.maximum(earlier.more["footprint"], bout.more["footprint"])
        more = {**stronger.more, "footprint": footprint}
        merged.append(earlier._replace(end=bout.end, stop_frame=bout.stop_frame, more=more))
    return merged


def _is_listed(event: _Event, shortest: float) -> bool:
    has_thing = any(bout.more["cells"] for _, bout in event)
    return has_thing and sum(bout.end - bout.start for _, bout in event) >= shortest - SAME_TIME


def _rarities(footprints: list[Array]) -> list[float]:
    """Return one over the number of events that cover each one's cells. Those that are partly alike count partly."""
    if not footprints:
        return []
    unit = np.reshape(footprints, (len(footprints), -1)).astype(np.float32)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    step = int(np.ceil(len(unit) / _COMPARED_EVENTS))
    alike = np.concatenate([((batch @ unit[::step].T) ** 4).sum(axis=1) for batch in np.array_split(unit, step)])
    is_compared = np.arange(len(unit)) % step == 0
    rarities: list[float] = (1 / (1 + step * np.maximum(alike - is_compared, 0))).tolist()
    return rarities
