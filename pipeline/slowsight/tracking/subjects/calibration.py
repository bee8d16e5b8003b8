"""Learning each arena from a few frames: the scale to search it at, its background, and the looks of its subjects."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from slowsight.readers.recording import Box, Canvas, Pixels
from slowsight.sources.errors import UnreadableError
from slowsight.tracking.subjects import background, candidates, spots
from slowsight.tracking.subjects.arena import Arena
from slowsight.tracking.subjects.blobs import pixels_of
from slowsight.tracking.subjects.camera import Landmarks, camera_moves, shifted
from slowsight.tracking.subjects.contrast import MOST_BLOCKS, contrast
from slowsight.tracking.subjects.crops import reduced
from slowsight.tracking.subjects.guidance import Guidance
from slowsight.tracking.subjects.looks import Look


@dataclass(frozen=True)
class ScaleRule:
    """How far frames are reduced before they are searched. All sizes are in the pixels of the reduced frame."""

    # Subjects are first looked for in a picture of about this side,
    first_side: int = 256
    # whose shorter side is at least this.
    first_shortest_side: int = 8
    # Once subjects are known, frames are reduced until the thinnest body is only just this thick,
    thickness: int = 7
    # or, to bring the picture down to this many pixels, until it is this thick,
    ample_pixels: int = 2**19
    least_thickness: int = 3
    # as long as the shorter side is at least this.
    shortest_side: int = 16
    # No picture with more pixels than this is searched, which bounds the time and memory.
    most_pixels: int = 2**21
    # An arena borrows the others' looks if their usual subject has more than this many times the area of its own.
    borrowing_ratio: int = 3


SCALE = ScaleRule()


class _Footage(NamedTuple):
    """What one arena is learned from. If the user pointed at subjects, that was in the last canvas."""

    canvases: Sequence[Canvas]
    box: Box
    subjects: int
    guidance: Guidance


class _Measured(NamedTuple):
    """An arena, the contrast of each frame, and the user's points in the reduced frame."""

    arena: Arena
    contrasts: Pixels
    pointed: Pixels


