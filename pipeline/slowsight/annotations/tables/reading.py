"""Finding the labels in a file or a DataFrame."""

from dataclasses import replace
from itertools import chain
from pathlib import PurePath

from slowsight.annotations.tables import boris, boris_project, columns, elan, elan_document
from slowsight.annotations.tables.joined import sheets_without_metadata
from slowsight.annotations.tables.row import LabelTable
from slowsight.annotations.tables.source import TableSource, naming
from slowsight.core.errors import SettingsError
from slowsight.core.tables import Sheet, Table
from slowsight.corpus.corpus import Corpus


class NoLabelsError(SettingsError):
    """The table has none of the layouts that labels come in."""


def read_label_table(corpus: Corpus, source: TableSource, encoding: str | None = None) -> LabelTable:
    """Read labels in any form that docs/labels.md describes."""
    content = source.content
    with naming(source.name):
        if source.is_boris_project:
            return boris_project.read(content)
        if source.is_elan_document and source.path is not None:
            return elan_document.read(source.path, content, PurePath(source.name).name)
        table = _of_sheets(corpus, source, encoding)
    if table is not None:
        return table
    if source.path is None:
        raise NoLabelsError("The DataFrame of labels has no columns named clip and label. Rename them.")
    raise NoLabelsError(
        f"{source.name} has no header with the columns clip and label, and is not from BORIS or ELAN. Add one."
    )


def _of_sheets(corpus: Corpus, source: TableSource, encoding: str | None) -> LabelTable | None:
    """Return the labels in a text or a DataFrame, or on every worksheet that holds some."""
    tables = []
    for sheet in sheets_without_metadata(corpus, source, encoding):
        with naming(source.name, sheet):
            table = _of_sheet(sheet)
        if table is None:
            continue
        if not sheet.name:
            return replace(table, code_page=sheet.code_page)
        rows = [replace(row, place=f"Line {row.line} on sheet {sheet.name}") for row in table.rows]
        tables.append(replace(table, rows=rows))
    if not tables:
        return None
    rows = list(chain.from_iterable(table.rows for table in tables))
    apart = list(chain.from_iterable(table.apart for table in tables))
    return replace(tables[0], rows=rows, apart=apart)


def _of_sheet(sheet: Sheet) -> LabelTable | None:
    for table in sheet.tables():
        if _is_sentence(table):
            continue
        readers = [columns.read] if columns.is_ours(table) else [boris.read, elan.read_tiers, columns.read]
        for read in readers:
            labels = read(table)
            if labels is not None:
                return labels
    return elan.read_annotations(sheet)


def _is_sentence(table: Table) -> bool:
    """Return whether a line lies amid prose. Split at spaces, words such as "name" and "kind" pass for a header."""
    if table.sheet.separator != " " or table.index == 0:
        return False
    return any(len(line.cells) > len(table.header) for line in table.sheet.head[table.index + 1 :])
