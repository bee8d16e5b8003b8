"""Bring the index up to date. New clips get new parts, and a part that is there is never changed."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import OPENING_FRAMES, FrameRange, batches
from slowsight.corpus.runs import LONGEST_RUN
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.engines.threads import stop_if_cancelled
from slowsight.hierarchy import Array
from slowsight.jit import jit
from slowsight.store import index
from slowsight.store.arrays import write_array
from slowsight.store.index import Entry, Part
from slowsight.store.kinds import INDEX, Item
from slowsight.store.records import ClipRecord

_REACH = 0.3  # A run ends where a frame is this far from its first. Unrelated frames are about 1 apart.
_PART_FRAMES, _TASK_FRAMES, _BLOCK_FRAMES = 1 << 20, 1 << 17, 1 << 13
_MOST_SMALL_PARTS = 8  # Each night's clips make a small part. So many are joined, since each costs a search some files.

_Runs = tuple[Array, Array, Array, Array]  # The number of each one's clip, its first frame, its centre and its radius.


class Plan(NamedTuple):
    """The clips to index, the parts that can then go, and those that cannot be used even until then."""

    clips: list[ClipRecord]
    superseded: set[Item]
    unsound: set[Item]


def plan(corpus: Corpus) -> Plan:
    """Keep each part of which at least half is still in the store, unless it is one of many small ones."""
    lacking = {(clip.id, clip.version): clip for clip in corpus.clips_by_embedding()[0]}
    parts, kept = index.parts(corpus.storage, corpus.model_id), dict[Item, list[ClipRecord]]()
    for item, entries in sorted(parts, key=lambda part: -len(part.entries)):
        present = [entry for entry in entries if (entry.clip, entry.version) in lacking]
        if 2 * sum(entry.runs for entry in present) >= sum(entry.runs for entry in entries):
            kept[item] = [lacking.pop((entry.clip, entry.version)) for entry in present]
    clips = list(lacking.values())
    sizes = {item: sum(clip.frames + OPENING_FRAMES for clip in own) for item, own in kept.items()}
    small = [item for item, size in sizes.items() if size < _PART_FRAMES // 4]
    if clips and len(small) >= _MOST_SMALL_PARTS:
        clips += [clip for item in small for clip in kept.pop(item)]
    sound = {part.item for part in parts}
    unsound = corpus.storage.find(INDEX, model=corpus.model_id) - sound
    return Plan(sorted(clips, key=lambda clip: clip.name), sound - kept.keys(), unsound)


def carry_out(corpus: Corpus, plan: Plan, engine: Engine) -> None:
    """Commit each new part as soon as it is whole. Old ones go last, so no clip is ever without one that it had."""
    storage, written = corpus.storage, set[Item]()

    def commit(part: Part) -> None:
        storage.commit(part.item, part.record)
        written.add(part.item)

    for item in plan.unsound:
        storage.delete(item)
    engine.each(_graphs(corpus, plan.clips), commit, None, "Indexing")
    for item in plan.superseded - written:
        storage.delete(item)


def _graphs(corpus: Corpus, clips: Sequence[ClipRecord]) -> Iterator[Task[Part]]:
    for own in batches(enumerate(map(FrameRange.whole, clips)), _PART_FRAMES):
        blocks = ((n, block) for n, (_, frames) in enumerate(own) for block in frames.blocks(_BLOCK_FRAMES))
        runs = (Task(_runs, corpus=corpus, blocks=share) for share in batches(blocks, _TASK_FRAMES))
        yield Task(_write, *runs, corpus=corpus, clips=[(frames.clip.id, frames.clip.version) for _, frames in own])


def _runs(corpus: Corpus, blocks: list[tuple[int, FrameRange]]) -> _Runs:
    def of(block: tuple[int, FrameRange]) -> _Runs:
        stop_if_cancelled()
        starts = _starts(codes := _of_subject(corpus, block[1]), _REACH, LONGEST_RUN)
        lengths = np.diff(starts, append=len(codes))
        centres = (np.add.reduceat(codes, starts) / lengths[:, None]).astype(np.float16)
        codes -= np.repeat(centres.astype(np.float32), lengths, axis=0)
        radii = np.sqrt(np.maximum.reduceat(np.einsum("ij,ij->i", codes, codes), starts))
        return np.full(len(starts), block[0]), block[1].start + starts, centres, radii

    return _together(list(corpus.storage.files.each(of, blocks)))


def _of_subject(corpus: Corpus, frames: FrameRange) -> Array:
    """Where the subject is missing the frames are black, and no search may find them. The last sighting stands in."""
    codes = corpus.embedding(frames)
    if not (frames.clip.missing and len(found := np.flatnonzero(frames.found()))):
        return codes
    held: Array = codes[found[(found.searchsorted(np.arange(len(codes)), "right") - 1).clip(0)]]
    return held


@jit
def _starts(codes: Array, reach: float, longest: int) -> Array:
    is_start, first = np.zeros(len(codes), np.bool_), 0
    for row in range(len(codes)):
        square = 0.0
        for column in range(codes.shape[1]):
            square += (codes[row, column] - codes[first, column]) ** 2
        if not row or square > reach**2 or row - first == longest:
            is_start[row], first = True, row
    return np.flatnonzero(is_start)


def _together(runs: Sequence[_Runs]) -> _Runs:
    numbers, starts, centres, radii = map(np.concatenate, zip(*runs, strict=True))
    return numbers, starts, centres, radii


def _write(*runs: _Runs, corpus: Corpus, clips: list[tuple[str, str]]) -> Part:
    numbers, starts, centres, radii = _together(runs)
    counts = np.bincount(numbers).tolist()
    part = Part.of(corpus.model_id, [Entry(*clip, count) for clip, count in zip(clips, counts, strict=True)])
    for name, values in {"starts": starts, "centres": centres, "radii": radii}.items():
        write_array(corpus.storage.files, f"{part.item.path}/{name}", ("run", "feature")[: values.ndim], values)
    corpus.storage.write_attributes(part.item, {"model": corpus.model_id})
    return part
