"""Adding, removing and listing a store's metadata."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from slowsight.annotations.reach import clips_by_text, lasting_pattern, whole_clips
from slowsight.annotations.tables.file_names import clips_by_file_name
from slowsight.annotations.tables.metadata import GivenMetadata, GivenRow
from slowsight.annotations.upgrade import upgrade_labels
from slowsight.core.errors import SettingsError
from slowsight.core.logs import log
from slowsight.core.shapes import numbers_in
from slowsight.core.tables import text_of
from slowsight.core.text import count, one_line, short_list
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.metadata import (
    SCALE,
    SUBJECT,
    clips_matching,
    clips_of_row,
    metadata_column,
    metadata_columns,
    metadata_of,
    require_column,
    shows_subject,
)
from slowsight.corpus.targets import WholeNames
from slowsight.corpus.within import Within
from slowsight.store.metadata import MetadataChange, MetadataRow, Value, metadata_journal
from slowsight.store.records import ClipRecord


class Plan(NamedTuple):
    """What a table would store, the clips that each of its rows means today, and the rows that mean none."""

    change: MetadataChange
    clips_by_row: list[list[ClipRecord]]
    unmatched: list[GivenRow]


def add(corpus: Corpus, table_name: str, given: GivenMetadata, keep_unmatched: bool) -> None:
    """Check a table, and store all of it or nothing."""
    change, clips_by_row, unmatched = planned(corpus, table_name, given)
    if unmatched and not keep_unmatched:
        raise SettingsError(_unmatched_sentences(corpus, table_name, unmatched))
    if unmatched:
        log.info("Kept for clips that are yet to come: %s.", short_list([row.clip for row in unmatched]))
    _say_what_changes(corpus, given.rows, clips_by_row)
    keep(corpus, change)
    for warning in spelling_warnings(Corpus(corpus.storage), given.columns):
        log.warning("%s", warning)


def planned(corpus: Corpus, table_name: str, given: GivenMetadata) -> Plan:
    """Check a table, and store nothing."""
    if not given.rows:
        raise SettingsError(f"{table_name} has no values to add. Fill in a row for each clip.")
    names = WholeNames(corpus)
    by_file_name = clips_by_file_name(corpus, {row.clip for row in given.rows if row.clip})
    rows = [_placed(corpus, names, table_name, row, by_file_name.get(row.clip, [])) for row in given.rows]
    clips_by_row = [clips_of_row(corpus, row, names) for row in rows]
    _require_agreement(table_name, given.rows, clips_by_row)
    unmatched = [row for row, clips in zip(given.rows, clips_by_row, strict=True) if not clips]
    return Plan(MetadataChange(columns=given.columns, rows=rows), clips_by_row, unmatched)


def spelling_warnings(corpus: Corpus, columns: Sequence[str]) -> list[str]:
    """Return a warning for each column with values such as Control and control, which would pass for two groups."""
    warnings = []
    for column in columns:
        spellings = defaultdict[str, set[str]](set)
        for value in {metadata_of(corpus, clip).get(column): None for clip in corpus.clips}:
            if isinstance(value, str):
                spellings[one_line(value).casefold().rstrip(".")].add(repr(value))
        alike = [" and ".join(sorted(texts)) for texts in spellings.values() if len(texts) > 1]
        if alike:
            warnings.append(f"The column {column!r} has {short_list(alike, 3)}, which count as different values.")
    return warnings


def _placed(corpus: Corpus, names: WholeNames, table_name: str, row: GivenRow, named: list[ClipRecord]) -> MetadataRow:
    """Return a row under the whole names of its clips, or as a pattern. ``named`` are the clips of its file name."""
    where = f"{table_name}, {row.place}"
    if not row.clip:
        raise SettingsError(f"{where}: the row has values and names no clip. Fill it in, or write * for all clips.")
    sources = sorted({corpus.source_of(clip).name for clip in named})
    if len(sources) > 1:
        raise SettingsError(
            f"{where}: {row.clip!r:.200} could be {short_list(sources)}. Give the full name, or a glob."
        )

    clips = named or clips_matching(corpus, row.clip)
    subject = str(row.values.get(SUBJECT, ""))
    of_subject = [clip for clip in clips if subject and shows_subject(clip, subject)]
    has_several_views = len({clip.recording for clip in clips}) < len(clips)
    if subject and has_several_views and not of_subject:
        views = list(dict.fromkeys(clip.reading.view for clip in clips if clip.reading.view))
        raise SettingsError(
            f"{where}: {row.clip!r:.200} has no subject {subject!r:.60}. Its subjects are {short_list(views)}. "
            "Name one of them, and put the animal's own name in another column."
        )
    if named:
        return MetadataRow(values=dict(row.values), clips=names.of(of_subject or named))
    picks = bool(of_subject) or not clips
    by_pattern = _pattern_row(corpus, names, row.clip, of_subject or clips, dict(row.values))
    return by_pattern.model_copy(update={"subject": subject if picks else ""})


def _pattern_row(
    corpus: Corpus, names: WholeNames, text: str, clips: list[ClipRecord], values: dict[str, Value | None]
) -> MetadataRow:
    """Return the row for a glob or a folder. A folder may be moved, so its row also names the clips that it has."""
    is_folder = not corpus.names.meant(text)
    return MetadataRow(values=values, pattern=lasting_pattern(corpus, text), clips=names.of(clips) if is_folder else [])


def _unmatched_sentences(corpus: Corpus, table_name: str, unmatched: Sequence[GivenRow]) -> str:
    first, *others = unmatched
    hint = corpus.names.hint(first.clip) or " `slowsight metadata` lists the clips."
    more = f" Nor do these: {short_list([row.clip for row in others], 5)}." if others else ""
    return (
        f"{table_name}, {first.place}: {first.clip!r:.200} matches no clip.{hint}{more} Nothing was added. "
        "Correct the name, or give --keep-unmatched if that footage is yet to be ingested."
    )


def _require_agreement(table_name: str, rows: Sequence[GivenRow], clips_by_row: Sequence[list[ClipRecord]]) -> None:
    first_rows: dict[tuple[str, str], GivenRow] = {}
    for row, clips in zip(rows, clips_by_row, strict=True):
        for clip in clips:
            for column, value in row.values.items():
                first = first_rows.setdefault((clip.name, column), row)
                if first.values[column] != value:
                    raise SettingsError(
                        f"{table_name}: {row.place} contradicts {first.place}. They give {clip.name} the {column} "
                        f"{value!r:.60} and {first.values[column]!r:.60}. Nothing was added. Correct one of them, or "
                        "add the exception afterwards in a table of its own."
                    )


def _say_what_changes(corpus: Corpus, rows: Sequence[GivenRow], clips_by_row: Sequence[list[ClipRecord]]) -> None:
    changes = {}
    for row, clips in zip(rows, clips_by_row, strict=True):
        for clip in clips:
            for column, before in metadata_of(corpus, clip).items():
                now = text_of(row.values.get(column, before))
                if now != text_of(before):
                    changes[clip.name, column] = f"{column} of {clip.name} from {text_of(before)} to {now}"
    if changes:
        log.warning("Changed %s: %s.", count(len(changes), "earlier value"), short_list(list(changes.values()), 5))


def remove(corpus: Corpus, columns: Sequence[str], within: Within) -> str:
    """Take columns from some clips, or from all. Return the name of the journal's entry."""
    for column in columns:
        require_column(corpus, column)
    return keep(corpus, MetadataChange(columns=[], rows=_rows_for(corpus, within, dict.fromkeys(columns))))


