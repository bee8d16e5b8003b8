"""Who is who, decided over whole tracklets once all of a recording has been seen.

The tracker keeps each subject in a slot. A tracklet is a stretch in which a slot is surely on one animal. Where
tracklets begin, after a contact, a gap or a seam between two parts, the subjects may have changed slots. Each subject's
looks are learned from its tracklets. Each such junction is settled by distance, by the subjects' courses, and by the
looks of the tracklets that follow it.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from slowsight.readers.recording import Pixels
from slowsight.tracking.subjects.blobs import AREA, LENGTH, LEVEL, X, Y
from slowsight.tracking.subjects.courses import COURSE, Courses
from slowsight.tracking.subjects.profiles import PROFILE
from slowsight.tracking.subjects.states import (
    ALONE,
    CLEARANCE,
    CONTACT,
    OVERLAPS,
    POINT,
    STEP_X,
    STEP_Y,
    TOUCHES,
    TRACKLET,
)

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
    # Junctions. Each is settled in the light of at least this many that follow it.
    foresight: int = 64
    # The cost of overruling the tracker about a subject, and more for each body length that it kept from the others.
    overruling: float = 1.0
    overruling_per_clearance: float = 10.0
    # The share of a clearance that counts where subjects overlap, since a split pushes their bodies apart.
    clearance_in_overlap: float = 0.4
    # Body lengths. A subject may be this far from where it was, plus this much for each frame since,
    reach: float = 0.1
    reach_per_frame: float = 0.1
    # plus this much if it was in a blob with others.
    reach_in_contact: float = 1.0
    # Body lengths. A subject that turns up this near to another may have been in one blob with it.
    beside: float = 1.5
    # Frames. At a seam, a difference in velocity counts as the distance that it makes in this time.
    seam_frames: int = 4
    # The cost of a distance that is not known, and of two subjects changing places at one jump.
    unknown_distance: float = 5.0
    most_distance_cost: float = 12.0


IDENTITY = IdentityRule()


class Slots(NamedTuple):
    """The slot that one subject is in, from each of some rows on, and the stretches in which it may be another."""

    starts: Pixels
    numbers: Pixels
    # The start and stop of each stretch, and how much more it would cost for the subject to be another there.
    calls: Sequence[tuple[int, int, float]] = ()

    @classmethod
    def only(cls, slot: int) -> "Slots":
        return cls(np.array([0]), np.array([slot]))

    def margins(self, rows: int) -> Pixels:
        """Return, for each row, how much more it would cost for the subject to be another."""
        margins = np.full(rows, np.inf)
        for start, stop, margin in self.calls:
            margins[start:stop] = np.minimum(margins[start:stop], margin)
        return margins

    def runs(self, start: int, stop: int) -> list[tuple[int, tuple[int, int]]]:
        """Return each run of the subject's rows from ``start`` to ``stop``: its slot, and its start and stop."""
        edges = np.clip(np.append(self.starts, stop), start, stop)
        return [(int(self.numbers[n]), (int(edges[n]), int(edges[n + 1]))) for n in np.flatnonzero(np.diff(edges))]


class _Junction(NamedTuple):
    """A row at which the subjects of some slots may change places."""

    row: int
    slots: Pixels
    # For each of the slots: the tracklet that begins, and the row at which its subject was likeliest to be confused.
    tracklets: Pixels
    confused_at: Pixels
    # The cost, apart from looks, of the subject of each slot, by row, going on in each slot, by column.
    costs: Pixels


class _Settlement(NamedTuple):
    """Who is who after every junction."""

    # The subject of each tracklet.
    owners: Pixels
    # Some rows, and the subjects' slots from each on.
    starts: Pixels
    slots: Pixels
    # For each subject: the rows at which its tracklets begin, each with the margin by which that was settled.
    margins: list[list[tuple[int, float]]]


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
        unlikeness = np.column_stack([evidence * _unlikeness(means, look, variance) for look in looks])
        settled = _through_junctions(log.junctions, unlikeness)
        weights = (settled.owners == np.arange(subjects)[:, None]).astype(float)
        looks = weights @ sums / np.maximum(weights @ views, 1e-9)[:, None]
        scatter = (weights @ squares - weights @ sums * looks).sum(axis=0)

    row, points = log.pointed or (0, np.arange(subjects))
    slots_then = settled.slots[np.searchsorted(settled.starts, row, side="right") - 1]
    sure_row = row if log.pointed else log.rows // 2
    by_subject = []
    for subject in np.argsort(points[slots_then]):
        numbers = settled.slots[:, subject]
        is_change = np.diff(numbers, prepend=-1) != 0
        calls = _calls(settled.margins[subject], sure_row, log.rows)
        by_subject.append(Slots(settled.starts[is_change], group.start + numbers[is_change], calls))
    return by_subject


