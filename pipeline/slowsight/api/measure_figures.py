"""The figures and the page that `measure` was asked to write."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from slowsight.api.base import PathLike
from slowsight.api.connection import Connection
from slowsight.api.outputs import write_page
from slowsight.core.errors import SettingsError
from slowsight.corpus.metadata import column_called, require_column, with_metadata
from slowsight.engines.base import Engine
from slowsight.questions.measures.cohort import Cohort

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_USUAL_GROUP = "group"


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
        if group_by is not None:
            require_column(cohort.corpus, group_by)
        self._group_by = group_by or column_called(cohort.corpus, _USUAL_GROUP)

    def write(self, table: "pd.DataFrame", engine: Engine) -> None:
        """Draw a table that the metadata has not joined, since a user's column may be called camera or start."""
        if not (self._page or self._files):
            return
        from slowsight.output.display import arenas, groups, measures, plots  # Matplotlib takes a while to import.

        drawers: dict[str, Callable[[], Figure]] = {
            "groups": lambda: groups.by_group(self._cohort, table, self._group_by),
            "paths": lambda: arenas.paths(self._cohort, self._group_by),
            "occupancy": lambda: arenas.occupancies(self._cohort, self._group_by, engine),
        }
        figures = {name: draw() for name, draw in drawers.items() if self._page or name in self._files}
        for name, path in self._files.items():
            plots.save_for_print(figures[name], path)
        if self._page:
            joined = with_metadata(self._cohort.corpus, table)
            write_page(self._page, measures.page(joined, figures, self._cohort.thresholds))
