"""The sweep over similar pairs that sums a layer's Gram blocks, up to every pair in the corpus.

Pairs are drawn a *span* of neighbouring frames at a time, so a task reads few chunks and reads them once.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from slowsight.engines.graph import Task, tree_sum
from slowsight.fitting.footage import Starts, random
from slowsight.fitting.samples import Reading, jittered, read_patches
from slowsight.hierarchy import Array
from slowsight.hierarchy.bases import LandmarkBasis
from slowsight.hierarchy.geometry import Window
from slowsight.hierarchy.jitter import TURNS
from slowsight.hierarchy.moments import GramBlock
from slowsight.hierarchy.network import Hierarchy
from slowsight.placement import device_here
from slowsight.settings.fitting import Jitter, LayerPlan

_SPAN = 64
_LEAST_SPANS = 512  # However small the budget, it is spread over this many spans, if there are so many.
_PAIRS_PER_POSITION = 64  # Fewer would estimate a position's mean poorly.
_MOST_REPEATS = 32
_BATCH_PAIRS, _BATCH_PIXELS = 2048, 1 << 21
_BATCHES_PER_TASK = 2
_MOST_TASKS = 2048  # Beyond this, tasks grow longer and the graph does not grow.


@dataclass(frozen=True, eq=False)
class PairDraw:
    """A number of ``pairs`` to draw, each of ``weight``, from starts ``low`` to ``high`` of one clip."""

    starts: Starts
    low: int
    high: int
    pairs: int
    weight: float

    def divided(self, length: int) -> Iterator["PairDraw"]:
        """Draws of at most ``length`` starts, which share out the pairs in proportion."""
        size = self.high - self.low
        for low in range(0, size, length):
            high = min(low + length, size)
            if pairs := self.pairs * high // size - self.pairs * low // size:
                yield replace(self, low=self.low + low, high=self.low + high, pairs=pairs)


def plan_draws(footage: Sequence[Starts], positions: int, budget: int | None, repeat: bool, key: str) -> list[PairDraw]:
    """Share a budget of patch pairs between clips. None takes every pair once.

    Clips get equal numbers of pairs as far as they have them, and equal total weight in any case. With
    ``repeat``, a pair may be drawn more than once, which is worth it under jitter.
    """
    most = None if budget is None else max(_LEAST_SPANS, budget // _SPAN)
    if most and len(footage) > most:  # Each layer then learns from other clips.
        footage = [footage[i] for i in sorted(random(key, "clips").choice(len(footage), most, replace=False))]
    spans = -(-np.array([len(starts) for starts in footage]) // _SPAN)
    taken = _share(most, spans) if most else spans
    ranges = []
    for starts, available, wanted in zip(footage, spans, taken, strict=True):
        if wanted == available:
            ranges.append([(0, len(starts))])
        else:
            chosen = random(key, starts.clip.survey.digest).choice(available, wanted, replace=False)
            ranges.append([(low, min(low + _SPAN, len(starts))) for low in sorted((chosen * _SPAN).tolist())])

    sizes = [np.array([high - low for low, high in clip], np.int64) * positions for clip in ranges]
    quotas = np.array([size.sum() for size in sizes])
    if budget is not None:
        quotas = _share(budget, quotas * (_MOST_REPEATS if repeat else 1))
    draws = []
    for starts, clip, size, quota in zip(footage, ranges, sizes, quotas.tolist(), strict=True):
        if quota:
            counts = np.diff(np.rint(quota * (np.cumsum(size) / size.sum())).astype(np.int64), prepend=0)
            draws += [PairDraw(starts, *at, int(n), 1 / quota) for at, n in zip(clip, counts, strict=True) if n]
    return draws


def _share(total: int, room: Array) -> Array:
    """Divide a total as evenly as each one's room allows. Odd ones go to the first, as clips come shuffled."""
    shares = np.zeros_like(room)
    while (left := total - shares.sum()) > 0 and len(open_ := np.flatnonzero(shares < room)):
        if left < len(open_):
            shares[open_[:left]] += 1
        else:
            shares[open_] = np.minimum(shares[open_] + left // len(open_), room[open_])
    return shares


def sweep(
    footage: Sequence[Starts],
    basis: Task[LandmarkBasis],
    reading: Reading,
    plan: LayerPlan[Any],
    budget: int | None,
    device: str = "cpu",
    apart: Collection[str] = (),
) -> list[Task[GramBlock]]:
    """The tasks that compute kernel blocks for a budget of pairs, and the tree that sums them.

    The clips whose digests are in ``apart`` get a second sum of their own, if both sums then have pairs.
    """
    positions = plan.positions
    used = positions if budget is None else min(positions, max(1, budget // _PAIRS_PER_POSITION))
    places = np.sort(random(reading.key, "positions").choice(positions, used, replace=False))
    draws = plan_draws(footage, used, budget, bool(reading.jitter), reading.key)
    batch = max(1, min(_BATCH_PAIRS, _BATCH_PIXELS // math.prod(reading.field.size) // 2))
    per_task = max(batch * _BATCHES_PER_TASK, sum(draw.pairs for draw in draws) // _MOST_TASKS)
    work = _Sweep(reading.field, plan.window, places, reading.jitter, batch, reading.key, device)
    parts = ([draw for draw in draws if (draw.starts.clip.survey.digest in apart) == side] for side in (False, True))
    return [
        tree_sum(
            [
                Task(work.kernel_block, reading.layers, basis, draws=some).needing("gpu")
                for some in _groups(part, per_task)
            ]
        )
        for part in parts
        if part
    ]


def _groups(draws: Sequence[PairDraw], pairs: int) -> Iterator[list[PairDraw]]:
    """Runs of draws that hold about this many pairs, long draws being divided."""
    group: list[PairDraw] = []
    held = 0
    for draw in draws:
        for part in draw.divided(max(1, pairs * (draw.high - draw.low) // draw.pairs)):
            if group and held + part.pairs > 1.25 * pairs:
                yield group
                group, held = [], 0
            group.append(part)
            held += part.pairs
    yield group


@dataclass(frozen=True, eq=False)
class _Sweep:
    field: Window
    window: Window
    places: Array
    jitter: Jitter | None
    batch: int
    key: str
    device: str = "cpu"

    def kernel_block(self, layers: Hierarchy, basis: LandmarkBasis, draws: list[PairDraw]) -> GramBlock:
        blocks = (self._block(layers, basis, group) for group in _groups(draws, self.batch))
        return sum(blocks, start=next(blocks))

    def _block(self, layers: Hierarchy, basis: LandmarkBasis, draws: list[PairDraw]) -> GramBlock:
        pixels, place = zip(*map(self._draw, draws), strict=True)
        ends = np.concatenate(pixels, axis=1)
        device = device_here(self.device)
        first, second = (layers.features(end, basis, self.window, device)[:, 0, 0, :] for end in ends)
        weight = np.repeat([draw.weight for draw in draws], [draw.pairs for draw in draws])
        return GramBlock.of(first, second, weight, np.concatenate(place), len(self.places), device)

    def _draw(self, draw: PairDraw) -> tuple[Array, Array]:
        """The pixels of both ends of a draw's pairs, ``(2, pairs, y, x, channel)``, and each pair's place."""
        starts = draw.starts
        rng = random(self.key, starts.clip.survey.digest, draw.low)
        available = (draw.high - draw.low) * len(self.places)
        rounds, rest = divmod(draw.pairs, available)
        drawn = np.concatenate([np.arange(rounds * available) % available, rng.choice(available, rest, replace=False)])
        start, place = np.divmod(drawn, len(self.places))
        first = starts[draw.low + start]
        frames = np.concatenate([first, first + starts.lag])
        pixels = read_patches(starts.clip.frames, frames, np.tile(self.places[place], 2), self.field)
        turns = np.tile(rng.integers(TURNS, size=draw.pairs), 2)
        return jittered(pixels, turns, self.jitter, rng).reshape(2, draw.pairs, *pixels.shape[1:]), place