def calibrate(canvases: Sequence[Canvas], boxes: Sequence[Box], subjects: int, guidance: Guidance) -> list[Arena]:
    """Return an arena for each box. One whose subjects never move, or seem far too small, borrows the others' looks."""
    footages = [_Footage(canvases, box, subjects, guidance) for box in boxes]
    arenas = [_calibrate_alone(footage) for footage in footages]
    occupied = sorted((arena.looks for arena in arenas if arena.looks), key=lambda looks: looks[0].area)
    if not occupied:
        return arenas
    usual = occupied[len(occupied) // 2]

    calibrated = []
    for footage, arena in zip(footages, arenas, strict=True):
        if not arena.looks or arena.looks[0].area < usual[0].area / SCALE.borrowing_ratio:
            empty = _empty_arena(footage, _factor_for(usual, footage.box), usual).arena
            still = spots.like(empty, usual[0], any_size=False)[:subjects]
            arena = replace(empty, background=spots.painted_over(empty.background, still), looks=usual)
        calibrated.append(arena)
    return calibrated


def check_camera(canvases: Sequence[Canvas], boxes: Sequence[Box]) -> None:
    """Refuse footage whose camera moves, judged in the part of the picture that the boxes span."""
    box = _bounding_box(boxes)
    frames = np.stack([reduced(canvas, box, _first_factor(box)) for canvas in canvases])
    if camera_moves(frames):
        raise UnreadableError(
            "its camera moves, or its whole scene changes, and `follow` needs a fixed background; leave `follow` "
            "out, crop to a part that stays, or give positions with `tracks`"
        )


def _bounding_box(boxes: Sequence[Box]) -> Box:
    top = min(top for top, _, _, _ in boxes)
    left = min(left for _, left, _, _ in boxes)
    bottom = max(top + height for top, _, height, _ in boxes)
    right = max(left + width for _, left, _, width in boxes)
    return top, left, bottom - top, right - left


def _first_factor(box: Box) -> int:
    """Return the reduction at which subjects of unknown size are first looked for."""
    _, _, height, width = box
    factor = round(math.sqrt(height * width) / SCALE.first_side)
    return max(1, min(factor, _shorter_side(box) // SCALE.first_shortest_side))


def _finest_factor(box: Box) -> int:
    """Return the least reduction that is allowed."""
    _, _, height, width = box
    return math.ceil(math.sqrt(height * width / SCALE.most_pixels))


def _factor_for(looks: Sequence[Look], box: Box) -> int:
    """Return the reduction that suits the thinnest subject."""
    _, _, height, width = box
    thickness = min(look.thickness for look in looks)
    for_speed = min(math.ceil(math.sqrt(height * width / SCALE.ample_pixels)), int(thickness / SCALE.least_thickness))
    factor = min(max(int(thickness / SCALE.thickness), for_speed), _shorter_side(box) // SCALE.shortest_side)
    return max(_finest_factor(box), factor)


def _blocks_for(looks: Sequence[Look], box: Box) -> int:
    """Return the number of blocks of light a side, such that each is at least as large as any subject."""
    longest = max((look.length for look in looks), default=1)
    return int(np.clip(_shorter_side(box) / longest, 1, MOST_BLOCKS))


def _shorter_side(box: Box) -> int:
    _, _, height, width = box
    return min(height, width)


def _calibrate_alone(footage: _Footage) -> Arena:
    """Look closer and closer until subjects show, and then look again at the scale that suits them."""
    finest = _finest_factor(footage.box)
    arena = _calibrate_at(footage, _first_factor(footage.box), ())
    while not arena.looks:
        if arena.factor <= finest:
            return arena
        arena = _calibrate_at(footage, max(arena.factor // 2, finest), ())

    suitable = _factor_for(arena.looks, footage.box)
    if suitable == arena.factor and _blocks_for(arena.looks, footage.box) == arena.blocks:
        return arena
    return _calibrate_at(footage, suitable, arena.looks)


def _empty_arena(footage: _Footage, factor: int, known: Sequence[Look]) -> _Measured:
    """Return an arena with no looks yet. The scene is where it lies in the middle frame."""
    blocks = _blocks_for(known, footage.box)
    frames = np.stack([reduced(canvas, footage.box, factor) for canvas in footage.canvases])
    middle = frames[len(frames) // 2]
    landmarks = Landmarks(middle)
    nudges = [landmarks.nudge(frame, contrast(frame, middle, blocks)) for frame in frames]
    for frame, nudge in zip(frames, nudges, strict=True):
        if nudge.any():
            frame[:] = shifted(frame, -nudge)
    empty_scene, median, noise = background.estimate(frames, blocks)
    for frame in frames:
        frame[:] = contrast(frame, empty_scene, blocks)
    arena = Arena(footage.box, factor, blocks, empty_scene, median, noise, footage.guidance.zone)
    pointed = arena.to_reduced(footage.guidance.points_in(footage.box)) - nudges[-1][::-1]
    return _Measured(arena, frames, pointed)


def _calibrate_at(footage: _Footage, factor: int, known: Sequence[Look]) -> Arena:
    """Return the arena at one reduction, largest subject first. If it shows none, it keeps the ``known`` looks."""
    arena, contrasts, pointed = _empty_arena(footage, factor, known)
    subjects = footage.subjects
    seen = candidates.travellers(arena, contrasts, subjects, pointed)

    # What seems to travel may be only the limbs or the outline of a spot that stirs.
    stirring = spots.stirring(arena, contrasts, seen[0].threshold) if seen else []
    apart = [candidate for candidate in seen if not any(spot.holds(candidate) for spot in stirring)]
    if len(pointed):
        last_seen = [candidate for candidate in apart if candidate.frame == len(contrasts) - 1]
        unexplained = [position for position in pointed if not any(each.is_at(position) for each in last_seen)]
        still = [spot for spot in (spots.at(arena, position) for position in unexplained) if spot]
    else:
        passing = [candidate for candidate in apart if candidate.stays < len(contrasts) / 2]
        still = stirring[: subjects - candidates.usual_count(passing)]
    travelling = [candidate for candidate in seen if not any(spot.holds(candidate) for spot in still)]
    looks = candidates.looks_of(travelling, subjects - len(still), factor)

    arena = replace(arena, background=spots.painted_over(arena.background, still))
    lacking = subjects - len(looks) - len(still)
    if looks and lacking:
        alike = spots.like(arena, looks[0], any_size=True)[:lacking]
        arena = replace(arena, background=spots.painted_over(arena.background, alike))
        still += alike
    looks += [_look_of_spot(spot, arena) for spot in still]
    if not looks:
        return replace(arena, looks=known)
    looks.sort(key=lambda look: -look.area)
    unseen = [replace(looks[len(looks) // 2], is_still=False)] * (subjects - len(looks))
    return replace(arena, looks=looks + unseen)


def _look_of_spot(spot: spots.Spot, arena: Arena) -> Look:
    """Return the look of a spot, against the background that it has been painted out of."""
    floor = float(np.median(arena.background[pixels_of(spot.candidate.points)]))
    return replace(candidates.look_of([spot.candidate], arena.factor), floor=floor, is_still=True)
