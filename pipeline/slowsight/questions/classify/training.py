"""Learn each behaviour from a few ranges, by the parts of a frame's description that do best in cross-validation."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task, shared
from slowsight.features.linear import NOISE, Space, concatenate
from slowsight.features.parts import (
    COARSE,
    COMPANION,
    DIRECTION,
    FINE,
    MOTION,
    PACE,
    TOP,
    TURNING,
    TrackParts,
    shows_looks,
)
from slowsight.questions.classify.behaviours import Behaviour
from slowsight.questions.classify.centring import has_contrast
from slowsight.questions.classify.classifier import Classifier, Trained
from slowsight.questions.classify.examples import EXAMPLES, Described, Examples, examples_of, survey_of, thinned
from slowsight.questions.classify.familiarity import learn_familiarity
from slowsight.questions.classify.folds import folds_of
from slowsight.questions.classify.lesson import Lesson, for_choosing, lesson_of
from slowsight.questions.classify.regression import PartChoice, Trial, sides_of, trial
from slowsight.store.records import ClipRecord


@dataclass(frozen=True)
class CandidateRule:
    """How the parts to learn from are chosen."""

    # Divided by the root of the number of ranges, this is the least gain in merit that luck would not explain.
    luck: float = 0.4
    # Seconds. Labels that are briefer than this more likely name a look than a movement.
    glimpse: float = 0.3
    # Appearance alone is used unless all the parts together gain this much merit, or more than luck would explain.
    clear_gain: float = 0.12
    # Certainty on the labelled clips' other frames adds to that gain, if the survey has at least this many of them.
    fewest_frames: int = 16
    # Two labels are mirror images if a mirror takes one's mean to within this share of its distance from the other's.
    # Beside a label that is the same on both sides, the share is 1.
    mirror_twins: float = 0.7


CANDIDATES = CandidateRule()


class Training(NamedTuple):
    """What was learned, and the survey of whole clips that it was learned with."""

    trained: Trained
    survey: Described


def train(
    corpus: Corpus,
    behaviours: Sequence[Behaviour],
    clips: Sequence[ClipRecord],
    by: str | None,
    with_track: bool,
    engine: Engine,
) -> Training:
    """Learn from the behaviours' ranges, and from the unlabelled footage of the ``clips`` that are to be labelled.

    ``by`` is "appearance", "motion", the name of a source of features, or None to try both appearance and motion.
    """
    labelled = {frames.clip.name: frames.clip for behaviour in behaviours for frames, _ in behaviour.ranges}
    unlabelled = [clip for clip in clips if clip.name not in labelled and FrameRange.whole(clip).found().any()]
    unlabelled = thinned([clip for clip in unlabelled if clip.has_track or not with_track], EXAMPLES.survey_clips)
    of_track = TrackParts.of([*labelled.values(), *unlabelled]) if with_track else TrackParts()
    briefest = _briefest(corpus, behaviours)
    candidates = _candidates(by, of_track, briefest)
    parts = sorted(set().union(*(candidate.parts for candidate in candidates)))
    mirror = any(candidate.mirror for candidate in candidates)

    examples = [examples_of(corpus, each.ranges, each.labels, parts, mirror, engine) for each in behaviours]
    surveyed = [labelled[name] for name in _clips_to_survey(examples)]
    survey = survey_of(corpus, surveyed + unlabelled, parts, mirror, engine)
    classifiers = []
    for behaviour, own_examples in zip(behaviours, examples, strict=True):
        is_unsure = own_examples.ranges >= len(behaviour.ranges) - behaviour.unsure
        folds = folds_of(corpus, own_examples, labelled)
        task = Task(lesson_of, examples=own_examples, is_unsure=is_unsure, folds=folds, survey=survey)
        lesson = engine.compute(task)
        best = _best_trial(lesson, candidates, _unlabelled_rows(behaviour, survey), engine)
        classifiers.append(_classifier(behaviour, lesson, best))
    return Training(Trained(classifiers, briefest), survey)


def _briefest(corpus: Corpus, behaviours: Sequence[Behaviour]) -> float:
    lengths = defaultdict[str, list[float]](list)
    for behaviour in behaviours:
        for frames, label in behaviour.ranges[: len(behaviour.ranges) - behaviour.unsure]:
            weights = corpus.clock(frames.clip).part(frames.start, frames.stop).weights
            lengths[label].append(weights.sum())
    return float(min(map(np.median, lengths.values())))


def _clips_to_survey(examples: list[Examples]) -> list[str]:
    """Return the names of some labelled clips, or of all those with examples if each needs its offset."""
    names = np.unique(np.concatenate([each.described.clips for each in examples])).tolist()
    return names if any(map(has_contrast, examples)) else thinned(names, EXAMPLES.survey_clips)


def _candidates(by: str | None, of_track: TrackParts, briefest: float) -> list[PartChoice]:
    """Return what to try. The first candidate is used unless another is clearly better.

    A tracked subject is turned to face one way, and usually does the same with its left side as with its right. So
    its mirror images are learned from too.
    """
    with_track = bool(of_track.own)
    looks = (FINE, COARSE, *of_track.posture)
    by_appearance = [PartChoice(parts, mirror=with_track) for parts in (looks, (FINE,), (COARSE,), (TOP,))]
    by_motion = [PartChoice((MOTION, *of_track.of_movement)), PartChoice((MOTION, DIRECTION))]
    if with_track:
        by_appearance += [PartChoice(looks), PartChoice(of_track.posture, mirror=True)]
        of_tracks_alone = (of_track.own + of_track.companion, (PACE,), (PACE, TURNING), (MOTION,))
        by_motion += [PartChoice(parts) for parts in of_tracks_alone]
    if by == "appearance":
        return by_appearance
    if by == "motion":
        return by_motion
    if by is not None:
        return [PartChoice((by,))]
    by_both = PartChoice(looks + by_motion[0].parts, mirror=with_track)
    if briefest < CANDIDATES.glimpse:
        return [*by_appearance, *by_motion, by_both]
    return [by_both, *by_appearance, *by_motion]


def _useful(candidates: list[PartChoice], lesson: Lesson) -> list[PartChoice]:
    """Return the candidates without the parts that never change, such as the companion of a lone subject.

    Where other clips can test it, the first candidate is also tried on clips as they are, with no offsets.
    """
    changing = set()
    for part, values in concatenate([lesson.examples.described.parts, lesson.survey.parts]).items():
        ranges = np.fmax.reduce(values) - np.fmin.reduce(values)
        if np.nansum(np.square(ranges)) > NOISE.appearance:
            changing.add(part)
    useful = [each._replace(parts=tuple(part for part in each.parts if part in changing)) for each in candidates]
    useful = [candidate for candidate in useful if candidate.parts] or candidates[:1]
    if useful[0].mirror and _tells_left_from_right(lesson, useful[0]):
        useful = [candidate._replace(mirror=False) for candidate in useful]
    useful = list(dict.fromkeys(useful))
    if lesson.centring and lesson.folds.held_out != "ranges":
        useful.append(useful[0]._replace(centred=False))
    return useful


def _tells_left_from_right(lesson: Lesson, candidate: PartChoice) -> bool:
    """Return whether one label is the mirror image of another, so that mirror images would contradict the labels."""
    described = lesson.examples.described
    sided_parts = tuple(part for part in candidate.parts if part in described.mirrored)
    if not sided_parts:
        return False
    sides = sides_of(lesson, candidate._replace(parts=sided_parts), described)
    space = Space(concatenate(sides), {})
    labels = lesson.examples.labels
    means = []
    for vectors in map(space.vectors, sides):
        means.append([vectors[labels == label].mean(axis=0) for label in np.unique(labels)])
    plain, mirrored = means
    return bool((cdist(mirrored, plain) < CANDIDATES.mirror_twins * cdist(plain, plain)).any())


def _unlabelled_rows(behaviour: Behaviour, survey: Described) -> Array:
    """Return which surveyed frames are of a behaviour's labelled clips, and lie in none of its labelled ranges."""
    is_free = np.isin(survey.clips, [frames.clip.name for frames, _ in behaviour.ranges])
    for frames, _ in behaviour.ranges[: len(behaviour.ranges) - behaviour.unsure]:
        is_free &= (survey.clips != frames.clip.name) | (survey.frames < frames.start) | (survey.frames >= frames.stop)
    return is_free


