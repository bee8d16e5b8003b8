"""What a run would do with the user's choices: what it would read, and what it would replace."""

from collections import Counter
from typing import Any

from slowsight.core.text import file_size
from slowsight.explorer.backend.held import HeldStore
from slowsight.explorer.backend.setup import readings
from slowsight.explorer.backend.setup.choices import Choices
from slowsight.explorer.backend.setup.listing import Listing
from slowsight.explorer.backend.setup.run_settings import RunSettings, run_settings
from slowsight.explorer.backend.setup.sentences import of_file, plainly
from slowsight.settings.reading import RECORDED_DEFAULTS
from slowsight.stages.ingest.changes import Changes, Job
from slowsight.stages.ingest.finding import advice_on
from slowsight.stages.order import changes_for
from slowsight.stages.plan import certain_replacements
from slowsight.stages.redo import Redo
from slowsight.stages.run_record import Replacement
from slowsight.store.records import name_id

# What the page calls each setting that can be the reason to read a file again.
_SETTING_WORDS = {
    "follow": "the number of animals",
    "point_at": "the points",
    "point_frame": "the points",
    "search_zone": "the search zone",
    "regions": "the arenas",
    "tracks": "the track file",
    "tracks_offset": "the corner of the crop",
}
_MAY_DIFFER = "it may have been edited, and is replaced only if its frames differ"


def forecast(store: HeldStore, listing: Listing, choices: Choices) -> dict[str, Any]:
    """Return the library's plan, with each file as its id."""
    plan = store.methods.plan(**run_settings(listing, choices).together(), retry=choices.retry)
    to_read = {}
    for expected in plan["readings"]:
        to_read[name_id(expected["source"])] = {
            "seconds": sum(clip["seconds"] or 0 for clip in expected["clips"]),
            "failure": of_file(expected["failure"]) if expected["failure"] else None,
        }
    files = [file for file in listing.files.values() if not choices.leaves_out(file)]
    stored = [(file, file.earlier) for file in files if file.is_stored and file.earlier is not None]
    return {
        "toRead": to_read,
        "frames": plan["frames_to_ingest"],
        "disk": file_size(plan["bytes_to_write"]),
        "memory": file_size(plan["memory_bytes"]),
        "learns": plan["fit"] is not None,
        "replaced": len(plan["replaced"]),
        "differing": sum(not readings.gives_same_clips(was, choices.as_if_new(file)) for file, was in stored),
        "reclocked": sum(
            readings.camera_part(was) != readings.camera_part(choices.reading(file)) for file, was in stored
        ),
        "cameras": [camera | {"clips": len(camera["clips"])} for camera in plan["cameras"]],
        "notes": _notes(plan, listing),
    }


def _notes(plan: dict[str, Any], listing: Listing) -> list[str]:
    notes = [plainly(note) for note in [*advice_on(listing.passed_over), *plan["clock_warnings"]]]
    numbers = {
        "Still being recorded, and left for later": len(plan["settling"]),
        "Removed from the store earlier, and kept out": len(plan["kept_out"]),
        "Stored, and no longer found (what was read of them is kept)": len(plan["vanished"]),
    }
    notes += [f"{title}: {number:,} of the files." for title, number in numbers.items() if number]
    age = listing.config.ingest.prune_older_than
    if age:
        notes.append(f"As the settings file says, the stored frames of clips older than {age} will be dropped.")
    return notes


def replacements(store: HeldStore, settings: RunSettings, retry: bool) -> list[dict[str, Any]]:
    """Return the stored files that a run may read again, with the reason and the user's work on each."""
    changes = changes_for(store.storage(), store.config(**settings.reading), Redo(retry=retry))
    replaced = certain_replacements(changes) + _possible_replacements(changes)
    if not replaced:
        return []
    labels = Counter(store.methods.labels()["clip"])
    corrections = Counter(store.methods.corrections()["clip"]) if _has_tracks(store) else Counter[str]()
    reasons = _reasons(changes)
    return [
        {
            "id": name_id(replacement["source"]),
            "clips": replacement["clips"],
            "reason": reasons.get(replacement["source"]) or of_file(replacement["reason"]),
            "labels": sum(labels[clip] for clip in replacement["clips"]),
            "corrections": sum(corrections[clip] for clip in replacement["clips"]),
        }
        for replacement in replaced
    ]


def _possible_replacements(changes: Changes) -> list[Replacement]:
    """Return the files that were written to, and whose clips a run replaces if it finds other frames in them."""
    jobs = [comparison.job for comparison in changes.comparisons if comparison.may_replace]
    return [replacement | {"reason": _MAY_DIFFER} for replacement in map(Job.replacement, jobs) if replacement]


def _has_tracks(store: HeldStore) -> bool:
    return any(clip.has_track for clip in store.corpus().clips)


def _reasons(changes: Changes) -> dict[str, str]:
    """Return which settings have changed, in the page's words, by the address of each source that they replace."""
    reasons = {}
    for job in changes.jobs:
        if job.previous is None or job.previous.failure:
            continue
        before = RECORDED_DEFAULTS | job.previous.options
        now = RECORDED_DEFAULTS | job.source.options.recorded()
        differing = [name for name in now if before[name] != now[name]]
        names = [name for name in differing if name in _SETTING_WORDS or not name.startswith("tracks_")]
        words = dict.fromkeys(_SETTING_WORDS.get(name, f"the setting {name}") for name in names)
        if words:
            reasons[job.source.address] = f"Changed: {', '.join(words)}."
    return reasons
