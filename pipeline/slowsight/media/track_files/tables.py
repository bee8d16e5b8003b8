"""Track files in CSV: DeepLabCut's, and plain ones of frame, x and y."""

import re
from typing import Any

import numpy as np

from slowsight.delimited import NoHeaderError, Sheet
from slowsight.media.track_files import deeplabcut
from slowsight.media.track_files.points import Floats, Points, TrackFileError, frame_numbers, places_of
from slowsight.text import count

_FRAME = [r"frames?(idx|index|id|number|num|no|nr)?"]
_SUBJECT = [rf"{name}(id|name|number|no)?" for name in ("subject", "individual", "animal", "track", "particle")]
_SUBJECT += ["id|identity"]
_ANGLE = [rf"{name}(deg|degrees|rad|radians)?" for name in ("heading", "angle")]
_UNIT = re.compile(r"\s*[(\[].*[)\]]$|[\W_](px|pixels?)$", re.IGNORECASE)
_AFTER, _BEFORE = (re.compile(name, re.IGNORECASE) for name in (r"(?:(.+?)[\W_]*)?([xy])", r"([xy])[\W_]+(.+)"))


def read(data: bytes) -> Points:
    try:
        sheet = Sheet(data, lambda cells: _is_deeplabcut(cells) or _is_plain(cells))
    except NoHeaderError:
        raise TrackFileError(
            "has no header row that names frame, x and y; "
            "give a CSV with those columns, SLEAP's .slp or analysis file, or DeepLabCut's .csv or .h5"
        ) from None
    return _deeplabcut(sheet) if _is_deeplabcut(sheet.header) else _plain(sheet)


def _is_deeplabcut(cells: list[str]) -> bool:
    return {"coords", "x", "y"} <= set(map(str.lower, cells))


def _is_plain(cells: list[str]) -> bool:
    return bool(_columns(cells, _FRAME) and _nodes(cells))


def _deeplabcut(sheet: Sheet) -> Points:
    header = [cell.lower() for cell in sheet.header]
    first = header.index("coords")
    columns = [column for column, cell in enumerate(header) if cell in ("x", "y", "z", "likelihood")]
    above = {row[first].lower(): row for row in sheet.above if len(row) > max(first, *columns)}
    if "bodyparts" not in above:
        raise TrackFileError("has no row of bodyparts above its coords; give the file as DeepLabCut wrote it")
    levels = [above[level] for level in ("individuals", "bodyparts") if level in above]
    rows = sheet.rows()
    if len(rows) and str(rows[first].iloc[0]).startswith("labeled-data"):
        raise TrackFileError("has rows for labelled images, not for frames; give the file from analysing the video")
    for level in levels:  # A spreadsheet's merged cells are saved as one name and then blanks.
        for column in columns:
            level[column] = level[column] or level[column - 1]
    names = [("", *(level[column] for level in levels), sheet.header[column]) for column in columns]
    return deeplabcut.points(_frames(sheet, rows[first]), names, [sheet.numbers(rows[column]) for column in columns])


def _plain(sheet: Sheet) -> Points:
    header, nodes = sheet.header, _nodes(sheet.header)
    counters, named, angles = (_columns(header, names) for names in (_FRAME, _SUBJECT, _ANGLE))
    for column in [counters[0], *named[:1], *angles[:1], *(column for pair in nodes.values() for column in pair)]:
        if [name.lower() for name in header].count(header[column].lower()) > 1:
            raise TrackFileError(
                f"has several columns named {header[column]}; keep one, and give each subject its rows"
            )
    rows = sheet.rows(text=named[:1])
    frame = frame_numbers(_frames(sheet, rows[counters[0]]))
    places = np.stack([places_of(*(sheet.numbers(rows[column]) for column in pair)) for pair in nodes.values()], axis=1)
    points = Points(frame, np.zeros_like(frame), places, ["0"], list(nodes))
    if named and rows[named[0]].notna().any():
        _name_subjects(points, rows[named[0]])
    if angles and len(nodes) == 1:
        points.angle = _radians(sheet.numbers(rows[angles[0]]), header[angles[0]], points.notes)
    if len(frame) and frame.min() == 1 and len(np.unique(frame)) == frame.max():
        points.frame = frame - 1
        points.notes.append("has tracks for every frame from 1 and none for frame 0, so they were counted from 1")
    return points


def _frames(sheet: Sheet, cells: Any) -> Floats:
    if (missing := np.isnan(values := sheet.numbers(cells))).any():
        raise TrackFileError(f"has no frame number on line {cells.index[missing][0]:,}; give one, or remove the line")
    return values


def _name_subjects(points: Points, cells: Any) -> None:
    codes, spellings = cells.fillna("").factorize()
    names = [spelling.strip() for spelling in spellings]
    known = {name: number for number, name in enumerate(dict.fromkeys(filter(None, names)))}
    points.subjects, points.subject = list(known), np.array([known.get(name, -1) for name in names])[codes]
    if nameless := int(np.isfinite(points.places[points.subject < 0]).any(axis=1).sum()):
        points.notes.append(f"has {count(nameless, 'tracked position')} of no subject, left out")
    points.places[points.subject < 0] = np.nan


def _radians(angle: Floats, name: str, notes: list[str]) -> Floats:
    if re.search("deg|°", name, re.IGNORECASE):
        return np.radians(angle)
    if "rad" in name.lower() or not (np.abs(angle) > 2 * np.pi + 0.1).any():
        return angle
    notes.append("has tracked headings beyond 2π, so they were read as degrees")
    return np.radians(angle)


def _columns(header: list[str], names: list[str]) -> list[int]:
    """The columns with any of these names, in the order of the names."""
    words = [re.sub(r"[\W_]", "", _UNIT.sub("", cell)).lower() for cell in header]
    return [column for name in names for column, word in enumerate(words) if re.fullmatch(name, word)]


def _nodes(header: list[str]) -> dict[str, tuple[int, int]]:
    """The columns of x and y for each node: a bare pair, or else those like head_x, head.x and x_head."""
    axes: dict[str, dict[str, int]] = {}
    spellings: dict[str, str] = {}
    for column, cell in enumerate(header):
        cell = _UNIT.sub("", cell)
        if match := _BEFORE.fullmatch(cell) or _AFTER.fullmatch(cell):
            axis, node = match.groups("") if match.re is _BEFORE else match.groups("")[::-1]
            axes.setdefault(spellings.setdefault(node.lower(), node), {})[axis.lower()] = column
    pairs = {node: (found["x"], found["y"]) for node, found in axes.items() if len(found) == 2}
    return {"centre": pairs[""]} if "" in pairs else pairs