def _unlikeness(means: Pixels, look: Pixels, variance: Pixels) -> Pixels:
    """Return the cost of one view of each tracklet being a view of the subject that has this look."""
    freedom = IDENTITY.degrees_of_freedom
    costs: Pixels = (freedom + 1) / 2 * np.log1p((means - look) ** 2 / variance / freedom).sum(axis=1)
    return costs


def _through_junctions(junctions: list[_Junction], unlikeness: Pixels) -> _Settlement:
    """Settle each junction in turn. ``unlikeness`` is the cost of each tracklet, by row, being each subject."""
    owners = np.full(len(unlikeness), -1)
    subject_in = np.arange(unlikeness.shape[1])
    starts = [0]
    slots = [subject_in.copy()]
    margins: list[list[tuple[int, float]]] = [[] for _ in subject_in]
    for junction, outlook in zip(junctions, _outlooks(junctions, unlikeness), strict=True):
        subjects = subject_in[junction.slots]
        costs = junction.costs + outlook[:, subjects].T
        _, order = linear_sum_assignment(costs)
        subject_in[junction.slots[order]] = subjects
        owners[junction.tracklets] = subject_in[junction.slots]
        for subject, tracklet, margin in zip(subjects, junction.tracklets[order], _margins(costs, order), strict=True):
            if tracklet != _NO_TRACKLET:
                margins[subject].append((junction.row, margin))
        is_moved = order != np.arange(len(order))
        if is_moved.any():
            starts.append(max(starts[-1], int(junction.confused_at[is_moved].max())))
            slots.append(np.argsort(subject_in))
    owners[_NO_TRACKLET] = -1
    return _Settlement(owners, np.array(starts), np.array(slots), margins)


def _outlooks(junctions: list[_Junction], unlikeness: Pixels) -> Iterator[Pixels]:
    """Yield, for each junction, the least further cost of each subject, by column, if it goes on in each slot.

    It is the backward pass of Viterbi's method, for each subject as if the others were not there.
    """
    subjects = unlikeness.shape[1]
    excess = unlikeness - unlikeness.min(axis=1, keepdims=True)
    for start in range(0, len(junctions), IDENTITY.foresight):
        further = np.zeros((subjects, subjects))
        outlooks = []
        for junction in reversed(junctions[start : start + 2 * IDENTITY.foresight]):
            outlook = excess[junction.tracklets] + further[junction.slots]
            further[junction.slots] = (junction.costs[..., None] + outlook).min(axis=1)
            outlooks.append(outlook)
        yield from outlooks[::-1][: IDENTITY.foresight]


def _margins(costs: Pixels, order: Pixels) -> list[float]:
    """Return, for each row of an assignment, the least further cost of its changing places with another row."""
    further = costs[:, order] - costs[:, order].diagonal()[:, None]
    exchanges = further + further.T
    np.fill_diagonal(exchanges, np.inf)
    return [float(margin) for margin in exchanges.min(axis=1)]


def _calls(margins: list[tuple[int, float]], sure_row: int, rows: int) -> list[tuple[int, int, float]]:
    """Return the stretch that hangs on each of a subject's junctions, with the junction's margin.

    It lies on the side away from the row in which the subject is who it is by definition, up to the next junction.
    A stretch that is too short for a view passes its doubt on to the stretch beyond it.
    """
    contested = [(row, margin) for row, margin in margins if margin < np.inf]
    later = [(row, margin) for row, margin in contested if row > sure_row]
    earlier = [(row, margin) for row, margin in reversed(contested) if row <= sure_row]
    calls = []
    for outwards, last_row in ((later, rows), (earlier, 0)):
        passed_on = np.inf
        for (row, own_margin), (next_row, _) in pairwise([*outwards, (last_row, np.inf)]):
            margin = min(own_margin, passed_on)
            calls.append((min(row, next_row), max(row, next_row), margin))
            passed_on = margin if abs(next_row - row) < IDENTITY.view_frames else np.inf
    return calls


