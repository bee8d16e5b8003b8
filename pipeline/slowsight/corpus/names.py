"""Finding a clip by its name, as a person types it."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import translate
from functools import lru_cache

from slowsight.core.errors import SettingsError
from slowsight.core.text import escaped, short_list, suggestion
from slowsight.store.records import ClipRecord, SourceRecord


def spelling(name: str) -> str:
    """Return the form that a name shares with its other Unicode spellings, and with the way that it is printed."""
    return escaped(unicodedata.normalize("NFC", name.strip()))


def glob_patterns(text: str) -> list[str]:
    """Return the patterns of the names that a glob means: its own, in any folder, and all that lies within them."""
    glob = spelling(text).rstrip("/")
    return [glob, f"*/{glob}", f"{glob}/*", f"{glob}:*"]


def matches_any(name: str, patterns: Sequence[str]) -> bool:
    return bool(_any_of(*patterns).match(name))


@lru_cache
def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)) or "(?!)")


class ClipNames:
    """An index of clips by name, by the end of a name, by the source that several share, and by the source's path."""

    def __init__(self, sources: Sequence[SourceRecord]) -> None:
        self._by_exact_name: dict[str, ClipRecord] = {}
        self._by_name = defaultdict[str, list[ClipRecord]](list)
        self._by_short_name = defaultdict[str, list[ClipRecord]](list)
        self._by_path = defaultdict[str, list[ClipRecord]](list)
        self._sources = sources
        for source in sources:
            for clip in source.clips:
                name = spelling(clip.name)
                self._by_exact_name[clip.name] = clip
                self._by_name[name].append(clip)
                self._by_path[spelling(source.address)].append(clip)
                for short_name in set(_short_names(name)):
                    self._by_short_name[short_name].append(clip)

    def matching(self, name: str) -> list[ClipRecord]:
        """Return the clips that a name may mean, by the strictest rule that finds any."""
        if name in self._by_exact_name:
            return [self._by_exact_name[name]]
        with_slashes = name.replace("\\", "/").removeprefix("./")
        return self._spelled_as(name) or self._spelled_as(with_slashes)

    def meant(self, text: str) -> list[ClipRecord]:
        """Return the clips of a name, or else those that match it as a glob.

        As a glob, a recording's name means all of its regions and subjects, and a folder's name all that is in it.
        """
        clips = self.matching(text)
        if clips:
            return clips
        patterns = glob_patterns(text)
        in_folder = self._in_named_folder(text.rstrip("/"))
        matching = []
        for name, same_name in self._by_name.items():
            if same_name[0].name in in_folder or matches_any(name, patterns):
                matching += same_name
        return matching

    def _in_named_folder(self, folder: str) -> set[str]:
        """Return the clips in a folder that begins some names. A file may have it only if its own name was taken."""
        named = [source for source in self._sources if source.name.startswith(f"{folder}/")]
        paths = tuple({f"{source.address.removesuffix(source.name)}{folder}/" for source in named})
        inside = [source for source in self._sources if source.address.startswith(paths)]
        return {clip.name for source in inside for clip in source.clips}

    def in_folder(self, folder: str) -> list[ClipRecord]:
        """Return the clips whose sources lie in a folder, given by its path or by the end of its path."""
        typed = spelling(folder.replace("\\", "/")).rstrip("/")
        if not typed:
            return []
        absolute = spelling(os.path.abspath(os.path.expanduser(folder)).replace(os.sep, "/"))  # noqa: PTH100, PTH111
        for pattern in (f"{absolute}/*", f"{typed}/*", f"*/{typed}/*"):
            prefix = pattern.removesuffix("*")  # A folder's name may have brackets, which a glob would misread.
            paths = [path for path in self._by_path if path.startswith(prefix) or matches_any(path, [pattern])]
            if paths:
                return [clip for path in paths for clip in self._by_path[path]]
        return []

    def one(self, name: str) -> ClipRecord:
        """Return the one clip that a name means. Raise if there is none, or several."""
        clips = self.matching(name)
        if len(clips) == 1:
            return clips[0]
        if clips:
            raise SettingsError(
                f"{name!r:.200} could be {short_list([clip.name for clip in clips])}. Give the full name."
            )
        advice = self.hint(name) or " `slowsight status` lists them."
        raise SettingsError(f"There is no clip {name!r:.200}.{advice}")

    def hint(self, name: str) -> str:
        """Return a sentence that offers the nearest names, or nothing."""
        matching_names = [clip.name for clip in self.matching(name)]
        return suggestion(name, matching_names or self._by_exact_name)

    def _spelled_as(self, name: str) -> list[ClipRecord]:
        key = spelling(name)
        for index in (self._by_name, self._by_short_name, self._by_path):
            if key in index:
                return index[key]
        absolute = os.path.abspath(name)  # noqa: PTH100  Links are not followed.
        return self._by_path.get(spelling(absolute), [])


def _short_names(name: str) -> Iterator[str]:
    """Yield a name without its outer folders, and without its region or subject."""
    for position, character in enumerate(name):
        if character == "/":
            yield name[position + 1 :]
        elif character == ":":
            yield name[:position]
            yield name[:position].rpartition("/")[2]
