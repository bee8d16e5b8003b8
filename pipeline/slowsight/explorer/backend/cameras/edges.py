"""Events that are cut off, since the examined footage begins or ends in them while the recording goes on."""

from collections.abc import Sequence
from itertools import pairwise

import pandas as pd

from slowsight.corpus.cameras import cameras_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange

_Edges = set[tuple[str, int]]  # Each is a clip's name and a frame.


def with_cuts(corpus: Corpus, parts: pd.DataFrame, examined: Sequence[FrameRange]) -> pd.DataFrame:
    """Return events' rows with ``start_is_cut`` and ``end_is_cut``, which say so of the whole event."""
    starts, stops = _inner_edges(corpus, examined)
    names = parts["clip"].tolist()
    at_start = [edge in starts for edge in zip(names, parts["start_frame"].tolist(), strict=True)]
    at_stop = [edge in stops for edge in zip(names, parts["stop_frame"].tolist(), strict=True)]
    events = parts["event"]
    return parts.assign(start_is_cut=events.isin(events.loc[at_start]), end_is_cut=events.isin(events.loc[at_stop]))


def _inner_edges(corpus: Corpus, examined: Sequence[FrameRange]) -> tuple[_Edges, _Edges]:
    """Return the starts and the stops of the examined footage that have other footage right beside them."""
    starts = {(frames.clip.name, frames.start) for frames in examined}
    stops = {(frames.clip.name, frames.stop) for frames in examined}
    for camera in cameras_of(corpus):
        for recording in camera.recordings:
            starts.discard((recording[0].name, 0))
            stops.discard((recording[-1].name, recording[-1].frames))
            for earlier, later in pairwise(recording):
                if (earlier.name, earlier.frames) in stops and (later.name, 0) in starts:
                    stops.remove((earlier.name, earlier.frames))
                    starts.remove((later.name, 0))
    return starts, stops
