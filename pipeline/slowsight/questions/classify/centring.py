"""Take out of a clip's appearance what only tells it from other clips: its animal's build, its rig and its light.

A clip's frames are taken to be the labels' centres plus one offset. Taking away the clip's median would lose a
behaviour that fills the clip, so each label is tried as the one that the median shows. The likeliest offset wins:

- It puts the frames near centres. That settles a clip in which several labels are plain to see.
- It differs little from a labelled clip's offset along the directions that tell labels apart. How little depends on
  how much the clip differs in all other directions, since a clip from the same rig has no reason to differ at all.
- It shows a label that is usual. That settles a clip that is unlike the labelled ones, and does not change.

This is ours, and not the paper's.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import orth
from scipy.spatial.distance import cdist

from slowsight.core.arrays import Array
from slowsight.features.linear import NOISE, Description, by_part, rows_of, side_by_side
from slowsight.features.parts import Part, shows_looks
from slowsight.questions.classify.examples import Described, Examples, thinned


@dataclass(frozen=True)
class OffsetRule:
    """How a clip's offset is found. A gap is the usual distance between a label's centre and the nearest other."""

    # Frames of a clip from which its offset is found.
    frames: int = 256
    # Rounds in which frames go to their nearest centres, and the offset moves to fit them.
    rounds: int = 3
    # Gaps. Frames scatter about their centres by at least this, and so does the offset of a clip that looks familiar.
    least_scatter: float = 0.12
    # Frames stand out if they lie further from their clip's median than this quantile does on the other side of it.
    standing_out: float = 0.1
    # A typical frame lies within this many times the usual distance from its clip's median, in all directions.
    typical: float = 2.0
    # A label that is half as common as the usual one counts as 2 ** this times less likely to fill a clip,
    rarity_power: float = 5.0
    # but its log-odds are never under minus this.
    most_rarity: float = 3.0
    # A clip with one label may have been cut or picked for it, so its frames count this much towards what is usual.
    single_label: float = 0.5
    # An offset along the labels' directions is at most this many times the offset in all others, as a rule.
    most_drift: float = 1.0
    # The most labelled clips whose offsets are remembered.
    known: int = 64
    # The penalty on offsets, beside 1 for each label's examples. It gives the centres whatever either could explain.
    ridge: float = 1e-3


OFFSETS = OffsetRule()


class Offset(NamedTuple):
    """What to take from a clip's parts, and how that differs from the offset of the most similar labelled clip."""

    parts: Description
    novelty: Description


class _Guess(NamedTuple):
    """An offset along the labels' directions, the share of the frames at each centre, and how far they are from it."""

    along: Array
    shares: Array
    misfit: float


class _Sample(NamedTuple):
    """A clip's scaled frames along the labels' directions, and their median in all other directions."""

    along: Array
    across: Array


class _Labelled(NamedTuple):
    """A labelled clip's sample, its labelled frames along the labels' directions, and their labels.

    ``length`` is about the number of frames in the clip.
    """

    sample: _Sample
    along: Array
    labels: Array
    has_typical_frame: bool
    length: int


