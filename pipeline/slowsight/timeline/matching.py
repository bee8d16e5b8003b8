"""From the rows of a file of labels to ranges of stored frames."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.errors import SettingsError
from slowsight.logs import log
from slowsight.timeline.labels import Row

_HINTS = 10  # Each is a search through all names.


class Matched(NamedTuple):
    """The range and label of each row that names frames, and why each other row does not."""

    ranges: list[tuple[FrameRange, str]]
    unmatched: list[dict[str, Any]]


def match(corpus: Corpus, rows: Sequence[Row]) -> Matched:
    """Match the rows, with a warning for each that is left out. Raise unless two labels or more remain."""
    usable = {clip.name for clip in corpus.usable_clips()}
    found = []
    unmatched: list[dict[str, Any]] = []
    for row in rows:
        # Our own CSV files have an apostrophe before a name that a spreadsheet would not keep as text.
        clips = corpus.names.matching(row.clip) or corpus.names.matching(row.clip.removeprefix("'"))
        if len(clips) != 1:
            hint = corpus.names.hint(row.clip) if len(unmatched) < _HINTS else ""
            reason = f"{row.clip!r} matches {'several clips' if clips else 'no clip'}.{hint}"
        elif (clip := clips[0]).name not in usable:
            reason = f"{row.clip!r} is marked as damaged."
        else:
            times = corpus.times(FrameRange.whole(clip))
            start, stop = np.searchsorted(times, np.array([row.start, row.end]) - 1e-6).tolist()
            if pieces := (frames := FrameRange(clip, start, stop)).where(frames.found()):
                found += [(piece, row) for piece in pieces]
                continue
            reason = f"{row.clip!r} has no frame in that range. It lasts {clip.seconds:.1f} s."
        log.warning("Line %d of the labels is left out: %s", row.line, reason)
        unmatched.append({"line": row.line, "clip": row.clip, "reason": reason})

    found.sort(key=lambda item: (item[0].clip.name, item[0].start))
    for (before, first), (after, second) in pairwise(found):
        if before.clip.name == after.clip.name and after.start < before.stop:
            raise SettingsError(
                f"Lines {first.line} and {second.line} of the labels overlap in {after.clip.name}. "
                "Give each frame one label."
            )
    ranges = [(frames, row.label.casefold()) for frames, row in found]
    if (labels := len({label for _, label in ranges})) < 2:
        raise SettingsError(f"This needs two labels or more, and the rows that match clips have {labels}.")
    return Matched(ranges, unmatched)
