"""Reading a configuration file, within limits, with relative paths taken from its folder."""

import re
from pathlib import Path
from typing import Any

import yaml

from slowsight.core.errors import SettingsError
from slowsight.core.urls import local_path
from slowsight.settings.ingest import SourceSettings
from slowsight.settings.layers import BUILT_IN_TEMPLATES
from slowsight.settings.track_patterns import is_track_pattern

_MOST_BYTES = 1 << 20
_MOST_VALUES = 200_000
_MODEL_ID = re.compile("[0-9a-f]{4,12}")


def read(file: Path) -> dict[str, Any]:
    """Return the settings in a YAML file. Only the entries of ``sources`` are validated here."""
    values = load(file)
    if values is None:
        return {}
    if not isinstance(values, dict):
        raise SettingsError(f"{file} should hold settings as 'name: value' lines.")
    return _with_paths_from(file.parent, values)


def load(file: Path, noun: str = "configuration") -> Any:
    """Return what a YAML file holds. ``noun`` is what messages call the file."""
    content = _content_of(file, noun)
    if file.suffix.lower() == ".json":  # JSON is YAML, unless it is indented with tabs.
        content = content.replace(b"\t", b" ")
    try:
        _check_nodes(yaml.compose(content, yaml.SafeLoader), file)
        return yaml.safe_load(content)  # Given bytes, it heeds a byte-order mark.
    except SettingsError:
        raise
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise SettingsError(f"{file}{line}: {error.problem}. Indent with spaces, and quote globs.") from None
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise SettingsError(f"{file} is not YAML in UTF-8 or UTF-16: {str(error).splitlines()[0]}.") from None


def _content_of(file: Path, noun: str) -> bytes:
    try:
        with file.open("rb") as stream:
            content = stream.read(_MOST_BYTES + 1)
    except OSError as error:
        raise SettingsError(f"The {noun} {file} cannot be read: {error.strerror}.") from None
    if len(content) > _MOST_BYTES:
        raise SettingsError(f"{file} is over the limit of 1 MiB for a {noun}. Use globs, not long lists.")
    return content


def _check_nodes(root: yaml.Node | None, file: Path) -> None:
    """Refuse a key that is given twice, and aliases that make a short file stand for billions of values."""
    waiting = [root]
    count = 0
    while waiting:
        node = waiting.pop()
        if isinstance(node, yaml.MappingNode):
            _check_keys(node, file)
            children = [value for _, value in node.value]
        elif isinstance(node, yaml.SequenceNode):
            children = node.value
        else:
            continue
        waiting += children
        count += len(children)
        if count > _MOST_VALUES:
            raise SettingsError(f"{file} expands to over {_MOST_VALUES:,} values, the limit for a configuration.")


def _check_keys(mapping: yaml.MappingNode, file: Path) -> None:
    """Refuse a key that is given twice. PyYAML would keep the last value, and say nothing."""
    seen = set()
    for key, _ in mapping.value:
        if not isinstance(key, yaml.ScalarNode):
            continue
        if key.value in seen:
            raise SettingsError(f"{file}, line {key.start_mark.line + 1}: {key.value!r} is given twice. Keep one.")
        seen.add(key.value)


def _with_paths_from(folder: Path, values: dict[str, Any]) -> dict[str, Any]:
    """Return the settings with each relative path taken from this folder."""
    values = _with_path(folder, values, "store")
    values = _with_track_file(folder, values)
    if not _MODEL_ID.fullmatch(str(values.get("model"))):
        values = _with_path(folder, values, "model")
    if str(values.get("engine")).endswith(".json"):  # A scheduler file.
        values = _with_path(folder, values, "engine")
    if isinstance(values.get("tls"), dict):
        values["tls"] = {key: _path_from(folder, path) for key, path in values["tls"].items()}
    if values.get("sources") is not None:
        entries = values["sources"] if isinstance(values["sources"], list) else [values["sources"]]
        values["sources"] = [_source_entry(folder, entry, number) for number, entry in enumerate(entries, 1)]
    if isinstance(values.get("layers"), dict):
        values["layers"] = {key: _with_templates_file(folder, layer) for key, layer in values["layers"].items()}
    return values


def _source_entry(folder: Path, entry: Any, number: int) -> SourceSettings:
    if isinstance(entry, dict):
        entry = _with_path(folder, entry, "path")
        entry = _with_path(folder, entry, "root")
        entry = _with_track_file(folder, entry)
    else:
        entry = _path_from(folder, entry)
    settings: SourceSettings = SourceSettings.parse(entry, f"sources.{number}")
    return settings


def _with_track_file(folder: Path, values: dict[str, Any]) -> dict[str, Any]:
    """Take a track file from the folder. A pattern is left as it is, since it is taken from each video's folder."""
    tracks = values.get("tracks")
    if isinstance(tracks, str) and not is_track_pattern(tracks):
        return _with_path(folder, values, "tracks")
    return values


def _with_templates_file(folder: Path, layer: Any) -> Any:
    if isinstance(layer, dict) and layer.get("templates") not in BUILT_IN_TEMPLATES:
        return _with_path(folder, layer, "templates")
    return layer


def _with_path(folder: Path, values: dict[str, Any], key: str) -> dict[str, Any]:
    if key not in values:
        return values
    return values | {key: _path_from(folder, values[key])}


def _path_from(folder: Path, value: Any) -> Any:
    """Return a relative path as taken from the folder. A URL, and whatever is not text, is returned as it is."""
    is_path = isinstance(value, str) and value and "://" not in value
    return str(folder / local_path(value)) if is_path else value
