"""DeepLabCut's table, whose columns are named by scorer, individual if there are several, body part and coordinate."""

from collections.abc import Sequence

import numpy as np

from slowsight.media.track_files.points import (
    Claims,
    Floats,
    Points,
    TrackFileError,
    check_extent,
    frame_numbers,
    places_of,
)

_LEAST_LIKELIHOOD = 0.6  # DeepLabCut's own default cutoff.
_LANDMARKS = "single"  # The individual that holds the points of no animal.


def points(index: Floats, names: Sequence[tuple[str, ...]], columns: Sequence[Floats]) -> Points:
    keys = [(name[-3] if len(name) > 3 else "0", name[-2], name[-1].lower()) for name in names]
    table = dict(zip(keys, columns, strict=True))
    if len(table) < len(keys):
        raise TrackFileError("has several columns for one body part; give the output of one model")
    if any(coordinate == "z" for *_, coordinate in table):
        raise TrackFileError("has positions in three dimensions; give the file of this camera, in pixels")
    parts = [(subject, node) for subject, node, axis in table if axis == "x" and (subject, node, "y") in table]
    parts = [part for part in parts if part[0].lower() != _LANDMARKS] or parts
    if not parts:
        raise TrackFileError("has no body part with x and y; give the file from analysing the video")
    subjects, nodes = (list(dict.fromkeys(level)) for level in zip(*parts, strict=True))
    frame = frame_numbers(index)
    check_extent(rows := int(frame.max(initial=-1)) + 1, len(subjects))

    places = np.full((len(subjects), len(frame), len(nodes)), np.nan, np.complex64)
    doubted = 0
    for subject, node in parts:
        found = places_of(table[subject, node, "x"], table[subject, node, "y"])
        unlikely = np.isfinite(found) & (table.get((subject, node, "likelihood"), 1.0) < _LEAST_LIKELIHOOD)
        places[subjects.index(subject), :, nodes.index(node)] = np.where(unlikely, np.nan, found)
        doubted += int(unlikely.sum())
    seen, notes = np.isfinite(places).sum(), []
    if doubted and not seen:
        raise TrackFileError(
            f"has no point with a likelihood of {_LEAST_LIKELIHOOD} or more; refine the model, and run it again"
        )
    if doubted > seen:
        notes.append(f"has a likelihood below {_LEAST_LIKELIHOOD} for most tracked points, which count as unseen")
    which = np.repeat(np.arange(len(subjects)), len(frame))
    flat = places.reshape(-1, len(nodes))
    return Points(np.tile(frame, len(subjects)), which, flat, subjects, nodes, claims=Claims(rows=rows), notes=notes)
