"""The frames that a classifier learns from: a bounded number, drawn from the labelled ranges."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, frames_in
from slowsight.corpus.within import by_clip
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.errors import SettingsError
from slowsight.hierarchy import Array
from slowsight.store.records import ClipRecord
from slowsight.text import count
from slowsight.timeline import descriptions
from slowsight.timeline.descriptions import Part

_EXAMPLES, _OF_ONE_LABEL, _TASK_EXAMPLES = 1600, 48, 256
_FEWEST_FRAMES, _REST_CLIPS, _REST_RANGES = 3, 32, 40

Labelled = Sequence[tuple[FrameRange, str]]
_Parts = dict[Part, Array]


class Examples(NamedTuple):
    """Frames' parts, the appearance of their mirror images, and the number of each one's label and range."""

    parts: _Parts
    mirrored: _Parts
    labels: Array
    ranges: Array


def examples_of(
    corpus: Corpus, labelled: Labelled, names: list[str], parts: list[Part], mirror: bool, engine: Engine
) -> Examples:
    """Share each label's frames evenly among its ranges."""
    chosen: dict[str, list[tuple[int, int, int]]] = {}
    clips, most = {frames.clip.name: frames.clip for frames, _ in labelled}, max(_OF_ONE_LABEL, _EXAMPLES // len(names))
    for label, name in enumerate(names):
        own = [(number, frames) for number, (frames, each) in enumerate(labelled) if each == name]
        for number, frames in (own := own[:: -(-len(own) // most)]):
            edge = min(len(frames) // 8, frames_in(frames.clip, 0.12))  # A label is least sure at its ends.
            inner = FrameRange(frames.clip, frames.start + edge, frames.stop - edge)
            some = inner.found_spread(most // max(len(own), 4)).tolist()
            chosen.setdefault(frames.clip.name, []).extend((frame, label, number) for frame in some)
    groups = [
        (clips[name], rows)
        for name, own_rows in chosen.items()
        for rows in np.array_split(np.array(sorted(own_rows)), -(-len(own_rows) // _TASK_EXAMPLES))
    ]
    read: dict[int, tuple[_Parts, _Parts]] = {}
    tasks = (
        Task(_read, corpus=corpus, number=number, clip=clip, frames=rows[:, 0], parts=parts, mirror=mirror)
        for number, (clip, rows) in enumerate(groups)
    )
    engine.each(tasks, read.update, len(groups), "Reading the labelled frames")
    plain, mirrored = zip(*(read[number] for number in sorted(read)), strict=True)
    _, labels, ranges = np.concatenate([rows for _, rows in groups]).T
    return Examples(descriptions.joined(plain), descriptions.joined(mirrored), labels, ranges)


def _read(
    corpus: Corpus, number: int, clip: ClipRecord, frames: Array, parts: list[Part], mirror: bool
) -> dict[int, tuple[_Parts, _Parts]]:
    where = corpus, FrameRange.whole(clip), frames, parts
    return {number: (descriptions.at(*where), descriptions.mirrored(*where) if mirror else {})}


def rest_of(ranges: list[FrameRange], label: str) -> list[FrameRange]:
    """Return pieces from all over the labelled clips that are clear of the label."""
    if (frames := sum(map(len, ranges))) < _FEWEST_FRAMES:
        raise SettingsError(
            f"There are too few labels: {count(frames, 'frame')} of {label!r}. Label more, or add another label."
        )
    rest, clips = [], by_clip(ranges)
    for own in clips[:: -(-len(clips) // _REST_CLIPS)]:
        free = (whole := FrameRange.whole(own[0].clip)).found()
        for near in (each.widened(frames_in(whole.clip, 0.2)) for each in own):
            free[near.start : near.stop] = False
        rest += whole.where(free)
    if not rest:
        raise SettingsError(
            f"There are too few labels: {label!r} covers the whole of its clips, which leaves nothing to tell it from. "
            "Add another label, or give it a start and an end."
        )
    return [piece for frames in rest for piece in frames.blocks(-(-sum(map(len, rest)) // _REST_RANGES))]
