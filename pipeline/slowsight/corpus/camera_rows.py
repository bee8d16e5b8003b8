"""Cameras and their clocks as JSON values, for `status` and `plan`."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from slowsight.corpus.cameras import cameras_of, overlapping_clocks
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.starts import Start
from slowsight.corpus.wall_clock import starts_of


def with_cameras(corpus: Corpus, state: dict[str, Any]) -> dict[str, Any]:
    """Return a store's state with its cameras, and with the camera and the clock of each of its clips."""
    starts = starts_of(corpus)
    rows = []
    for camera in cameras_of(corpus):
        clips = [(clip.name, starts.get(clip.name), clip.duration) for clip in camera.clips]
        rows.append(camera_row(camera.name, clips) | {"recordings": len(camera.recordings)})
    cameras = {clip.name: camera.name for camera in cameras_of(corpus) for clip in camera.clips}
    clip_rows = []
    for row in state["clips"]:
        start = starts.get(row["name"])
        clock = clock_cells(start) if start else {"clock_from": None}  # A lone picture keeps its date.
        clip_rows.append(row | clock | {"camera": cameras.get(row["name"])})
    return state | {"clips": clip_rows, "cameras": rows, "clock_warnings": overlapping_clocks(corpus, corpus.clips)}


def camera_row(name: str, clips: Sequence[tuple[str, Start | None, float]]) -> dict[str, Any]:
    """Describe a camera by its clips, each a name, a start and a length."""
    timed = [(start, seconds) for _, start, seconds in clips if start]
    origins = Counter(start.origin if start else "none" for _, start, _ in clips)
    first = min((start for start, _ in timed), key=lambda start: start.moment, default=None)
    ends = [start._replace(moment=start.moment + seconds) for start, seconds in timed]
    last = max(ends, key=lambda end: end.moment, default=None)
    return {
        "name": name,
        "clips": [clip for clip, _, _ in clips],
        "clock_from": dict(origins.most_common()),
        "timezone": str(last.zone) if last and last.zone else None,
        "first": start_text(first),
        "last": start_text(last),
    }


def clock_cells(start: Start | None) -> dict[str, str | None]:
    """Return when a clip began, and which clock says so."""
    return {"started": start_text(start), "clock_from": start.origin if start else None}


def start_text(start: Start | None) -> str | None:
    """Return a start in ISO 8601, with an offset from UTC if its zone is known."""
    return None if start is None else start.date_and_time.isoformat()
