"""Finding a clip by its name, as a person or another program spells it."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence

from slowsight.errors import SettingsError
from slowsight.store.records import ClipRecord, SourceRecord
from slowsight.text import escaped, some, suggestion


def spelling(name: str) -> str:
    """Return the form that a name shares with its other Unicode spellings, and with the way that it is printed."""
    return escaped(unicodedata.normalize("NFC", name.strip()))


class ClipNames:
    """An index of clips by name, by the end of a name, by the source that several share, and by the source's path."""

    def __init__(self, sources: Sequence[SourceRecord]) -> None:
        self._exact = {clip.name: clip for source in sources for clip in source.clips}
        self._whole, self._partial, self._paths = (defaultdict[str, list[ClipRecord]](list) for _ in range(3))
        for source in sources:
            for clip in source.clips:
                self._whole[name := spelling(clip.name)].append(clip)
                self._paths[spelling(source.address)].append(clip)
                for part in set(_parts(name)):
                    self._partial[part].append(clip)

    def matching(self, name: str) -> list[ClipRecord]:
        """Return the clips that a name may mean, by the strictest rule that finds any."""
        if name in self._exact:
            return [self._exact[name]]
        for given in (name, name.replace("\\", "/").removeprefix("./")):
            key, path = spelling(given), spelling(os.path.abspath(given))  # noqa: PTH100  Links are not followed.
            if found := self._whole.get(key) or self._partial.get(key) or self._paths.get(key) or self._paths.get(path):
                return found
        return []

    def one(self, name: str) -> ClipRecord:
        """Return the one clip that a name means. Raise if there is none, or several."""
        if len(found := self.matching(name)) == 1:
            return found[0]
        if found:
            raise SettingsError(f"{name!r} could be {some([clip.name for clip in found])}. Give the full name.")
        raise SettingsError(f"There is no clip {name!r}.{self.hint(name) or ' `slowsight status` lists them.'}")

    def hint(self, name: str) -> str:
        """Return a sentence that offers the nearest names, or nothing."""
        return suggestion(name, [clip.name for clip in self.matching(name)] or self._exact)


def _parts(name: str) -> Iterator[str]:
    for place, character in enumerate(name):
        if character in "/:":
            yield name[place + 1 :] if character == "/" else name[:place]
