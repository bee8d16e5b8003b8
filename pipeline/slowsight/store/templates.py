"""Templates of paths, such as ``embeddings/{model}/{clip}-{version}-layer{layer}``, and the paths that match them."""

import re
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from slowsight.store.files import Files

HASH = "[0-9a-f]{12}"
_FIELD = re.compile(r"\{(\w+)\}")
_VALUE_PATTERNS = {
    "layer": r"\d+",
    "windows": r"\d+",
    "piece": r"\d+",
    "rule": r"\d+",
    "start": r"\d+",
    "stop": r"\d+",
    "seen": r"\d+",
    "sources": f"(?:-{HASH})?",
}  # Every other field is a hash.


class _Folder(NamedTuple):
    """A folder that matches the beginning of a template."""

    prefix: str  # Its path and a slash, or nothing for the store's root.
    fields: dict[str, str]


@cache
def pattern(template: str, named: bool = True) -> re.Pattern[str]:
    """Return the pattern that matches a template's paths, with a group for each field if ``named``."""
    pieces = _FIELD.split(template)  # Plain text and the names of fields, in turn.
    expression = re.escape(pieces[0])
    for field, text_after in zip(pieces[1::2], pieces[2::2], strict=True):
        value = _VALUE_PATTERNS.get(field, HASH)
        expression += f"(?P<{field}>{value})" if named else f"(?:{value})"
        expression += re.escape(text_after)
    return re.compile(expression)


def fill(template: str, known: dict[str, str]) -> str:
    """Return a template with the ``known`` fields filled in, and the others left as they are."""
    return _FIELD.sub(lambda field: known.get(field[1], field[0]), template)


def find(files: Files, template: str, known: dict[str, str]) -> Iterator[dict[str, str]]:
    """Yield the fields of each existing path that matches a template and has the ``known`` fields."""
    *folder_templates, name_template = template.split("/")
    folders = [_Folder("", known)]
    for folder_template in folder_templates:
        found = files.each(partial(_subfolders, files, template=folder_template), folders)
        folders = [inner for subfolders in found for inner in subfolders]
    for members in files.each(partial(_members, files, template=name_template), folders):
        for _, fields in members:
            yield fields


def _subfolders(files: Files, folder: _Folder, template: str) -> list[_Folder]:
    """Return the folders inside one that match a template. If all its fields are known, nothing is listed."""
    if folder.fields.keys() >= set(_FIELD.findall(template)):
        return [_Folder(f"{folder.prefix}{template.format_map(folder.fields)}/", folder.fields)]
    return [_Folder(f"{folder.prefix}{name}/", fields) for name, fields in _members(files, folder, template)]


def _members(files: Files, folder: _Folder, template: str) -> list[tuple[str, dict[str, str]]]:
    """Return the name and the fields of each member of a folder that matches a template and the folder's fields."""
    name_pattern = pattern(template)
    members = []
    for name in files.names(folder.prefix):
        match = name_pattern.fullmatch(name)
        if not match:
            continue
        fields = folder.fields | match.groupdict()
        if fields.items() >= folder.fields.items():
            members.append((name, fields))
    return members