@dataclass(frozen=True, eq=False)
class Centring:
    """Finds any clip's offset. All but ``scales`` are of the scaled parts, side by side.

    ``known`` has the offsets of labelled clips, and ``shares`` how common each label is. ``scatter`` is how far frames
    lie from their centres. ``drift`` is how large offsets are along the labels' directions, beside all others.
    """

    scales: Description
    centres: Array
    known: Array
    shares: Array
    scatter: float
    drift: float

    def offset(self, frames: Mapping[Part, Array]) -> Offset:
        """Return the offset of the clip that these frames are spread over."""
        sample = self.sample(frames)
        guess = min(self.guesses(sample), key=lambda guess: self.cost(sample, guess))
        offset = self.joined(sample, guess)
        nearest = self.known[np.linalg.norm(self.known - offset, axis=1).argmin()]
        return Offset(self.unscaled(offset), self.unscaled(offset - nearest))

    @cached_property
    def axes(self) -> Array:
        """The directions that tell the labels apart, as columns."""
        axes: Array = orth((self.centres[1:] - self.centres[0]).T.astype(float))
        return axes

    def unscaled(self, vector: Array) -> Description:
        pieces = by_part(vector, self.scales)
        return {part: (values / self.scales[part]).astype(np.float32) for part, values in pieces.items()}

    def sample(self, frames: Mapping[Part, Array]) -> _Sample:
        vectors = side_by_side(frames, self.scales)
        along = vectors @ self.axes
        across = np.median(vectors - self.centres[0] - (along - self.centres[0] @ self.axes) @ self.axes.T, axis=0)
        return _Sample(along, across - self.axes @ (across @ self.axes))

    def joined(self, sample: _Sample, guess: _Guess) -> Array:
        offset: Array = sample.across + self.axes @ guess.along
        return offset

    def guesses(self, sample: _Sample) -> list[_Guess]:
        """Try the offset of the most similar labelled clip, and each label as the one that the clip's median shows."""
        centres = self.centres @ self.axes
        known_along, _ = self.most_similar(sample)
        guesses = []
        for along in [known_along, *(np.median(sample.along, axis=0) - centres)]:
            for _ in range(OFFSETS.rounds):
                nearest = cdist(sample.along - along, centres).argmin(axis=1)
                along = np.median(sample.along - centres[nearest], axis=0)
            shares = np.bincount(nearest, minlength=len(centres)) / len(nearest)
            guesses.append(_Guess(along, shares, self.misfit(sample.along - along, nearest)))
        return guesses

    def misfit(self, along: Array, labels: Array | int) -> float:
        """Return minus the mean log-likelihood of centred frames that have these labels, but for a constant."""
        squares = np.square(along - (self.centres @ self.axes)[labels]).sum(axis=1)
        return float(squares.mean() / (2 * self.scatter**2))

    def most_similar(self, sample: _Sample) -> tuple[Array, float]:
        """Return the most similar labelled clip's offset along the labels' directions, and its distance across them."""
        along = self.known @ self.axes
        distances = np.linalg.norm(self.known - along @ self.axes.T - sample.across, axis=1)
        return along[distances.argmin()], float(distances.min())

    def cost(self, sample: _Sample, guess: _Guess) -> float:
        """Return minus the log-probability of a guess, but for a constant."""
        known_along, distance = self.most_similar(sample)
        variance = (self.drift * distance) ** 2 + self.scatter**2
        surprise = np.square(guess.along - known_along).sum() / (2 * variance)
        return float(guess.misfit + surprise + self.rarity(guess))

    def rarity(self, guess: _Guess) -> float:
        """Return minus the log-odds that a clip has these shares of the labels, and not the usual label alone."""
        rarities = OFFSETS.rarity_power * np.log(self.shares.max() / np.maximum(self.shares, 1e-3))
        return float(guess.shares @ np.minimum(rarities, OFFSETS.most_rarity))


def has_contrast(examples: Examples, weights: Array | None = None) -> bool:
    """Return whether some clip has two labels. If none has, what tells clips apart may be just what is asked for."""
    is_used = np.ones(len(examples.labels), bool) if weights is None else weights > 0
    clips = examples.described.clips[is_used]
    return len(set(zip(clips, examples.labels[is_used], strict=True))) > len(set(clips))


def learn_centring(examples: Examples, weights: Array, survey: Described) -> tuple[Centring | None, Description]:
    """Return how to centre clips, and the offset of each surveyed clip in order of name. Both may be nothing.

    Examples without weight are left out, so their clips may count as unlabelled.
    """
    looks = {part: values for part, values in survey.parts.items() if shows_looks(part)}
    if not looks or not has_contrast(examples, weights):
        return None, {}
    scales = {part: _scale_within_clips(part, values, survey.clips) for part, values in looks.items()}
    is_used = weights > 0
    vectors = side_by_side(examples.described.parts, scales)[is_used]
    labels = examples.labels[is_used]
    labelled_clips, clip_of = np.unique(examples.described.clips[is_used], return_inverse=True)
    centres, rough_offsets = _centres_and_offsets(vectors, labels, clip_of, weights[is_used])
    gaps = cdist(centres, centres)
    np.fill_diagonal(gaps, np.inf)
    gap = np.median(gaps.min(axis=1))
    if gap**2 < NOISE.appearance:
        return None, {}

    centring = Centring(scales, centres, rough_offsets, np.ones(len(centres)), 1.0, OFFSETS.most_drift)
    residuals = (vectors - centres[labels] - rough_offsets[clip_of]) @ centring.axes
    scatter = np.sqrt(np.average(np.square(residuals).mean(axis=1), weights=weights[is_used]))
    centring = replace(centring, scatter=float(max(scatter, OFFSETS.least_scatter * gap)))
    samples = {}
    for name in np.unique(survey.clips):
        samples[name] = centring.sample(rows_of(looks, survey.clips == name))

    labelled = {}
    for number, name in enumerate(labelled_clips):
        is_own = clip_of == number
        surveyed = side_by_side(rows_of(looks, survey.clips == name), scales)
        is_typical = _has_typical_frame(vectors[is_own], surveyed, centring.scatter)
        length = int(np.ptp(survey.frames[survey.clips == name])) + 1
        labelled[name] = _Labelled(samples[name], vectors[is_own] @ centring.axes, labels[is_own], is_typical, length)
    chosen = _labelled_guesses(centring, labelled)
    known = [centring.joined(samples[name], guess) for name, guess in chosen.items()]
    shares = _usual_shares(labelled, chosen)
    centring = replace(centring, known=np.stack(thinned(known, OFFSETS.known)), shares=shares)

    unlabelled = {name: sample for name, sample in samples.items() if name not in chosen}
    centring = replace(centring, drift=_drift(centring, list(unlabelled.values())))
    for name, sample in unlabelled.items():
        guesses = centring.guesses(sample)
        chosen[name] = guesses[int(np.argmin([centring.cost(sample, guess) for guess in guesses]))]
    offsets = np.stack([centring.joined(sample, chosen[name]) for name, sample in samples.items()])
    return centring, centring.unscaled(offsets)


