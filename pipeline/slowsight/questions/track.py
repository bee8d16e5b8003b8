"""Where was the subject? A followed subject's track as a table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from slowsight.core.errors import SettingsError
from slowsight.core.text import short_list
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.paths import path_of
from slowsight.corpus.ranges import FrameRange
from slowsight.store.records import ClipRecord
from slowsight.store.tracks import POSE_FIELDS

NO_TRACK_REMEDY = "Ingest the source with `follow` or `tracks`."


def tracked_among(ranges: Sequence[FrameRange]) -> list[FrameRange]:
    """Return the ranges whose clips have a track. Raise if none has, since an empty answer would pass for a result."""
    tracked = [frames for frames in ranges if frames.clip.has_track]
    if not tracked:
        names = list(dict.fromkeys(frames.clip.name for frames in ranges))
        raise SettingsError(f"There is no track in {short_list(names) or 'this store'}. {NO_TRACK_REMEDY}")
    return tracked


def track_table(corpus: Corpus, clip: ClipRecord) -> pd.DataFrame:
    """Return a row for each frame, with its time, the subject's pose and speed, and how far they can be trusted."""
    if not clip.has_track:
        raise SettingsError(f"{clip.name} has no track. {NO_TRACK_REMEDY}")
    whole = FrameRange.whole(clip)
    poses = corpus.track(whole).astype(float)
    path = path_of(corpus, clip, poses=poses)
    columns = {
        "time": corpus.times(whole),
        **dict(zip(POSE_FIELDS, poses.T, strict=True)),
        "found": np.isfinite(poses[:, 0]),
        "frame": np.arange(clip.frames),
        "speed": path.speed,
        "confidence": corpus.confidence(whole).astype(float),
    }
    table = pd.DataFrame(columns)
    table.attrs["distance"] = float(path.steps.sum())
    return table
