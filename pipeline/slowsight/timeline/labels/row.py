"""One label, whatever the table that it came from."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from slowsight.corpus.times import Timecode


@dataclass(frozen=True)
class Row:
    """A label for a clip from ``start`` up to ``end``, and the line of the table that gave it.

    Where the two are equal, it is for the frame shown at that moment.
    """

    line: int
    clip: str | None  # None if the table has no column for it.
    label: str
    start: float | Timecode = 0.0
    end: float | Timecode = math.inf
    unit: Literal["seconds", "source frames", "stored frames"] = "seconds"
    duration: float | Timecode | None = None  # It takes the place of the end.
    time: float | None = None  # The second at which the table says that its first stored frame is.
    subject: str = ""
    column: str = "label"  # Or "state", "group" or "query", for a table of bouts that has no labels.
    covering: bool = False  # Whether the table is meant to say something of every frame.
    rate: float = 0.0  # The source's frames a second, if the table gives them.
    playlist: tuple[str, ...] = ()  # The files through which the times run on, if their lengths are not given,
    playlist_seconds: float = 0.0  # and how long they last in all, if that is.

    def across(self, files: Iterable[tuple[str, float]]) -> Iterator["Row"]:
        """Divide a row whose seconds run on through files of these names and lengths."""
        start, end, files = self.start, self.end, list(files)
        assert not isinstance(start, Timecode)
        assert not isinstance(end, Timecode)
        for number, (name, length) in enumerate(files, 1):
            if start < length or number == len(files):
                yield replace(self, clip=name, start=start, end=end, playlist=())
                if end <= length:
                    return
            start, end = max(start - length, 0), end - length
