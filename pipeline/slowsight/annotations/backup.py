"""The column ``footage`` of a backup, by which a row finds what it was made on, whatever has the clip's name now."""

import hashlib
import re
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from slowsight.annotations.footage import footage_of
from slowsight.annotations.same_recording import recording_key
from slowsight.annotations.tables.row import LabelRow, LabelTable
from slowsight.core.logs import log
from slowsight.core.text import count, short_list
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.names import spelling
from slowsight.store.labels import footage_id
from slowsight.store.records import ClipRecord, name_id, short_hash
from slowsight.store.templates import HASH

if TYPE_CHECKING:
    import pandas as pd

_NAME_DIGITS = 6
_CELL = re.compile(rf"id-({HASH})-([0-9a-f]*)-({HASH})-([0-9a-f]{{{_NAME_DIGITS}}})")


class MadeOn(NamedTuple):
    """What a row's cell says of the clip that it was made on."""

    id: str
    digest: str  # A hash of the stored frames.
    view: str  # A hash of the file, the clock, and the region or the animal. It is the same at any ``size``.
    name: str  # A hash of the clip's name, which shows whether the user has written another.


def with_footage(corpus: Corpus, bouts: "pd.DataFrame") -> "pd.DataFrame":
    """Return a table of the store's labels with the column ``footage``."""
    cells = {}
    for name in bouts["clip"].unique():
        clip = corpus.clip(name)
        made_on = MadeOn(footage_id(clip), clip.digest, _view_hash(corpus, clip), _name_hash(name))
        cells[name] = "-".join(["id", *made_on])
    return bouts.assign(footage=bouts["clip"].map(cells).astype(str))


def _view_hash(corpus: Corpus, clip: ClipRecord) -> str:
    footage = footage_of(corpus, clip)
    positions = ""
    if clip.has_track:
        track = corpus.tracks.as_cut(clip)
        positions = hashlib.sha256(track[:, :2].tobytes()).hexdigest()
    content = footage.content or footage.id
    return short_hash(content, recording_key(footage), clip.pace, clip.reading.crop, positions)


def _name_hash(name: str) -> str:
    return name_id(spelling(name))[:_NAME_DIGITS]


def follow_footage(corpus: Corpus, table: LabelTable) -> LabelTable:
    """Return a table whose rows name the clips that show their footage now. Rows without any are set ``apart``."""
    finder = _ClipFinder(corpus)
    rows = []
    lost = []
    for row in table.rows:
        made_on = _made_on(row)
        if made_on is None:
            rows.append(row)
            continue
        clip = finder.clip_showing(made_on)
        if clip is None:
            lost.append(_apart_cells(row, made_on))
        elif clip.digest == made_on.digest or row.times is None:
            rows.append(replace(row, clip=clip.name))
        else:
            rows.append(replace(row, clip=clip.name, frames=None))  # At another ``fps``, only its times hold.
    if lost:
        log.warning(
            "The footage of %s of %s has gone or changed since the table was written, so the clip's name is not "
            "trusted. If you know that the clip shows the same at the same times, delete the column footage.",
            count(len(lost), "row"),
            short_list(sorted({cells["clip"] for cells in lost})),
        )
    return replace(table, rows=rows, apart=table.apart + lost)


def _made_on(row: LabelRow) -> MadeOn | None:
    """Return what a row was made on, or None if it does not say, or if the user has named another clip."""
    cell = _CELL.fullmatch(row.footage)
    if cell is None or not row.label:
        return None
    made_on = MadeOn(*cell.groups())
    return made_on if made_on.name == _name_hash(row.clip or "") else None


def _apart_cells(row: LabelRow, made_on: MadeOn) -> dict[str, str]:
    """Return a row as a backup gives a label that is kept apart."""
    token = f"id-{made_on.id}-{made_on.digest}"
    cells = {"clip": row.clip or "", "label": row.label, "subject": row.subject, "footage": token}
    if row.times:
        cells |= {"start": str(row.times.start), "end": str(row.times.end)}
    if row.frames:
        cells |= {"start_frame": str(row.frames.start), "stop_frame": str(row.frames.end)}
    return cells


class _ClipFinder:
    """Finds the clip that a cell means, once for each cell."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._found: dict[MadeOn, ClipRecord | None] = {}
        self._views: dict[str, str] = {}

    def clip_showing(self, made_on: MadeOn) -> ClipRecord | None:
        if made_on not in self._found:
            self._found[made_on] = self._by_id.get(made_on.id) or self._search(made_on)
        return self._found[made_on]

    def _search(self, made_on: MadeOn) -> ClipRecord | None:
        """Return the clip of the old name if it shows the footage, or else the only clip that does."""
        namesake = self._by_name_hash.get(made_on.name)
        if namesake and self._shows(namesake, made_on):
            return namesake
        clips = [clip for clip in self._corpus.clips if self._shows(clip, made_on)]
        return clips[0] if len(clips) == 1 else None

    def _shows(self, clip: ClipRecord, made_on: MadeOn) -> bool:
        if clip.digest == made_on.digest and not clip.static:
            return True
        if clip.name not in self._views:
            self._views[clip.name] = _view_hash(self._corpus, clip)
        return self._views[clip.name] == made_on.view

    @cached_property
    def _by_id(self) -> dict[str, ClipRecord]:
        return {footage_id(clip): clip for clip in self._corpus.clips}

    @cached_property
    def _by_name_hash(self) -> dict[str, ClipRecord]:
        return {_name_hash(clip.name): clip for clip in self._corpus.clips}
