"""The sweep over similar pairs that sums a layer's Gram blocks, up to every pair in the corpus.

Pairs are drawn a *span* of neighbouring frames at a time, so a task reads few chunks and reads them once.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.engines.allocation import reuse_freed_memory
from slowsight.engines.graph import Task, tree_sum
from slowsight.hierarchy.bases import LandmarkBasis
from slowsight.hierarchy.device import namespace
from slowsight.hierarchy.geometry import Window
from slowsight.hierarchy.jitter import TURNS
from slowsight.hierarchy.moments import GramBlock
from slowsight.hierarchy.network import Hierarchy
from slowsight.model.fitting.footage import Starts, random
from slowsight.model.fitting.patch_reading import ClipPatches, read_patches
from slowsight.model.fitting.samples import Reading, jittered
from slowsight.settings.fitting import Jitter, LayerPlan
from slowsight.settings.placement import device_here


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

# A batch, which is held in memory at once, has at most this many pairs and this many pixels.
_BATCH_PAIRS = 2048
_BATCH_PIXELS = 1 << 21
_BATCHES_PER_TASK = 2
# A Gram block has a cost of its own, so small batches are joined until it has about this many pairs.
_LEAST_BLOCK_PAIRS = 1024
# Beyond this many tasks, the tasks grow longer and the graph does not grow.
_MOST_TASKS = 2048
# A group of draws may hold this many times the pairs that it aims for.
_GROUP_SLACK = 1.25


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


def sweep(
    footage: Sequence[Starts],
    basis: Task[LandmarkBasis],
    reading: Reading,
    plan: LayerPlan[Any],
    budget: int | None,
    device: str = "cpu",
    apart: Collection[str] = (),
) -> list[Task[GramBlock]]:
    """Return the task that sums the Gram blocks of a budget of pairs.

    The clips whose digests are in ``apart`` are summed by a second task. A sum that would have no pairs is left out.
    """
    positions = _choose_positions(plan.positions, budget, reading.key)
    draws = plan_draws(footage, len(positions), budget, bool(reading.jitter), reading.key)
    pair_pixels = 2 * math.prod(reading.field.size)
    batch_pairs = max(1, min(_BATCH_PAIRS, _BATCH_PIXELS // pair_pixels))
    total_pairs = sum(draw.pairs for draw in draws)
    task_pairs = max(batch_pairs * _BATCHES_PER_TASK, total_pairs // _MOST_TASKS)
    work = _Sweep(reading.field, plan.window, positions, reading.jitter, batch_pairs, reading.key, device)

    def summed(part: list[PairDraw]) -> Task[GramBlock]:
        blocks = [Task(work.kernel_block, reading.layers, basis, draws=group) for group in _groups(part, task_pairs)]
        return tree_sum([block.needing("gpu") for block in blocks])

    main_draws = [draw for draw in draws if draw.starts.clip.survey.digest not in apart]
    apart_draws = [draw for draw in draws if draw.starts.clip.survey.digest in apart]
    return [summed(part) for part in (main_draws, apart_draws) if part]


def _choose_positions(positions: int, budget: int | None, key: str) -> Array:
    """Choose as many of a layer's positions as the budget can give enough pairs to."""
    count = positions
    if budget is not None:
        count = min(positions, max(1, budget // SAMPLING.pairs_per_position))
    return np.sort(random(key, "positions").choice(positions, count, replace=False))


def _groups(draws: Sequence[PairDraw], pairs: int) -> Iterator[list[PairDraw]]:
    """Yield runs of draws that hold about this many pairs. A longer draw is divided."""
    group: list[PairDraw] = []
    group_pairs = 0
    for draw in draws:
        starts_per_part = max(1, pairs * (draw.high - draw.low) // draw.pairs)
        for part in draw.divided(starts_per_part):
            if group and group_pairs + part.pairs > _GROUP_SLACK * pairs:
                yield group
                group = []
                group_pairs = 0
            group.append(part)
            group_pairs += part.pairs
    yield group


class _Drawn(NamedTuple):
    """The pairs of one draw."""

    patches: ClipPatches
    ends: Array  # Each pair's two patches, ``(2, pairs)``.
    position: Array  # Each pair's index among the sweep's positions.
    weight: float
    turns: Array
    rng: np.random.Generator  # It goes on to jitter the patches.


def _joined(parts: Sequence[Array]) -> Array:
    """Return arrays of any device as one. A single array is not copied."""
    return parts[0] if len(parts) == 1 else namespace(parts[0]).concat(parts)


def _first_patches(drawn: Sequence[_Drawn]) -> Array:
    """Return where each draw's patches begin among those of all the draws."""
    return np.cumsum([0, *(len(each.patches.positions) for each in drawn[:-1])])


@dataclass(frozen=True, eq=False)
class _Sweep:
    """What every task of one sweep needs to turn draws into a Gram block."""

    field: Window
    window: Window
    positions: Array
    jitter: Jitter | None
    batch_pairs: int
    key: str
    device: str = "cpu"

    def kernel_block(self, layers: Hierarchy, basis: LandmarkBasis, draws: list[PairDraw]) -> GramBlock:
        """Return the Gram block of one task's draws, which are read a batch at a time."""
        reuse_freed_memory()
        parts = [part for batch in _groups(draws, self.batch_pairs) for part in batch]
        first_block, *other_blocks = _groups(parts, max(self.batch_pairs, _LEAST_BLOCK_PAIRS))
        total = self._block(layers, basis, first_block)
        for block in other_blocks:
            total += self._block(layers, basis, block)
        return total

    def _block(self, layers: Hierarchy, basis: LandmarkBasis, draws: list[PairDraw]) -> GramBlock:
        device = device_here(self.device)
        batches = [[self._draw(draw) for draw in batch] for batch in _groups(draws, self.batch_pairs)]
        features = _joined([layers.features(self._pixels(batch), basis, self.window, device) for batch in batches])
        drawn = [each for batch in batches for each in batch]
        ends = np.hstack([each.ends + start for each, start in zip(drawn, _first_patches(drawn), strict=True)])
        position = np.concatenate([each.position for each in drawn])
        weight = np.concatenate([np.full(len(each.position), each.weight) for each in drawn])
        return GramBlock.of(features[:, 0, 0, :], ends, weight, position, len(self.positions), device)

    def _pixels(self, drawn: list[_Drawn]) -> Array:
        """Return the patches of some draws, in turn."""
        pixels = read_patches([each.patches for each in drawn], self.field)
        if not self.jitter:
            return pixels
        by_draw = zip(np.split(pixels, _first_patches(drawn)[1:]), drawn, strict=True)
        return _joined([jittered(part, each.turns, self.jitter, each.rng) for part, each in by_draw])

    def _draw(self, draw: PairDraw) -> _Drawn:
        starts = draw.starts
        rng = random(self.key, starts.clip.survey.digest, draw.low)

        # No pair is repeated before every pair has been taken.
        available = (draw.high - draw.low) * len(self.positions)
        full_rounds, remainder = divmod(draw.pairs, available)
        repeated = np.arange(full_rounds * available) % available
        sampled = rng.choice(available, remainder, replace=False)
        start, position = np.divmod(np.concatenate([repeated, sampled]), len(self.positions))
        turns = np.tile(rng.integers(TURNS, size=draw.pairs), 2)

        first_frames = starts[draw.low + start]
        addresses = (np.stack([first_frames, first_frames + starts.lag]) * len(self.positions) + position).ravel()
        ends = np.arange(len(addresses))
        if not self.jitter:  # A patch that ends one pair and begins another then goes through the layers once.
            addresses, ends = np.unique(addresses, return_inverse=True)
        frames, patch_position = np.divmod(addresses, len(self.positions))
        patches = ClipPatches.of(starts.clip, frames, self.positions[patch_position])
        return _Drawn(patches, ends.reshape(2, -1), position, draw.weight, turns, rng)
