"""Clock time: the date and time at which each clip began."""

import pandas as pd

from slowsight.corpus.corpus import Corpus
from slowsight.store.records import ClipRecord


def started(corpus: Corpus, clip: ClipRecord) -> pd.Timestamp | None:
    """Return the date and time of a clip's first frame, or None if it is not known.

    It is in the camera's time zone where that is known. Otherwise it has no zone, and is what the camera's clock read.
    """
    if not clip.is_timed or not clip.reading.started:
        return None
    return pd.Timestamp(clip.reading.started)
