"""From scores to things: the cells that are unusual together, for long enough and over enough of the picture."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from slowsight.core.arrays import Array
from slowsight.core.intervals import Intervals
from slowsight.questions.events.percentiles import percentile
from slowsight.questions.events.stored import SCORES, levels_of


@dataclass(frozen=True)
class ThingRule:
    """What makes a thing of unusual cells that touch in space and time. What is usual scores 1."""

    # A cell may be part of a thing above the first score, speaks for one above the second, and one reaches the third.
    faint: float = 1.3
    unusual: float = 2.0
    reached: float = 3.5
    # Seconds times the score above `unusual`. So a faint thing must last, and a raindrop does not.
    evidence: float = 4.0
    # Seconds. A slower frame gives only this much evidence, since it may be torn.
    longest_tick: float = 0.5
    # Cells that a thing covers in its course. A burnt-in clock's digits cover fewer.
    cells: float = 5.0
    # A thing is present while its greatest score is unusual, and above the square root of this percentile of itself.
    percentile: float = 90.0
    # The thing itself is in the cells above this share of its greatest score. The rest is its shadow or its light.
    own_share: float = 0.2
    # A higher score shows no more of a thing. It only says that the ground behind it is plain.
    obvious: float = 16.0
    # Seconds. A pause no longer than this does not end an event.
    pause: float = 1.0

    def with_sensitivity(self, sensitivity: float) -> "ThingRule":
        """Return the rule that asks this many times less of a thing."""
        return ThingRule(
            faint=1 + (self.faint - 1) / sensitivity,
            unusual=1 + (self.unusual - 1) / sensitivity,
            reached=1 + (self.reached - 1) / sensitivity,
            evidence=self.evidence / sensitivity,
            cells=self.cells / sensitivity,
        )


THINGS = ThingRule()

_TOUCHING = np.ones((3, 3, 3), bool)
_SIDE_BY_SIDE = ndimage.generate_binary_structure(2, 1)[None]  # Within one tick.


def things_in(levels: Array, lengths: Array, watched: Array | None, rule: ThingRule) -> Array:
    """Return the stored scores, ``(tick, row, column)``, of the cells where a thing is. All others become 0.

    ``lengths`` are the ticks' seconds. If ``watched`` is given, a thing counts only in the cells where it is true.
    """
    things = np.zeros_like(levels)
    could_be_thing = levels > levels_of(np.array(rule.faint))
    weights = np.minimum(lengths, rule.longest_tick)
    for start, stop in Intervals.from_mask(could_be_thing.max(axis=(1, 2))):
        if not _is_enough(levels[start:stop], weights[start:stop], rule):  # Then nor is any part of it.
            continue
        labels, _ = ndimage.label(could_be_thing[start:stop], _TOUCHING)
        extents = ndimage.find_objects(labels)
        for label in np.unique(labels[SCORES[levels[start:stop]] >= rule.reached]):
            extent = extents[label - 1]
            own_levels = np.where(labels[extent] == label, levels[start:stop][extent], 0)
            own_weights = weights[start:stop][extent[0]]
            if not _is_enough(own_levels, own_weights, rule):
                continue
            is_thing = _thing_itself(own_levels, rule)
            if is_thing.any(axis=0).sum() < min(rule.cells, levels[0].size / 4):
                continue
            own_levels = own_levels * is_thing
            if watched is not None:
                own_levels = _filled(own_levels) * watched[start:stop][extent]
            if _is_enough(own_levels, own_weights, rule):
                found = things[start:stop][extent]
                np.maximum(found, own_levels, out=found)
    return things


def presences(things: Array, lengths: Array, rule: ThingRule) -> Intervals:
    """Return the runs of ticks in which some thing is present, with short pauses bridged.

    Each run needs evidence of its own, so a glimpse of a thing after its event is no second event.
    """
    present = things.max(axis=(1, 2)) > 0
    for start, stop in Intervals.from_mask(~present):
        is_between = start > 0 and stop < len(present)
        present[start:stop] = is_between and lengths[start:stop].sum() <= rule.pause + 1e-6
    weights = np.minimum(lengths, rule.longest_tick)
    runs = Intervals.from_mask(present)
    return Intervals((start, stop) for start, stop in runs if _is_enough(things[start:stop], weights[start:stop], rule))


def strengths_of(levels: Array) -> Array:
    """Return what each cell adds to its thing. A wide and faint shadow adds little, and so does a glaring speck."""
    least, most = levels_of(np.array([THINGS.reached, THINGS.obvious]))
    strengths: Array = np.clip(levels, least, most) - least + (levels > 0)
    return strengths


def strongest_cells(cells: Array) -> tuple[slice, slice]:
    """Return the rows and columns around the strongest thing in one tick. Parts that nearly touch are one thing."""
    labels, _ = ndimage.label(ndimage.binary_dilation(cells > 0), _TOUCHING[0])
    strengths = np.bincount(labels.ravel(), weights=strengths_of(cells).ravel())
    is_own = (cells > 0) & (labels == strengths.argmax())
    extent: tuple[slice, slice] = ndimage.find_objects(is_own.astype(np.uint8))[0]
    return extent


def _is_enough(levels: Array, weights: Array, rule: ThingRule) -> bool:
    greatest = SCORES[levels.max(axis=(1, 2))]
    evidence = np.maximum(greatest - rule.unusual, 0) @ weights
    return bool(greatest.max() >= rule.reached and evidence >= rule.evidence)


def _thing_itself(levels: Array, rule: ThingRule) -> Array:
    scores = SCORES[levels]
    greatest = scores.max(axis=(1, 2), keepdims=True)
    is_present = greatest > max(np.sqrt(percentile(greatest, rule.percentile, axis=0)), rule.unusual)
    is_thing: Array = (levels > 0) & is_present & (scores > rule.own_share * greatest)
    return is_thing


def _filled(levels: Array) -> Array:
    """Give the cells inside a thing's outline its greatest score. A plain thing on plain ground shows no more."""
    is_inside = ndimage.binary_fill_holes(levels > 0, _SIDE_BY_SIDE) & (levels == 0)
    return np.where(is_inside, levels.max(axis=(1, 2), keepdims=True), levels)
