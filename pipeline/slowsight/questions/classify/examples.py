"""The frames that a classifier learns from: a bounded number from the labelled ranges, and from whole clips."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.errors import SettingsError
from slowsight.core.text import count
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, frames_in, ranges_by_name
from slowsight.corpus.within import by_clip
from slowsight.engines.base import Engine
from slowsight.engines.graph import Task
from slowsight.features.descriptions import describe, describe_mirrored
from slowsight.features.linear import Description, concatenate
from slowsight.features.parts import Part
from slowsight.features.track_spans import sides_swapped
from slowsight.store.records import ClipRecord

T = TypeVar("T")
LabelledRanges = Sequence[tuple[FrameRange, str]]

_TASK_EXAMPLES = 256


@dataclass(frozen=True)
class ExampleRule:
    """Which frames are drawn as examples."""

    # Frames, shared among the labels. They bound the time that learning takes.
    total: int = 1600
    # Frames. A label may have this many, however many labels there are.
    least_of_label: int = 48
    # A label's frames are shared among at least this many ranges, since one range's frames are much alike.
    fewest_shares: int = 4
    # Seconds that are left out at each end of a range, where a label is least sure.
    edge: float = 0.12
    # But no more than this share of the range is left out at each end.
    edge_share: float = 1 / 8
    # Frames. A single label with fewer is refused.
    fewest_frames: int = 3
    # Seconds around a single label's ranges that do not count as the rest of the footage.
    rest_margin: float = 0.2
    # The most clips from which that rest is drawn.
    rest_clips: int = 32
    # About how many ranges the rest is cut into, so that some can be held out.
    rest_ranges: int = 40
    # Frames in the survey of whole clips, from which a classifier learns without labels.
    survey_total: int = 1024
    # The least and the most frames that the survey takes from one clip.
    survey_of_clip: tuple[int, int] = (8, 256)
    # The most clips with labels, and the most without, that are surveyed by choice.
    survey_clips: int = 16


EXAMPLES = ExampleRule()


class Described(NamedTuple):
    """Some frames' parts, those of their parts that differ in a mirror, and each frame's clip and number."""

    parts: Description
    mirrored: Description
    clips: Array
    frames: Array


class Examples(NamedTuple):
    """Labelled frames, and the number of each one's label and range."""

    described: Described
    labels: Array
    ranges: Array


class _Example(NamedTuple):
    frame: int
    label_number: int
    range_number: int


def examples_of(
    corpus: Corpus, labelled: LabelledRanges, names: list[str], parts: list[Part], mirror: bool, engine: Engine
) -> Examples:
    """Draw frames from the labelled ranges, and describe them. With ``mirror``, describe their mirror images too."""
    clips = {frames.clip.name: frames.clip for frames, _ in labelled}
    drawn = {name: np.array(sorted(examples)) for name, examples in _draw(labelled, names).items() if examples}
    wanted = [(clips[name], rows[:, 0]) for name, rows in drawn.items()]
    described = _described(corpus, wanted, parts, mirror, engine, "Reading the labelled frames")
    _, labels, ranges = np.concatenate(list(drawn.values())).T
    return Examples(described, labels, ranges)


