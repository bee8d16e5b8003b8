"""The figures and the page that `measure` was asked to write."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from slowsight.api.base import PathLike
from slowsight.api.connection import Connection
from slowsight.api.outputs import write_page
from slowsight.core.errors import SettingsError
from slowsight.corpus.corpus import Corpus
from slowsight.corpus.metadata import column_called, require_column, with_metadata
from slowsight.engines.base import Engine
from slowsight.questions.measures.cohort import Cohort
from slowsight.questions.measures.groups import USUAL_GROUP

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

FIGURES = ("groups", "paths", "occupancy")


def grouping_column(corpus: Corpus, group_by: str | None) -> str | None:
    """Return the column of the metadata to group by: the one that was named, or else the usual one if it exists."""
    if group_by is not None:
        require_column(corpus, group_by)
    return group_by or column_called(corpus, USUAL_GROUP)


def draw(name: str, cohort: Cohort, table: "pd.DataFrame", column: str | None, engine: Engine) -> "Figure":
    """Draw one of the `FIGURES`, of a table that the metadata has not joined."""
    from slowsight.output.display import arenas, groups  # Matplotlib takes a while to import.

    if name == "groups":
        return groups.by_group(cohort, table, column)
    if name == "paths":
        return arenas.paths(cohort, column)
    return arenas.occupancies(cohort, column, engine)


class MeasureFigures:
    """Checks what is to be drawn before the work, and draws it afterwards. ``files`` are by the figure's name."""

    def __init__(
        self,
        connection: Connection,
        cohort: Cohort,
        page: Path | None,
        files: Mapping[str, PathLike | None],
        group_by: str | None,
    ) -> None:
        self._cohort = cohort
        self._page = page
        checked = {name: connection.picture_path(file) for name, file in files.items()}
        self._files = {name: path for name, path in checked.items() if path}
        if len(set(self._files.values())) < len(self._files):
            raise SettingsError(f"{' and '.join(self._files)} are separate figures. Give each its own file.")
        self._group_by = grouping_column(cohort.corpus, group_by)

    def write(self, table: "pd.DataFrame", engine: Engine) -> None:
        """Draw a table that the metadata has not joined, since a user's column may be called camera or start."""
        if not (self._page or self._files):
            return
        from slowsight.output.display import measures, plots

        wanted = [name for name in FIGURES if self._page or name in self._files]
        figures = {name: draw(name, self._cohort, table, self._group_by, engine) for name in wanted}
        for name, path in self._files.items():
            plots.save_for_print(figures[name], path)
        if self._page:
            joined = with_metadata(self._cohort.corpus, table)
            write_page(self._page, measures.page(joined, figures, self._cohort.thresholds))
