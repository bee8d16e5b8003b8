"""Spreading a layer's budget of similar pairs over the footage.

Pairs are drawn a *span* of neighbouring frames at a time, so a task reads few chunks and reads them once.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from slowsight.core.arrays import Array
from slowsight.model.fitting.footage import Starts, random


@dataclass(frozen=True)
class SamplingRule:
    """How a budget of pairs is spread over the footage."""

    # Neighbouring starts that are read together.
    span: int = 64
    # However small the budget, it is spread over this many spans, if the footage has as many.
    least_spans: int = 512
    # Pairs. Fewer would estimate a position's mean poorly, so a small budget uses only some positions.
    pairs_per_position: int = 64
    # Under jitter, a pair is drawn at most this many times.
    most_repeats: int = 32


SAMPLING = SamplingRule()


@dataclass(frozen=True, eq=False)
class PairDraw:
    """A number of ``pairs`` to draw, each of ``weight``, from starts ``low`` to ``high`` of one clip."""

    starts: Starts
    low: int
    high: int
    pairs: int
    weight: float

    def divided(self, length: int) -> Iterator["PairDraw"]:
        """Yield draws of at most ``length`` starts, which share out the pairs in proportion."""
        size = self.high - self.low
        for low in range(0, size, length):
            high = min(low + length, size)
            pairs = self.pairs * high // size - self.pairs * low // size
            if pairs > 0:
                yield replace(self, low=self.low + low, high=self.low + high, pairs=pairs)


def plan_draws(footage: Sequence[Starts], positions: int, budget: int | None, repeat: bool, key: str) -> list[PairDraw]:
    """Share a budget of patch pairs between clips. None takes every pair once.

    Clips get equal numbers of pairs as far as they have them, and equal total weight in any case. With
    ``repeat``, a pair may be drawn more than once, which is worth it under jitter.
    """
    if budget is None:
        spans_by_clip = [[range(len(starts))] for starts in footage]
    else:
        most_spans = max(SAMPLING.least_spans, budget // SAMPLING.span)
        footage = _choose_clips(footage, most_spans, key)
        spans_by_clip = _choose_spans(footage, most_spans, key)

    available = np.array([_total_length(spans) * positions for spans in spans_by_clip])
    if budget is None:
        quotas = available
    elif repeat:
        quotas = _share(budget, available * SAMPLING.most_repeats)
    else:
        quotas = _share(budget, available)

    draws = []
    for starts, spans, quota in zip(footage, spans_by_clip, quotas.tolist(), strict=True):
        if quota > 0:
            draws += _clip_draws(starts, spans, quota)
    return draws


def _choose_clips(footage: Sequence[Starts], most: int, key: str) -> Sequence[Starts]:
    """Choose at most ``most`` clips. The key differs between layers, so each layer learns from other clips."""
    if len(footage) <= most:
        return footage
    chosen = random(key, "clips").choice(len(footage), most, replace=False)
    return [footage[index] for index in sorted(chosen)]


def _choose_spans(footage: Sequence[Starts], most: int, key: str) -> list[list[range]]:
    """Choose at most ``most`` spans of starts, shared evenly between clips. A clip that is all taken is one span."""
    span_counts = np.array([math.ceil(len(starts) / SAMPLING.span) for starts in footage])
    spans_by_clip = []
    for starts, available, wanted in zip(footage, span_counts, _share(most, span_counts), strict=True):
        numbers = range(len(starts))
        if wanted == available:
            spans_by_clip.append([numbers])
        else:
            chosen = random(key, starts.clip.survey.digest).choice(available, wanted, replace=False)
            lows = sorted((chosen * SAMPLING.span).tolist())
            spans_by_clip.append([numbers[low : low + SAMPLING.span] for low in lows])
    return spans_by_clip


def _total_length(spans: Sequence[range]) -> int:
    return sum(len(span) for span in spans)


def _clip_draws(starts: Starts, spans: Sequence[range], quota: int) -> list[PairDraw]:
    """Share one clip's quota of pairs between its spans, in proportion to their lengths."""
    cumulative_share = np.cumsum([len(span) for span in spans]) / _total_length(spans)
    cumulative_pairs = np.rint(quota * cumulative_share).astype(np.int64)
    pair_counts = np.diff(cumulative_pairs, prepend=0).tolist()
    draws = []
    for span, pairs in zip(spans, pair_counts, strict=True):
        if pairs > 0:
            draws.append(PairDraw(starts, span.start, span.stop, pairs, weight=1 / quota))
    return draws


def _share(total: int, room: Array) -> Array:
    """Divide a total between clips as evenly as each clip's room allows.

    The remainder goes to the first clips, which is fair because the clips are shuffled.
    """
    shares = np.zeros_like(room)
    while True:
        left = total - shares.sum()
        unfilled = np.flatnonzero(shares < room)
        if left <= 0 or len(unfilled) == 0:
            return shares
        if left < len(unfilled):
            shares[unfilled[:left]] += 1
        else:
            shares[unfilled] = np.minimum(shares[unfilled] + left // len(unfilled), room[unfilled])


def choose_positions(positions: int, budget: int | None, key: str) -> Array:
    """Choose as many of a layer's positions as the budget can give enough pairs to."""
    count = positions
    if budget is not None:
        count = min(positions, max(1, budget // SAMPLING.pairs_per_position))
    return np.sort(random(key, "positions").choice(positions, count, replace=False))
