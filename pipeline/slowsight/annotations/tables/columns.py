"""A table whose header names its columns: a person's labels, or our own bouts."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace

from slowsight.annotations.tables.row import LabelRow, LabelTable, SpeaksFor
from slowsight.annotations.tables.spans import SpanColumns, When, position_of, says_when
from slowsight.annotations.tables.values import LineError, is_text, name_of
from slowsight.core.table_writing import unguarded
from slowsight.core.tables import Rows, Table, title
from slowsight.core.tables.frames import FrameSheet
from slowsight.core.text import shortened
from slowsight.core.times import seconds

# The titles of each column, as `title` gives them. The first that a table has is used.
CLIP_TITLES = (
    "clip clipname file filename video name videoname videofile recording movie path filepath videopath "
    "mediafilename mediafilepath mediafile source"
)
_LABEL = "label class behavior behaviour category annotation state group query kind"
_SUBJECT = "subject subjectid subjectname individual individualid animal animalid mouse mouseid actor region"
_RATE = "fps fpsframes framerate"

_NO_STATE = ("-1", "-1.0")
_SUMMARY = {"bouts", "seconds", "frames", "meanlength", "observed"}  # A summary has at least two of these.

EVENT = "event"  # The label of bouts that have none.


def read(table: Table) -> LabelTable | None:
    """Return what a table says, or None if this line is not a header."""
    titles = list(map(title, table.header))
    if not _is_header(titles):
        return None
    check_not_summary(table)
    _check_not_side_by_side(table, titles)
    rows, apart = split_kept_apart(table, table.rows(text=None))
    column, _ = label_column(titles)
    footage = speaks_for(titles, column, len(rows))
    label_rows = _label_rows(table, rows, column, footage)
    within: tuple[str, ...] = ()
    if footage == "searched":
        within = searched_ranges(texts_of(table, rows, "within"), rows.lines.tolist())
    return LabelTable(label_rows, column, footage, within, apart)


def _is_header(titles: Sequence[str]) -> bool:
    """A header says what each row is, and says either where or when."""
    has_labels = position_of(titles, _LABEL) is not None
    has_bouts = "rarity" in titles or "stopframe" in titles
    has_clips = position_of(titles, CLIP_TITLES) is not None
    return (has_labels or has_bouts) and (has_clips or says_when(titles))


def _check_not_side_by_side(table: Table, titles: Sequence[str]) -> None:
    """Raise if the columns of labels and of times both repeat. Only the first of each would be read."""
    repeated = [name for name in titles if titles.count(name) > 1]
    if position_of(repeated, _LABEL) is not None and says_when(repeated):
        raise LineError(
            table.sheet.head[table.index].number,
            "the columns of labels and times are there more than once. Put the tables under each other.",
        )


def _label_rows(table: Table, rows: Rows, column: str, footage: SpeaksFor) -> list[LabelRow]:
    titles = list(map(title, table.header))
    clips: Sequence[str | None] = texts_of(table, rows, CLIP_TITLES) or [None] * len(rows)
    labels = texts_of(table, rows, _LABEL) or [EVENT] * len(rows)
    subjects = texts_of(table, rows, _SUBJECT) or [""] * len(rows)
    rates = rates_of(table, rows)
    made_on = texts_of(table, rows, "footage") or [""] * len(rows)

    spans = SpanColumns(table, rows)
    spans.check_titles()
    known_positions = [position_of(titles, names) for names in (CLIP_TITLES, _LABEL, _SUBJECT, _RATE)]
    spans.check_no_unread_times(rows, list(zip(clips, subjects, strict=True)), known_positions)

    label_rows = []
    for index, line in enumerate(rows.lines.tolist()):
        label = label_of(labels[index], column)
        if not is_text(label + subjects[index]):
            raise LineError(line, "its label or subject holds a character that is not valid Unicode. Correct it.")
        # A row without a label only says that somebody looked: at its range, or at the whole of its clip.
        when = spans.when(index) if label or footage == "rows" else When()
        if label or footage == "named clips" or when != When():
            row = LabelRow(line, clips[index], label, when.times, when.frames, subjects[index], rates[index])
            label_rows.append(replace(row, footage=made_on[index]) if made_on[index] else row)
    return label_rows


def label_column(titles: Sequence[str]) -> tuple[str, int | None]:
    """Return what a table calls its labels, and the position of their column if it has one."""
    position = position_of(titles, _LABEL)
    if position is not None and titles[position] in ("state", "group", "query"):
        return titles[position], position
    return "label", position


def subject_column(titles: Sequence[str]) -> int | None:
    return position_of(titles, _SUBJECT)


def label_of(cell: str, column: str) -> str:
    """Return the label in a cell. The state -1 is none."""
    return "" if column == "state" and cell in _NO_STATE else cell


def is_plain(titles: Sequence[str]) -> bool:
    """Return whether no column changes what a row's clip, frames and label mean."""
    return position_of(titles, f"{_RATE} keptapart footage bouts meanlength observed") is None


