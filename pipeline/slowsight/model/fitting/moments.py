"""The sweep over similar pairs that sums a layer's Gram blocks, up to every pair in the corpus."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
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
from slowsight.model.fitting.draws import PairDraw, choose_positions, plan_draws
from slowsight.model.fitting.footage import Starts, random
from slowsight.model.fitting.patch_reading import ClipPatches, read_patches
from slowsight.model.fitting.samples import Reading, jittered
from slowsight.settings.fitting import Jitter, LayerPlan
from slowsight.settings.placement import device_here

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
    positions = choose_positions(plan.positions, budget, reading.key)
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
