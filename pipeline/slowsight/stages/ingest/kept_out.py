"""Knowing again, in a run, the sources that the user has removed and keeps out."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from slowsight.corpus.vanished import IN_MEMORY
from slowsight.sources import presence
from slowsight.sources.sources import Source
from slowsight.store.kept_out import KeptOutSource

Content = Callable[[], str | None]  # It gives a source's sampled hash, or None if the source cannot be read.


class KeptOut:
    """Knows a source by its content, so other footage that takes its name is read, and moving it does not let it in."""

    def __init__(self, sources: Sequence[KeptOutSource]) -> None:
        self._by_address = defaultdict[str, list[KeptOutSource]](list)
        self._by_size = defaultdict[int, list[KeptOutSource]](list)
        for source in sources:
            self._by_address[source.address].append(source)
            self._by_size[source.size].append(source)

    def has_by_name(self, source: Source, content: Content) -> bool:
        """Return whether a source is kept out, and still has its address or at least its name."""
        if any(_is_still(kept, source, content) for kept in self._by_address[source.address]):
            return True
        file_name = _last_part(source.address)
        namesakes = [kept for kept in self._by_size[source.size] if _last_part(kept.address) == file_name]
        return _has_moved_here(namesakes, content)

    def has_by_content(self, source: Source, content: Content) -> bool:
        """Return whether a source is one that was kept out under another name."""
        return _has_moved_here(self._by_size[source.size], content)


def _is_still(kept: KeptOutSource, source: Source, content: Content) -> bool:
    """Return whether the source at a kept-out address is the same one. A sequence of images is, although it grows."""
    if source.members or not kept.hash:
        return True
    if source.stamp and source.stamp == kept.stamp:
        return True
    return source.size == kept.size and content() in (kept.hash, None)


def _has_moved_here(candidates: Sequence[KeptOutSource], content: Content) -> bool:
    """Return whether a source has the content of one that has left its address. If that is there, this is a twin."""
    addresses = [kept.address for kept in candidates if kept.hash == content()]
    on_disk = [address for address in addresses if not address.startswith(IN_MEMORY)]
    return bool(on_disk and presence.missing(on_disk))


def _last_part(address: str) -> str:
    return address.rpartition("/")[2]
