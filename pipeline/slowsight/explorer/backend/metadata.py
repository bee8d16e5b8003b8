"""The metadata as a sheet with a row for each clip."""

from pathlib import Path
from typing import Any

from slowsight.annotations import metadata_editing
from slowsight.annotations.metadata_cells import (
    Cell,
    cell_text,
    column_name,
    rename_column,
    set_cells,
    text_among_numbers,
)
from slowsight.annotations.tables.metadata import GivenMetadata, read_metadata
from slowsight.annotations.tables.source import open_source
from slowsight.core.errors import SettingsError
from slowsight.core.text import short_list
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.metadata import metadata_columns, metadata_of
from slowsight.explorer.backend.exports import write_table
from slowsight.explorer.backend.held import HeldStore
from slowsight.explorer.transfers import Transfers
from slowsight.store.metadata import Value

_MOST_SHOWN = 200  # Of the changes that an import would make.


class MetadataView:
    def __init__(self, store: HeldStore, transfers: Transfers) -> None:
        self._store = store
        self._transfers = transfers

    def sheet(self) -> dict[str, Any]:
        """Return each column's texts by the ids of their clips, and notes on values that may be slips."""
        corpus = self._store.corpus()
        texts: dict[str, dict[str, str]] = {column: {} for column in metadata_columns(corpus)}
        for clip_id, clip in corpus.by_id.items():
            for column, value in metadata_of(corpus, clip).items():
                texts[column][clip_id] = cell_text(column, value)
        notes = metadata_editing.spelling_warnings(corpus, list(texts))
        for column in texts:
            strays = [repr(text) for text in text_among_numbers(corpus, column)]
            if strays:
                notes.append(f"The column {column!r} counts as text, not numbers, because of {short_list(strays, 3)}.")
        return {"columns": list(texts.items()), "notes": notes}

    def column(self, name: str) -> str:
        """Return the name under which a typed heading would be stored."""
        return column_name(self._store.corpus(), name)

    def edit(self, columns: list[tuple[str, dict[str, str]]]) -> dict[str, Any]:
        """Store texts, given for each column by the ids of their clips. Return the sheet, and the refused cells."""
        corpus = self._store.corpus()
        cells = []
        for column, texts in columns:
            cells += [Cell(corpus.by_id[clip], column, text) for clip, text in texts.items() if clip in corpus.by_id]
        entry, refused = set_cells(corpus, cells)
        errors = [[cell.column, cell.clip.id, reason] for cell, reason in refused]
        for column, texts in columns:
            errors += [[column, clip, "This clip has left the store."] for clip in texts if clip not in corpus.by_id]
        return {"entry": entry, "errors": errors, **self.sheet()}

    def rename_column(self, name: str, to: str) -> dict[str, str]:
        new_name, entry = rename_column(self._store.corpus(), name, to)
        return {"name": new_name, "entry": entry}

    def remove_column(self, name: str) -> dict[str, str]:
        return {"entry": metadata_editing.remove(self._store.corpus(), [name], None)}

    def preview(self, file: str) -> dict[str, Any]:
        """Return what importing an uploaded table would change, and store nothing."""
        corpus = self._store.corpus()
        with self._transfers.using(file) as upload:
            given = _read(corpus, upload.path)
            plan = metadata_editing.planned(corpus, str(upload.path), given)
        cells: dict[tuple[str, str], Value] = {}
        for row, clips in zip(given.rows, plan.clips_by_row, strict=True):
            cells |= {(clip.id, column): value for clip in clips for column, value in row.values.items()}
        changes = []
        for (clip_id, column), value in cells.items():
            clip = corpus.by_id[clip_id]
            before = cell_text(column, metadata_of(corpus, clip).get(column))
            if before != cell_text(column, value):
                changes.append([clip.name, column, before, cell_text(column, value)])
        changes.sort(key=lambda change: not change[2])
        replaced = sum(bool(before) for _, _, before, _ in changes)
        filled_columns = {column for _, column in cells}
        return {
            "added": len(changes) - replaced,
            "replaced": replaced,
            "same": len(cells) - len(changes),
            "changes": changes[:_MOST_SHOWN],
            "newColumns": [name for name in given.columns if name in filled_columns - {*metadata_columns(corpus)}],
            "unmatched": len(plan.unmatched),
            "unmatchedNames": short_list([row.clip for row in plan.unmatched], 5),
        }

    def add_table(self, file: str, keep_unmatched: bool = False) -> dict[str, str]:
        """Import an uploaded table. Rows that match no clip are left out, unless they are to be kept."""
        corpus = self._store.corpus()
        with self._transfers.using(file) as upload:
            given = _read(corpus, upload.path)
            if not keep_unmatched:
                unmatched = {row.place for row in metadata_editing.planned(corpus, str(upload.path), given).unmatched}
                given = given._replace(rows=[row for row in given.rows if row.place not in unmatched])
                if not given.rows:
                    raise SettingsError(f"No row of {upload.path} names a clip of this store.")
            plan = metadata_editing.planned(corpus, str(upload.path), given)
        return {"entry": metadata_editing.keep(corpus, plan.change)}

    def write_backup(self, folder: Path) -> Path:
        return write_table(self._store.methods.metadata(), folder / "metadata.csv")


def _read(corpus: Corpus, path: Path) -> GivenMetadata:
    return read_metadata(open_source(path, "metadata"), None, metadata_columns(corpus))
