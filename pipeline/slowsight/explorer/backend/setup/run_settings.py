"""From the user's choices to the settings of a run, which are also those of the file that the user can download."""

import glob
import json
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from slowsight.explorer.backend.setup import readings
from slowsight.explorer.backend.setup.choices import Choices
from slowsight.explorer.backend.setup.listing import Listing, OfferedFile, folders_above
from slowsight.explorer.backend.setup.readings import Reading
from slowsight.settings.ingest import ReadSettings, SourceSettings
from slowsight.settings.track_patterns import is_track_pattern
from slowsight.sources.discovery import root_of
from slowsight.sources.listing import address_of

_HEADING = "# To read new footage as the explorer did: slowsight run --config THIS_FILE --wait\n"


class RunSettings(NamedTuple):
    """The arguments of `Store.run`, by the part of it that needs them."""

    reading: dict[str, Any]  # With ``sources``.
    learning: dict[str, Any]
    engine: dict[str, Any]

    def together(self) -> dict[str, Any]:
        return self.reading | self.learning | self.engine


def run_settings(listing: Listing, choices: Choices) -> RunSettings:
    """Return the settings that read every file as the user chose. Each entry of ``sources`` states all of its own."""
    config = listing.config
    reading = {name: value for name, value in config.ingest.given().items() if name not in ReadSettings.model_fields}
    if listing.places:
        reading |= _sources(listing, choices)
    learning = config.fit.given()
    if config.model:
        learning["model"] = config.model
    if config.index:
        learning["index"] = True
    if not config.report:
        learning["report"] = False
    return RunSettings(reading, learning, config.engine.given())


def write_settings(folder: Path, store_address: str, settings: RunSettings) -> Path:
    """Write the settings as a configuration file, whose paths hold wherever it is put."""
    # Through JSON, since YAML would write a list that several entries share as an alias.
    values = json.loads(json.dumps({"store": store_address} | settings.together()))
    text = yaml.safe_dump(values, sort_keys=False, allow_unicode=True, default_flow_style=None)
    path = folder / f"{store_address.rpartition('/')[2]}.yaml"
    path.write_text(_HEADING + text, encoding="utf-8")
    return path


def _sources(listing: Listing, choices: Choices) -> dict[str, Any]:
    """Return the settings ``sources`` and ``exclude``."""
    by_place = defaultdict[int, list[OfferedFile]](list)
    for file in listing.files.values():
        by_place[file.place].append(file)
    keeps_patterns = all(choices.leaves_out(file) for file in listing.files.values() if file.is_excluded)
    exclude = listing.config.ingest.exclude + (listing.earlier_exclude if keeps_patterns else [])

    entries = []
    for number, place in enumerate(listing.places):
        files = by_place[number]
        included = [file for file in files if not choices.leaves_out(file)]
        left_out = [file for file in files if choices.leaves_out(file)]
        if any(file.source.address == address_of(place.path) for file in left_out):
            continue
        own_exclude = [_exclusion(file, place) for file in left_out if not (file.is_excluded and keeps_patterns)]
        place = place.model_copy(update={"exclude": place.exclude + own_exclude})
        stated = readings.reading_of(listing.config.ingest.overridden_by(place))
        entries += _entries(place, stated, included, choices)
    return {"sources": entries, "exclude": exclude} if exclude else {"sources": entries}


def _entries(
    place: SourceSettings, stated: Reading, files: list[OfferedFile], choices: Choices
) -> list[dict[str, Any]]:
    """Return the entries for one place: of single files, then of folders, and last of the place. The first decides."""
    address = address_of(place.path)
    # An entry for a part of the place gives the names, and leaves out the files, that the place itself would.
    as_part = {"root": _root(place)}
    own_root = as_part if place.root else {}
    if len(files) == 1 and files[0].source.address == address:
        return [_entry(address, choices.reading(files[0])) | own_root]

    for_new = defaultdict[str, list[Reading]](list)
    for file in files:
        reading = readings.for_other_files(choices.as_if_new(file))
        for_new[address].append(reading)
        folder = _top_folder(file, address)
        if folder:
            for_new[folder].append(reading)
    general = readings.commonest(for_new.pop(address, [stated]))
    by_folder = {folder: readings.commonest(members) for folder, members in for_new.items()}

    entries = []
    for file in files:
        reading = choices.reading(file)
        if reading != by_folder.get(_top_folder(file, address), general):
            entries.append(_entry(_location(file), reading) | as_part)
    excluding = {"exclude": place.exclude} if place.exclude else {}
    for folder, reading in by_folder.items():
        if reading != general:
            entries.append(_entry(folder, reading) | as_part | excluding)
    return [*entries, _entry(address, general) | own_root | excluding]


def _root(place: SourceSettings) -> str:
    """Return the folder at which a place's names and patterns begin."""
    return address_of(place.root) if place.root else root_of(place.path)


def _top_folder(file: OfferedFile, place: str) -> str:
    """Return the folder directly inside a place that holds a file, or "" if there is none."""
    folders = folders_above(file.source.address)
    return folders[folders.index(place) - 1] if place in folders[1:] else ""


def _entry(location: str, reading: Reading) -> dict[str, Any]:
    entry = {"path": location, **reading}
    if "tracks" in entry and not is_track_pattern(entry["tracks"]):
        entry["tracks"] = address_of(entry["tracks"])
    return entry


def _location(file: OfferedFile) -> str:
    """Return the path or the glob that finds one source."""
    if not _is_sequence(file):
        return file.source.address
    folder, _, name = file.source.address.rpartition("/")
    return f"{folder}/{_as_glob(file, name)}"


def _exclusion(file: OfferedFile, place: SourceSettings) -> str:
    """Return the pattern that leaves one source out of a place."""
    below = file.source.address.removeprefix(_root(place).rstrip("/"))
    return _as_glob(file, below)


def _as_glob(file: OfferedFile, path: str) -> str:
    """Return a part of a source's address as a glob. In the name of a sequence of images, # stands for a number."""
    folder, slash, name = glob.escape(path).rpartition("/")
    return folder + slash + (name.replace("#", "[0-9]*") if _is_sequence(file) else name)


def _is_sequence(file: OfferedFile) -> bool:
    return bool(file.source.members) and file.source.kind != "zarr"
