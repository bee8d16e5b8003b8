"""Footage as people name it: a clip, a glob, a moment such as ``CLIP@12:04``, or a range such as ``CLIP#100-160``."""

import os
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from itertools import groupby

import numpy as np

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.names import spelling
from slowsight.corpus.ranges import FrameRange
from slowsight.corpus.times import seconds
from slowsight.errors import SettingsError
from slowsight.store.records import ClipRecord
from slowsight.text import shortened

Within = str | Iterable[str] | None
FORMS = "Name a frame as CLIP@SECONDS, CLIP@MM:SS or CLIP#INDEX, and a range as CLIP@12:04-12:06 or CLIP#100-160"
_PLACE = re.compile(r"(.+)([@#])([^@#]*)", re.DOTALL)
_DASH = re.compile(r"(?<![eE])[-–]")


def named(corpus: Corpus, name: str) -> FrameRange:
    """Return the one frame, or the range, that a name means. Either end of a range may be left out."""
    if not (match := _PLACE.fullmatch(name)):
        raise SettingsError(f"{name!r:.200} names no frame. {FORMS}.")
    clip, ends = corpus.clip(match[1]), [end.strip() for end in _DASH.split(match[3], maxsplit=1)]
    if len(ends) == 1:
        if match[2] == "#":
            return FrameRange.single(clip, _index(clip, ends[0], clip.frames - 1))
        return FrameRange.single(
            clip, int(np.abs(corpus.times(FrameRange.whole(clip)) - _time(clip, ends[0])).argmin())
        )
    if match[2] == "#":
        low, high = (
            _index(clip, ends[0] or "0", clip.frames - 1),
            _index(clip, ends[1] or str(clip.frames), clip.frames),
        )
    else:
        low, high = _time(clip, ends[0] or "0"), _time(clip, ends[1]) if ends[1] else np.inf  # type: ignore[assignment]
    if low >= high:
        raise SettingsError(
            f"The range {name:.200} is {'reversed' if low > high else 'empty'}. Give its start, then a later end."
        )
    if match[2] == "@":  # A range covers start ≤ time < end, and at least the frame that is shown at its start.
        low, high = np.searchsorted(corpus.times(FrameRange.whole(clip)), np.array([low, high]) - 1e-6).tolist()
        low = min(low, high - 1)
    return FrameRange(clip, max(low, 0), max(high, 1))


def _index(clip: ClipRecord, text: str, most: int) -> int:
    if not text.isdecimal() or float(text) > most:
        raise SettingsError(f"{clip.name} has the frames 0 to {clip.frames - 1}, and no frame {shortened(text)}.")
    return int(float(text))


def _time(clip: ClipRecord, text: str) -> float:
    if (time := seconds(text)) is None:
        raise SettingsError(f"{shortened(text)!r} is not a time. {FORMS}.")
    if time > clip.seconds + 1.01 / (clip.rate or 1):
        raise SettingsError(f"{shortened(text)} is past the end of {clip.name}, which lasts {clip.seconds:.1f} s.")
    return time


def names_in(within: Within) -> list[str] | None:
    if within is None:
        return None
    given = [within] if isinstance(within, str) or not isinstance(within, Iterable) else list(within)
    if not given or not all(isinstance(name, str | os.PathLike) for name in given):
        raise SettingsError(f"within takes clip names, globs and ranges, not {within!r:.60}.")
    return list(map(os.fspath, given))


def scope(corpus: Corpus, clips: Sequence[ClipRecord], within: Within) -> list[FrameRange]:
    """Return the ranges of these clips that a question is limited to. They are disjoint, and in order."""
    if (names := names_in(within)) is None:
        return list(map(FrameRange.whole, clips))
    place, found = {clip.name: number for number, clip in enumerate(clips)}, list[FrameRange]()
    for name in names:
        if not (ranges := [frames for frames in _meant(corpus, name) if frames.clip.name in place]):
            raise SettingsError(f"within={name!r:.200} matches only clips that are damaged or not yet embedded.")
        found += ranges
    found.sort(key=lambda frames: (place[frames.clip.name], frames.start))
    joined: list[FrameRange] = []
    for frames in found:
        if joined and joined[-1].clip.name == frames.clip.name and joined[-1].stop >= frames.start:
            frames = FrameRange(frames.clip, joined[-1].start, max(frames.stop, joined.pop().stop))
        joined.append(frames)
    return joined


def _meant(corpus: Corpus, name: str) -> list[FrameRange]:
    """A recording's name means all of its regions and subjects, and a folder's name all that is in it."""
    if clips := corpus.names.matching(name):
        return list(map(FrameRange.whole, clips))
    if (match := _PLACE.fullmatch(name)) and (clips := corpus.names.matching(match[1])):
        return [named(corpus, f"{clip.name}{match[2]}{match[3]}") for clip in clips]
    glob, everything = spelling(name).rstrip("/"), [clip for source in corpus.sources for clip in source.clips]
    patterns = glob, f"*/{glob}", f"{glob}/*", f"{glob}:*"
    if clips := [clip for clip in everything if any(fnmatchcase(spelling(clip.name), each) for each in patterns)]:
        return list(map(FrameRange.whole, clips))
    hint = corpus.names.hint(match[1] if match else name) or " `slowsight status` lists them."
    raise SettingsError(f"within={name!r:.200} matches no clip.{hint}")


def by_clip(ranges: Iterable[FrameRange]) -> list[list[FrameRange]]:
    return [list(same) for _, same in groupby(ranges, lambda frames: frames.clip.name)]
