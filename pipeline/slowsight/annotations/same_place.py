"""Which of a recording's clips shows the region or the animal that was labelled. Names and numbers play no part."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slowsight.annotations.fingerprints import Fingerprint, Values
from slowsight.annotations.time_maps import Mask, Passage, coinciding, confirmed, times_of
from slowsight.core.clock import Clock
from slowsight.core.intervals import Intervals
from slowsight.readers.recording import Box
from slowsight.store.records import ClipRecord


@dataclass(frozen=True)
class PlaceRule:
    """When a place counts as the same."""

    # The share of their union that two regions have in common. Each half of a region that was split has 0.5.
    least_overlap: float = 0.6
    # The share of the smaller of two crops of a whole picture that the other must show.
    least_shown: float = 0.5
    # Body lengths. Two trackers put an animal's centre this near, and two animals are seldom so close.
    reach: float = 0.4
    # A subject is the labelled animal only where every other subject is this many times as far away.
    margin: float = 2.0
    # Seconds. An animal that stays in the labelled animal's place for less time is only passing.
    shortest_stay: float = 1.0
    # Seconds. A track that strays for no longer, to where no other subject is, has only wavered.
    longest_waver: float = 0.2
    # Crop widths. This stands in for the body length where a track has only one point.
    usual_length: float = 0.4


RULE = PlaceRule()


def same_region(old: ClipRecord, clips: Sequence[ClipRecord]) -> list[ClipRecord]:
    """Return the clips that show the old clip's part of the picture best, if any shows it well enough."""
    regions = [clip for clip in clips if not clip.has_track]
    overlaps = [_overlap(old, clip) for clip in regions]
    best = max(overlaps, default=0.0)
    if best == 0:
        return []
    return [clip for clip, overlap in zip(regions, overlaps, strict=True) if overlap == best]


def _overlap(old: ClipRecord, new: ClipRecord) -> float:
    """Return the share of their union that two clips have in common, or 0 if they are not one place."""
    old_top, old_left, old_height, old_width = _box(old)
    top, left, height, width = _box(new)
    rows = min(old_top + old_height, top + height) - max(old_top, top)
    columns = min(old_left + old_width, left + width) - max(old_left, left)
    shared = max(rows, 0) * max(columns, 0)
    old_area = old_height * old_width
    area = height * width
    overlap = shared / (old_area + area - shared)
    if old.reading.view is not None or new.reading.view is not None:
        is_same = overlap >= RULE.least_overlap
    else:
        is_same = shared >= RULE.least_shown * min(old_area, area)
    return overlap if is_same else 0.0


def _box(clip: ClipRecord) -> Box:
    """Return the part of the source's picture that a clip shows."""
    if clip.reading.crop:
        return clip.reading.crop
    height, width = clip.reading.source_size or clip.shape[:2]
    return 0, 0, height, width


def same_subject(old: Fingerprint, subjects: Sequence[Fingerprint], passage: Passage) -> list[Intervals]:
    """Return, for each new subject, the old times at which it is the old clip's animal. Trackers swap animals."""
    distances = _distances(old, subjects, passage)
    reach = RULE.reach * _body_length(old)
    is_animal = np.array([_is_nearest(distances, number, reach) for number in range(len(subjects))])
    shortest_stay = min(RULE.shortest_stay, old.clock.end / 2)

    times = []
    for number in range(len(subjects)):
        is_another = is_animal.any(axis=0) & ~is_animal[number]
        is_far = _without_wavers(distances[number] > reach, old.clock)
        frames = Intervals.from_mask(confirmed(is_animal[number], is_another | is_far))
        stays = times_of(old.clock, frames).drop(shortest_stay)
        times.append(stays & passage.times)
    return times


def _distances(old: Fingerprint, subjects: Sequence[Fingerprint], passage: Passage) -> Values:
    """Return how far each subject is from the old animal in each old frame. It is NaN outside the passage."""
    new_frames = coinciding(passage.to_new(old.clock.starts), subjects[0].clock.starts)
    is_shown = (new_frames >= 0) & passage.times.contains(old.clock.starts)
    distances = np.full((len(subjects), len(old.clock)), np.nan)
    for number, subject in enumerate(subjects):
        for track in (subject.track, subject.unplaced_track):  # A subject that the user has placed is the same animal.
            offsets = track[new_frames[is_shown], :2] - old.track[is_shown, :2]
            distances[number, is_shown] = np.fmin(distances[number, is_shown], np.hypot(offsets[:, 0], offsets[:, 1]))
    return distances


def _is_nearest(distances: Values, number: int, reach: float) -> Mask:
    """Return the frames in which one subject is within reach, and clearly nearer than the others."""
    distance = distances[number]
    others = np.delete(distances, number, axis=0)
    has_rival = (others <= RULE.margin * distance).any(axis=0)
    return np.asarray((distance <= reach) & ~has_rival)


def _without_wavers(is_far: Mask, clock: Clock) -> Mask:
    """Return the frames in which a track is far away for more than a moment."""
    has_left = is_far.copy()
    for start, stop in Intervals.from_mask(is_far):
        if clock.ends[stop - 1] - clock.starts[start] <= RULE.longest_waver:
            has_left[start:stop] = False
    return has_left


def _body_length(subject: Fingerprint) -> float:
    lengths = subject.track[:, 2]
    if (lengths > 0).any():
        return float(np.median(lengths[lengths > 0]))
    assert subject.clip.reading.subject_width
    return RULE.usual_length * subject.clip.reading.subject_width
