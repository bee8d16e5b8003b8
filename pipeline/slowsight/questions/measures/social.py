"""When a subject is near another, faces it, and follows it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.pairs import relation
from slowsight.questions.measures.animal import Animal


class Company(NamedTuple):
    """A subject among the others of its arena, in each frame. Any one of them is enough."""

    distance: Array  # To the nearest, in pixel widths. It is NaN unless the subject and another were found.
    is_near: Array
    is_facing: Array
    is_following: Array


def company_of(animal: Animal, others: Sequence[Animal]) -> Company:
    thresholds = animal.thresholds
    frames = animal.clip.frames
    nearest = np.full(frames, np.nan, np.float32)
    is_near, is_facing, is_following = np.zeros((3, frames), bool)
    poses = _smoothed_poses(animal)
    for other in others:
        pair = relation(poses, _smoothed_poses(other), animal.clip.reading.pixel_aspect)
        # Both subjects get the same threshold, so that each is near the other for the same time.
        scale = animal.setting.px_per_cm, (animal.body_length + other.body_length) / 2
        faces = np.abs(pair.bearing) <= math.radians(thresholds.facing_within)
        is_behind = np.abs(pair.other_bearing) > math.pi / 2
        is_in_reach = pair.distance <= thresholds.following_within.pixels(*scale)
        np.fmin(nearest, pair.distance, out=nearest)
        is_near |= pair.distance <= thresholds.near.pixels(*scale)
        is_facing |= faces
        is_following |= faces & is_behind & is_in_reach & ~animal.is_slow & ~other.is_slow
    is_known = ~np.isnan(nearest)
    steady = [_without_flicker(animal, mask) & is_known for mask in (is_near, is_facing, is_following)]
    return Company(nearest, *steady)


def _smoothed_poses(animal: Animal) -> Array:
    poses = animal.poses.copy()
    poses[:, :2] = animal.path.xy
    return poses


def _without_flicker(animal: Animal, is_chosen: Array) -> Array:
    """Fill the brief breaks between chosen frames, and then drop the brief runs of them."""
    flicker = animal.thresholds.flicker
    is_break = animal.lasting(animal.is_found & ~is_chosen, flicker)
    return animal.lasting(animal.is_found & ~is_break, flicker)
