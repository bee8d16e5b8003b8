"""Footage that two clips share, which should be picked from only once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from slowsight.core.intervals import Intervals
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange, frames_in, ranges_by_name, united
from slowsight.engines.base import Engine
from slowsight.questions.copies.merits import ranked, versions_of
from slowsight.questions.excerpts.overlaps import overlaps
from slowsight.store.records import ClipRecord


@dataclass(frozen=True)
class RepeatRule:
    """Where shared footage is sought. Only clips that are found to have some are compared whole."""

    # The footage around at most this many picks of each clip is sought in the other clips,
    probes: int = 3
    # for these seconds on each side.
    reach: float = 1.5
    # Seconds. The ends of shared footage are known to about this.
    margin: float = 0.5


_RULE = RepeatRule()


class Repeat(NamedTuple):
    """The same footage in two clips."""

    here: FrameRange
    there: FrameRange

    def carried(self, frames: FrameRange) -> FrameRange | None:
        """Return the frames there that show some frames here, or None if those lie outside the repeat."""
        shared = frames & self.here if frames.start < self.here.stop else None
        if not shared:
            return None
        pace = len(self.there) / len(self.here)
        start = self.there.start + int(pace * (shared.start - self.here.start))
        stop = self.there.start + int(pace * (shared.stop - self.here.start))
        return FrameRange(self.there.clip, start, max(stop, start + 1))


def repeats_of(
    corpus: Corpus, picks: Sequence[FrameRange], clips: Sequence[ClipRecord], engine: Engine
) -> list[Repeat]:
    """Return what the clips of some picks share with the other clips. Each repeat is listed both ways round."""
    if not picks or len({clip.recording for clip in clips}) < 2:
        return []
    probed = overlaps(corpus, united(_probes(picks)), clips, engine, exact=False)
    names = {*probed["clip"], *probed["other"]}
    sharing = [clip for clip in clips if clip.name in names]
    if not sharing:
        return []
    stretches = overlaps(corpus, [FrameRange.whole(clip) for clip in sharing], sharing, engine, exact=True)
    return list(_both_ways(pd.concat([stretches, probed]), {clip.name: clip for clip in sharing}))


def _probes(picks: Sequence[FrameRange]) -> Iterator[FrameRange]:
    for same_clip in ranges_by_name(picks).values():
        reach = frames_in(same_clip[0].clip, _RULE.reach)
        for place in np.unique(np.linspace(0, len(same_clip) - 1, _RULE.probes).astype(int)):
            yield same_clip[place].widened(reach)


def _both_ways(stretches: pd.DataFrame, clips: dict[str, ClipRecord]) -> Iterator[Repeat]:
    for row in stretches.itertuples():
        here = FrameRange(clips[row.clip], row.start_frame, row.stop_frame)
        there = FrameRange(clips[row.other], row.other_start_frame, row.other_stop_frame)
        yield Repeat(here, there)
        yield Repeat(there, here)


def with_counterparts(frames: Sequence[FrameRange], repeats: Sequence[Repeat]) -> list[FrameRange]:
    """Return single frames, and after them the same frames in other clips."""
    by_name = ranges_by_name(frames)
    counterparts = []
    for repeat in repeats:
        carried = map(repeat.carried, by_name[repeat.here.clip.name])
        counterparts += [FrameRange.single(each.clip, each.start) for each in carried if each]
    return [*frames, *counterparts]


def without_repeats(corpus: Corpus, ranges: Sequence[FrameRange], repeats: Sequence[Repeat]) -> list[FrameRange]:
    """Return the ranges less the footage that they also have in a better clip."""
    clips = {repeat.here.clip.name: repeat.here.clip for repeat in repeats}
    ranks = {version.clip.name: rank for rank, version in enumerate(ranked(versions_of(corpus, clips.values())))}
    by_name = ranges_by_name(ranges)
    repeated = defaultdict[str, list[tuple[int, int]]](list)
    for repeat in repeats:
        better, lesser = repeat.here.clip, repeat.there.clip
        if ranks[better.name] > ranks[lesser.name]:
            continue
        for carried in filter(None, map(repeat.carried, by_name[better.name])):
            wide = carried.widened(frames_in(lesser, _RULE.margin))
            repeated[lesser.name].append((wide.start, wide.stop))

    remaining = []
    for frames in ranges:
        left = Intervals([(frames.start, frames.stop)]) - Intervals(repeated[frames.clip.name])
        remaining += [FrameRange(frames.clip, int(start), int(stop)) for start, stop in left]
    return remaining
