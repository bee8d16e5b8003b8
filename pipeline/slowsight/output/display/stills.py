"""The frames that galleries show: from the source where that can be read, and otherwise as they were stored."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from slowsight.core.arrays import Array
from slowsight.core.text import clock
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.originals import NoOriginalError, Original
from slowsight.corpus.ranges import FrameRange
from slowsight.engines import allocation
from slowsight.output.display.pages import render
from slowsight.readers.framing import image_of
from slowsight.store.records import ClipRecord

_LONGEST_SIDE = 224  # Pixels.
_GREY = 128
_MOST_SOURCES = 12  # That are read at once.
_MOST_DECODED = 5000  # The frames that a gallery will decode of a video in which it cannot seek.


class Still(NamedTuple):
    """A small picture of a frame. ``note`` says why the source was not used, and ``instead`` what was."""

    pixels: Array
    note: str = ""
    instead: str = "stored frame"


class Stills:
    """The stills of one page. They are all asked for first, so that each source is read once, and in order."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._clips: dict[str, ClipRecord] = {}
        self._unread = defaultdict[str, set[int]](set)  # Frames, by the clip's name.
        self._stills: dict[tuple[str, int], Still] = {}

    def of(self, clip: ClipRecord, frame: int) -> Callable[[], Still]:
        """Ask for a frame. Return a function that gives its still, and first reads all that were asked for."""
        self._clips[clip.name] = clip
        self._unread[clip.name].add(int(frame))

        def still() -> Still:
            self.read()
            return self._stills[clip.name, int(frame)]

        return still

    def of_rows(self, clips: Mapping[str, ClipRecord], rows: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """Return rows that have a ``clip`` and a ``frame``, each with its ``still`` and its ``moment`` as text."""
        illustrated = []
        for row in rows:
            clip = clips[row["clip"]]
            moment = clock(row["time"]) if clip.is_timed else f"#{row['frame']}"
            illustrated.append({**row, "still": self.of(clip, row["frame"]), "moment": moment})
        return illustrated

    def read(self) -> None:
        """Read the frames that were asked for, from several sources at a time."""
        if not self._unread:
            return
        is_local = self._corpus.storage.files.local
        at_once = min(allocation.cores(), _MOST_SOURCES) if is_local else _MOST_SOURCES
        costliest_first = sorted(self._unread, key=self._pixels_asked, reverse=True)
        with ThreadPoolExecutor(at_once, "slowsight-stills") as pool:
            for stills in pool.map(self._read_clip, costliest_first):
                self._stills |= stills
        self._unread.clear()

    def _pixels_asked(self, name: str) -> int:
        return len(self._unread[name]) * math.prod(self._clips[name].reading.source_size or ())

    def _read_clip(self, name: str) -> dict[tuple[str, int], Still]:
        corpus = self._corpus
        clip = self._clips[name]
        is_alone = len(self._unread) == 1
        with Original(corpus, clip, corpus.source_of(clip), _MOST_DECODED, threaded=is_alone) as original:
            return {(name, frame): _still(corpus, clip, original, frame) for frame in sorted(self._unread[name])}


def selection_page(corpus: Corpus, table: pd.DataFrame) -> str:
    """Return a page of HTML with the frames that `select` chose."""
    clips = {name: corpus.names.one(name) for name in table["clip"].unique()}
    return render("selection", frames=Stills(corpus).of_rows(clips, table.to_dict("records")))


def _still(corpus: Corpus, clip: ClipRecord, original: Original, frame: int) -> Still:
    try:
        pixels = original.image(frame)
    except NoOriginalError as error:
        if not corpus.has_frames(clip):
            return Still(np.full(clip.shape, _GREY, np.uint8), str(error), "the footage is gone")
        stored = corpus.frames(FrameRange.single(clip, frame))[0]
        return Still(stored, str(error))
    # A subject's crop already has square pixels.
    pixel_aspect = 1 if clip.has_track else clip.reading.pixel_aspect
    return Still(_shrink(pixels, pixel_aspect))


def _shrink(pixels: Array, pixel_aspect: float) -> Array:
    height = pixels.shape[0]
    width = pixels.shape[1] * pixel_aspect
    scale = min(1, _LONGEST_SIDE / max(height, width))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    image = image_of(pixels).resize(size, reducing_gap=2)
    return np.atleast_3d(np.asarray(image))
