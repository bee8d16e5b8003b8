"""Which of several clips with the same footage is best to keep, and why."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cmp_to_key
from typing import NamedTuple

from slowsight.annotations.stored import marks_of_store
from slowsight.corpus.corpus import Corpus
from slowsight.store.records import ClipRecord, SourceRecord


@dataclass(frozen=True)
class MeritRule:
    """How far a clip may fall behind the best, and still count as its equal."""

    # A ratio of pixels or of frames. Codecs round a picture's sides, and 29.97 frames a second are 30.
    detail: float = 1.05
    # A ratio of files' sizes. Encoding again often makes a file larger, so only a great difference counts.
    size: float = 2.0
    # Seconds between files' dates. Files that were copied together are closer than this.
    age: float = 60.0


_RULE = MeritRule()


class Version(NamedTuple):
    """A clip, with what is known of its worth."""

    clip: ClipRecord
    source: SourceRecord
    labels: int

    @property
    def pixels(self) -> int:
        """How many of the source's pixels show the clip's picture."""
        reading = self.clip.reading
        height, width = reading.crop[2:] if reading.crop else reading.source_size or self.clip.shape[:2]
        return height * width


def versions_of(corpus: Corpus, clips: Iterable[ClipRecord]) -> list[Version]:
    labels = Counter(mark.frames.clip.name for mark in marks_of_store(corpus, warn=False))
    return [Version(clip, corpus.source_of(clip), labels[clip.name]) for clip in clips]


class _Merit(NamedTuple):
    """One way to be better. ``is_behind`` takes a version and a rival."""

    best: str
    worse: str
    is_behind: Callable[[Version, Version], bool]


def _has_fewer_pixels(version: Version, rival: Version) -> bool:
    return version.pixels * _RULE.detail < rival.pixels


def _has_fewer_frames(version: Version, rival: Version) -> bool:
    return version.clip.frames * _RULE.detail < rival.clip.frames


def _is_more_compressed(version: Version, rival: Version) -> bool:
    return 0 < version.source.size * _RULE.size < rival.source.size


def _is_newer(version: Version, rival: Version) -> bool:
    return rival.source.modified > 0 and version.source.modified > rival.source.modified + _RULE.age


def _name_order(version: Version) -> tuple[int, str]:
    """Return a key by which "day1.mp4" comes before "day1 (copy).mp4" and "backup/day1.mp4"."""
    return len(version.clip.name), version.clip.name


# In order of importance.
_MERITS = [
    _Merit("has the most labels", "has fewer labels", lambda version, rival: version.labels < rival.labels),
    _Merit("has the most pixels", "has fewer pixels", _has_fewer_pixels),
    _Merit("has the most frames", "has fewer frames", _has_fewer_frames),
    _Merit("is the least compressed", "is more compressed", _is_more_compressed),
    _Merit("is the oldest file", "is a newer file", _is_newer),
    _Merit(
        "is as good as any, and first by name",
        "is no better",
        lambda version, rival: _name_order(version) > _name_order(rival),
    ),
]


def best_of(versions: Sequence[Version]) -> tuple[Version, dict[str, str]]:
    """Return the best version, and by name the reason for the place of each. One without rivals has no reason."""
    reasons: dict[str, str] = {}
    leading = list(versions)
    for merit in _MERITS:
        behind = {each.clip.name for each in leading if any(merit.is_behind(each, rival) for rival in leading)}
        reasons |= dict.fromkeys(behind, merit.worse)
        leading = [each for each in leading if each.clip.name not in behind]
        if behind and len(leading) == 1:
            reasons[leading[0].clip.name] = merit.best
    return leading[0], reasons


def ranked(versions: Sequence[Version]) -> list[Version]:
    """Return the versions with the best first."""

    def compare(first: Version, second: Version) -> int:
        best, _ = best_of([first, second])
        return -1 if best is first else 1

    return sorted(versions, key=cmp_to_key(compare))


def advantage(version: Version, best: Version) -> str:
    """Return what would be lost with a version although the best one is kept, or nothing."""
    if version.labels:
        return "has labels of its own"
    return "has more pixels" if _has_fewer_pixels(best, version) else ""
