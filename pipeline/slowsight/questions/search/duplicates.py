"""Clips that are near copies of each other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.hierarchy.kernels import squared_norm
from slowsight.questions.excerpts.blocks import is_flat
from slowsight.questions.search.neighbours import near_blocks, projected
from slowsight.store.records import ClipRecord


@dataclass(frozen=True)
class DuplicateRule:
    """How clips are compared. A clip's *signature* is the mean code of each of some equal parts of it."""

    # Parts of a clip. A change of frame rate hardly moves their means.
    parts: int = 32
    # Frames that are sampled, over all the parts.
    frames: int = 256
    # The least correlation of the changes along two signatures. One fixed camera's clips all lie close together.
    same_changes: float = 0.9
    # The length to which the changes are projected, to shortlist pairs.
    key_length: int = 64
    # The greatest squared distance of a shortlisted pair. Before the projection, copies are at most 0.2 apart.
    shortlisted: float = 0.5
    # The least correlation of two clips' mean pictures, over this many frames of each.
    same_scene: float = 0.8
    scene_frames: int = 32


DUPLICATES = DuplicateRule()


def duplicates(corpus: Corpus, clips: Sequence[ClipRecord], squared_threshold: float, engine: Engine) -> pd.DataFrame:
    """Return the pairs of clips that show the same things in the same order, from start to end."""
    by_number: dict[int, Array] = {}
    tasks = (Task(_signature, corpus=corpus, clip=clip, number=number) for number, clip in enumerate(clips))
    engine.each(tasks, by_number.update, len(clips), "Comparing clips")
    signatures = np.stack([by_number.pop(number) for number in range(len(clips))])

    rows = []
    for first, second in sorted(_pairs_that_change_alike(clips, signatures) | _identical_pairs(clips)):
        squared_distance = squared_norm(signatures[first] - signatures[second]).mean()
        if squared_distance <= squared_threshold and _show_same_scene(corpus, clips[first], clips[second]):
            is_identical = clips[first].digest == clips[second].digest
            rows.append((clips[first].name, clips[second].name, float(np.exp(-squared_distance)), is_identical))
    return pd.DataFrame(rows, columns=["clip", "other", "similarity", "identical"])


def _signature(corpus: Corpus, clip: ClipRecord, number: int) -> dict[int, Array]:
    """Return a clip's signature under its number. Unrelated clips may share flat frames, so those are left out."""
    whole = FrameRange.whole(clip)
    shares = (np.arange(DUPLICATES.frames) + 0.5) / DUPLICATES.frames
    frames = (shares * clip.frames).astype(np.int64)
    not_flat = frames[~is_flat(corpus.frames(whole, frames))]
    if len(not_flat):
        frames = not_flat[(shares * len(not_flat)).astype(np.int64)]
    codes = corpus.embedding(whole, frames)
    return {number: codes.reshape(DUPLICATES.parts, -1, codes.shape[1]).mean(axis=1)}


def _show_same_scene(corpus: Corpus, first: ClipRecord, second: ClipRecord) -> bool:
    """Compare the stored pixels, since the codes of the same motion on two floors may be the same."""
    if first.digest == second.digest:
        return True
    pictures = []
    for whole in map(FrameRange.whole, (first, second)):
        mean = corpus.frames(whole, whole.spread(DUPLICATES.scene_frames)).mean(axis=0).ravel()
        pictures.append(mean - mean.mean())
    lengths = np.linalg.norm(pictures, axis=1)
    return bool(pictures[0] @ pictures[1] >= DUPLICATES.same_scene * lengths.prod())


def _pairs_that_change_alike(clips: Sequence[ClipRecord], signatures: Array) -> set[tuple[int, int]]:
    changes = (signatures - signatures.mean(axis=1, keepdims=True)).reshape(len(clips), -1)
    changes /= np.linalg.norm(changes, axis=1, keepdims=True) + 1e-12
    moving = np.flatnonzero([not clip.static for clip in clips])
    keys = projected(changes[moving], DUPLICATES.key_length)
    pairs = set()
    for block in near_blocks(keys, keys):
        rows, columns = np.nonzero(block.distances < DUPLICATES.shortlisted)
        firsts = moving[block.probes[rows]].tolist()
        seconds = moving[block.points[columns]].tolist()
        for first, second in zip(firsts, seconds, strict=True):
            if first != second and changes[first] @ changes[second] >= DUPLICATES.same_changes:
                pairs.add((min(first, second), max(first, second)))
    return pairs


def _identical_pairs(clips: Sequence[ClipRecord]) -> set[tuple[int, int]]:
    """Pair each clip with the first that has the same frames, unless its subject was never found."""
    first_with_digest: dict[str, int] = {}
    pairs = set()
    for number, clip in enumerate(clips):
        if clip.missing == ((0, clip.frames),):
            continue
        first = first_with_digest.setdefault(clip.digest, number)
        if first != number:
            pairs.add((first, number))
    return pairs