def survey_of(
    corpus: Corpus, clips: Sequence[ClipRecord], parts: list[Part], mirror: bool, engine: Engine
) -> Described:
    """Describe frames from all over each of these clips, whether or not they have labels."""
    of_clip = int(np.clip(EXAMPLES.survey_total // len(clips), *EXAMPLES.survey_of_clip))
    wanted = [(clip, FrameRange.whole(clip).found_spread(of_clip)) for clip in clips]
    return _described(corpus, wanted, parts, mirror, engine, "Surveying the clips")


def _described(
    corpus: Corpus, wanted: list[tuple[ClipRecord, Array]], parts: list[Part], mirror: bool, engine: Engine, title: str
) -> Described:
    tasks: list[Task[dict[int, tuple[Description, Description]]]] = []
    for clip, numbers in wanted:
        for first in range(0, len(numbers), _TASK_EXAMPLES):
            frames = numbers[first : first + _TASK_EXAMPLES]
            task = Task(_read, corpus=corpus, number=len(tasks), clip=clip, frames=frames, parts=parts, mirror=mirror)
            tasks.append(task)
    read: dict[int, tuple[Description, Description]] = {}
    engine.each(tasks, read.update, len(tasks), title)
    return Described(
        parts=concatenate([read[number][0] for number in sorted(read)]),
        mirrored=concatenate([read[number][1] for number in sorted(read)]),
        clips=np.repeat([clip.name for clip, _ in wanted], [len(numbers) for _, numbers in wanted]),
        frames=np.concatenate([numbers for _, numbers in wanted]),
    )


def _draw(labelled: LabelledRanges, names: list[str]) -> dict[str, list[_Example]]:
    """Return the examples by their clips' names. Each label's frames are shared evenly among its ranges."""
    of_one_label = max(EXAMPLES.least_of_label, EXAMPLES.total // len(names))
    examples = defaultdict[str, list[_Example]](list)
    for label_number, name in enumerate(names):
        range_numbers = [number for number, (_, label) in enumerate(labelled) if label == name]
        range_numbers = thinned(range_numbers, of_one_label)
        of_one_range = of_one_label // max(len(range_numbers), EXAMPLES.fewest_shares)
        for range_number in range_numbers:
            frames, _ = labelled[range_number]
            for frame in _without_edges(frames).found_spread(of_one_range).tolist():
                examples[frames.clip.name].append(_Example(frame, label_number, range_number))
    return examples


def thinned(items: list[T], most: int) -> list[T]:
    """Return at most ``most`` of the items, evenly spaced."""
    return items[:: max(math.ceil(len(items) / most), 1)]


def _without_edges(frames: FrameRange) -> FrameRange:
    edge = min(int(len(frames) * EXAMPLES.edge_share), frames_in(frames.clip, EXAMPLES.edge))
    return FrameRange(frames.clip, frames.start + edge, frames.stop - edge)


def _read(
    corpus: Corpus, number: int, clip: ClipRecord, frames: Array, parts: list[Part], mirror: bool
) -> dict[int, tuple[Description, Description]]:
    whole = FrameRange.whole(clip)
    plain = describe(corpus, whole, frames, parts)
    mirrored = describe_mirrored(corpus, whole, frames, parts) | sides_swapped(plain) if mirror else {}
    return {number: (plain, mirrored)}


def rest_of(ranges: list[FrameRange], others: list[FrameRange], label: str) -> list[FrameRange]:
    """Return pieces from all over a label's clips that are clear of its ranges, and of the ranges of other labels."""
    labelled_frames = sum(map(len, ranges))
    if labelled_frames < EXAMPLES.fewest_frames:
        raise SettingsError(
            f"There are too few labels: {count(labelled_frames, 'frame')} of {label!r}. "
            "Label more, or add another label."
        )
    others_by_name = ranges_by_name(others)
    rest = []
    for same_clip in thinned(by_clip(ranges), EXAMPLES.rest_clips):
        rest += _clear_of(same_clip + others_by_name[same_clip[0].clip.name])
    if not rest and not others:
        raise SettingsError(
            f"There are too few labels: {label!r} covers the whole of its clips, which leaves nothing to tell it from. "
            "Add another label, or give it a start and an end."
        )
    piece_frames = math.ceil(sum(map(len, rest)) / EXAMPLES.rest_ranges)
    pieces = []
    for frames in rest:
        pieces += frames.blocks(piece_frames)
    return pieces


def _clear_of(ranges: list[FrameRange]) -> list[FrameRange]:
    """Return the parts of one clip that show its subject, and are not near any of these ranges."""
    whole = FrameRange.whole(ranges[0].clip)
    margin = frames_in(whole.clip, EXAMPLES.rest_margin)
    is_clear = whole.found()
    for frames in ranges:
        near = frames.widened(margin)
        is_clear[near.start : near.stop] = False
    return whole.where(is_clear)
