"""Leads from pixels, for a scene of which the store has hours. There the codes of many moments change much alike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, batches
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.engines.threads import stop_if_cancelled
from slowsight.hierarchy import Array
from slowsight.search.excerpts import sliding, warps
from slowsight.search.excerpts.confirming import Lead, guessed, scene_warps
from slowsight.search.excerpts.pieces import Pair, clock
from slowsight.search.excerpts.reels import Reel, grey

_SAMPLES, _STEP_SECONDS, _PATTERNS, _LEADS = 16, 0.12, 10, 4
_TASK_FRAMES, _BLOCK_FRAMES = 1 << 16, 256


class Patterns(NamedTuple):
    """The main patterns in which a window changes, as weights on stored pixels, and its samples' amounts of them."""

    weights: Array
    amounts: Array
    offsets: Array
    mirrored: bool


def patterns(corpus: Corpus, reel: Reel, window: tuple[int, int], frames: FrameRange, lead: Lead) -> Patterns | None:
    """Return a window's patterns, if its scene is that at a lead."""
    pair, box = Pair(corpus, reel, frames), reel.boxes(*window)[-1]
    guess = guessed(pair, window, lead, box)
    if not (found := scene_warps(pair, guess, lead.mirrored)):
        return None
    here, (down, across) = warps.shared_view(found[0], box, reel.grey.shape[1:], frames.clip.shape[:2])
    seconds = np.linspace(guess.start, guess.end, _SAMPLES)
    rows = warps.detail(warps.resampled(reel.grey[sliding.nearest(reel.seconds, seconds)], *here)).reshape(_SAMPLES, -1)
    axes = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)[2][:_PATTERNS]
    weights = warps.resampled(warps.detail(axes.reshape(-1, warps.GRID, warps.GRID)), down.T, across.T)
    return Patterns(weights.reshape(len(axes), -1).T, rows @ axes.T, seconds - seconds.mean(), found[0].mirrored)


def rescan(
    corpus: Corpus, reel: Reel, wanted: Sequence[Patterns], chunks: list[tuple[int, FrameRange]], engine: Engine
) -> list[list[tuple[int, Lead]]]:
    """Return the best leads for each window's patterns, with the number of the range that each is in."""
    best: list[list[tuple[float, int, Lead]]] = [[] for _ in wanted]

    def merge(found: list[list[tuple[float, int, Lead]]]) -> None:
        best[:] = [sorted(own + more, reverse=True)[:_LEADS] for own, more in zip(best, found, strict=True)]

    how = {"corpus": corpus, "wanted": wanted, "timed": reel.timed, "query_step": reel.step}
    engine.each((Task(_scan, chunks=each, **how) for each in batches(chunks, _TASK_FRAMES)), merge, None, "Scanning")
    return [[(number, lead) for _, number, lead in own] for own in best]


def _scan(
    corpus: Corpus, wanted: Sequence[Patterns], chunks: list[tuple[int, FrameRange]], timed: bool, query_step: float
) -> list[list[tuple[float, int, Lead]]]:
    weights, found = np.hstack([each.weights for each in wanted]), [list[tuple[float, int, Lead]]() for _ in wanted]
    for number, frames in chunks:
        stop_if_cancelled()
        grid, rows, step = sliding.on_grid(clock(corpus, frames, timed, query_step), _STEP_SECONDS)
        blocks = (
            grey(corpus.frames(frames, some))
            for some in np.array_split(frames.start + rows, len(rows) // _BLOCK_FRAMES + 1)
        )
        amounts = np.concatenate([block.reshape(len(block), -1).astype(np.float32) @ weights for block in blocks])
        for own, each, stored in zip(found, wanted, np.hsplit(amounts, len(wanted)), strict=True):
            (scores,), (speeds,) = sliding.correlations(each.amounts[None], each.offsets / step, stored)
            for at in sliding.peaks(scores, round(each.offsets[-1] / step), 2):
                own.append((float(scores[at]), number, Lead(float(grid[at]), float(speeds[at]), each.mirrored)))
    return found
