"""Labels for clips or ranges of time, from CSV as spreadsheets really save it."""

import codecs
import csv
import io
import math
import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from slowsight.corpus.times import seconds
from slowsight.errors import SettingsError
from slowsight.text import shortened
from slowsight.urls import local_path

_COLUMNS = {
    "clip": ("clip", "clip name", "file", "filename", "file name", "video", "name"),
    "label": ("label", "class", "category"),
    "start": ("start", "start time", "begin", "from"),
    "end": ("end", "end time", "stop", "to"),
}
_HEADER_WITHIN = 20  # lines, which leaves room for a title or Excel's "sep=;"


@dataclass(frozen=True)
class Row:
    """A label for a clip from ``start`` up to ``end`` seconds, and the line of the file that gave it."""

    line: int
    clip: str
    label: str
    start: float = 0.0
    end: float = math.inf


def read_labels(file: str | os.PathLike[str]) -> list[Row]:
    """The rows under a header with ``clip`` and ``label``, and perhaps ``start`` and ``end``."""
    if not isinstance(file, str | os.PathLike):
        raise SettingsError(f"labels is the path of a CSV file, not a {type(file).__name__}. Save it with to_csv.")
    path = local_path(file)
    try:
        text = _decoded(path.read_bytes())
        for delimiter in ",;\t|":
            if (rows := _rows(path, text, delimiter)) is not None:
                return rows
    except OSError as error:
        raise SettingsError(f"The labels {path} cannot be read: {error.strerror}.") from None
    except (csv.Error, UnicodeError) as error:
        raise SettingsError(f"{path} is not CSV ({error}). Save it as CSV.") from None
    raise SettingsError(f"{path} has no header with the columns clip and label. Add one, and save it as CSV.")


def _decoded(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", errors="replace")  # Excel's plain "CSV" on Windows


def _cells(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        if any(cleaned := [unicodedata.normalize("NFC", cell).strip() for cell in cells]):
            yield reader.line_num, cleaned


def _rows(path: Path, text: str, delimiter: str) -> list[Row] | None:
    lines = _cells(text, delimiter)
    for line, header in lines:
        titles = [
            re.sub(r"[_\s]+", " ", re.sub(r"[(\[]s(ec|econds)?[)\]]", "", cell.lower())).strip(" #") for cell in header
        ]
        place = {
            column: titles.index(known[0])
            for column, names in _COLUMNS.items()
            if (known := [n for n in names if n in titles])
        }
        if {"clip", "label"} <= place.keys():
            break
        if line > _HEADER_WITHIN:
            return None
    else:
        return None
    # A column that looks like a time, passed over, would quietly stretch its labels over whole clips.
    for index, title in enumerate(titles):
        if index not in place.values() and re.match(r"(start|end|stop|begin)\b", title) and len(place) < 4:
            raise SettingsError(
                f"{path}: the column {header[index]!r} is not understood. Give start and end, in seconds."
            )

    rows = []
    for line, cells in lines:
        if any(cells[len(header) :]):
            raise SettingsError(
                f"{path}, line {line}: there are more cells than columns. Quote cells that hold {delimiter!r}."
            )
        value = {column: cells[index] for column, index in place.items() if index < len(cells) and cells[index]}
        if cells != header and "label" in value:
            rows.append(_row(f"{path}, line {line}", line, value))
    return rows


def _row(where: str, line: int, value: dict[str, str]) -> Row:
    times = {}
    for column in value.keys() & {"start", "end"}:
        if (time := seconds(value[column])) is None:
            raise SettingsError(f"{where}: {column} is {shortened(value[column])!r}. Give seconds, MM:SS or HH:MM:SS.")
        times[column] = time
    row = Row(line, value.get("clip", ""), value["label"], **times)
    if row.start >= row.end:
        raise SettingsError(
            f"{where}: the range ends at {row.end:g} s, which is not after its start at {row.start:g} s."
        )
    return row
