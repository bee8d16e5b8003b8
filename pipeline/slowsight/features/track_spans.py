"""The parts that tracks give over several spans of time: travel, the nearest other subject, and nodes.

None of them depends on where the subject is, on which way it faces, or on the size of the picture.
"""

import re
from collections.abc import Collection, Mapping

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.pairs import relation
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.paths import companions
from slowsight.corpus.ranges import FrameRange
from slowsight.features.linear import Description
from slowsight.features.parts import COMPANION, GESTURE, POSTURE, PURSUIT, TRAVEL, Part, family_of, node_of
from slowsight.features.spans import SPANS, Spans, scaled
from slowsight.store.records import ClipRecord

_POSE_FIELDS = 4  # x, y, length and heading.
_SIDES = {"left": "right", "Left": "Right", "LEFT": "RIGHT", "L": "R", "l": "r"}


def span_parts(corpus: Corpus, clip: ClipRecord, numbers: Array, parts: Collection[Part]) -> Description:
    """Return the parts at increasing frame numbers. They are NaN where a subject or a node was not seen."""
    spans = Spans(corpus, clip, numbers)
    poses = corpus.track(spans.wide).astype(float) if clip.has_track else _unseen(spans)
    measures = {}
    if TRAVEL in parts:
        measures[TRAVEL] = _travel(spans, poses)
    if COMPANION in parts or PURSUIT in parts:
        measures |= _companion(corpus, spans, poses)
    of_nodes = [part for part in parts if family_of(part) in (POSTURE, GESTURE)]
    if of_nodes:
        measures |= _nodes(corpus, spans, poses, of_nodes)
    return {part: spans.summary(values).reshape(len(numbers), -1) for part, values in measures.items() if part in parts}


def _unseen(spans: Spans) -> Array:
    return np.full((len(spans.wide), _POSE_FIELDS), np.nan)


def _travel(spans: Spans, poses: Array) -> Array:
    """Return the subject's speed, its forward and sideways speed, its turning, and its length."""
    facing = np.exp(1j * poses[:, 3])
    velocity = spans.velocity(spans.places(poses))
    along_body = velocity * facing.conj()
    speeds = [np.abs(velocity), along_body.real, np.abs(along_body.imag)]
    turning = scaled(np.abs(spans.velocity(facing)), SPANS.turning)
    length = scaled(poses[:, 2] / spans.body_length, SPANS.distance)
    return np.column_stack([scaled(np.column_stack(speeds), SPANS.speed), turning, length])


def _companion(corpus: Corpus, spans: Spans, poses: Array) -> Description:
    """Return how far away the nearest other subject is, how the two face and approach each other, and how it moves.

    Most of that is the same for both. `PURSUIT` changes its sign between them, so it tells who chases whom.
    """
    other, other_velocity, other_turning = _nearest(corpus, spans, poses)
    distance, bearing, other_bearing, alignment = relation(poses, other, spans.wide.clip.reading.pixel_aspect)
    distance = distance / spans.body_length

    # Places in the subject's own axes, in which its head is at a half, and its rear at minus a half.
    other_centre = distance * np.exp(1j * bearing)
    other_head = other_centre + np.exp(1j * alignment) / 2
    other_rear = other_centre - np.exp(1j * alignment) / 2
    gaps = [other_centre, other_head - 0.5, other_rear - 0.5, other_head + 0.5]
    distances = scaled(np.abs(np.column_stack(gaps)), SPANS.distance)
    facings = np.cos(np.column_stack([bearing, other_bearing, alignment]))

    velocity = spans.velocity(spans.places(poses))
    towards = np.exp(1j * np.angle(spans.places(other) - spans.places(poses)))
    approach = (velocity * towards.conj()).real
    other_approach = -(other_velocity * towards.conj()).real
    speeds = [approach, other_approach, np.abs(velocity - other_velocity), np.abs(other_velocity)]
    rates = scaled(np.column_stack(speeds), SPANS.speed)

    # A linear score cannot say "moves fast while near", so those products are given.
    nearness = np.exp(-(distance**2) / 2)
    own_rate = scaled(np.abs(velocity), SPANS.speed)
    while_near = nearness[:, None] * np.column_stack([np.ones(len(poses)), own_rate, rates[:, -1], facings[:, 0]])
    following = rates[:, 0] - rates[:, 1]
    return {
        COMPANION: np.column_stack([distances, facings, rates, scaled(other_turning, SPANS.turning), while_near]),
        PURSUIT: np.column_stack([following, nearness * following]),
    }


def _nearest(corpus: Corpus, spans: Spans, poses: Array) -> tuple[Array, Array, Array]:
    """Return the pose, the velocity and the turning of whichever other subject is nearest in each frame."""
    wide = spans.wide
    nearest = _unseen(spans)
    velocity = np.full(len(wide), np.nan, complex)
    turning = np.full(len(wide), np.nan)
    least = np.full(len(wide), np.inf)
    for clip in companions(corpus, wide.clip):
        other = corpus.track(FrameRange(clip, wide.start, wide.stop)).astype(float)
        distance = np.abs(spans.places(other) - spans.places(poses))
        is_nearer = distance < least
        least[is_nearer] = distance[is_nearer]
        nearest[is_nearer] = other[is_nearer]
        velocity[is_nearer] = spans.velocity(spans.places(other))[is_nearer]
        turning[is_nearer] = np.abs(spans.velocity(np.exp(1j * other[:, 3])))[is_nearer]
    return nearest, velocity, turning


def _nodes(corpus: Corpus, spans: Spans, poses: Array, parts: list[Part]) -> Description:
    """Return how far ahead and how far to either side each node is, and how fast it moves on the body."""
    places = spans.places(corpus.nodes(spans.wide))
    on_body = (places - spans.places(poses)[:, None]) * np.exp(-1j * poses[:, 3:])
    by_node = dict(zip(spans.wide.clip.reading.nodes, on_body.T, strict=True))
    unseen = np.full(len(poses), complex(np.nan, np.nan))
    measures = {}
    for part in parts:
        place = by_node.get(node_of(part), unseen)
        if family_of(part) == POSTURE:
            measures[part] = scaled(np.column_stack([place.real, np.abs(place.imag)]), SPANS.distance)
        else:
            measures[part] = scaled(np.abs(spans.velocity(place))[:, None], SPANS.speed)
    return measures


def sides_swapped(description: Mapping[Part, Array]) -> Description:
    """Return the parts of the nodes that have a twin, such as wingL and wingR, as they are in a mirror."""
    swapped = {}
    for part in description:
        for twin in _possible_twins(part):
            if twin in description:
                swapped[part] = description[twin]
                swapped[twin] = description[part]
    return swapped


def _possible_twins(part: Part) -> list[Part]:
    """Return a node's part with each word or letter that may mean left changed to mean right."""
    node = node_of(part)
    twins = []
    for left, right in _SIDES.items():
        for found in re.finditer(left, node):
            twins.append(f"{family_of(part)}:{node[: found.start()]}{right}{node[found.end() :]}")
    return twins
