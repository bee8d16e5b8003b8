"""Applying the user's corrections to the tracks of one arena.

A correction says what is so, and is acted on only where the tracks say otherwise. So one that a better tracker has made
needless changes nothing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.clock import SAME_TIME
from slowsight.core.intervals import Intervals
from slowsight.corpus.waypoints import Whereabouts
from slowsight.store.corrections import Correction, Waypoint
from slowsight.tracking import doubt
from slowsight.tracking.doubt import REASON, REASONS

NO_TRACK = -1  # The origin of a pose that the user gave.
_UPWARD = -np.pi / 2  # The heading of a placed subject that never has one.
_CONFIRMED = (1, 0)  # The verdict on a frame that the user has put right.
_HIDDEN = (0, 0)
_SETTLED_BY_SWAP = [REASONS.index(reason) for reason in ("contact", "jump", "reversal", "unlike itself", "identity")]
_OF_EDGES = [REASONS.index(reason) for reason in ("jump", "reversal")]


@dataclass(frozen=True)
class SettlingRule:
    """Which doubts a correction settles, besides those in its own frames."""

    # Seconds. A swap settles the doubts that come this near to it.
    swap_reach: float = 0.5
    # Frames. A wrong stretch makes this many frames on each side look like a jump or a reversal.
    edge: int = 2


SETTLING = SettlingRule()


@dataclass(frozen=True, eq=False)
class ArenaTracks:
    """An arena's tracks as the tracker or the track file gave them."""

    names: list[str]
    whereabouts: Whereabouts
    verdicts: Array  # (frame, subject, 2).
    content: str  # The hash of the source.
    are_named_by_user: bool  # The user pointed at the subjects, so their names do not depend on the tracker.


class CorrectedTracks(NamedTuple):
    """An arena's tracks with its corrections. The first two axes of each array are the frame and the subject."""

    poses: Array
    verdicts: Array
    origins: Array  # The number of the uncorrected track that each pose is from, or `NO_TRACK`.
    swapped: Array  # The poses with the swaps alone.


class _Claim(NamedTuple):
    """From a frame on, each of some subjects is the one that passes through its waypoints."""

    time: float
    frame: int
    waypoints: dict[int, list[Waypoint]]


