"""Whole names, by which zones and metadata go on meaning the same footage as clips arrive or are read again."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from slowsight.corpus.corpus import Corpus
from slowsight.store.records import ClipRecord


class WholeNames:
    """The full name of each source, region and subject. Each stands for all the clips that are cut from it."""

    def __init__(self, corpus: Corpus) -> None:
        self._clips = defaultdict[str, list[ClipRecord]](list)
        self._outer_names: dict[str, list[str]] = {}
        for source in corpus.sources:
            for clip in source.clips:
                self._outer_names[clip.name] = _outer_names(source.name, clip.name)
                for name in self._outer_names[clip.name]:
                    self._clips[name].append(clip)

    def clips(self, names: Iterable[str]) -> list[ClipRecord]:
        """Return the clips that these names stand for today."""
        return [clip for name in names for clip in self._clips.get(name, ())]

    def of(self, clips: Sequence[ClipRecord]) -> list[str]:
        """Return the fewest names that stand for just these clips."""
        wanted = {clip.name for clip in clips}
        names: dict[str, None] = {}
        for clip in clips:
            for name in self._outer_names[clip.name]:
                if name in names or name == clip.name or all(other.name in wanted for other in self._clips[name]):
                    names[name] = None
                    break
        return list(names)


def _outer_names(source: str, clip: str) -> list[str]:
    """Return the names of a clip's source, of any stream or region that it is part of, and of the clip itself."""
    parts = [clip[:position] for position in range(len(source) + 1, len(clip)) if clip[position] == ":"]
    return list(dict.fromkeys([source, *parts, clip]))
