"""The report's section on each learned layer: its spectrum, and the patches that its units respond to."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.graph import Task, shared
from slowsight.hierarchy.kernels import distance
from slowsight.hierarchy.layers import TemplateLayer
from slowsight.hierarchy.network import Hierarchy
from slowsight.model.certificate import histogram
from slowsight.model.fitting.footage import random, starts_in
from slowsight.model.fitting.samples import Reading, both_kinds, fetch
from slowsight.output.display import charts
from slowsight.output.display.pages import thumbnail
from slowsight.settings.fitting import LayerPlan
from slowsight.store.records import ClipRecord

_MOST_PAIRS = 400
_LEAST_PAIRS = 8
_MOST_VALUES = 1 << 24  # In all the sampled patches of one layer.
_VALUES_PER_PIXEL = 12  # Two kinds of pair, two patches to a pair, and three channels.
_SHOWN_UNITS = 6
_SHOWN_PATCHES = 5
_RANKED_PATCHES = 200  # The ranking is thinned to about this many, since the very top are often near-copies.


class UnitExamples(NamedTuple):
    """Thumbnails of the patches that a unit responds to most, and least."""

    high: list[str]
    low: list[str]


class LayerSample(NamedTuple):
    """What a layer makes of some unrelated pairs of patches, and of some pairs one lag apart."""

    unrelated_changes: Array  # Each unit's mean squared change.
    similar_changes: Array
    unrelated_histogram: Sequence[int]  # Of the pairs' distances.
    similar_histogram: Sequence[int]
    units: list[UnitExamples]


class LayerSection(NamedTuple):
    plan: LayerPlan[Any]
    sample: LayerSample
    spectrum: str


def layer_sections(corpus: Corpus, clips: Sequence[ClipRecord]) -> Task[list[LayerSection]]:
    """Return the task that gives a section for each learned layer, if the clips are long enough for its lag."""
    model = corpus.model
    footage = [corpus.footage(FrameRange.whole(clip)) for clip in clips if not clip.static]
    pixels = shared(model.hierarchy.up_to(0))
    plans = []
    samples = []
    for plan in model.plans[1:]:
        starts = starts_in(footage, plan.settings)
        if not starts:
            continue
        pairs = both_kinds(starts, _pair_count(plan), plan.positions, random("report", plan.number))
        patches = fetch(pairs, Reading(pixels, plan.field))
        plans.append(plan)
        samples.append(Task(_sample_layer, patches, layers=model.hierarchy.up_to(plan.number)))
    return Task(_sections, *samples, plans=plans)


def _sections(*samples: LayerSample, plans: list[LayerPlan[Any]]) -> list[LayerSection]:
    sections = []
    for plan, sample in zip(plans, samples, strict=True):
        spectrum = charts.spectrum(sample.unrelated_changes, sample.similar_changes)
        sections.append(LayerSection(plan, sample, spectrum))
    return sections


def _pair_count(plan: LayerPlan[Any]) -> int:
    affordable = _MOST_VALUES // math.prod(plan.field.size) // _VALUES_PER_PIXEL
    return min(_MOST_PAIRS, max(_LEAST_PAIRS, affordable))


def _sample_layer(pairs: Array, layers: Hierarchy) -> LayerSample:
    """Describe the last of the layers. ``pairs`` holds the unrelated pairs of patches, and then the similar ones."""
    patches = pairs.reshape(-1, *pairs.shape[2:])
    codes = layers(patches)[:, 0, 0]
    unit_count = codes.shape[1]
    firsts, seconds = codes.reshape(2, 2, -1, unit_count)
    unrelated_changes, similar_changes = ((firsts - seconds) ** 2).mean(axis=1)
    unrelated_distances, similar_distances = distance(firsts, seconds)

    # A projection's units come ordered by eigenvalue, and templates in no order.
    is_unordered = isinstance(layers.layers[-1], TemplateLayer)
    order = np.argsort(-unrelated_changes) if is_unordered else np.arange(unit_count)
    return LayerSample(
        unrelated_changes[order],
        similar_changes[order],
        histogram(unrelated_distances),
        histogram(similar_distances),
        [_unit_examples(patches, codes[:, unit]) for unit in order[:_SHOWN_UNITS]],
    )


def _unit_examples(patches: Array, responses: Array) -> UnitExamples:
    step = max(1, len(responses) // _RANKED_PATCHES)
    ascending = np.argsort(responses)[::step]
    descending = ascending[::-1]
    return UnitExamples(
        high=[thumbnail(patches[row]) for row in descending[:_SHOWN_PATCHES]],
        low=[thumbnail(patches[row]) for row in ascending[:_SHOWN_PATCHES]],
    )
