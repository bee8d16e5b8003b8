"""Globs for `remove` and `let_in`. Brackets are common in the names of files, so they are first taken as they stand."""

import re
from collections.abc import Collection

from slowsight.corpus.names import glob_patterns, matches_any, spelling

_WILDCARD = re.compile(r"[*?]")
_CHOICE = re.compile(r"\[[^\]]{2,}\]")  # Nobody writes a choice of one, so "take[1].mp4" can only be a name.


def is_glob(text: str) -> bool:
    return bool(_WILDCARD.search(text) or _CHOICE.search(text))


def matching(glob: str, names: Collection[str]) -> set[str]:
    """Return the names that match a glob, as they would for ``within``."""
    with_plain_brackets = glob.replace("[", "[[]")
    for reading in [with_plain_brackets, glob] if _CHOICE.search(glob) else [with_plain_brackets]:
        patterns = glob_patterns(reading)
        found = {name for name in names if matches_any(spelling(name), patterns)}
        if found:
            return found
    return set()
