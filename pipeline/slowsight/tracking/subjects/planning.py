"""Making a recording's plan: by calibrating its arenas, or by reading its track file and checking that it fits."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import shapely

from slowsight.readers import reading, samples
from slowsight.readers.recording import Box, Recording, spread
from slowsight.readers.samples import SampledFrames
from slowsight.settings.reading import Options, Subjects
from slowsight.sources.errors import UnreadableError
from slowsight.sources.sources import Source
from slowsight.tracking import track_files
from slowsight.tracking.subjects import calibration, misses
from slowsight.tracking.subjects.arena import Arena
from slowsight.tracking.subjects.blobs import LENGTH
from slowsight.tracking.subjects.guidance import Guidance
from slowsight.tracking.subjects.plan import CuttingPlan
from slowsight.tracking.track_files import Tracks


@dataclass(frozen=True)
class PlanningRule:
    """How many frames a plan is made from, and how wide its crops are."""

    # Frames that are sampled to calibrate arenas.
    samples: int = 32
    # Frames that are sampled to check a track file. A video with fewer keyframes than this may be decoded twice.
    enough_samples: int = 24
    # With fewer keyframes than this, calibrating from them is not even tried.
    fewest_samples: int = 5
    # Lengths of the largest subject. A crop is this wide.
    crop_width: float = 2.4
    # A share of the picture's shorter side. The crop of a subject of unknown size is this wide.
    unknown_crop_width: float = 0.25


PLANNING = PlanningRule()


class Prepared(NamedTuple):
    """A plan, the frames that it was made from, and the track file if there is one."""

    plan: CuttingPlan
    samples: SampledFrames
    tracks: Tracks | None = None


def prepare(source: Source, recording: Recording, options: Options, pulse: Callable[[], None]) -> Prepared:
    """Return the plan for cutting out a recording's subjects. ``pulse`` is called often, and may raise to stop."""
    subjects = options.subjects
    assert subjects
    if subjects.tracks:
        return _from_track_file(source, recording, options, subjects, pulse)
    return _by_following(source, recording, options, subjects, pulse)


def _by_following(
    source: Source, recording: Recording, options: Options, subjects: Subjects, pulse: Callable[[], None]
) -> Prepared:
    per_arena = subjects.follow or 1
    guidance = Guidance(subjects.point_frame, dict(subjects.point_at), subjects.search_zone)
    sampled = samples.sample(recording, options, PLANNING.samples, pulse)
    _check_guidance(guidance, options, sampled)
    has_few_keyframes = _has_few_keyframes(source, sampled)
    sampled = _with_pointed_frame(sampled, guidance, recording, options, pulse)
    arenas = []
    if not has_few_keyframes or len(sampled.numbers) >= PLANNING.fewest_samples:
        arenas = _calibrate(sampled, options, per_arena, guidance)
    if has_few_keyframes and not _shows_just_the_subjects(arenas, sampled, per_arena):
        sampled = samples.sample(recording, options, PLANNING.samples, pulse, thorough=True)
        sampled = _with_pointed_frame(sampled, guidance, recording, options, pulse)
        arenas = _calibrate(sampled, options, per_arena, guidance)

    lengths = [max(look.length for look in arena.looks) for arena in arenas if arena.looks]
    if subjects.subject_width:
        width = subjects.subject_width
    elif lengths:
        width = PLANNING.crop_width * float(np.median(lengths))
    else:
        width = options.size[1]
    names = list(guidance.points) or [str(number) for number in range(per_arena)]
    views = [f"{region}:{name}" if region else name for region in options.views() for name in names]
    plan = CuttingPlan(sampled.size, sampled.window, width, views, arenas, guidance=guidance)
    return Prepared(plan, sampled)


def _boxes(options: Options, sampled: SampledFrames) -> list[Box]:
    return [view.crop or sampled.whole_box for view in options.views().values()]


def _check_guidance(guidance: Guidance, options: Options, sampled: SampledFrames) -> None:
    """Refuse a point or a zone that lies outside what is searched."""
    boxes = _boxes(options, sampled)
    searched = shapely.union_all(
        [shapely.box(x - 0.5, y - 0.5, x + width, y + height) for y, x, height, width in boxes]
    )
    height, width = sampled.size
    where = (
        "the crop or the regions" if boxes != [sampled.whole_box] else f"its picture, {width} wide and {height} high"
    )
    remedy = "give x and then y, in the source's pixels"
    if guidance.zone and not searched.intersects(shapely.Polygon(guidance.zone)):
        raise UnreadableError(f"`search_zone` lies outside {where}; {remedy}")
    for name, (x, y) in guidance.points.items():
        if not searched.intersects(shapely.Point(x, y)):
            raise UnreadableError(f"`point_at` puts {name} at {x:g},{y:g}, which is outside {where}; {remedy}")


