"""The names of new sources. Files of one name in two of the places that were given are told apart by their folders."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from slowsight.sources.discovery import named_below
from slowsight.sources.sources import Source
from slowsight.store.records import SourceRecord, taken_names, unused_name


class NewNames:
    """Gives each new source a name that no other has. A stored name never changes."""

    def __init__(
        self, sources: Iterable[Source], records: Sequence[SourceRecord], record_of: Mapping[str, SourceRecord | None]
    ) -> None:
        """``record_of`` has the sources' records by their present addresses, so a folder that has moved is no rival."""
        self._taken = taken_names(records)
        self._roots_by_name = defaultdict[str, set[str]](set)
        stored_prefixes = {}
        new_names = defaultdict[str, list[str]](list)
        for source in sources:
            root = named_below(source.address, source.name)
            self._roots_by_name[source.name].add(root)
            record = record_of.get(source.address)
            if record is None:
                new_names[root].append(source.name)
            elif record.name.endswith(source.name):
                stored_prefixes[root] = record.name.removesuffix(source.name)
        for record in records:
            self._roots_by_name[record.name].add(named_below(record.address, record.name))
            for root in new_names:  # The place's earlier files may have been deleted since.
                if root and record.address.startswith(root) and record.name.endswith(record.address[len(root) :]):
                    stored_prefixes.setdefault(root, record.name.removesuffix(record.address[len(root) :]))

        # All the files of one place are named alike, so that a camera's clips sort together.
        self._prefixes = {root: self._prefix(root, names) for root, names in new_names.items()} | stored_prefixes

    def name_for(self, source: Source) -> str:
        """Return the name of a new source, and count it as taken."""
        root = named_below(source.address, source.name)
        name = self._prefixes.get(root, "") + source.name
        if name in self._taken:
            name = self._prefix(root, [source.name]) + source.name
        return unused_name(name, self._taken)

    def _prefix(self, root: str, names: Iterable[str]) -> str:
        """Return the fewest of a place's last folders that tell it from the others that have any of these names."""
        rivals = set[str]().union(*(self._roots_by_name[name] for name in names)) - {root}
        folders = [folder for folder in root.rpartition("://")[2].split("/") if folder]
        if not rivals:
            return ""
        for depth in range(1, len(folders) + 1):
            prefix = "/".join(folders[-depth:]) + "/"
            if not any(rival.endswith(f"/{prefix}") for rival in rivals):
                return prefix
        return ""
