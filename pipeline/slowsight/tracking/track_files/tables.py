"""Track files that are tables: DeepLabCut's, and plain ones of frame, x and y."""

import re

import numpy as np
from numpy.typing import NDArray

from slowsight.core.tables import NoHeaderError, Rows, Table, read_table, text_of
from slowsight.core.tables.rows import MISSING
from slowsight.core.text import count, shortened
from slowsight.tracking.track_files import deeplabcut
from slowsight.tracking.track_files.columns import TrackColumns, has_physical_unit, is_physical_unit, recognise
from slowsight.tracking.track_files.points import (
    Floats,
    Integers,
    Points,
    TrackFileError,
    as_float32,
    frame_numbers,
    places_of,
)

# How a column named found says yes and no. A spreadsheet saves true and false in its user's language.
_WORDS_FOR_YES = {"y", "yes", "t", "true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "истина"}
_WORDS_FOR_NO = {"n", "no", "f", "false", "falsch", "faux", "falso", "onwaar", "ложь"}
# A heading beyond this is not in radians. It is a full turn, with room for rounding.
_MOST_RADIANS = 2 * np.pi + 0.1


def read(data: bytes, encoding: str | None = None) -> Points:
    """Return the points in a table of either kind."""
    try:
        table = read_table(data, _is_header, encoding)
    except NoHeaderError:
        raise TrackFileError(
            "has no header row that names frame, x and y; "
            "give a CSV with those columns, SLEAP's .slp or analysis file, or DeepLabCut's .csv or .h5"
        ) from None
    columns = recognise(table.header)
    points = _read_plain(table, columns) if columns else _read_deeplabcut(table)
    has_accents = not all(name.isascii() for name in points.subjects + points.nodes)
    if table.sheet.code_page and has_accents:
        points.notes.append(f"has a track file that was read as {table.sheet.code_page}; set encoding if it is not")
    return points


def _is_header(cells: list[str]) -> bool:
    is_deeplabcut = {"coords", "x", "y"} <= {cell.lower() for cell in cells}
    return is_deeplabcut or recognise(cells) is not None


def _read_deeplabcut(table: Table) -> Points:
    """Read a table whose header is the row of coords, with the rows of body parts and individuals above it."""
    header = [deeplabcut.coordinate_of(cell) for cell in table.header]
    frame_column = header.index("coords")
    columns = [column for column, cell in enumerate(header) if cell in ("x", "y", "z", "likelihood")]
    levels = _name_levels(table, frame_column, columns)
    rows = table.rows().without_remarks()
    if len(rows) and str(rows.column(frame_column).iloc[0]).startswith("labeled-data"):
        raise TrackFileError(deeplabcut.LABELLED_IMAGES_FAULT)
    names = []
    for column in columns:
        scorer = ""  # The scorer is never used, and its row may be missing.
        above = [level[column] for level in levels]
        names.append((scorer, *above, header[column]))
    frames = _required_numbers(rows, frame_column, "frame number")
    return deeplabcut.points(frames, names, [rows.numbers(column) for column in columns])


def _name_levels(table: Table, title_column: int, columns: list[int]) -> list[list[str]]:
    """Return DeepLabCut's row of individuals, if there is one, and its row of body parts."""
    padding = [""] * len(table.header)
    rows_by_title = {row[title_column].lower(): row + padding for row in table.above if len(row) > title_column}
    if "bodyparts" not in rows_by_title:
        raise TrackFileError("has no row of bodyparts above its coords; give the file as DeepLabCut wrote it")
    levels = [rows_by_title[title] for title in ("individuals", "bodyparts") if title in rows_by_title]
    for level in levels:
        for column in columns:
            if not level[column]:  # A spreadsheet's merged cells are saved as one name and then blanks.
                level[column] = level[column - 1]
    return levels


def _read_plain(table: Table, columns: TrackColumns) -> Points:
    """Read a table with one header row, and a row for each subject in each frame."""
    header = table.header
    _check_header(header, columns)
    text_columns = [column for column in (columns.subject, columns.found, columns.unit) if column is not None]
    rows = table.rows(text=text_columns).without_remarks()
    if columns.unit is not None:
        _check_units(rows, columns.unit)

    times = None
    if columns.is_timed:
        times = _seconds(_required_numbers(rows, columns.when, "time"), header[columns.when])
        # Until the video's clock is known, the frames only give the order of the times.
        _, ranks = np.unique(times, return_inverse=True)
        frame = ranks.astype(np.int64)
    else:
        frame = frame_numbers(_required_numbers(rows, columns.when, "frame number"))
    places = [places_of(rows.numbers(node.x), rows.numbers(node.y)) for node in columns.nodes]
    points = Points(
        frame=frame,
        subject=np.zeros_like(frame),
        places=np.stack(places, axis=1),
        subjects=["0"],
        nodes=[node.name for node in columns.nodes],
        likelihood=_likelihoods(rows, columns),
        times=times,
        is_from_sleap=columns.is_from_sleap,
    )

    if columns.found is not None:
        codes, answers = _factorized(rows, columns.found)
        means_absent = np.array([_means_no(answer, header[columns.found]) for answer in answers], bool)
        points.is_absent = means_absent[codes]
        points.places[points.is_absent] = np.nan
    if columns.subject is not None:
        codes, names = _factorized(rows, columns.subject)
        _name_subjects(points, codes, names)
    if columns.heading is not None:
        points.heading = _radians(rows.numbers(columns.heading), header[columns.heading], points.notes)
    if columns.confidence is not None:
        points.confidence = rows.numbers(columns.confidence)
    if columns.length is not None:
        lengths = as_float32(rows.numbers(columns.length))
        points.length = np.where(lengths > 0, lengths, np.nan)
    return points


def _likelihoods(rows: Rows, columns: TrackColumns) -> NDArray[np.float32]:
    likelihoods = np.full((len(rows), len(columns.nodes)), np.nan, np.float32)
    for number, node in enumerate(columns.nodes):
        if node.likelihood is not None:
            likelihoods[:, number] = as_float32(rows.numbers(node.likelihood))
    return likelihoods


def _check_header(header: list[str], columns: TrackColumns) -> None:
    """Refuse a column that is named twice, and positions that are not in pixels."""
    names = [name.lower() for name in header]
    for column in columns.used:
        if names.count(names[column]) > 1:
            raise TrackFileError(
                f"has several columns named {header[column]}; keep one, and give each subject its rows"
            )
    first_x = header[columns.nodes[0].x]
    if has_physical_unit(first_x):
        raise _not_in_pixels(first_x)


def _check_units(rows: Rows, column: int) -> None:
    _, units = _factorized(rows, column)
    for unit in units:
        if is_physical_unit(unit):
            raise _not_in_pixels(f"its unit is {unit}")


def _not_in_pixels(evidence: str) -> TrackFileError:
    return TrackFileError(f"has positions that are not in pixels ({evidence}); export them in the video's pixels")


def _required_numbers(rows: Rows, column: int, noun: str) -> Floats:
    """Return a column that must have a number in every row."""
    values = rows.numbers(column)
    is_missing = np.isnan(values)
    if is_missing.any():
        raise TrackFileError(f"has no {noun} on line {rows.lines[is_missing][0]:,}; give one, or remove the line")
    return values


def _factorized(rows: Rows, column: int) -> tuple[Integers, list[str]]:
    """Return each row's number among the texts of a column, and those texts in order of appearance."""
    codes, cells = rows.column(column).factorize()
    return codes, [*map(text_of, cells), ""]  # An empty cell has the code -1.


def _means_no(answer: str, column_name: str) -> bool:
    """Return whether a cell says that its subject was not found. A word that may mean either is refused."""
    if answer.lower() in _WORDS_FOR_NO:
        return True
    if answer.lower() in _WORDS_FOR_YES or answer in MISSING:
        return False
    try:
        return float(answer.replace(",", ".")) == 0
    except ValueError:
        raise TrackFileError(
            f"has {shortened(answer)!r} in its column {column_name}; write true and false there, or 1 and 0"
        ) from None


def _seconds(times: Floats, name: str) -> Floats:
    is_in_milliseconds = re.search(r"(ms|msec|milliseconds)\W*$", name, re.IGNORECASE)
    return times / 1000 if is_in_milliseconds else times


def _name_subjects(points: Points, codes: Integers, names: list[str]) -> None:
    """Give each row the subject that it names, and drop the rows that name none."""
    subjects = list(dict.fromkeys(name for name in names if name))
    if not subjects:
        return
    numbers = {name: number for number, name in enumerate(subjects)}
    points.subjects = subjects
    points.subject = np.array([numbers.get(name, -1) for name in names])[codes]
    is_nameless = points.subject < 0
    lost = int(np.isfinite(points.places[is_nameless]).any(axis=1).sum())
    if lost:
        points.notes.append(f"has {count(lost, 'tracked position')} of no subject, left out")
    points.places[is_nameless] = np.nan


def _radians(angle: Floats, name: str, notes: list[str]) -> Floats:
    """Return a column of angles in radians. Its unit is told by its name, or else by its values."""
    if re.search("deg|°", name, re.IGNORECASE):
        return np.radians(angle)
    if "rad" in name.lower() or not (np.abs(angle) > _MOST_RADIANS).any():
        return angle
    notes.append("has tracked headings beyond 2π, so they were read as degrees")
    return np.radians(angle)
