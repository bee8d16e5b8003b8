"""What the view Set up asks of the server."""

import threading
from pathlib import Path
from typing import Any

from slowsight.core.errors import SettingsError
from slowsight.core.text import count
from slowsight.corpus.wall_clock import starts_of
from slowsight.explorer.backend.held import HeldStore
from slowsight.explorer.backend.setup import readings
from slowsight.explorer.backend.setup.choices import TRACK_PATTERNS, Choices
from slowsight.explorer.backend.setup.forecast import forecast, replacements
from slowsight.explorer.backend.setup.left_out import choice_for
from slowsight.explorer.backend.setup.listing import Listing, OfferedFile, list_files
from slowsight.explorer.backend.setup.offered import Offered
from slowsight.explorer.backend.setup.previews import Previews
from slowsight.explorer.backend.setup.readings import Reading
from slowsight.explorer.backend.setup.run_settings import run_settings, write_settings
from slowsight.explorer.backend.setup.running import Runs
from slowsight.explorer.backend.setup.sentences import of_file
from slowsight.explorer.jobs import Jobs
from slowsight.readers.recording import spread
from slowsight.sources.errors import UnreadableError
from slowsight.tracking import track_files

_FILES_TRIED_FOR_TRACKS = 50


class Setup:
    def __init__(self, store: HeldStore, offered: Offered, jobs: Jobs) -> None:
        self.runs = Runs(store, jobs)
        self.previews = Previews()
        self._store = store
        self._offered = offered
        self._lock = threading.Lock()
        self._listing: Listing | None = None

    def _listed(self, anew: bool = False) -> Listing:
        with self._lock:
            if anew or self._listing is None:
                self._listing = list_files(self._store, self._offered)
            return self._listing

    def survey(self) -> dict[str, Any]:
        """Look for the files again, and return them with the earlier choices and the work that is left to do."""
        listing = self._listed(anew=True)
        files = list(listing.files.values())
        usual = readings.commonest([readings.for_other_files(file.usual) for file in files])
        return {
            "places": [place.path for place in listing.places],
            "files": [_file_row(file) for file in files],
            "kind": self._kind(usual),
            "usual": _for_page(usual),
            "trackFormats": _track_formats(files),
            "unfinished": self._unfinished(),
        }

    def _kind(self, usual: Reading) -> str | None:
        """Return what the footage was taken for, or None if nothing has been said of it yet."""
        corpus = self._store.corpus()
        if "follow" in usual or "tracks" in usual:
            return "animals"
        if readings.camera_part(usual):
            return "camera"
        if not corpus.clips:
            return "other" if usual else None
        if not self._listed().files and any(clip.has_track for clip in corpus.clips):
            return "animals"
        origins = {start.origin for start in starts_of(corpus).values()}
        return "camera" if any(not origin.startswith("tag") for origin in origins) else "other"

    def _unfinished(self) -> dict[str, Any]:
        corpus = self._store.corpus()
        _, unembedded = corpus.clips_by_embedding() if corpus.has_model else ([], [])
        return {
            "lacksModel": bool(corpus.clips) and not corpus.has_model,
            "corrected": len(corpus.awaiting_crops),
            "undescribed": len({clip.name for clip in unembedded} - {clip.name for clip in corpus.awaiting_crops}),
        }

    def forecast(self, choices: Choices) -> dict[str, Any]:
        return forecast(self._store, self._listed(), choices)

    def reading(self, choices: Choices, file: str) -> dict[str, Any]:
        """Return how a file would be read."""
        return _for_page(choices.reading(self._listed().file(file)))

    def preview(self, choices: Choices, file: str) -> dict[str, Any]:
        listing = self._listed()
        offered = listing.file(file)
        reading = choices.reading(offered)
        return self.previews.preview(offered.source, reading, listing.shape) | {"reading": _for_page(reading)}

    def start(self, choices: Choices, agreed: list[str] | None = None) -> dict[str, Any]:
        """Start a run, unless it would read again a stored file that is not ``agreed``. Then return all such files."""
        listing = self._listed(anew=True)
        if all(map(choices.leaves_out, listing.files.values())):
            raise SettingsError("There is no file to read.")
        settings = run_settings(listing, choices)
        replaced = replacements(self._store, settings, choices.retry)
        if any(replacement["id"] not in (agreed or []) for replacement in replaced):
            return {"run": None, "replaced": replaced}
        changed = [file for file in listing.files.values() if choices.leaves_out(file) != file.was_left_out]
        left_out = [choice_for(file.source, choices.leaves_out(file)) for file in changed]
        return {"run": self.runs.start(settings, choices.retry, left_out), "replaced": []}

    def finish(self) -> dict[str, Any] | None:
        """Start a run that reads no file, and finishes the work on the stored clips."""
        return self.runs.start(run_settings(self._listed(), Choices())._replace(reading={}))

    def write_settings(self, folder: Path, choices: Choices) -> Path:
        """Write the settings, unless they change how stored files are read: a run that is given them does not ask."""
        listing = self._listed(anew=True)
        changed = sum(map(choices.reads_otherwise, listing.files.values()))
        if changed:
            raise SettingsError(
                f"A run with these settings would read {count(changed, 'stored file')} again without asking. "
                "First press Start, or take those choices back."
            )
        return write_settings(folder, self._store.address, run_settings(listing, choices))


def _file_row(file: OfferedFile) -> dict[str, Any]:
    record = file.record
    return {
        "id": file.id,
        "name": file.name,
        "isStored": file.is_stored,
        "seconds": record.clips[0].duration if record and record.clips and record.clips[0].is_timed else 0,
        "failure": of_file(record.failure) if record and record.failure else None,
        "wasLeftOut": file.was_left_out,
    }


def _for_page(reading: Reading) -> dict[str, Any]:
    """Return a reading with its track files as a format, or as "given" if the page could not have asked for them."""
    if "tracks" not in reading:
        return reading
    formats = {pattern: name for name, pattern in TRACK_PATTERNS.items()}
    return reading | {"tracks": formats.get(reading["tracks"], "given")}


def _track_formats(files: list[OfferedFile]) -> dict[str, str]:
    """Return each format of which track files lie beside the footage, with the name of one such file."""
    tried = [files[number] for number in spread(len(files), min(len(files), _FILES_TRIED_FOR_TRACKS))] if files else []
    listings: track_files.Listings = {}
    formats: dict[tuple[str, ...], str] = {}  # Formats that find the same files are offered once.
    for name, pattern in TRACK_PATTERNS.items():
        found = tuple(filter(None, (_track_file(pattern, file, listings) for file in tried)))
        if found:
            formats.setdefault(found, name)
    return {name: found[0].rpartition("/")[2] for found, name in formats.items()}


def _track_file(pattern: str, file: OfferedFile, listings: track_files.Listings) -> str | None:
    try:
        return track_files.find(pattern, file.source.address, listings)
    except UnreadableError:
        return None
