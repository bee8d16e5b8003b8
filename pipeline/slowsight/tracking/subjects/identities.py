"""Who is who, decided over whole tracklets once all of a recording has been seen.

The tracker keeps each subject in a slot. A tracklet is a stretch in which a slot is surely on one animal. Where
tracklets begin, after a contact, a gap or a seam between two parts, the subjects may have changed slots. Each subject's
looks are learned from its tracklets, and each such junction is settled by looks and by distance, in turn.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from slowsight.readers.recording import Pixels
from slowsight.tracking.subjects.blobs import AREA, LENGTH, LEVEL, PROFILE, X, Y
from slowsight.tracking.subjects.states import ALONE, CLEARANCE, CONTACT, POINT, STEP_X, STEP_Y, TOUCHES, TRACKLET

# A subject's features are its log area, log length and level, and how its ends differ in this many bands.
_BANDS = 3
_FEATURES = 3 + _BANDS
# The tracklet of a slot whose subject is not found, or shares its blob with another.
_NO_TRACKLET = 0


@dataclass(frozen=True)
class IdentityRule:
    """What looks and distance count for. A cost is a negative log likelihood."""

    # Frames. Neighbouring frames repeat each other, so this many count as one view of a subject,
    view_frames: int = 32
    # and a tracklet counts for at most this many views, since a posture or a light may last all through it.
    most_views: float = 3.0
    # The least spread of any feature from view to view. A level is counted in units of this many grey levels.
    least_spread: float = 0.03
    level_unit: float = 100.0
    # The degrees of freedom of a feature's t distribution, which forgives one odd feature.
    degrees_of_freedom: int = 4
    # Rounds of settling the junctions and learning the looks.
    rounds: int = 3
    # The cost of overruling the tracker about a subject, and more for each body length that it kept from the others.
    overruling: float = 2.0
    overruling_per_clearance: float = 10.0
    # Body lengths. A subject may be this far from where it was, plus this much for each frame since,
    reach: float = 0.1
    reach_per_frame: float = 0.1
    # plus this much if it was in a blob with others.
    reach_in_contact: float = 1.0
    # Frames. At a seam, a difference in velocity counts as the distance that it makes in this time.
    seam_frames: int = 4
    # The cost of a distance that is not known, and of two subjects changing places at one jump.
    unknown_distance: float = 5.0
    most_distance_cost: float = 12.0


IDENTITY = IdentityRule()


class Slots(NamedTuple):
    """The slot that one subject is in, from each of some rows on."""

    starts: Pixels
    numbers: Pixels

    @classmethod
    def only(cls, slot: int) -> "Slots":
        return cls(np.array([0]), np.array([slot]))

    def runs(self, start: int, stop: int) -> list[tuple[int, tuple[int, int]]]:
        """Return each run of the subject's rows from ``start`` to ``stop``: its slot, and its start and stop."""
        edges = np.clip(np.append(self.starts, stop), start, stop)
        return [(int(self.numbers[n]), (int(edges[n]), int(edges[n + 1]))) for n in np.flatnonzero(np.diff(edges))]


class _Junction(NamedTuple):
    """A row at which the subjects of some slots may change places."""

    slots: Pixels
    # For each of the slots: the tracklet that begins, and the row at which its subject was likeliest to be confused.
    tracklets: Pixels
    confused_at: Pixels
    # The cost, apart from looks, of the subject of each slot, by row, going on in each slot, by column.
    costs: Pixels


