"""Work out which sources and labels the names that were given to `remove` mean."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from slowsight.annotations import apart
from slowsight.core.errors import SettingsError
from slowsight.core.text import short_list
from slowsight.corpus.names import ClipNames, spelling
from slowsight.corpus.vanished import certainly_deleted, found_in, vanished_among
from slowsight.sources import discovery, listing
from slowsight.sources.sources import Source
from slowsight.store.labels import LabelSet
from slowsight.store.orphans import Orphans
from slowsight.store.records import SourceRecord, name_id
from slowsight.store.storage import SourceRecords
from slowsight.upkeep import globs
from slowsight.upkeep.keeping_out import source_if_there


@dataclass
class RemovalTargets:
    """What a user asked to remove."""

    sources: dict[str, SourceRecord] = field(default_factory=dict)  # By name.
    resumed_clips: set[str] = field(default_factory=set)  # The ids of clips whose removal was interrupted.
    apart_labels: list[LabelSet] = field(default_factory=list)  # Labels that are kept apart, and were named.
    spared: list[SourceRecord] = field(default_factory=list)  # Vanished, but perhaps only with a disk, so they stay.
    unstored: list[Source] = field(default_factory=list)  # Sources that the store lacks, and that are to stay out.
    matched: dict[str, list[str]] = field(default_factory=dict)  # The names of the sources that each glob matched.

    def add_sources(self, sources: Sequence[SourceRecord]) -> None:
        self.sources |= {source.name: source for source in sources}


def find_targets(
    names: Sequence[str],
    vanished: bool,
    keep_out: bool,
    records: SourceRecords,
    orphans: Orphans,
    kept_apart: Sequence[LabelSet],
) -> RemovalTargets:
    """Return what these names mean. Raise if one is unknown, or could mean something else.

    With ``vanished``, add the sources that were certainly deleted, and those that have vanished from any folder or glob
    among the names. With ``keep_out``, a name may also be the path of a source that is not stored.
    """
    finder = _SourceFinder(records.sound, lacks_records=bool(records.damaged or orphans.lost))
    half_removed = {item.clip for item in orphans.unfinished}
    gone = vanished_among(records.sound) if vanished else []
    gone_names = {source.name for source in gone}
    targets = RemovalTargets()
    targets.add_sources(certainly_deleted(gone))

    for name in names:
        gone_from_folder = [source for source in gone if _covers(name, [source])]
        if gone_from_folder:
            targets.add_sources(gone_from_folder)
            continue
        source = finder.by_whole_name(name)
        if source:
            targets.add_sources([source])
            continue
        named_labels = apart.named(kept_apart, name)
        unstored = source_if_there(name) if keep_out and not finder.has_clip(name) else None
        if unstored:
            targets.unstored.append(unstored)
        if name_id(name) in half_removed:
            targets.resumed_clips.add(name_id(name))
            targets.apart_labels += named_labels
        elif named_labels and not finder.has_clip(name):
            targets.apart_labels += named_labels
        elif unstored:
            continue
        elif globs.is_glob(name) and not finder.has_name(name):
            matched = [source for source in finder.by_glob(name) if not vanished or source.name in gone_names]
            targets.matched[name] = [source.name for source in matched]
            targets.add_sources(matched)
        elif not _covers(name, records.sound):
            targets.add_sources([finder.by_clip(name)])
        elif not vanished:
            raise SettingsError(
                f"{name} is a folder. Give the glob '{name.rstrip('/')}/*' for all its clips, "
                "or add --vanished for those that are gone."
            )

    targets.spared = [source for source in gone if source.name not in targets.sources]
    return targets


def _covers(name: str, sources: Sequence[SourceRecord]) -> bool:
    """Return whether a name is a folder or a pattern that takes in any of these sources."""
    return bool(name) and discovery.covers(name, [source.address for source in sources])


def _is_named_whole(source: SourceRecord, names: set[str], glob: str) -> bool:
    """Return whether a source, or each of its clips, is among the names. Raise if only some of its clips are."""
    if source.name in names:
        return True
    others = [clip.name for clip in source.clips if clip.name not in names]
    if others and len(others) < len(source.clips):
        raise SettingsError(
            f"{glob} matches only some clips of {source.name}, which go together. It leaves out {short_list(others)}."
        )
    return bool(source.clips) and not others


class _SourceFinder:
    """Finds the source that a name means. ``lacks_records`` says that some source's record is lost or damaged."""

    def __init__(self, sources: Sequence[SourceRecord], lacks_records: bool) -> None:
        self._sources = sources
        self._lacks_records = lacks_records
        self._clip_names = ClipNames(sources)
        self._by_clip_name = {clip.name: source for source in sources for clip in source.clips}
        self._by_name_or_address: dict[str, SourceRecord] = {}
        for source in sources:
            self._by_name_or_address[source.name] = source
            self._by_name_or_address[source.address] = source
        self._by_spelling = defaultdict[str, list[SourceRecord]](list)
        for key, source in self._by_name_or_address.items():
            self._by_spelling[spelling(key)].append(source)

    def by_whole_name(self, name: str) -> SourceRecord | None:
        """Return the source of this name or path, if there is just one."""
        if name in self._by_name_or_address:
            return self._by_name_or_address[name]
        matches = self._by_spelling[spelling(name)]
        if not matches:
            matches = self._by_spelling[spelling(listing.address_of(name))]
        return matches[0] if len(matches) == 1 else None

    def has_clip(self, name: str) -> bool:
        return name in self._by_clip_name

    def has_name(self, name: str) -> bool:
        """Return whether a text is the name, or the end of the name, of any clip. It is then no glob."""
        return bool(self._clip_names.matching(name))

    def by_glob(self, glob: str) -> list[SourceRecord]:
        """Return the sources whose names match a glob, or else whose paths do. Raise if there are none."""
        if self._is_unstored_file(glob):
            raise SettingsError(f"{glob} is a file that is not in the store, so it was not taken for a glob.")
        source_names = {source.name for source in self._sources}
        names = globs.matching(glob, source_names | self._by_clip_name.keys())
        sources = [source for source in self._sources if _is_named_whole(source, names, glob)]
        if not sources and os.path.dirname(glob):  # noqa: PTH120  Path would drop the dot of ./*.mp4.
            sources = [source for source in self._sources if _covers(glob, [source])]
        if not sources:
            raise SettingsError(f"{glob!r:.200} matches no clip. `slowsight status` lists them.")
        return sources

    def _is_unstored_file(self, name: str) -> bool:
        """Return whether a text names a file here or beside the sources, as it does once that file has been removed."""
        folders = {found_in(source) for source in self._sources}
        folders.update(source.address.rpartition("/")[0] for source in self._sources)
        paths = [name, *(f"{folder}/{name}" for folder in folders)]
        return any(map(os.path.isfile, paths))

    def by_clip(self, name: str) -> SourceRecord:
        """Return the source of the one clip whose name is or ends in this one. Raise if it may mean another file."""
        clip = self._clip_names.one(name)
        source = self._by_clip_name[clip.name]
        if len(source.clips) > 1:
            raise SettingsError(f"{name} is one of {len(source.clips)} clips, which go together as {source.name}.")
        if name == clip.name:
            return source
        refusal = f"There is no clip {name!r}. If you mean {clip.name}, give that whole name"
        if self._lacks_records:
            raise SettingsError(f"{refusal}, or run `slowsight verify --repair` for a source that lacks its record.")
        if os.path.exists(f"{found_in(source)}/{name}"):  # noqa: PTH110  Path would raise for a long name.
            raise SettingsError(f"{refusal}.")
        return source
