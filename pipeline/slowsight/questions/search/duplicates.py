"""Clips that are near copies of each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from slowsight.core.arrays import Array
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.engines.ordered import results_in_order
from slowsight.engines.threads import stop_if_cancelled
from slowsight.hierarchy.kernels import squared_norm
from slowsight.questions.excerpts.blocks import is_flat
from slowsight.questions.search.neighbours import near_blocks, projected
from slowsight.store.records import ClipRecord

_TASK_CLIPS = 8
_TASK_PAIRS = 256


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


class _Pair(NamedTuple):
    first: ClipRecord
    second: ClipRecord
    similarity: float

    @property
    def is_identical(self) -> bool:
        return self.first.digest == self.second.digest


def duplicates(corpus: Corpus, clips: Sequence[ClipRecord], squared_threshold: float, engine: Engine) -> pd.DataFrame:
    """Return the pairs of clips that show the same things in the same order, from start to end."""
    batches = range(0, len(clips), _TASK_CLIPS)
    tasks = (Task(_signatures, corpus=corpus, clips=clips[first : first + _TASK_CLIPS]) for first in batches)
    signatures = np.concatenate(list(results_in_order(engine, tasks, "Comparing clips")))

    near = []
    for first, second in sorted(_pairs_that_change_alike(clips, signatures) | _identical_pairs(clips)):
        squared_distance = squared_norm(signatures[first] - signatures[second]).mean()
        if squared_distance <= squared_threshold:
            near.append(_Pair(clips[first], clips[second], float(np.exp(-squared_distance))))

    batches = range(0, len(near), _TASK_PAIRS)
    checks = (Task(_with_same_scene, corpus=corpus, pairs=near[first : first + _TASK_PAIRS]) for first in batches)
    pairs = chain.from_iterable(results_in_order(engine, checks, "Comparing scenes"))
    rows = [(pair.first.name, pair.second.name, pair.similarity, pair.is_identical) for pair in pairs]
    return pd.DataFrame(rows, columns=["clip", "other", "similarity", "identical"])


def _signatures(corpus: Corpus, clips: Sequence[ClipRecord]) -> Array:
    return np.stack([_signature(corpus, clip) for clip in clips])


def _signature(corpus: Corpus, clip: ClipRecord) -> Array:
    """Return a clip's signature. Unrelated clips may share flat frames, so those are left out."""
    stop_if_cancelled()
    whole = FrameRange.whole(clip)
    shares = (np.arange(DUPLICATES.frames) + 0.5) / DUPLICATES.frames
    frames = (shares * clip.frames).astype(np.int64)
    distinct, places = np.unique(frames, return_inverse=True)
    not_flat = frames[~is_flat(corpus.frames(whole, distinct))[places]]
    if len(not_flat):
        frames = not_flat[(shares * len(not_flat)).astype(np.int64)]
    codes = corpus.embedding(whole, frames)
    signature: Array = codes.reshape(DUPLICATES.parts, -1, codes.shape[1]).mean(axis=1)
    return signature


def _with_same_scene(corpus: Corpus, pairs: list[_Pair]) -> list[_Pair]:
    """Keep the pairs whose mean pictures agree, since the codes of the same motion on two floors may be the same."""
    pictures: dict[str, Array] = {}

    def picture_of(clip: ClipRecord) -> Array:
        if clip.name not in pictures:
            whole = FrameRange.whole(clip)
            mean = corpus.frames(whole, whole.spread(DUPLICATES.scene_frames)).mean(axis=0).ravel()
            pictures[clip.name] = mean - mean.mean()
        return pictures[clip.name]

    def agree(first: Array, second: Array) -> bool:
        return bool(first @ second >= DUPLICATES.same_scene * np.linalg.norm(first) * np.linalg.norm(second))

    return [pair for pair in pairs if pair.is_identical or agree(picture_of(pair.first), picture_of(pair.second))]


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