class Corrector:
    """Applies corrections, which are given oldest first."""

    def __init__(self, tracks: ArenaTracks, corrections: Sequence[Correction]) -> None:
        self._tracks = tracks
        self._clock = tracks.whereabouts.clock
        self._corrections = [correction for correction in corrections if self._is_of_this_footage(correction)]

    def applies(self, correction: Correction) -> bool:
        """Return whether a correction is of this footage, and of subjects that are followed."""
        return bool(self.names_in(correction))

    def names_in(self, correction: Correction) -> list[str]:
        """Return the present names of a correction's subject, and of a swap's other, or none if it does not apply."""
        if correction not in self._corrections:
            return []
        subjects = self._pair(correction) if correction.action == "swap" else (self._subject_of(correction),)
        names = [self._tracks.names[subject] for subject in subjects if subject is not None]
        return names if len(names) == len(subjects) else []

    def corrected(self) -> CorrectedTracks:
        origins = self._origins(np.inf)
        poses = self._all_swapped.poses.copy()
        verdicts = _rearranged(self._tracks.verdicts, origins)
        edits = [correction for correction in self._corrections if correction.action != "swap"]
        stretches = []
        for correction in edits:
            subject = self._subject_of(correction)
            frames = slice(self.first_frame(correction.start), self.first_frame(correction.end))
            if subject is not None and frames.start < frames.stop:
                is_changed = self._edit(correction, poses[:, subject], frames)
                origins[frames, subject][is_changed] = NO_TRACK
                stretches.append((correction, subject, frames))
        self._settle(poses, verdicts, stretches)
        return CorrectedTracks(poses, verdicts, origins, self._all_swapped.poses)

    def swapped(self, until: float) -> Whereabouts:
        """Return where the subjects are, with only the swaps up to a time."""
        whereabouts = self._tracks.whereabouts
        return replace(whereabouts, poses=_rearranged(whereabouts.poses, self._origins(until)))

    def next_crossing(self, time: float) -> int:
        """Return the first frame after a time at which a swap takes effect, or else the number of frames."""
        return min((claim.frame for claim in self._claims if claim.time > time), default=len(self._clock))

    def last_crossing(self, time: float) -> int:
        """Return the last frame up to a time at which a swap takes effect, or else 0."""
        return max((claim.frame for claim in self._claims if claim.time <= time), default=0)

    def first_frame(self, time: float) -> int:
        """Return the first frame that begins at a time or after it."""
        return int(self._clock.starts.searchsorted(time - SAME_TIME))

    # Who is who

    def _is_of_this_footage(self, correction: Correction) -> bool:
        """Return whether the source is the same file, or its subjects go where they went, as in a converted copy."""
        if correction.content == self._tracks.content:
            return True
        waypoints = [waypoint for waypoints in correction.roll_call.values() for waypoint in waypoints]
        met = [waypoint for waypoint in waypoints if self._tracks.whereabouts.subject_at(waypoint) is not None]
        return 2 * len(met) > len(waypoints)

    @cached_property
    def _numbering(self) -> list[int]:
        """The track that each subject begins with. The subjects keep the names that the first correction knew."""
        names = self._tracks.names
        numbering = list(range(len(names)))
        if self._tracks.are_named_by_user or not self._corrections:
            return numbering
        for name, waypoints in self._corrections[0].roll_call.items():
            track = self._tracks.whereabouts.subject_through(waypoints)
            if name in names and track is not None:
                subject = names.index(name)
                holder = numbering.index(track)
                numbering[subject], numbering[holder] = numbering[holder], numbering[subject]
        return numbering

    def _named(self, correction: Correction, name: str) -> int | None:
        """Return the subject that a correction means by a name, although it may have another name by now."""
        if name in self._tracks.names:
            return self._tracks.names.index(name)
        track = self._tracks.whereabouts.subject_through(correction.roll_call.get(name, []))
        return None if track is None else self._numbering.index(track)

    def _pair(self, swap: Correction) -> tuple[int | None, int | None]:
        return self._named(swap, swap.subject), self._named(swap, swap.other)

    @cached_property
    def _claims(self) -> list[_Claim]:
        """What the swaps say, in order of time. A swap renames the subjects in what older swaps say of later times."""
        claims: list[_Claim] = []
        for swap in self._corrections:
            if swap.action != "swap":
                continue
            first, second = self._pair(swap)
            if first is None or second is None:
                continue
            for crossing in swap.crossings:
                claims = [_renamed(claim, first, second) if claim.time >= crossing.time else claim for claim in claims]
                waypoints = {first: crossing.waypoints[swap.subject], second: crossing.waypoints[swap.other]}
                claims.append(_Claim(crossing.time, self.first_frame(crossing.time), waypoints))
        return sorted(claims, key=lambda claim: claim.time)

    def _origins(self, until: float) -> Array:
        """Return the track that each subject has in each frame, by the swaps up to a time."""
        origins = np.tile(np.array(self._numbering, np.int16), (len(self._clock), 1))
        for claim in self._claims:
            if claim.time > until:
                break
            for subject, waypoints in claim.waypoints.items():
                track = self._tracks.whereabouts.subject_through(waypoints)
                if track is not None:
                    holder = origins[-1].tolist().index(track)
                    origins[claim.frame :, [subject, holder]] = origins[claim.frame :, [holder, subject]]
        return origins

    @cached_property
    def _all_swapped(self) -> Whereabouts:
        return self.swapped(np.inf)

    def _subject_of(self, correction: Correction) -> int | None:
        subject = self._all_swapped.subject_through(correction.waypoints)
        return self._named(correction, correction.subject) if subject is None else subject

    # Placing, turning and hiding

    def _edit(self, correction: Correction, poses: Array, frames: slice) -> Array:
        """Change one subject's poses in some frames. Return which of those frames were changed."""
        times = self._clock.starts[frames]
        stretch = poses[frames]
        if correction.action == "turn":
            is_backward = np.cos(stretch[:, 3] - _headings_at(correction, times)) < 0
            stretch[is_backward, 3] = np.angle(-np.exp(1j * stretch[is_backward, 3]))
            return np.asarray(is_backward)
        stretch[:] = np.nan
        if correction.action == "place":
            path_times, xs, ys = np.transpose(correction.path)
            length = doubt.usual_length(poses, self._tracks.whereabouts.length * doubt.DOUBT.crop_width)
            stretch[:, 0] = np.interp(times, path_times, xs)
            stretch[:, 1] = np.interp(times, path_times, ys)
            stretch[:, 2] = length
            stretch[:, 3] = _headings_at(correction, times) if correction.headings else self._bridged(poses, times)
        return np.ones(len(times), bool)

    def _bridged(self, poses: Array, times: Array) -> Array:
        """Return headings that lead from a subject's heading before some times to its heading after them."""
        has_heading = np.isfinite(poses[:, 3])
        if not has_heading.any():
            return np.full(len(times), _UPWARD)
        headings = np.interp(times, self._clock.starts[has_heading], np.unwrap(poses[has_heading, 3]))
        return np.asarray(np.angle(np.exp(1j * headings)))

    # Doubts

    def _settle(self, poses: Array, verdicts: Array, stretches: list[tuple[Correction, int, slice]]) -> None:
        """Take away the doubts that the corrections settle, and judge reversals and lost stretches again."""
        length = self._tracks.whereabouts.length
        for correction, subject, frames in stretches:
            if correction.action == "turn":
                _confirm(verdicts[_with_edges(frames), subject], [REASONS.index("reversal")])
        for subject in range(poses.shape[1]):
            verdicts[:, subject] = doubt.verdicts(poses[:, subject], self._clock, length, *verdicts[:, subject].T)
        for subject, frame in self._crossing_frames():
            self._settle_swap(poses[:, subject], verdicts[:, subject], frame)
        for correction, subject, frames in stretches:
            if correction.action != "turn":
                _confirm(verdicts[_with_edges(frames), subject], _OF_EDGES)
                verdicts[frames, subject] = _HIDDEN if correction.action == "hide" else _CONFIRMED

    def _crossing_frames(self) -> Iterator[tuple[int, int]]:
        for claim in self._claims:
            if claim.frame < len(self._clock):
                yield from ((subject, claim.frame) for subject in claim.waypoints)

    def _settle_swap(self, poses: Array, verdicts: Array, frame: int) -> None:
        """Take away one subject's doubts around a swap. A swap at the wrong frame leaves a jump, which is a doubt."""
        reach = round(SETTLING.swap_reach / self._clock.weights[frame])
        for start, stop in Intervals.from_mask(np.isin(verdicts[:, REASON], _SETTLED_BY_SWAP)).join(SETTLING.edge):
            if start - reach <= frame <= stop + reach:
                _confirm(verdicts[start:stop], _SETTLED_BY_SWAP)
        near = slice(max(frame - reach, 0), frame + reach + 1)
        jumps = doubt.jump_signs(poses, self._clock, self._tracks.whereabouts.length)[near]
        verdicts[near][jumps > 1] = np.column_stack(doubt.judged({"jump": jumps[jumps > 1]}))


def _rearranged(rows: Array, origins: Array) -> Array:
    return np.take_along_axis(rows, origins[..., None], axis=1)


def _renamed(claim: _Claim, first: int, second: int) -> _Claim:
    names = {first: second, second: first}
    return claim._replace(waypoints={names.get(subject, subject): rows for subject, rows in claim.waypoints.items()})


def _headings_at(correction: Correction, times: Array) -> Array:
    starts, headings = np.transpose(correction.headings)
    return np.asarray(headings[np.maximum(starts.searchsorted(times + SAME_TIME) - 1, 0)])


def _with_edges(frames: slice) -> slice:
    return slice(max(frames.start - SETTLING.edge, 0), frames.stop + SETTLING.edge)


def _confirm(verdicts: Array, reasons: list[int]) -> None:
    verdicts[np.isin(verdicts[:, REASON], reasons)] = _CONFIRMED
