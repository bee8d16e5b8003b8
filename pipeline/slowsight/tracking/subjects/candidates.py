"""Which of the things that stand out in a few frames are subjects: those that travel, and keep their looks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from skimage.filters import threshold_otsu

from slowsight.readers.recording import Pixels
from slowsight.tracking.subjects import background, blobs
from slowsight.tracking.subjects.arena import BODY, Arena
from slowsight.tracking.subjects.background import DEVIATIONS_PER_MAD
from slowsight.tracking.subjects.blobs import AREA, FLOOR, LENGTH, LEVEL, WIDTH, Thresholds
from slowsight.tracking.subjects.looks import Look, level_differences


@dataclass(frozen=True)
class PresenceRule:
    """When frames show subjects. Noise, above all from compression, is faint, of both signs, and clings to edges."""

    # Noise floors. Some frame's peak must pass this,
    least_peak: float = 1.25
    # and a peak that passes this is always a subject.
    sure_peak: int = 4
    # Between the two, it must pass this multiple of the peaks of noise,
    peak_over_noise: float = 2.2
    # which are this quantile of the frames' peaks, for whichever sign has the lower ones.
    noise_quantile: float = 0.75
    # Pixels. The contrast that an edge would give if it moved this far does not count.
    edge_shift: float = 0.25


@dataclass(frozen=True)
class ThresholdRule:
    """Which contrast counts as a subject."""

    # A frame shows a subject if its peak is half this quantile of all frames' peaks.
    peak_quantile: float = 0.85
    # Shares of a subject's usual peak. Otsu's threshold is kept between these.
    lowest: float = 0.3
    highest: float = 0.5
    # A share of that threshold, which is tried for subjects that are much fainter than something else,
    faint: float = 0.4
    # and is taken if it finds this many times as many bodies, or bodies with this many times the score.
    faint_gain: float = 1.3
    faint_score_gain: float = 4.0


@dataclass(frozen=True)
class ScoreRule:
    """How much a candidate is like a subject. Its score is higher the more its like recurs, at different places."""

    # Of each sign, a frame's largest blobs are candidates: one for each subject, and this many more.
    spare: int = 8
    # Thresholds. A blob whose core stands out less is the mere tip of something fainter.
    least_contrast: float = 1.3
    # Candidates are alike within about this log ratio of areas, and this share of their contrast.
    area_tolerance: float = 0.3
    level_tolerance: float = 0.12
    # And within about this log ratio of their lengths over their widths.
    shape_tolerance: float = 0.35
    # A candidate's place counts for the number of frames in which it is taken, to the minus this power.
    staying_power: float = 1.5
    # Among candidates that are alike, its own score falls with this power of that number.
    own_staying_power: float = 0.25
    # A factor on the score of a candidate that reaches in from the border, as a hand does,
    at_border: float = 0.2
    # and on the score of a candidate that is unlike all that the user pointed at.
    not_pointed_at: float = 0.001
    # A share of the best score. A candidate with less is no subject.
    least_share: float = 0.03
    # Looks come from the frames that show this quantile of the number of subjects, in which the fewest touch.
    count_quantile: float = 0.9


PRESENCE = PresenceRule()
THRESHOLD = ThresholdRule()
SCORE = ScoreRule()


class Candidate(NamedTuple):
    """A blob without its thin parts, in the pixels of the reduced frame."""

    frame: int
    body: Pixels
    points: Pixels
    thickness: float
    threshold: float
    is_at_border: bool
    score: float = 1.0
    # In how many of the frames something stands out at its place.
    stays: float = 1.0

    @classmethod
    def of(cls, frame: int, points: Pixels, threshold: float, shape: tuple[int, ...]) -> "Candidate":
        """Return the candidate in a blob of a frame of this shape."""
        thickness = blobs.thickness_of(points)
        body, kept = blobs.trimmed(points, blobs.trim_for(thickness))
        rows, columns = blobs.pixels_of(kept)
        is_at_border = min(rows.min(), columns.min(), shape[0] - 1 - rows.max(), shape[1] - 1 - columns.max()) == 0
        return cls(frame, body, kept, thickness, threshold, bool(is_at_border))

    def is_at(self, position: Pixels) -> bool:
        """Return whether an x and y is on the body, or less than its thickness from it."""
        return bool(np.linalg.norm(self.points[:, :2] - position, axis=1).min() < max(self.thickness, 2))


def travellers(arena: Arena, contrasts: Pixels, subjects: int, pointed: Pixels) -> list[Candidate]:
    """Return the likeliest subjects in each frame. ``pointed`` holds the positions that the user gave in the last."""
    strengths = np.abs(contrasts) * arena.is_searched
    peaks = background.peak(strengths)
    if peaks.max() <= PRESENCE.least_peak * arena.noise or not _shows_subjects(arena, contrasts):
        return []
    threshold = max(_threshold(strengths, peaks, arena.noise), arena.noise)
    clear = _likeliest(arena, contrasts, threshold, subjects, pointed)
    faint = _likeliest(arena, contrasts, max(THRESHOLD.faint * threshold, arena.noise), subjects, pointed)
    finds_more = len(faint) > THRESHOLD.faint_gain * len(clear)
    finds_better = _total_score(faint) > THRESHOLD.faint_score_gain * _total_score(clear)
    return faint if finds_more or finds_better else clear


def usual_count(candidates: Sequence[Candidate]) -> int:
    """Return how many subjects the frames show when the fewest touch or hide."""
    if not candidates:
        return 0
    frames = [candidate.frame for candidate in candidates]
    return int(np.quantile(np.bincount(frames)[frames], SCORE.count_quantile, method="higher"))


def looks_of(candidates: Sequence[Candidate], subjects: int, factor: int) -> list[Look]:
    """Return a look for each subject that the candidates show, up to this many.

    The best frame that shows them all has an example of each, and each other such frame is matched to the examples.
    """
    count = min(usual_count(candidates), subjects)
    if not count:
        return []
    by_frame: dict[int, list[Candidate]] = {}
    for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
        by_frame.setdefault(candidate.frame, []).append(candidate)
    full_frames = [in_frame[:count] for in_frame in by_frame.values() if len(in_frame) >= count]
    examples = max(full_frames, key=lambda in_frame: np.log([candidate.score for candidate in in_frame]).sum())

    by_subject: list[list[Candidate]] = [[] for _ in examples]
    for in_frame in full_frames:
        _, order = linear_sum_assignment(_distances(_bodies(in_frame), _bodies(examples)))
        for candidate, subject in zip(in_frame, order, strict=True):
            by_subject[subject].append(candidate)
    return [look_of(seen, factor) for seen in by_subject]


def look_of(seen: Sequence[Candidate], factor: int) -> Look:
    """Return the look of one subject, from medians in which each candidate counts as much as its score."""
    scores = [candidate.score for candidate in seen]

    def median(values: Pixels) -> Pixels:
        return np.asarray(np.quantile(values, 0.5, axis=0, weights=scores, method="inverted_cdf"))

    bodies = _bodies(seen)
    usual = median(bodies)
    # The level and the floor are one candidate's, since the medians of the two may come from different floors.
    contrasts = bodies[:, LEVEL] - bodies[:, FLOOR]
    usual[[LEVEL, FLOOR]] = bodies[np.argmax(contrasts == median(contrasts)), [LEVEL, FLOOR]]
    return Look(
        level=float(usual[LEVEL]),
        floor=float(usual[FLOOR]),
        threshold=seen[0].threshold,
        length=float(usual[LENGTH]) * factor,
        width=float(usual[WIDTH]) * factor,
        area=float(usual[AREA]) * factor**2,
        thickness=float(median(np.array([candidate.thickness for candidate in seen]))) * factor,
        level_spread=DEVIATIONS_PER_MAD * float(median(level_differences(bodies, usual[None])[:, 0])),
        area_spread=DEVIATIONS_PER_MAD * float(median(np.abs(np.log(bodies[:, AREA] / usual[AREA])))),
    )


def _shows_subjects(arena: Arena, contrasts: Pixels) -> bool:
    """Return whether anything stands out more than noise does."""
    at_edges = background.edges(arena.background) * PRESENCE.edge_shift
    peaks = np.array([[background.peak(sign * contrast - at_edges) for contrast in contrasts] for sign in (1, -1)])
    noise = np.quantile(peaks, PRESENCE.noise_quantile, axis=1).min()
    lowest = PRESENCE.least_peak * arena.noise
    highest = PRESENCE.sure_peak * arena.noise
    return bool(peaks.max() > np.clip(PRESENCE.peak_over_noise * noise, lowest, highest))


def _threshold(strengths: Pixels, peaks: Pixels, noise: float) -> float:
    """Return Otsu's threshold of the contrast above the noise, kept within shares of a subject's usual peak."""
    least_peak = max(PRESENCE.least_peak * noise, np.quantile(peaks, THRESHOLD.peak_quantile) / 2)
    usual_peak = float(np.median(peaks[peaks > least_peak]))
    otsu = threshold_otsu(strengths[strengths > noise])
    return float(np.clip(otsu, THRESHOLD.lowest * usual_peak, THRESHOLD.highest * usual_peak))


def _likeliest(arena: Arena, contrasts: Pixels, threshold: float, subjects: int, pointed: Pixels) -> list[Candidate]:
    """Return up to one candidate for each subject in each frame, of those that one threshold finds."""
    candidates = _candidates(arena, contrasts, threshold, subjects + SCORE.spare)
    if not candidates:
        return []
    frames_taken = (np.abs(contrasts) > threshold).sum(axis=0)
    stays = np.array([frames_taken[blobs.pixels_of(candidate.points)].mean() for candidate in candidates])
    scores = _scores(candidates, stays, len(contrasts) - 1, pointed)
    is_likely = scores >= SCORE.least_share * scores.max()
    scores /= stays**SCORE.own_staying_power  # Of two that are alike, the one that is passing through is the surer.
    chosen = []
    counts = np.zeros(len(contrasts), int)
    for number in np.argsort(-scores):
        candidate = candidates[number]
        if is_likely[number] and counts[candidate.frame] < subjects:
            chosen.append(candidate._replace(score=float(scores[number]), stays=float(stays[number])))
            counts[candidate.frame] += 1
    return chosen


def _candidates(arena: Arena, contrasts: Pixels, threshold: float, most: int) -> list[Candidate]:
    """Return the largest dark blobs and the largest bright blobs of each frame."""
    least_contrast = SCORE.least_contrast * threshold if threshold > arena.noise else 0
    candidates = []
    for sign in (-1, 1):
        thresholds = Thresholds.of_one_sign(sign, threshold, arena.is_searched)
        for frame, contrast in enumerate(contrasts):
            found = blobs.find(contrast, arena.background, thresholds, 0, BODY.least_area)
            clear = np.flatnonzero(np.abs(found.bodies[:, LEVEL] - found.bodies[:, FLOOR]) > least_contrast)
            largest = clear[np.argsort(-found.bodies[clear, AREA])[:most]]
            candidates += [Candidate.of(frame, found.points_of(n), threshold, contrast.shape) for n in largest]
    return candidates


def _scores(candidates: list[Candidate], stays: Pixels, last_frame: int, pointed: Pixels) -> Pixels:
    """Return each candidate's score. ``stays`` counts, for each, the frames in which its place is taken.

    It is the product of the frames that show its like, the places where they do, and how much it stands out.
    """
    bodies = _bodies(candidates)
    frames = np.array([candidate.frame for candidate in candidates])
    novelty = stays**-SCORE.staying_power
    recurrences = np.zeros(len(bodies))
    places = np.zeros(len(bodies))
    for frame in np.unique(frames):
        likeness = np.exp(-_distances(bodies[frames == frame], bodies) / 2)
        recurrences += likeness.max(axis=0)
        places += (likeness * novelty[frames == frame, None]).max(axis=0)

    salience = (bodies[:, LEVEL] - bodies[:, FLOOR]) ** 2 * np.sqrt(bodies[:, AREA])
    scores: Pixels = recurrences * places * salience
    scores[[candidate.is_at_border for candidate in candidates]] *= SCORE.at_border
    examples = [each for each in candidates if each.frame == last_frame and any(map(each.is_at, pointed))]
    if examples:
        scores *= np.maximum(np.exp(-_distances(bodies, _bodies(examples)).min(axis=1) / 8), SCORE.not_pointed_at)
    return scores


def _distances(bodies: Pixels, usual: Pixels) -> Pixels:
    """Return the squared difference in looks of each body, by row, from each usual body, in tolerances."""
    areas = np.log(bodies[:, AREA, None] / usual[:, AREA]) / SCORE.area_tolerance
    levels = level_differences(bodies, usual) / SCORE.level_tolerance
    shapes = np.log((bodies[:, LENGTH] / bodies[:, WIDTH])[:, None] * usual[:, WIDTH] / usual[:, LENGTH])
    distances: Pixels = areas**2 + levels**2 + (shapes / SCORE.shape_tolerance) ** 2
    return distances


def _bodies(candidates: Sequence[Candidate]) -> Pixels:
    return np.array([candidate.body for candidate in candidates])


def _total_score(candidates: Sequence[Candidate]) -> float:
    return sum(candidate.score for candidate in candidates)