def settle(blocks: Iterable[Pixels], group: range, part_frames: int) -> list[Slots]:
    """Return the slots of each of an arena's subjects, in the order of the user's points if there are any.

    ``group`` holds the numbers of the arena's slots, and ``blocks`` are all their sightings in order, by row and slot.
    """
    subjects = len(group)
    log = _TrackletLog(subjects, part_frames)
    for block in blocks:
        log.add(block)
    views, sums, squares = (np.array(column) for column in zip(*log.totals, strict=True))
    means = sums / np.maximum(views, 1e-9)[:, None]

    # The first examples are the tracklets at the time when even the shortest of them is longest.
    examples = max(log.together, key=lambda tracklets: views[tracklets].min())
    looks = means[examples]
    scatter = (squares - sums * means).sum(axis=0)
    evidence = np.minimum(views, IDENTITY.most_views) * (views[examples].min() > 0)
    for _ in range(IDENTITY.rounds):
        variance = scatter / max(views.sum(), 1) + IDENTITY.least_spread**2
        owners, starts, slots = _through_junctions(log.junctions, means, evidence, looks, variance)
        weights = (owners == np.arange(subjects)[:, None]).astype(float)
        looks = weights @ sums / np.maximum(weights @ views, 1e-9)[:, None]
        scatter = (weights @ squares - weights @ sums * looks).sum(axis=0)

    row, points = log.pointed or (0, np.arange(subjects))
    slots_then = slots[np.searchsorted(starts, row, side="right") - 1]
    by_subject = []
    for numbers in slots.T[np.argsort(points[slots_then])]:
        is_change = np.diff(numbers, prepend=-1) != 0
        by_subject.append(Slots(starts[is_change], group.start + numbers[is_change]))
    return by_subject


def _through_junctions(
    junctions: list[_Junction], means: Pixels, evidence: Pixels, looks: Pixels, variance: Pixels
) -> tuple[Pixels, Pixels, Pixels]:
    """Settle each junction in turn. Return each tracklet's subject, some rows, and the subjects' slots from each on."""
    freedom = IDENTITY.degrees_of_freedom
    owners = np.full(len(means), -1)
    subject_in = np.arange(len(looks))
    starts = [0]
    slots = [subject_in.copy()]
    for junction in junctions:
        subjects = subject_in[junction.slots]
        deviations = (means[junction.tracklets] - looks[subjects, None]) ** 2 / variance
        unlikeness = (freedom + 1) / 2 * np.log1p(deviations / freedom).sum(axis=2)
        _, order = linear_sum_assignment(junction.costs + evidence[junction.tracklets] * unlikeness)
        subject_in[junction.slots[order]] = subjects
        owners[junction.tracklets] = subject_in[junction.slots]
        is_moved = order != np.arange(len(order))
        if is_moved.any():
            starts.append(max(starts[-1], int(junction.confused_at[is_moved].max())))
            slots.append(np.argsort(subject_in))
    owners[_NO_TRACKLET] = -1
    return owners, np.array(starts), np.array(slots)