def is_ours(table: Table) -> bool:
    """Return whether a header begins as our tables of bouts do, or has their frames."""
    return _are_ours(list(map(title, table.header)))


def check_not_summary(table: Table) -> None:
    """Raise for a table from `summarise`, whose rows are bins of time and not bouts."""
    titles = set(map(title, table.header))
    totals = titles & _SUMMARY
    if len(totals) >= 2 and totals != {"seconds", "frames"}:  # Those two alone may be the lengths of bouts.
        raise LineError(
            table.sheet.head[table.index].number,
            "this is a summary, whose rows are bins of time and not bouts. Give the table that was summarised.",
        )


def split_kept_apart(table: Table, rows: Rows) -> tuple[Rows, list[dict[str, str]]]:
    """Take out the rows of a backup whose labels are kept apart from any footage. Return those as text, by title."""
    is_apart = list(map(bool, texts_of(table, rows, "keptapart")))
    if not any(is_apart):
        return rows, []
    apart = replace(rows, frame=rows.frame[is_apart])
    columns = {name.lower(): _texts(table, apart, position) for position, name in enumerate(table.header) if name}
    for name in ("start", "end"):
        if name in columns:
            columns[name] = [cell.replace(",", ".") for cell in columns[name]]
    records = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    return replace(rows, frame=rows.frame.drop(index=apart.frame.index)), records


def texts_of(table: Table, rows: Rows, names: str) -> list[str]:
    """Return the first column that has one of these titles, or no cells if there is none."""
    position = position_of(list(map(title, table.header)), names)
    return [] if position is None else _texts(table, rows, position)


def rates_of(table: Table, rows: Rows) -> list[float]:
    """Return the frames a second that each row gives for its source, or 0."""
    cells = texts_of(table, rows, _RATE) or [""] * len(rows)
    rates = {cell: seconds(cell.lower().removesuffix("fps"), ".,") or 0.0 for cell in set(cells)}
    return [rates[cell] for cell in cells]


def _texts(table: Table, rows: Rows, position: int) -> list[str]:
    """Return a column as names. Only a file has the apostrophes that keep a spreadsheet from changing its text."""
    texts = list(map(name_of, rows.cells(position)))
    return texts if isinstance(table.sheet, FrameSheet) else list(map(unguarded, texts))


def _are_ours(titles: Sequence[str]) -> bool:
    has_our_frames = {"clip", "startframe", "stopframe"} <= set(titles)
    begins_as_ours = list(titles[:3]) == ["clip", "start", "end"]
    return has_our_frames or begins_as_ours


def speaks_for(titles: Sequence[str], column: str, row_count: int) -> SpeaksFor:
    """Return the footage that a table speaks for, by the kind of table that its titles show it to be."""
    if "within" in titles and row_count == 0:
        return "rows"  # Only part of the footage was searched, and no row is left to say which.
    if "rarity" in titles:
        return "searched"
    if _are_ours(titles) and ("confidence" in titles or column in ("state", "group")):
        return "rows"
    return "named clips"


def searched_ranges(cells: Sequence[str], lines: Iterable[int]) -> tuple[str, ...]:
    """Return the footage that the column ``within`` lists. None, or an empty cell, means all of it."""
    line_by_cell = dict(zip(cells, lines, strict=False))
    names = []
    for cell, line in line_by_cell.items():
        if not cell:
            return ()
        names += _list_of_texts(cell, line)
    return tuple(dict.fromkeys(names))


def _list_of_texts(cell: str, line: int) -> list[str]:
    try:
        texts = json.loads(cell)
    except (ValueError, RecursionError):
        texts = None
    if not (isinstance(texts, list) and all(isinstance(text, str) for text in texts)):
        raise LineError(line, f'within is {shortened(cell)!r}. Give a list such as ["day1.mp4@0-10"].')
    return texts
