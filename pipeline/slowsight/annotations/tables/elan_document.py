"""An ELAN document: an .eaf file, which pympi reads."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn
from xml.parsers import expat

import numpy as np

from slowsight.annotations.tables.row import LabelRow, LabelTable, RowSpan
from slowsight.annotations.tables.values import name_of
from slowsight.core.tables import TableError
from slowsight.core.text import shortened

_Times = dict[str, tuple[float, float]]  # The milliseconds at which each annotation begins and ends, by its id.

_DAMAGED = "is damaged, or is not a document as ELAN saves it; open it in ELAN and save it again"


def read(path: Path, data: bytes, name: str) -> LabelTable:
    """Return the annotations of every tier. A row's ``line`` is the annotation's number in its tier."""
    from pympi.Elan import Eaf

    _check_xml(data)
    try:
        document = Eaf(str(path), suppress_version_warning=True)
        media = _media(document, name)
        times = _times(document)
    except Exception:  # pympi checks nothing, and fails in whatever way a missing part leads to.
        raise TableError(_DAMAGED) from None

    rows = [_shown_by(media, LabelRow(0, None, "", place="The document"), None)]
    for tier, (aligned, referring, attributes, _) in document.tiers.items():
        subject = name_of(attributes.get("PARTICIPANT", "")) or name_of(tier)
        values = {key: value for key, (_, _, value, _) in aligned.items()}
        values |= {key: value for key, (_, value, _, _) in referring.items()}
        for number, (key, value) in enumerate(values.items(), 1):
            place = f"Annotation {number} on tier {shortened(tier)!r}"
            row = LabelRow(number, None, name_of(value), subject=subject, place=place)
            if row.label:
                rows.append(_shown_by(media, row, times[key]))
    return LabelTable(rows)


def _check_xml(data: bytes) -> None:
    """Refuse a document type, which ELAN never declares. Its entities can make a small file fill the memory."""

    def refuse(*_: object) -> NoReturn:
        raise TableError("has a DOCTYPE, which ELAN never writes; remove it, or save the file again from ELAN")

    parser = expat.ParserCreate()
    parser.StartDoctypeDeclHandler = refuse
    try:
        parser.Parse(data, True)
    except TableError:
        raise
    except (expat.ExpatError, LookupError, ValueError):
        raise TableError(_DAMAGED) from None


def _media(document: Any, file_name: str) -> list[tuple[str, int]]:
    """Return each linked file, and its own time when the annotations' clock shows 0. Videos come first.

    The document's own name comes last, since it is usually named for its video.
    """
    linked = sorted(document.media_descriptors, key=lambda file: file.get("MIME_TYPE", "").startswith("audio"))
    media = [(name_of(file["MEDIA_URL"]), int(file.get("TIME_ORIGIN") or 0)) for file in linked]
    return [*media, (name_of(file_name), media[0][1] if media else 0)]


def _times(document: Any) -> _Times:
    """Return the times of every annotation. Those that only divide their parent share it evenly, as in ELAN."""
    slots = dict(document.timeslots)
    times: _Times = {}
    children = defaultdict[str, dict[str, list[str]]](dict)
    for tier, (aligned, referring, _, _) in document.tiers.items():
        used_slots = []
        for first, last, _, _ in aligned.values():
            used_slots += [first, last]
        _fill_unaligned(slots, used_slots)
        for key, (first, last, _, _) in aligned.items():
            times[key] = float(slots[first]), float(slots[last])
        for key, (parent, _, _, _) in referring.items():
            children[parent].setdefault(tier, []).append(key)

    parents = list(times)
    while parents:
        parent = parents.pop()
        for keys in children.pop(parent, {}).values():
            edges = np.linspace(*times[parent], len(keys) + 1).tolist()
            times |= {key: (edges[number], edges[number + 1]) for number, key in enumerate(keys)}
            parents += keys
    if children:
        raise KeyError("an annotation refers to one that has no times")
    return times


def _fill_unaligned(slots: dict[str, Any], used: list[str]) -> None:
    """Give each of a tier's slots that has no time one between its neighbours'."""
    in_order = list(dict.fromkeys(used))
    known = [number for number, slot in enumerate(in_order) if slots[slot] is not None]
    if len(known) < len(in_order):
        filled = np.interp(range(len(in_order)), known, [slots[in_order[number]] for number in known])
        slots.update((slot, time) for slot, time in zip(in_order, filled.tolist(), strict=True) if slots[slot] is None)


def _shown_by(media: list[tuple[str, int]], row: LabelRow, times: tuple[float, float] | None) -> LabelRow:
    """Return a row on the first file's clock, with the same on each other file's."""
    views = []
    for name, origin in media:
        span = None if times is None else RowSpan((times[0] + origin) / 1000, (times[1] + origin) / 1000)
        views.append(replace(row, clip=name, times=span))
    return replace(views[0], other_views=tuple(views[1:]))
