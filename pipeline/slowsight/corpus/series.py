"""Series: the clips that one recorder wrote in turn, as far as their paths tell."""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.per_corpus import once_per_listing
from slowsight.sources.recorders import FileName, read_names
from slowsight.sources.sequences import natural
from slowsight.store.records import ClipRecord, SourceRecord


class Member(NamedTuple):
    """A clip, with its source and what the source's path says."""

    clip: ClipRecord
    source: SourceRecord
    file: FileName

    @property
    def view(self) -> str:
        """The end of the clip's name that says which stream, region or subject it is, such as ``:door``."""
        return self.clip.name.removeprefix(self.source.name)


@once_per_listing
def series_of(corpus: Corpus) -> list[list[Member]]:
    """Return every clip, damaged or not, in its series. Each is in the order of its names."""
    files = read_names(source.address for source in corpus.sources if source.clips)
    by_series = defaultdict[tuple[str, str], list[Member]](list)
    for source in corpus.sources:
        for clip in source.clips:
            member = Member(clip, source, files[source.address])
            by_series[member.file.series, member.view].append(member)
    return [sorted(by_series[key], key=_order) for key in sorted(by_series)]


def neighbours(series: list[Member]) -> list[tuple[Member, Member]]:
    """Return the pairs of a series that may follow one another. A missing number parts two files."""
    pairs = []
    for earlier, later in pairwise(series):
        is_next_number = earlier.file.counter is not None and later.file.counter == earlier.file.counter + 1
        if later.file.started or is_next_number:
            pairs.append((earlier, later))
    return pairs


def _order(member: Member) -> tuple[str, int, list[tuple[str, int]]]:
    return member.file.started, member.file.counter or 0, natural(member.clip.name)