def add_scale(corpus: Corpus, points: object, cm: float, within: Within) -> str:
    """Store the scale that two points give, which lie ``cm`` apart. It is in pixel widths, as distances are."""
    numbers = numbers_in(points)
    if numbers is None or numbers.shape not in ((2, 2), (4,)):
        raise SettingsError(f"A length needs its two ends, as [[x, y], [x, y]] or 10,20,410,20, not {points!r:.60}.")
    clips = whole_clips(corpus, within)
    pictures = {(clip.reading.source_size, clip.reading.pixel_aspect): clip.name for clip in clips}
    if len(pictures) > 1:
        raise SettingsError(
            f"A length is drawn on one picture, and those of {short_list(list(pictures.values()), 3)} differ in size. "
            "Name the clips that it is for with within."
        )
    size, pixel_aspect = next(iter(pictures), (None, 1.0))
    ends = numbers.reshape(2, 2)
    if size and not ((ends >= 0) & (ends <= size[::-1])).all():
        raise SettingsError(
            f"An end of the length lies outside the picture, which is {size[1]} wide and {size[0]} high. "
            "Give x and then y, in the source's pixels from its top left corner."
        )
    across, down = (ends[1] - ends[0]).tolist()
    if across == down == 0:
        raise SettingsError("The two ends of the length are the same point. Correct one of them.")
    scale = math.hypot(across, down / pixel_aspect) / cm
    rows = [row.model_copy(update={"size": size}) for row in _rows_for(corpus, within, {SCALE: scale})]
    return keep(corpus, MetadataChange(columns=[SCALE], rows=rows))


def _rows_for(corpus: Corpus, within: Within, values: dict[str, Value | None]) -> list[MetadataRow]:
    """Return rows that give values to the clips in ``within``. Globs and folders also cover the clips to come."""
    if within is None:
        return [MetadataRow(values=values, pattern="*")]
    names = WholeNames(corpus)
    rows = []
    for text, clips in clips_by_text(corpus, names, within).items():
        matching = {clip.name for clip in clips_matching(corpus, text)}
        if matching == {clip.name for clip in clips} and not corpus.names.matching(text):
            rows.append(_pattern_row(corpus, names, text, clips, values))
        else:
            rows.append(MetadataRow(values=values, clips=names.of(clips)))
    return rows


def keep(corpus: Corpus, change: MetadataChange) -> str:
    """Store a change, and return the name of the journal's entry."""
    upgrade_labels(corpus)
    return metadata_journal(corpus.storage).append(change)


def metadata_table(corpus: Corpus, clips: Sequence[ClipRecord]) -> pd.DataFrame:
    """Return a row for each clip, with each column under its own name."""
    names = pd.Series([clip.name for clip in clips], dtype=str)
    columns = {column: metadata_column(corpus, column, names) for column in metadata_columns(corpus)}
    return pd.DataFrame({"clip": names, **columns})
