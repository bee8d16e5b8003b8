"""Whole names, by which zones and metadata go on meaning the same footage as clips arrive or are read again."""

from collections import defaultdict
from collections.abc import Sequence

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.names import spelling
from slowsight.store.records import ClipRecord


def whole_names(corpus: Corpus, typed: str, clips: Sequence[ClipRecord]) -> list[str]:
    """Return the whole names of the sources, regions or subjects that a typed name matched as these clips."""
    ending = spelling(typed).replace("\\", "/").removeprefix("./")
    names = []
    for clip in clips:
        outer_names = _outer_names(corpus.source_of(clip).name, clip)
        meant = [name for name in outer_names if spelling(name).endswith(ending)]
        names.append(meant[0] if meant else outer_names[0])
    return list(dict.fromkeys(names))


def clips_by_whole_name(corpus: Corpus) -> dict[str, list[ClipRecord]]:
    """Return the clips that each source, region and subject stands for."""
    clips = defaultdict[str, list[ClipRecord]](list)
    for source in corpus.sources:
        for clip in source.clips:
            for name in _outer_names(source.name, clip):
                clips[name].append(clip)
    return dict(clips)


def _outer_names(source: str, clip: ClipRecord) -> list[str]:
    """Return the names of a clip's source, of any stream or region that it is part of, and of the clip itself."""
    names = [source]
    for position in range(len(source) + 1, len(clip.name)):
        if clip.name[position] == ":":
            names.append(clip.name[:position])
    return list(dict.fromkeys([*names, clip.name]))