def _scale_within_clips(part: Part, values: Array, clips: Array) -> Array:
    """Return factors for a part's columns, by which it varies by 1 within a clip."""
    variance = np.mean([values[clips == name].var(axis=0, dtype=float).sum() for name in np.unique(clips)])
    return np.full(values.shape[1], 1 / np.sqrt(variance + NOISE.of(part)), np.float32)


def _centres_and_offsets(vectors: Array, labels: Array, clips: Array, weights: Array) -> tuple[Array, Array]:
    """Explain each example as its label's centre plus its clip's offset, by least squares."""
    label_count = labels.max() + 1
    clip_count = clips.max() + 1
    design = np.hstack([np.eye(label_count)[labels], np.eye(clip_count)[clips]])
    weighted = design.T * weights / weights.sum() * label_count
    penalty = np.diag(np.repeat([0, OFFSETS.ridge / clip_count], [label_count, clip_count]))
    effects = np.linalg.solve(weighted @ design + penalty, weighted @ vectors)
    return effects[:label_count], effects[label_count:]


def _has_typical_frame(labelled: Array, surveyed: Array, scatter: float) -> bool:
    """Return whether some labelled frame is like the bulk of its clip."""
    median = np.median(surveyed, axis=0)
    usual_distance = np.median(np.linalg.norm(surveyed - median, axis=1))
    return bool(np.linalg.norm(labelled - median, axis=1).min() <= max(OFFSETS.typical * usual_distance, scatter))


def _labelled_guesses(centring: Centring, clips: Mapping[str, _Labelled]) -> dict[str, _Guess]:
    """Return each labelled clip's offset. The clips that have several labels show which label is usual.

    Another animal may show a label far less plainly, or in another way. So labelled frames that are unlike the bulk
    of their clip do not say what that bulk shows, and the offset must not be fitted to them.
    """
    guesses = {name: _fitting_guess(centring, clip) for name, clip in clips.items()}
    with_contrast = [name for name, clip in clips.items() if np.ptp(clip.labels)]
    settled = [name for name in with_contrast if clips[name].has_typical_frame] or with_contrast
    centring = replace(centring, shares=_usual_shares(clips, {name: guesses[name] for name in settled}))
    for name, clip in clips.items():
        if name not in settled and (not clip.has_typical_frame or _stands_out(centring, clip)):
            guesses[name] = min(centring.guesses(clip.sample), key=lambda guess: guess.misfit + centring.rarity(guess))
    return guesses


def _usual_shares(clips: Mapping[str, _Labelled], guesses: Mapping[str, _Guess]) -> Array:
    """Return each label's share of the footage that has these guesses."""
    weights = [clips[name].length * (1 if np.ptp(clips[name].labels) else OFFSETS.single_label) for name in guesses]
    shares: Array = np.average([guess.shares for guess in guesses.values()], axis=0, weights=weights)
    return shares


def _fitting_guess(centring: Centring, clip: _Labelled) -> _Guess:
    """Return the offset that best fits both a clip's frames and its labels, which weigh alike."""

    def misfit(guess: _Guess) -> float:
        along = clip.along - guess.along
        of_labels = [centring.misfit(along[clip.labels == label], label) for label in np.unique(clip.labels)]
        return guess.misfit + float(np.mean(of_labels))

    return min(centring.guesses(clip.sample), key=misfit)


def _stands_out(centring: Centring, clip: _Labelled) -> bool:
    """Return whether the frames of a clip's only label lie clearly further from the usual label than its median."""
    centres = centring.centres @ centring.axes
    direction = centres[clip.labels[0]] - centres[centring.shares.argmax()]
    low, median = np.quantile(clip.sample.along @ direction, [OFFSETS.standing_out, 0.5])
    return bool(np.median(clip.along @ direction) - median > median - low)


def _drift(centring: Centring, samples: list[_Sample]) -> float:
    """Return how far unlabelled clips lie from the usual label, along the labels' directions beside across them."""
    usual_centre = centring.centres[centring.shares.argmax()] @ centring.axes
    ratios = []
    for sample in samples:
        known_along, distance = centring.most_similar(sample)
        along = np.median(sample.along, axis=0) - usual_centre - known_along
        ratios.append(np.linalg.norm(along) / max(distance, centring.scatter))
    if not ratios:
        return OFFSETS.most_drift
    return float(min(np.quantile(ratios, 0.5, method="lower"), OFFSETS.most_drift))
