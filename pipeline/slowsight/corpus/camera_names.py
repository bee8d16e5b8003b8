"""The names that cameras get by default, from the names of their first files."""

import os
import re
from collections import Counter
from collections.abc import Sequence

from slowsight.corpus.series import Member
from slowsight.sources.recorders import FileName, undated_folders
from slowsight.store.records import unused_name

POSITION = r"~\d+"  # What follows the name of a camera that has been moved.
_SEPARATORS = "-_. /([#"
_COUNTER = re.compile(r"([-_. ]\d+|0\d+|\d{3,})$")
# Recorders begin their files' names with these, so they tell no camera from another.
_SAYS_NOTHING = re.compile(
    r"(?i)[a-z]?|vid|video|img|mov|mvi|dscf?|pxl|g[hxl]|rec|clip|part|seg|segment|chunk|out|file"
)


def default_names(cameras: Sequence[Sequence[Member]], taken: set[str], given: set[str]) -> list[str]:
    """Return a name for each camera's clips. It is none that is ``taken``, and none that other clips were ``given``."""
    short_names = []
    for members in cameras:
        files = [(member.source.name, member.source.address, member.file) for member in members]
        short_names.append(shared_name(files) + members[0].view)
    wanted = Counter(short_names)

    names = []
    taken = set(taken)
    for members, name in zip(cameras, short_names, strict=True):
        first = members[0]
        of_others = given - {member.source.camera + member.view for member in members} if name in given else set()
        if wanted[name] > 1 or name in taken or name in of_others:
            name = os.path.splitext(first.source.name)[0] + first.view  # noqa: PTH122  A name is no path.
        names.append(unused_name(name, taken))
    return names


def name_after_move(name: str, taken: set[str]) -> str:
    """Return the name for a camera's next position: ``hall~2`` for ``hall``, and then ``hall~3``."""
    return unused_name(re.sub(rf"{POSITION}$", "", name), taken)


def shared_name(files: Sequence[tuple[str, str, FileName]]) -> str:
    """Return what some sources, each a name, an address and what it says, have in common, or else their folder."""
    labels = [_label(name, file) for name, _, file in files]
    shared = os.path.commonprefix(labels)  # noqa: RUF071  It is not meant to stop at a folder.
    if any(label != shared for label in labels):
        is_number_next = all(re.match(r"[-_. /\d]|$", label[len(shared) :]) for label in labels)
        shared = shared.rstrip("0123456789") if is_number_next else re.sub(r"[^-_. /]*$", "", shared)
    if shared.strip(_SEPARATORS):
        return shared.strip(_SEPARATORS)
    commonest, files_with_it = Counter(labels).most_common(1)[0]
    if commonest and 2 * files_with_it > len(labels):
        return commonest
    folders = os.path.commonprefix([address.split("/")[:-1] for _, address, _ in files])  # noqa: RUF071
    named = [folder for folder in undated_folders(folders) if folder and not folder.endswith(":")]
    return named[-1] if named else "camera"


def _label(name: str, file: FileName) -> str:
    """Return a source's name without its dates, its counter and its extension. ``hall/hall`` is ``hall``."""
    *folders, last = name.split("/")
    stem = last if "#" in file.label and "#" not in last else file.label  # A sequence is named by its folder.
    stem = stem.strip(_SEPARATORS)
    if not file.started:  # Beside a date, the number of ch01 is the camera's.
        stem = _COUNTER.sub("", stem).strip(_SEPARATORS)
    parts = undated_folders(folders)
    repeats_folder = bool(parts) and parts[-1].casefold() == stem.casefold()
    if not (repeats_folder or stem.isdigit() or _SAYS_NOTHING.fullmatch(stem)):
        parts.append(stem)
    return "/".join(parts)
