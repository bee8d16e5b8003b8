"""Metadata: the user's columns for each clip, and joining them to any table that is about clips."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from slowsight.core.errors import SettingsError
from slowsight.core.logs import log
from slowsight.core.tables import text_of
from slowsight.core.text import short_list, suggestion
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.names import spelling
from slowsight.corpus.per_corpus import once_per_listing
from slowsight.corpus.targets import WholeNames
from slowsight.store.metadata import MetadataChange, MetadataRow, Value, metadata_journal
from slowsight.store.records import ClipRecord

if TYPE_CHECKING:
    import pandas as pd

SCALE = "px_per_cm"
STARTED = "started"
SUBJECT = "subject"

# Figures and readers go by these columns wherever a table has them, so metadata never joins under such a name.
_LABEL_COLUMNS = {"label", "state", "behaviour"}
_BOUT_COLUMNS = {
    *("start", "end", "start_frame", "stop_frame", "clock", "frame", "time", "left", "top", "width", "height"),
    *(SUBJECT, "confidence", "event", "camera", "kind", "zone", "reason", "query", "other"),
    *("score", "within", "footage", "kept_apart"),
}
_PREFIX = "metadata_"


class _Metadata(NamedTuple):
    columns: list[str]  # Those that any clip has, in the order in which they were first given.
    by_clip: dict[str, dict[str, Value]]


def metadata_of(corpus: Corpus, clip: ClipRecord) -> Mapping[str, Any]:
    """Return a clip's values by their columns. ``started`` is text in ISO 8601."""
    return _metadata(corpus).by_clip.get(clip.name, {})


def metadata_columns(corpus: Corpus) -> list[str]:
    """Return the columns in which any clip has a value."""
    return _metadata(corpus).columns


def column_called(corpus: Corpus, name: str) -> str | None:
    """Return the column that has a name in any letter case, as the user spelt it, or None if there is none."""
    return next((column for column in metadata_columns(corpus) if column.casefold() == name.casefold()), None)


def value_called(corpus: Corpus, clip: ClipRecord, name: str) -> Any:
    """Return a clip's value in the `column_called` so, or None if it has none."""
    return metadata_of(corpus, clip).get(column_called(corpus, name) or name)


def px_per_cm(corpus: Corpus, clip: ClipRecord) -> float | None:
    """Return the source's pixels in one centimetre, or None if the clip has no scale."""
    scale = metadata_of(corpus, clip).get(SCALE)
    return None if scale is None else float(scale)


def clips_with(corpus: Corpus, column: str, value: str) -> list[ClipRecord]:
    """Return the clips that have a value, as it is typed, in a column. Raise if there is no such column."""
    require_column(corpus, column)
    matching = []
    for source in corpus.sources:
        for clip in source.clips:
            values = metadata_of(corpus, clip)
            if column in values and spelling(text_of(values[column])) == spelling(value):
                matching.append(clip)
    return matching


def require_column(corpus: Corpus, column: str) -> None:
    columns = metadata_columns(corpus)
    if not columns:
        raise SettingsError(f"There is no column {column!r:.60}, since this store has no metadata. Add a table of it.")
    if column not in columns:
        advice = suggestion(column, columns) or f" Its columns are {short_list(columns)}."
        raise SettingsError(f"The metadata has no column {column!r:.60}.{advice}")


def with_metadata(corpus: Corpus, table: pd.DataFrame) -> pd.DataFrame:
    """Return a table that has a ``clip`` with the metadata of each row's clip. Joining it twice changes nothing.

    The columns come last in bouts and frames, and after ``clip`` in any other table. One whose name the table uses, or
    that has a meaning in bouts, is called ``metadata_NAME``.
    """
    if "clip" not in table or not metadata_columns(corpus):
        return table
    joined = table.copy()
    is_about_frames = "start_frame" in table or "frame" in table
    position = len(table.columns) if is_about_frames else list(table.columns).index("clip") + 1
    reserved = _LABEL_COLUMNS | _BOUT_COLUMNS if is_about_frames else _LABEL_COLUMNS
    for column in metadata_columns(corpus):
        values = metadata_column(corpus, column, table["clip"])
        if column in table and table[column].equals(values):
            continue
        name = _PREFIX + column if column in table or column in reserved else column
        if name not in joined:
            joined.insert(position, name, values)
            position += 1
    return joined


