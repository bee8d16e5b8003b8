"""The file or DataFrame that a user gave as a table, and how messages name it."""

import codecs
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from slowsight.annotations.tables.values import LineError
from slowsight.core.errors import SettingsError
from slowsight.core.logs import log
from slowsight.core.tables import Sheet, TableError
from slowsight.core.text import escaped
from slowsight.core.urls import local_path

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class TableSource:
    """A DataFrame, or a file's bytes. A file is read only once, since it may be a pipe."""

    name: str
    content: "bytes | pd.DataFrame"
    path: Path | None = None

    @property
    def is_boris_project(self) -> bool:
        """Whether the file begins as JSON does, and has the name or one of the keys of a project."""
        if not isinstance(self.content, bytes):
            return False
        beginning = self.content[:100].removeprefix(codecs.BOM_UTF8)
        has_suffix = self.name.lower().endswith(".boris")
        has_key = any(key in self.content for key in (b'"observations"', b'"behaviors_conf"', b'"time_format"'))
        return beginning.lstrip().startswith(b"{") and (has_suffix or has_key)

    @property
    def is_elan_document(self) -> bool:
        return isinstance(self.content, bytes) and b"<ANNOTATION_DOCUMENT" in self.content


def open_source(table: "str | os.PathLike[str] | pd.DataFrame", noun: str) -> TableSource:
    """Read a file, or take a DataFrame. ``noun`` is what messages call it."""
    if not isinstance(table, str | os.PathLike):
        import pandas as pd

        if not isinstance(table, pd.DataFrame):
            raise SettingsError(
                f"The {noun} should be a DataFrame or the path of a file, not a {type(table).__name__}."
            )
        return TableSource("The DataFrame", table)
    path = local_path(table)
    try:
        content = path.read_bytes()
    except OSError as error:
        raise SettingsError(f"The {noun} {path} cannot be read: {error.strerror}.") from None
    if not content:
        raise SettingsError(f"{path} is empty. Give a table with a header.")
    return TableSource(str(path), content, path)


@contextmanager
def naming(name: str, sheet: Sheet | None = None) -> Iterator[None]:
    """Put the name of a file, and of its worksheet, in any error from reading it."""
    if sheet is not None and sheet.name:
        name = f"{name}, sheet {sheet.name}"
    try:
        yield
    except LineError as error:
        raise SettingsError(f"{name}, line {error.line}: {error.sentences}") from None
    except TableError as error:
        raise SettingsError(f"{name} {error}.") from None


def say_code_page(name: str, code_page: str | None) -> None:
    """Say which code page was detected, since a few words can be taken for another language's."""
    if code_page:
        log.warning(
            "%s is not Unicode, and was read as %s. If its letters come out wrong, give --encoding.",
            escaped(name),
            code_page,
        )