def _best_trial(lesson: Lesson, candidates: list[PartChoice], is_free: Array, engine: Engine) -> Trial:
    """Choose the parts, and whether to learn from guesses. Only a clearly better trial replaces the preferred one."""
    choosing = for_choosing(lesson)
    trials = _trials(choosing, _useful(candidates, choosing), engine)
    if lesson.centring and _may_do_without_movement(trials):
        by_both, by_appearance = (_with_guesses(choosing, tried, engine) for tried in trials[:2])
        preferred = _preferred(by_both, by_appearance, is_free)
    else:
        preferred = _with_guesses(choosing, trials[0], engine)
    best = max([preferred, *trials], key=lambda tried: _sure_gain(tried, preferred))
    if best is not preferred:
        best = _with_guesses(choosing, best, engine)
    if choosing is lesson:
        return best
    (tested,) = _trials(lesson, [best.candidate], engine)
    return best._replace(recalls=tested.recalls)


def _trials(lesson: Lesson, candidates: list[PartChoice], engine: Engine) -> list[Trial]:
    """Return a trial of each candidate, in their order."""
    shared_lesson = shared(lesson)
    tasks = [
        Task(_numbered_trial, shared_lesson, number=number, candidate=candidate)
        for number, candidate in enumerate(candidates)
    ]
    trials: dict[int, Trial] = {}
    engine.each(tasks, trials.update, None, "Learning the labels")
    return [trials[number] for number in sorted(trials)]


