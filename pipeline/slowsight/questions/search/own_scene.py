"""Keeping a search to the query's own scene, where the codes have lost it and nothing else would tell.

That is so for a frame with nothing in front of its background, and for a picture whose source is sought.
"""

from collections.abc import Sequence

import numpy as np

from slowsight.corpus.cameras import camera_of
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.hierarchy.kernels import squared_norm
from slowsight.hierarchy.layers import MID_GREY
from slowsight.questions.search.queries import Query

# As ‖z − z′‖², which is 1 between unrelated frames. A frame this near to a blank one is empty.
_NEARLY_BLANK = 0.3


def cameras_if_empty(corpus: Corpus, query: Query) -> frozenset[str]:
    """Return the cameras of a frame's scene if the frame is empty, unless the user chose to ignore scenes."""
    if corpus.model.scenes is None or (query.frames and len(query.frames) > 1):
        return frozenset()
    code, blank = corpus.model.embed(np.stack([query.seen, np.full_like(query.seen, MID_GREY)]))
    if squared_norm(code - blank) >= _NEARLY_BLANK:
        return frozenset()
    return frozenset([camera_of(corpus, query.frames.clip).name]) if query.frames else query.cameras


def ranges_for(corpus: Corpus, query: Query, ranges: Sequence[FrameRange], other_clips: bool) -> tuple[int, ...]:
    """Return the numbers of the ranges to search: those of the query's scene if it needs one, or else all."""
    cameras = query.cameras or cameras_if_empty(corpus, query)
    left_out = query.frames.clip.name if other_clips and query.frames else None
    own = tuple(
        number
        for number, frames in enumerate(ranges)
        if cameras and frames.clip.name != left_out and camera_of(corpus, frames.clip).name in cameras
    )
    return own or tuple(range(len(ranges)))
