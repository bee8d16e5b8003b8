"""The frames that galleries show: from the source where that can be read, and otherwise as they were stored."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from slowsight.core.arrays import Array
from slowsight.core.remote import map_ahead
from slowsight.core.text import clock
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.originals import NoOriginalError, Original
from slowsight.corpus.ranges import FrameRange
from slowsight.output.display.pages import render
from slowsight.readers.framing import image_of
from slowsight.store.records import ClipRecord

_LONGEST_SIDE = 224  # Pixels.
_GREY = 128
_SOURCES_AT_ONCE = 4
_MOST_DECODED = 5000  # The frames that a gallery will decode of a video in which it cannot seek.


class Still(NamedTuple):
    """A small picture of a frame. ``note`` says why the source was not used, and ``instead`` what was."""

    pixels: Array
    note: str = ""
    instead: str = "stored frame"


def stills(corpus: Corpus, places: Sequence[tuple[ClipRecord, int]]) -> list[Still]:
    """Return a small picture of each clip and frame. Several sources are read at a time, each once and in order."""
    clips = {clip.name: clip for clip, _ in places}
    frames_by_name = defaultdict[str, set[int]](set)
    for clip, frame in places:
        frames_by_name[clip.name].add(int(frame))

    def stills_of(name: str) -> dict[int, Still]:
        clip = clips[name]
        with Original(corpus, clip, corpus.source_of(clip), _MOST_DECODED, threaded=len(clips) == 1) as original:
            return {frame: _still(corpus, clip, original, frame) for frame in sorted(frames_by_name[name])}

    by_name = dict(zip(clips, map_ahead(stills_of, clips, _SOURCES_AT_ONCE), strict=True))
    return [by_name[clip.name][frame] for clip, frame in places]


def with_stills(
    corpus: Corpus, clips: Mapping[str, ClipRecord], rows: Sequence[Mapping[str, Any]]
) -> list[dict[str, Any]]:
    """Return rows that have a ``clip`` and a ``frame``, each with its ``still`` and its ``moment`` as text."""
    return captioned(clips, rows, stills(corpus, [(clips[row["clip"]], row["frame"]) for row in rows]))


def captioned(
    clips: Mapping[str, ClipRecord], rows: Sequence[Mapping[str, Any]], pictures: Iterable[Still]
) -> list[dict[str, Any]]:
    """Return `with_stills` of rows whose stills are at hand."""
    illustrated = []
    for row, still in zip(rows, pictures, strict=True):
        moment = clock(row["time"]) if clips[row["clip"]].is_timed else f"#{row['frame']}"
        illustrated.append({**row, "still": still, "moment": moment})
    return illustrated


def groups_with_stills(
    corpus: Corpus, clips: Mapping[str, ClipRecord], groups: Sequence[Sequence[Mapping[str, Any]]]
) -> list[list[dict[str, Any]]]:
    """Return `with_stills` of each group of rows, with one reading of each source for them all."""
    illustrated = iter(with_stills(corpus, clips, list(chain.from_iterable(groups))))
    return [list(islice(illustrated, len(rows))) for rows in groups]


def selection_page(corpus: Corpus, table: pd.DataFrame) -> str:
    """Return a page of HTML with the frames that `select` chose."""
    clips = {name: corpus.names.one(name) for name in table["clip"].unique()}
    return render("selection", frames=with_stills(corpus, clips, table.to_dict("records")))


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