def _numbered_trial(lesson: Lesson, number: int, candidate: PartChoice) -> dict[int, Trial]:
    return {number: trial(lesson, candidate)}


def _with_guesses(lesson: Lesson, plain: Trial, engine: Engine) -> Trial:
    """Return a trial that also learns from its own guesses, unless that clearly does harm.

    One that reads a companion is left as it is. Two animals do much the same while one chases the other, so its
    guesses would spread the label to the one that is chased.
    """
    if COMPANION in plain.candidate.parts:
        return plain
    (self_trained,) = _trials(lesson, [plain.candidate._replace(self_trained=True)], engine)
    return plain if _sure_gain(plain, self_trained) > 0 else self_trained


def _may_do_without_movement(trials: list[Trial]) -> bool:
    """Return whether the first trial has movement, and the second goes by appearance."""
    return len(trials) > 1 and MOTION in trials[0].candidate.parts and shows_looks(trials[1].candidate.parts[0])


def _preferred(by_both: Trial, by_appearance: Trial, is_free: Array) -> Trial:
    """Return the trial by appearance, unless the one that also has movement does clearly better.

    One animal may happen to move whenever it shows a label. Offsets cannot be taken out of movement, so a classifier
    that goes by it would give that label to every other animal that moves.
    """
    gain = by_both.merit - by_appearance.merit
    if is_free.sum() >= CANDIDATES.fewest_frames:
        gain += np.mean(by_both.certainty[is_free] - by_appearance.certainty[is_free]) / 2
    luck = CANDIDATES.luck / np.sqrt(max(len(by_both.merits), 1))
    return by_both if gain > min(CANDIDATES.clear_gain, luck) else by_appearance


def _sure_gain(tried: Trial, first: Trial) -> float:
    """Return how much better a trial is than the first, less what luck in the choice of ranges could explain."""
    ranges = len(tried.merits)
    if tried is first:
        return 0.0
    if not ranges:
        return -np.inf
    return float(_least_gain(tried, first) - CANDIDATES.luck / np.sqrt(ranges))


def _least_gain(tried: Trial, first: Trial) -> float:
    """Return the mean gain in merit over the held-out ranges, less its standard error."""
    gains = tried.merits - first.merits
    mean_gain = tried.shares @ gains
    variance = np.sum((tried.shares * (gains - mean_gain)) ** 2)
    return float(mean_gain - np.sqrt(variance * (1 + 2 / max(len(gains), 1))))


def _classifier(behaviour: Behaviour, lesson: Lesson, best: Trial) -> Classifier:
    examples = lesson.examples
    sides = sides_of(lesson, best.candidate, examples.described)
    labels = np.tile(examples.labels, len(sides))
    ranges = np.tile(examples.ranges, len(sides))
    familiarity = learn_familiarity(concatenate(sides), labels, ranges, best.scales, best.linear.usual)
    is_centred = best.candidate.centred and any(map(shows_looks, best.candidate.parts))
    centring = lesson.centring if is_centred else None
    return Classifier(behaviour.name, best.linear, centring, familiarity, _accuracy(behaviour, lesson, best))


def _accuracy(behaviour: Behaviour, lesson: Lesson, best: Trial) -> list[dict[str, Any]]:
    """Return a row for each label. Its accuracy is None if none of its ranges could be held out."""
    ranges = Counter(label for _, label in behaviour.ranges)
    rows = []
    for label, recall in zip(behaviour.labels, best.recalls.tolist(), strict=True):
        rows.append(
            {
                "label": label,
                "ranges": ranges[label],
                "accuracy": None if np.isnan(recall) else recall,
                "chance": 1 / len(behaviour.labels),
                "held_out": lesson.folds.held_out,
            }
        )
    return rows