def joined_columns(corpus: Corpus, header: Sequence[str]) -> set[str]:
    """Return those columns of a table of bouts that `with_metadata` has added."""
    joined = {name for name in header if name.startswith(_PREFIX)}
    for column in metadata_columns(corpus):
        is_own = column in _LABEL_COLUMNS | _BOUT_COLUMNS or _PREFIX + column in joined
        if column in header and not is_own:
            joined.add(column)
    return joined


def column_values(corpus: Corpus, column: str) -> dict[str, Value]:
    """Return the value of each clip that has one in a column, by the clip's name."""
    return {clip: values[column] for clip, values in _metadata(corpus).by_clip.items() if column in values}


def metadata_column(corpus: Corpus, column: str, clips: pd.Series) -> pd.Series:
    """Return the values of the clips of these names. If any clip's value is text, all are given as text."""
    import pandas as pd

    by_clip = column_values(corpus, column)
    if any(isinstance(value, str) for value in by_clip.values()):
        by_clip = {clip: text_of(value) for clip, value in by_clip.items()}
    return pd.Series(by_clip).reindex(clips).set_axis(clips.index)


@once_per_listing
def _metadata(corpus: Corpus) -> _Metadata:
    changes = metadata_journal(corpus.storage).entries()
    if not changes:
        return _Metadata([], {})
    names = WholeNames(corpus)
    cells: dict[tuple[str, str], Value | None] = {}
    columns: list[str] = []
    for change in changes:
        for old, new in change.renamed.items():
            kept = {(clip, column): value for (clip, column), value in cells.items() if column not in (old, new)}
            cells = kept | {(clip, new): value for (clip, column), value in cells.items() if column == old}
            columns = [new if column == old else column for column in columns if column != new]
        cells |= _cells_of(corpus, change, names)
        columns += change.columns

    by_clip = defaultdict[str, dict[str, Value]](dict)
    for (clip, column), value in cells.items():
        if value is not None:
            by_clip[clip][column] = value
    used = set[str]().union(*by_clip.values())
    return _Metadata([column for column in dict.fromkeys(columns) if column in used], dict(by_clip))


def _cells_of(corpus: Corpus, change: MetadataChange, names: WholeNames) -> dict[tuple[str, str], Value | None]:
    """Return what one table says, by clip and column. Two of its globs may disagree on a clip that came later."""
    cells: dict[tuple[str, str], Value | None] = {}
    contradicted = set()
    for row in change.rows:
        for clip in clips_of_row(corpus, row, names):
            for column, value in row.values.items():
                if cells.setdefault((clip.name, column), value) != value:
                    contradicted.add((clip.name, column))
    for name, column in sorted(contradicted):
        log.warning("Two rows of metadata give %s different values of %s. Add a row for that clip.", name, column)
    return cells | dict.fromkeys(contradicted)


def clips_of_row(corpus: Corpus, row: MetadataRow, names: WholeNames) -> list[ClipRecord]:
    """Return the clips that a row is about today."""
    matching = clips_matching(corpus, row.pattern) if row.pattern else []
    clips = [clip for clip in matching if row.size in (None, clip.reading.source_size)]
    if row.subject:
        clips = [clip for clip in clips if shows_subject(clip, row.subject)]
    return names.clips(row.clips) + clips


def clips_matching(corpus: Corpus, pattern: str) -> list[ClipRecord]:
    """Return the clips of a name, a glob or a folder. A camera is no pattern, since cameras go by the metadata."""
    return corpus.names.meant(pattern) or corpus.names.in_folder(pattern)


def shows_subject(clip: ClipRecord, subject: str) -> bool:
    """Return whether a clip is that of a followed subject or a region of this name."""
    view = clip.reading.view or ""
    its_names = [clip.reading.subject or view, view, *view.split(":")]
    return spelling(subject).casefold() in [spelling(name).casefold() for name in its_names]