class _TrackletLog:
    """The tracklets and junctions of an arena's sightings, which it is given in order and does not keep."""

    def __init__(self, subjects: int, part_frames: int) -> None:
        self._part_frames = part_frames
        self._row = 0
        # For each slot: the tracker's count of tracklets, the present tracklet, and its latest sighting.
        self._counts = np.full(subjects, -1.0)
        self._tracklets = np.full(subjects, _NO_TRACKLET)
        self._places = np.full(subjects, np.nan, complex)
        self._steps = np.zeros(subjects, complex)
        self._lengths = np.ones(subjects)
        self._seen_at = np.zeros(subjects)
        # For each slot in a contact: how near it has come to another, and in which row.
        self._clearances = np.full(subjects, np.inf)
        self._nearest_at = np.zeros(subjects, int)
        # For each tracklet: its views, and the sums of their features and of the squares of those.
        self.totals = [(0.0, np.zeros(_FEATURES), np.zeros(_FEATURES))]
        self.junctions: list[_Junction] = []
        # The tracklets of all the slots, after each junction.
        self.together = [self._tracklets.copy()]
        # The row in which the user pointed, and the number of the point in each slot.
        self.pointed: tuple[int, Pixels] | None = None

    def add(self, block: Pixels) -> None:
        """Take the next sightings, by row and slot."""
        rows = self._row + np.arange(len(block))
        counts = np.nan_to_num(block[..., TRACKLET], nan=-1)
        is_seam = rows % self._part_frames == 0
        is_change = (np.diff(counts, axis=0, prepend=self._counts[None]) != 0) | is_seam[:, None]
        is_edge = is_change.any(axis=1) | (rows % IDENTITY.view_frames == 0)
        is_edge[0] = True
        for start, stop in pairwise([*np.flatnonzero(is_edge), len(block)]):
            if is_change[start].any():
                self._begin(block[start], is_change[start], is_seam[start])
            self._go_on(block[start:stop])
        self._counts = counts[-1]

        is_pointed = block[..., POINT].any(axis=1)
        if not self.pointed and is_pointed.any():
            self.pointed = int(rows[is_pointed][0]), block[is_pointed][0, :, POINT]

    def _begin(self, sightings: Pixels, is_change: Pixels, is_seam: bool) -> None:
        """End the tracklets of the slots that change in this row, begin their next ones, and note the junction."""
        begins = is_change & (sightings[:, CONTACT] < TOUCHES)
        self._tracklets[is_change] = _NO_TRACKLET
        slots = np.flatnonzero(self._tracklets == _NO_TRACKLET)
        self._tracklets[begins] = len(self.totals) + np.arange(begins.sum())
        self.totals += [self.totals[_NO_TRACKLET]] * int(begins.sum())
        if not (begins.any() or is_seam):
            return

        was_in_contact = np.isfinite(self._clearances[slots]) & (not is_seam)
        frames_unseen = self._row - 1 - self._seen_at[slots]
        reach = IDENTITY.reach + IDENTITY.reach_per_frame * frames_unseen + IDENTITY.reach_in_contact * was_in_contact
        places = sightings[slots, X] + 1j * sightings[slots, Y]
        distances = np.abs(self._places[slots, None] - places)
        if is_seam:
            steps = sightings[slots, STEP_X] + 1j * sightings[slots, STEP_Y]
            distances += IDENTITY.seam_frames * np.abs(self._steps[slots, None] - steps)
        distances /= (reach * self._lengths[slots])[:, None]
        costs = np.nan_to_num(2 * np.log1p(distances**2), nan=IDENTITY.unknown_distance)
        if not is_seam:
            clearances = np.where(was_in_contact, self._clearances[slots], 0)
            overruling = IDENTITY.overruling + IDENTITY.overruling_per_clearance * clearances
            costs = np.minimum(costs, IDENTITY.most_distance_cost) + overruling[:, None] * (1 - np.eye(len(slots)))
            confused_at = np.where(was_in_contact, self._nearest_at[slots], self._row)
        else:
            confused_at = np.full(len(slots), self._row)
        self.junctions.append(_Junction(slots, self._tracklets[slots], confused_at, costs))
        self.together.append(self._tracklets.copy())
        self._clearances[begins | is_seam] = np.inf

    def _go_on(self, sightings: Pixels) -> None:
        """Take some rows in which no slot changes."""
        for slot in np.flatnonzero(~np.isnan(sightings[-1, :, X])):
            seen = sightings[:, slot].astype(float)
            self._places[slot] = complex(seen[-1, X], seen[-1, Y])
            self._steps[slot] = complex(seen[-1, STEP_X], seen[-1, STEP_Y])
            self._lengths[slot] = seen[-1, LENGTH]
            self._seen_at[slot] = self._row + len(seen) - 1
            if seen[:, CLEARANCE].min() < self._clearances[slot]:
                self._clearances[slot] = seen[:, CLEARANCE].min()
                self._nearest_at[slot] = self._row + seen[:, CLEARANCE].argmin()
            alone = seen[seen[:, CONTACT] == ALONE]
            if len(alone):
                share = len(alone) / IDENTITY.view_frames
                features = _features(alone)
                views, sums, squares = self.totals[self._tracklets[slot]]
                self.totals[self._tracklets[slot]] = (
                    views + share,
                    sums + share * features,
                    squares + share * features**2,
                )
        self._row += len(sightings)


def _features(sightings: Pixels) -> Pixels:
    """Return the mean features of some sightings. None depends on which end is the head."""
    sizes = np.log(sightings[:, [AREA, LENGTH]])
    ends = np.abs(sightings[:, -PROFILE : _BANDS - PROFILE])
    features: Pixels = np.column_stack([sizes, sightings[:, LEVEL] / IDENTITY.level_unit, ends]).mean(axis=0)
    return features