def _with_pointed_frame(
    sampled: SampledFrames, guidance: Guidance, recording: Recording, options: Options, pulse: Callable[[], None]
) -> SampledFrames:
    """Return the frames, and last the frame in which the user pointed at the subjects, if there is one."""
    if not guidance.points:
        return sampled
    frames = 0
    with reading.blaming_source(), closing(reading.pulsing(recording, pulse)) as pictures:
        for frames, picture in enumerate(pictures, 1):
            if frames > guidance.frame:
                canvas = samples.canvas_of(picture, recording, options)
                samples.check_size(canvas, sampled.size)
                kept = canvas._replace(values=canvas.values.copy()).windowed(sampled.window)
                return SampledFrames([*sampled.numbers, guidance.frame], [*sampled.canvases, kept], sampled.window)
    raise UnreadableError(
        f"`point_frame` is {guidance.frame:,}, but its last frame is {frames - 1:,}; give an earlier one"
    )


def _has_few_keyframes(source: Source, sampled: SampledFrames) -> bool:
    return source.kind == "video" and len(sampled.numbers) < PLANNING.enough_samples


def _calibrate(sampled: SampledFrames, options: Options, per_arena: int, guidance: Guidance) -> list[Arena]:
    boxes = _boxes(options, sampled)
    calibration.check_camera(sampled.canvases, boxes)
    return calibration.calibrate(sampled.canvases, boxes, per_arena, guidance)


def _shows_just_the_subjects(arenas: list[Arena], sampled: SampledFrames, per_arena: int) -> bool:
    """Return whether every arena shows all its subjects in every sampled frame, and nothing else in most."""
    if not arenas:
        return False
    counts = [arena.count_subjects(sampled.canvases) for arena in arenas]
    return all(count.min() == np.median(count) == per_arena for count in counts)


def _from_track_file(
    source: Source, recording: Recording, options: Options, subjects: Subjects, pulse: Callable[[], None]
) -> Prepared:
    assert subjects.tracks
    address = track_files.find(subjects.tracks, source.address)
    video_clock = cache(lambda: samples.clock_of(recording, options, pulse))
    tracks = track_files.read(address, source.address, subjects, video_clock)
    sampled = samples.sample(recording, options, PLANNING.enough_samples, pulse)
    tracks.check(None, sampled.size)
    tracks = tracks.within(sampled.size)
    notes = list(tracks.notes)

    length = _body_length(tracks, sampled, subjects.subject_width)
    if not length:
        notes.append("has a subject of unknown size, so its crop is a quarter of the picture; set subject_width")
        length = PLANNING.unknown_crop_width * min(sampled.size) / PLANNING.crop_width
    width = subjects.subject_width or PLANNING.crop_width * length

    evidence = sampled
    if _has_few_keyframes(source, sampled) and _only_other_frames_can_tell(tracks, sampled, length):
        evidence = samples.sample(recording, options, PLANNING.enough_samples, pulse, thorough=True)
    notes += _check_on_subjects(tracks, evidence, length)

    views = [str(number) for number in range(len(tracks.subjects))]
    plan = CuttingPlan(sampled.size, sampled.window, width, views, names=list(tracks.subjects), notes=notes)
    return Prepared(plan, sampled, tracks)


def _body_length(tracks: Tracks, sampled: SampledFrames, crop_width: float | None) -> float:
    """Return the usual length of a subject by its track, its crop's width or the picture, or 0 if none tells."""
    lengths = tracks.poses[..., LENGTH]
    if (lengths > 0).any():
        return float(np.median(lengths[lengths > 0]))
    if crop_width:
        return crop_width / PLANNING.crop_width
    (arena,) = calibration.calibrate(sampled.canvases, [sampled.whole_box], len(tracks.subjects), Guidance())
    if not arena.looks:
        return 0.0
    length = arena.looks[0].length
    if PLANNING.crop_width * length > max(sampled.size):  # What stands out is then part of the scene.
        return 0.0
    return length


def _only_other_frames_can_tell(tracks: Tracks, sampled: SampledFrames, length: float) -> bool:
    """Return whether the keyframes cannot show that the positions miss, though frames from all over could."""
    if misses.can_tell(tracks.poses, sampled.numbers, length):
        return False
    return misses.can_tell(tracks.poses, spread(len(tracks.poses), PLANNING.enough_samples), length)


def _check_on_subjects(tracks: Tracks, sampled: SampledFrames, length: float) -> list[str]:
    """Refuse positions that an offset would put on the subjects. Return a note if they miss in any other way."""
    miss = misses.find(tracks.poses, sampled, length)
    if miss is None:
        return []
    user_keeps_positions = tracks.offset == (0, 0)
    if miss.offset is not None and not user_keeps_positions:
        top, left = np.add(miss.offset, tracks.offset or (0, 0))
        tracks.refuse(
            "has positions that miss the subject by a fixed distance, as those of a cropped analysis do",
            f"set tracks_offset to the top and left of that crop, which is about {top:.0f},{left:.0f}, "
            "or to 0,0 to keep the positions as they are",
        )
    return [
        "has tracked positions that miss what moves in the picture; check them with `slowsight preview`, and "
        "set tracks_offset if they were found in a crop"
    ]
