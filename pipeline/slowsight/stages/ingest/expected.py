"""The clips that a source is expected to give, from its headers alone."""

import math
from typing import Any, NamedTuple

from slowsight.engines.threads import stop_if_cancelled
from slowsight.readers import reading
from slowsight.readers.recording import Recording
from slowsight.settings.axes import in_words
from slowsight.sources.errors import UnreadableError
from slowsight.sources.sources import Source
from slowsight.tracking import track_files

_ASSUMED_SIZE = (1080, 1920)  # For a source whose header gives none.


class ExpectedClips(NamedTuple):
    """What one source is expected to give."""

    lengths: list[int]  # The frames of each clip.
    pixels: int  # Of its largest frame.
    is_cut: bool  # Whether it is cut into regions or subjects.
    reading: dict[str, Any]  # How it would be read, as JSON values.


def expected_clips(source: Source) -> ExpectedClips:
    """Open a source, and return what it is expected to give. One that cannot be opened gives nothing."""
    stop_if_cancelled()
    is_cut = bool(source.options.regions or source.options.subjects)
    try:
        with reading.opened(source) as recordings, reading.blaming_source():
            described = [_described(source, recording) for recording in recordings]
            views = _view_count(source)
    except UnreadableError as error:
        return ExpectedClips([], 0, is_cut, {"source": source.address, "clips": [], "failure": str(error)})
    lengths = []
    for recording in described:
        lengths += [recording["frames"]] * views
    pixels = max(math.prod(recording["size"] or _ASSUMED_SIZE) for recording in described)
    return ExpectedClips(lengths, pixels, is_cut, {"source": source.address, "clips": described, "failure": None})


def _described(source: Source, recording: Recording) -> dict[str, Any]:
    """Return how a recording would be read, as JSON values."""
    frames, seconds = recording.estimate()
    fps = source.options.fps
    kept_frames = min(frames, math.ceil(seconds * fps)) if seconds and fps else frames
    times_from = recording.clock
    if fps and not times_from:
        seconds = frames / fps
        times_from = "the setting fps"
    axes = recording.facts.get("axes")
    return {
        "name": recording.clip_name(source.name),
        "frames": kept_frames,
        "seconds": seconds,
        "times_from": times_from or None,
        "started": recording.facts.get("started"),
        "size": list(recording.facts.get("source_size", ())),
        "axes": in_words(_with_time_axis(axes)) if axes else None,
        "stream": recording.facts.get("stream"),
        "images": len(source.members) if source.kind == "image" and source.members else None,
        "notes": recording.notes,
    }


def _with_time_axis(axes: str) -> str:
    """Return the axes with T for the unlabelled axis that stands in for time, if they have no T."""
    if "T" in axes:
        return axes
    for unlabelled in "QI":
        before, found, after = axes.rpartition(unlabelled)
        if found:
            return f"{before}T{after}"
    return axes


def _view_count(source: Source) -> int:
    """Return how many clips each of a source's recordings gives."""
    subjects = source.options.subjects
    if subjects and subjects.tracks:
        track_file = track_files.find(subjects.tracks, source.address)
        return len(track_files.read(track_file, source.address, subjects).subjects)
    regions = len(source.options.views())
    return regions * subjects.follow if subjects and subjects.follow else regions