class _TrackletLog:
    """The tracklets and junctions of an arena's sightings, which it is given in order and does not keep."""

    def __init__(self, subjects: int, part_frames: int) -> None:
        self._part_frames = part_frames
        self.rows = 0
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
        self._courses = Courses(subjects)
        # For each tracklet: its views, and the sums of their features and of the squares of those.
        self.totals = [(0.0, np.zeros(_FEATURES), np.zeros(_FEATURES))]
        self.junctions: list[_Junction] = []
        # The tracklets of all the slots, after each junction.
        self.together = [self._tracklets.copy()]
        # The row in which the user pointed, and the number of the point in each slot.
        self.pointed: tuple[int, Pixels] | None = None

    def add(self, block: Pixels) -> None:
        """Take the next sightings, by row and slot."""
        rows = self.rows + np.arange(len(block))
        counts = np.nan_to_num(block[..., TRACKLET], nan=-1)
        is_seam = rows % self._part_frames == 0
        is_change = (np.diff(counts, axis=0, prepend=self._counts[None]) != 0) | is_seam[:, None]
        is_edge = is_change.any(axis=1) | (rows % IDENTITY.view_frames == 0)
        is_edge[0] = True
        for start, stop in pairwise([*np.flatnonzero(is_edge), len(block)]):
            if is_change[start].any():
                self._begin(block[start : start + COURSE.frames + 1], is_change[start], is_seam[start])
            self._go_on(block[start:stop])
        self._counts = counts[-1]

        is_pointed = block[..., POINT].any(axis=1)
        if not self.pointed and is_pointed.any():
            self.pointed = int(rows[is_pointed][0]), block[is_pointed][0, :, POINT]

    def _begin(self, ahead: Pixels, is_change: Pixels, is_seam: bool) -> None:
        """End the tracklets of the slots that change in a row, begin their next ones, and note the junction.

        ``ahead`` holds the sightings of that row and of the next few.
        """
        sightings = ahead[0]
        is_apart = sightings[:, CONTACT] < TOUCHES
        places = sightings[:, X] + 1j * sightings[:, Y]
        gaps = np.abs(places[:, None] - places[is_change & is_apart]).min(axis=1, initial=np.inf)
        is_beside = is_apart & ~is_change & (gaps < IDENTITY.beside * self._lengths)
        self._clearances[is_beside] = 0
        self._nearest_at[is_beside] = self.rows
        is_change = is_change | is_beside
        begins = is_change & is_apart
        self._tracklets[is_change] = _NO_TRACKLET
        slots = np.flatnonzero(self._tracklets == _NO_TRACKLET)
        self._tracklets[begins] = len(self.totals) + np.arange(begins.sum())
        self.totals += [self.totals[_NO_TRACKLET]] * int(begins.sum())
        if not (begins.any() or is_seam):
            return

        was_in_contact = np.isfinite(self._clearances[slots]) & (not is_seam)
        frames_unseen = self.rows - 1 - self._seen_at[slots]
        reach = IDENTITY.reach + IDENTITY.reach_per_frame * frames_unseen + IDENTITY.reach_in_contact * was_in_contact
        distances = np.abs(self._places[slots, None] - places[slots])
        if is_seam:
            steps = sightings[slots, STEP_X] + 1j * sightings[slots, STEP_Y]
            distances += IDENTITY.seam_frames * np.abs(self._steps[slots, None] - steps)
        distances /= (reach * self._lengths[slots])[:, None]
        costs = np.nan_to_num(2 * np.log1p(distances**2), nan=IDENTITY.unknown_distance)
        if not is_seam:
            clearances = np.where(was_in_contact, self._clearances[slots], 0)
            overruling = IDENTITY.overruling + IDENTITY.overruling_per_clearance * clearances
            costs = np.minimum(costs, IDENTITY.most_distance_cost) + overruling[:, None] * (1 - np.eye(len(slots)))
            costs += self._courses.costs(slots, self.rows, ahead[:, slots], self._clearances[slots])
            confused_at = np.where(was_in_contact, self._nearest_at[slots], self.rows)
        else:
            confused_at = np.full(len(slots), self.rows)
        self.junctions.append(_Junction(self.rows, slots, self._tracklets[slots], confused_at, costs))
        self.together.append(self._tracklets.copy())
        self._clearances[begins | is_seam] = np.inf

    def _go_on(self, sightings: Pixels) -> None:
        """Take some rows in which no slot changes."""
        for slot in np.flatnonzero(~np.isnan(sightings[-1, :, X])).tolist():
            seen = sightings[:, slot].astype(float)
            self._places[slot] = complex(seen[-1, X], seen[-1, Y])
            self._steps[slot] = complex(seen[-1, STEP_X], seen[-1, STEP_Y])
            self._lengths[slot] = seen[-1, LENGTH]
            self._seen_at[slot] = self.rows + len(seen) - 1
            clearances = seen[:, CLEARANCE] * np.where(seen[:, CONTACT] == OVERLAPS, IDENTITY.clearance_in_overlap, 1)
            least_clearances = np.minimum(np.minimum.accumulate(clearances), self._clearances[slot])
            self._courses.add(slot, self.rows, seen, least_clearances)
            if clearances.min() < self._clearances[slot]:
                self._clearances[slot] = clearances.min()
                self._nearest_at[slot] = self.rows + clearances.argmin()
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
        self.rows += len(sightings)


def _features(sightings: Pixels) -> Pixels:
    """Return the mean features of some sightings. None depends on which end is the head."""
    sizes = np.log(sightings[:, [AREA, LENGTH]])
    ends = np.abs(sightings[:, -PROFILE : _BANDS - PROFILE])
    features: Pixels = np.column_stack([sizes, sightings[:, LEVEL] / IDENTITY.level_unit, ends]).mean(axis=0)
    return features
