"""Groups of copies. Each has a clip that holds all the footage of the others."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from slowsight.corpus.corpus import Corpus
from slowsight.corpus.ranges import FrameRange
from slowsight.engines.base import Engine
from slowsight.questions.copies.confirming import sure_pairs, sure_stretches
from slowsight.questions.copies.holding import Holdings, holdings
from slowsight.questions.copies.merits import Version, advantage, best_of, versions_of
from slowsight.questions.excerpts.overlaps import overlaps
from slowsight.questions.search.duplicates import duplicates
from slowsight.questions.segments.threshold import scene_threshold
from slowsight.store.records import ClipRecord, SourceRecord

_COLUMNS = {"group": int, "clip": str, "keep": bool, "reason": str, "shared": float, "mirrored": bool, "source": str}


class _Member(NamedTuple):
    clip: str
    keep: bool
    reason: str
    shared: float
    mirrored: bool
    source: str


def copies(corpus: Corpus, clips: Sequence[ClipRecord], engine: Engine) -> pd.DataFrame:
    """Return a row for each clip that has a copy among these clips, or is one."""
    versions = {version.clip.name: version for version in versions_of(corpus, clips)}
    table = table_of(_holdings(corpus, clips, engine), versions)
    table.attrs["removable"] = _removable(corpus.sources, set(table["clip"][~table["keep"]]))
    return table


def _holdings(corpus: Corpus, clips: Sequence[ClipRecord], engine: Engine) -> Holdings:
    if len({clip.recording for clip in clips}) < 2:
        return {}
    stretches = overlaps(corpus, [FrameRange.whole(clip) for clip in clips], clips, engine, exact=True)
    pairs = duplicates(corpus, clips, scene_threshold(corpus, clips, None).squared, engine)
    by_name = {clip.name: clip for clip in clips}
    return holdings(clips, sure_stretches(corpus, by_name, stretches), sure_pairs(corpus, by_name, pairs))


def _removable(sources: Sequence[SourceRecord], unwanted: set[str]) -> list[str]:
    """Return the names of the sources whose clips are all unwanted. A source's clips can only go together."""
    stored = [source for source in sources if source.clips]
    return [source.name for source in stored if all(clip.name in unwanted for clip in source.clips)]


def table_of(held: Holdings, versions: Mapping[str, Version]) -> pd.DataFrame:
    """Return the groups in order of name, each with the clip to keep first."""
    rows = []
    for number, members in enumerate(sorted(_groups(held, versions))):
        rows += [(number, *member) for member in members]
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)


def _groups(held: Holdings, versions: Mapping[str, Version]) -> Iterator[list[_Member]]:
    """Yield groups, from the clip that holds the most. No chain of overlaps joins clips that differ."""
    grouped: set[str] = set()
    for name in sorted(held, key=lambda name: (-len(held[name]), -versions[name].clip.frames, name)):
        names = {name, *held[name]} - grouped
        if name in grouped or len(names) < 2:
            continue
        grouped |= names
        complete = [each for each in sorted(names) if names <= {each, *held.get(each, ())}]
        best, reasons = best_of([versions[each] for each in complete])
        keeper = best.clip.name
        members = [_Member(keeper, True, reasons.get(keeper, "has all the footage"), 1.0, False, best.source.address)]
        for other in sorted(names - {keeper}):
            version = versions[other]
            shared, mirrored = held[keeper][other]
            worth = advantage(version, best)
            is_part = keeper not in held.get(other, ())
            reason = worth or reasons.get(other, "is only a part" if is_part else "is a copy")
            members.append(_Member(other, bool(worth), reason, shared, mirrored, version.source.address))
        yield members
