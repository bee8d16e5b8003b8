"""How one file is read, as the settings of an entry of ``sources``, and how a store's records give that back."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from slowsight.settings.camera import CameraFacts
from slowsight.settings.ingest import ReadSettings
from slowsight.settings.track_patterns import is_track_pattern
from slowsight.store.records import SourceRecord
from slowsight.tracking.track_files.names import stem_of

# JSON values, without the settings that are at their defaults or have no effect. So equal readings are equal dicts.
Reading = dict[str, Any]

_REMEMBERED_READINGS = 256  # Thousands of files share a few readings.


def reading_of(settings: ReadSettings) -> Reading:
    """Return the settings that say how a file is read. ``exclude`` only says which files are."""
    names = {name for name in ReadSettings.model_fields if settings.has_effect(name)} - {"exclude"}
    reading: Reading = settings.model_dump(mode="json", include=names, exclude_defaults=True)
    if settings.point_at:
        reading["follow"] = len(settings.point_at)
    return {name: value for name, value in reading.items() if name != "follow" or value}


def changed(reading: Reading, change: Mapping[str, Any]) -> Reading:
    """Return a reading with some settings changed. An empty value takes a setting out, and so does a conflict."""
    return _changed(json.dumps([reading, change])) if change else reading


@lru_cache(_REMEMBERED_READINGS)
def _changed(as_json: str) -> Reading:
    reading, change = json.loads(as_json)
    kept = ReadSettings.parse({name: value for name, value in reading.items() if name not in change})
    given = ReadSettings.parse({name: value for name, value in change.items() if value})
    return reading_of(kept.overridden_by(given))


def recorded(record: SourceRecord) -> Reading:
    """Return the reading that a source was last read by."""
    values = {name: value for name, value in record.options.items() if name in ReadSettings.model_fields}
    if values.get("tracks"):
        values["tracks"] = _as_pattern(values["tracks"], record.address)
    facts = {name: value for name, value in record.camera_facts._asdict().items() if value}
    return _checked(json.dumps(values | facts))


@lru_cache(_REMEMBERED_READINGS)
def _checked(as_json: str) -> Reading:
    return reading_of(ReadSettings.parse(json.loads(as_json)))


def _as_pattern(track_file: str, source_address: str) -> str:
    """Return a pattern that finds a source's track file, and the like for other sources. Else return the file."""
    folder, _, name = track_file.rpartition("/")
    source_folder, _, source_name = source_address.rpartition("/")
    stem = stem_of(source_name)
    if not stem or stem not in name or any(letter in track_file for letter in "*?[{"):
        return track_file
    pattern = name.replace(stem, "{stem}", 1)
    return pattern if folder == source_folder else f"{folder}/{pattern}"


def for_other_files(reading: Reading) -> Reading:
    """Return what a reading says of the files beside its own. Points, and a track file, fit only one file."""
    own = {"point_at", "point_frame"}
    if "tracks" in reading and not is_track_pattern(reading["tracks"]):
        return changed(reading, {"tracks": None})
    return {name: value for name, value in reading.items() if name not in own}


def camera_part(reading: Reading) -> Reading:
    """Return the settings of a reading that can change with no frame read again."""
    return {name: reading[name] for name in CameraFacts._fields if name in reading}


def gives_same_clips(first: Reading, second: Reading) -> bool:
    """Return whether two readings differ only in their camera, their way of decoding or the pattern of a file."""

    def essence(reading: Reading) -> Reading:
        ignored = (*CameraFacts._fields, "decode", "grouping")
        kept = {name: value for name, value in reading.items() if name not in ignored}
        return kept | {"tracks": "tracks" in reading}

    return essence(first) == essence(second)


def commonest(readings: list[Reading]) -> Reading:
    """Return the reading that most files have. Of several that are as common, it is the last."""
    by_text: dict[str, list[Reading]] = {}
    for reading in reversed(readings):
        by_text.setdefault(json.dumps(reading, sort_keys=True), []).append(reading)
    return max(by_text.values(), key=len, default=[{}])[0]
