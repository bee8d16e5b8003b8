"""Where was the subject? A followed subject's track as a table."""

import numpy as np
import pandas as pd

from slowsight.core.errors import SettingsError
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.paths import path_of
from slowsight.corpus.ranges import FrameRange
from slowsight.store.records import ClipRecord
from slowsight.store.tracks import POSE_FIELDS


def require_track(clip: ClipRecord) -> None:
    """Raise unless the clip follows a subject."""
    if not clip.has_track:
        raise SettingsError(f"{clip.name} has no track. Ingest its source with `follow` or `tracks`.")


def track_table(corpus: Corpus, clip: ClipRecord) -> pd.DataFrame:
    """Return a row for each frame, with its time, the subject's pose and speed, and how far they can be trusted."""
    require_track(clip)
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
