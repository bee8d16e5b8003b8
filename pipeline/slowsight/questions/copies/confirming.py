"""Which matches are sure enough to suggest removing a clip. Two trials of a practised movement match well too."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.questions.copies.near_copies import are_copies
from slowsight.store.records import ClipRecord


@dataclass(frozen=True)
class ConfirmingRule:
    """What a copy needs beyond being found by `overlaps` or `duplicates`."""

    # A score that needs no other evidence. Two trials of one person have scored 0.989.
    sure_score: float = 0.995
    # With a lower score, the speeds must agree to this share.
    same_speed: float = 0.02
    # Frames that are compared pixel by pixel, and the share of them that must be near-copies.
    compared: int = 32
    agreeing: float = 0.9


_RULE = ConfirmingRule()


def sure_stretches(corpus: Corpus, clips: Mapping[str, ClipRecord], stretches: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `overlaps` that score very high, have the same pixels, or cannot be one camera's trials."""
    is_sure = []
    for row in stretches.itertuples():
        here = FrameRange(clips[row.clip], row.start_frame, row.stop_frame)
        there = FrameRange(clips[row.other], row.other_start_frame, row.other_stop_frame)
        is_edited = row.mirrored or here.clip.reading.source_size != there.clip.reading.source_size
        has_same_speed = abs(row.speed - 1) <= _RULE.same_speed
        is_sure.append(
            row.score >= _RULE.sure_score or (is_edited and has_same_speed) or _have_same_pixels(corpus, here, there)
        )
    return stretches.loc[is_sure]


def sure_pairs(corpus: Corpus, clips: Mapping[str, ClipRecord], pairs: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `duplicates` whose clips are the same frame for frame."""
    is_sure = []
    for row in pairs.itertuples():
        first, second = FrameRange.whole(clips[row.clip]), FrameRange.whole(clips[row.other])
        is_sure.append(row.identical or (len(first) == len(second) and _have_same_pixels(corpus, first, second, 1)))
    return pairs.loc[is_sure]


def _have_same_pixels(corpus: Corpus, first: FrameRange, second: FrameRange, share: float = _RULE.agreeing) -> bool:
    pictures = [corpus.frames(frames, frames.spread(_RULE.compared)) for frames in (first, second)]
    return bool(np.mean(list(map(are_copies, *pictures))) >= share)
