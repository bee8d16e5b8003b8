"""A source's options beside those on its record: how they differ, and what the record adds to them."""

import hashlib
from dataclasses import replace
from typing import Any, NamedTuple

from slowsight.core.errors import SettingsError
from slowsight.settings.reading import ALWAYS_RECORDED, RECORDED_DEFAULTS, Options
from slowsight.sources import listing
from slowsight.sources.errors import UnreadableError
from slowsight.sources.sources import Source
from slowsight.store.records import SourceRecord
from slowsight.tracking import track_files

_SHOWN_REGIONS = 3


class _TrackFile(NamedTuple):
    """The options that say which track file a source has."""

    tracks: str
    tracks_hash: str
    tracks_stamp: str


def for_kind(options: Options, source: Source) -> Options:
    """Return the options without those that mean nothing for the source, and so are no reason to read it again."""
    if options.axes and source.kind in ("video", "image"):
        options = replace(options, axes=None)
    if source.kind != "video":
        options = replace(options, stream=None, decode="exact")
    return options


def on_record(record: SourceRecord, otherwise: Options) -> Options:
    """Return the options that a record's frames were read with. Where it does not say, ``otherwise`` is used."""
    if not record.options:
        return otherwise
    assumed = {name: getattr(otherwise, name) for name in ALWAYS_RECORDED}
    return Options.from_values(assumed | record.options)


def difference(record: SourceRecord, options: Options) -> str:
    """Return how the options differ from those on record, in words, or nothing if they do not."""
    if record.is_state_unknown:  # Comparing the frames will tell.
        return ""
    defaults = RECORDED_DEFAULTS | {"size": list(options.size)}
    before = defaults | record.options
    now = defaults | options.recorded()
    if before == now:
        return ""

    changed = [name for name in before if before[name] != now.get(name) and name not in _TrackFile._fields]
    changes = [_change(name, before[name], now.get(name)) for name in changed]
    # A track file that has only been moved or touched is no change.
    has_other_content = before["tracks_hash"] != now["tracks_hash"]
    if before["tracks"] and now["tracks"]:
        if has_other_content:
            changes.append("the track file has changed")
    elif before["tracks"] or now["tracks"]:
        changes.append(_change("tracks", before["tracks"], now["tracks"]))
    return " and ".join(changes)


def _change(name: str, before: Any, now: Any) -> str:
    return f"{name} was {_in_words(before)} and is now {_in_words(now)}"


def _in_words(value: Any) -> str:
    """Return a recorded value as the command line would give it."""
    if value in (None, [], {}):
        return "not set"
    if isinstance(value, dict):
        regions = [f"{name}={_in_words(box)}" for name, box in value.items()]
        shown = " ".join(regions[:_SHOWN_REGIONS])
        more = len(regions) - _SHOWN_REGIONS
        return f"{shown} with {more} more" if more > 0 else shown
    if isinstance(value, list):
        return ",".join(map(_in_words, value))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:g}"
    return str(value)


def keeping_exact_frames(options: Options, record: SourceRecord | None) -> Options:
    """Return the options so that a source is not ingested again only because fast decoding was turned on."""
    if options.decode == "exact" or not record or not record.clips:
        return options
    exact = replace(options, decode="exact")
    return options if difference(record, exact) else exact


def with_track_file(source: Source, record: SourceRecord | None, listings: track_files.Listings) -> Options:
    """Return the source's options with its track file's address and hash. If it has none, reading will say why."""
    options = source.options
    if not (options.subjects and options.subjects.tracks):
        return options
    recorded = _recorded_track_file(record)
    try:
        address = track_files.find(options.subjects.tracks, source.address, listings)
        track_file = _track_file_at(address, recorded)
    except SettingsError:
        raise
    except Exception as error:  # Each remote file system raises different errors.
        is_absent = type(error) is UnreadableError or isinstance(error, FileNotFoundError)
        if is_absent or recorded is None:
            return options
        track_file = recorded  # It is out of reach, and is taken to be unchanged.
    return replace(options, subjects=replace(options.subjects, **track_file._asdict()))


def _recorded_track_file(record: SourceRecord | None) -> _TrackFile | None:
    if record is None or not record.options.get("tracks_hash"):
        return None
    return _TrackFile(record.options["tracks"], record.options["tracks_hash"], record.options.get("tracks_stamp", ""))


def _track_file_at(address: str, recorded: _TrackFile | None) -> _TrackFile:
    """Describe a track file. It is hashed only if its size or times are not those on record."""
    fs, path = listing.locate(address)
    entry = listing.entry_at(fs, path)
    described = (address, entry.size, entry.modified, entry.revision)
    stamp = hashlib.sha256(ascii(described).encode()).hexdigest()[:16]
    if recorded and recorded.tracks_stamp == stamp:
        return _TrackFile(address, recorded.tracks_hash, stamp)
    with fs.open(path, "rb") as file:
        return _TrackFile(address, hashlib.file_digest(file, "sha256").hexdigest()[:32], stamp)
