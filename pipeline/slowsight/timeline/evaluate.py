"""A model against labels: the error that section 4 bounds, and two usual scores, each beside raw pixels."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import euclidean_distances

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task, shared
from slowsight.errors import SettingsError
from slowsight.fitting.footage import Stretch, random, starts_in
from slowsight.fitting.samples import Pairs, Reading, fetch, similar_pairs
from slowsight.hierarchy import Array, bounds
from slowsight.hierarchy.kernels import distance, squared_norm
from slowsight.logs import log
from slowsight.timeline.labels import Row

_FRAMES = 2000
_PIXELS = 1 << 25  # Fewer frames are drawn where they are large.
_EPISODES = 20
_HINTS = 10  # Each is a search through all names.


def evaluate(corpus: Corpus, rows: Sequence[Row], shots: int, engine: Engine) -> dict[str, Any]:
    """Scores on frames drawn from the labelled footage: a clip at random, then a labelled frame of it."""
    model = corpus.model
    stretches, names, unmatched = _matched(corpus, rows)
    for row in unmatched:
        log.warning("Line %d of the labels is left out: %s", row["line"], row["reason"])
    classes, labels = np.unique(names, return_inverse=True)
    if len(classes) < 2:
        raise SettingsError(f"Evaluation needs two labels or more, and the rows that match clips have {len(classes)}.")
    if not (starts := starts_in(stretches, model.plans[-1].settings)):
        raise SettingsError("Every labelled range is shorter than the model's top lag. Label longer ranges.")

    rng, n = random("evaluate"), max(100, min(_FRAMES, _PIXELS // math.prod(model.shape))) // 2
    _, clip = np.unique([stretch.clip.name for stretch in stretches], return_inverse=True)
    lengths = np.array([stretch.stop - stretch.start for stretch in stretches])
    chance = lengths / np.bincount(clip, lengths)[clip]
    which = rng.choice(len(stretches), (2, n), p=chance / chance.sum())
    frame = np.array([stretch.start for stretch in stretches])[which] + rng.integers(lengths[which])
    drawn = Pairs([stretch.clip for stretch in stretches], which, frame, np.zeros(n, np.int64))
    near = similar_pairs(starts, n, 1, rng)

    def scores(depth: int, threshold: float | None) -> dict[str, float]:
        reading = Reading(shared(model.hierarchy.up_to(depth)), model.plans[-1].field)
        known = {"label": labels[which].ravel(), "clip": clip[which].ravel(), "frame": frame.ravel()}
        task = Task(
            _scores,
            fetch(drawn, reading),
            fetch(near, reading),
            **known,
            shots=shots,
            is_kernel=depth > 0,
            threshold=threshold,
        )
        return engine.compute(task, "Evaluating")

    ours, pixels = scores(model.depth(-1), model.certificate.threshold if model.certificate else None), scores(0, None)
    epsilon = float(np.sum((np.bincount(labels, chance) / chance.sum()) ** 2))
    fitted = {entry["digest"] for entry in model.clips if entry["fitted"]}
    return {
        "model": model.id,
        "labels": len(classes),
        "clips": int(clip.max()) + 1,
        "clips_fitted_on": len({stretch.clip.name for stretch in stretches if stretch.clip.survey.digest in fitted}),
        "frames": 2 * n,
        "shots": shots,
        "epsilon": epsilon,
        "bound": ours.pop("bound") - epsilon,
        "paper_threshold": ours.pop("paper_threshold"),
        "pair_error_at_paper_threshold": ours.pop("pair_error_at_paper_threshold"),
        "scores": {"model": ours, "pixels": pixels},
        "unmatched": unmatched,
    }


def _matched(corpus: Corpus, rows: Sequence[Row]) -> tuple[list[Stretch], list[str], list[dict[str, Any]]]:
    """Return the stretch and label of each row that names frames, and why each other row does not."""
    usable = {clip.name for clip in corpus.usable_clips()}
    found = []
    unmatched: list[dict[str, Any]] = []
    for row in rows:
        # Our own CSV files have an apostrophe before a name that a spreadsheet would not keep as text.
        clips = corpus.names.matching(row.clip) or corpus.names.matching(row.clip.removeprefix("'"))
        if len(clips) != 1:
            hint = corpus.names.hint(row.clip) if len(unmatched) < _HINTS else ""
            reason = f"{row.clip!r} matches {'several clips' if clips else 'no clip'}.{hint}"
        elif (clip := clips[0]).name not in usable:
            reason = f"{row.clip!r} is marked as damaged."
        else:
            times = corpus.times(FrameRange.whole(clip))
            start, stop = np.searchsorted(times, np.array([row.start, row.end]) - 1e-6).tolist()
            if start < stop:
                found.append((corpus.footage(FrameRange(clip, start, stop)), row))
                continue
            reason = f"{row.clip!r} has no frame in that range. It lasts {clip.seconds:.1f} s."
        unmatched.append({"line": row.line, "clip": row.clip, "reason": reason})

    found.sort(key=lambda item: (item[0].clip.name, item[0].start))
    for (before, first), (after, second) in pairwise(found):
        if before.clip.name == after.clip.name and after.start < before.stop:
            raise SettingsError(
                f"Lines {first.line} and {second.line} of the labels overlap in {after.clip.name}. "
                "Give each frame one label."
            )
    return [stretch for stretch, _ in found], [row.label.casefold() for _, row in found], unmatched


def _scores(
    drawn: Array,
    near: Array,
    *,
    label: Array,
    clip: Array,
    frame: Array,
    shots: int,
    is_kernel: bool,
    threshold: float | None,
) -> dict[str, float]:
    """Without a threshold, one is chosen as the certificate's is: from time alone, and not from labels."""
    vectors, near = drawn.reshape(len(label), -1).astype(np.float64), near.reshape(2, near.shape[1], -1)
    squared, upper = euclidean_distances(vectors, squared=True), np.triu_indices(len(label), 1)
    distances = -2 * np.expm1(-squared[upper]) if is_kernel else squared[upper]
    similar = distance(near[0], near[1]) if is_kernel else squared_norm(near[0] - near[1])
    same = (label[:, None] == label)[upper]
    threshold = threshold or bounds.balanced_threshold(distances, similar)
    scores = {
        "threshold": threshold,
        "pair_error": np.mean((distances < threshold) != same),
        "roc_area": roc_auc_score(same, -squared[upper]),
        "few_shot_accuracy": _few_shot(squared, label, clip, frame, shots),
    }
    if is_kernel:
        k, s = 1 - distances.mean() / 2, similar.mean()
        sigma = bounds.paper_threshold(k, s)
        scores |= {
            "bound": bounds.error_bound(k, s, sigma),
            "paper_threshold": sigma,
            "pair_error_at_paper_threshold": np.mean((distances < sigma) != same),
        }
    return {name: float(value) for name, value in scores.items()}


def _few_shot(squared: Array, label: Array, clip: Array, frame: Array, shots: int) -> float:
    """Nearest neighbour among a few examples of each label.

    An example is never tested itself. Where a label has several clips, its examples come from half of them
    and it is tested on the others, so that mere nearness in time earns nothing.
    """
    rng, right = random("episodes"), []
    _, identity = np.unique(np.column_stack([clip, frame]), axis=0, return_inverse=True)
    for _ in range(_EPISODES):
        examples, tested = [], np.ones(len(label), bool)
        for members in (label == value for value in np.unique(label)):
            if len(clips := np.unique(clip[members])) > 1:
                members &= np.isin(clip, rng.permutation(clips)[: len(clips) // 2])
                tested &= ~members
            examples.append(rng.permutation(np.flatnonzero(members))[:shots])
        chosen = np.concatenate(examples)
        tested &= ~np.isin(identity, identity[chosen])
        right.append(label[chosen][squared[np.ix_(tested, chosen)].argmin(axis=1)] == label[tested])
    if not len(outcomes := np.concatenate(right)):
        raise SettingsError(f"With {shots} shots no labelled frame is left to test. Use fewer.")
    return float(outcomes.mean())
