"""The figures of a measurement, and the files that the page downloads of it."""

import io
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import pandas as pd

from slowsight.api.measure_figures import draw
from slowsight.core.text import printable
from slowsight.explorer.backend.animals.measuring import Measuring, Part, checked_grouping
from slowsight.explorer.backend.exports import write_table
from slowsight.explorer.backend.held import HeldStore
from slowsight.output.tracks.exported import exported_tracks
from slowsight.output.tracks.files import write_tracks
from slowsight.store.records import unused_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FigureName = Literal["groups", "paths", "occupancy"]

_KEPT_PICTURES = 12
_SCREEN_DPI = 220
_FILE_NAMES = {"animals": "measures", "groups": "measures-by-group", "stretches": "stretches"}


class MeasureFiles:
    def __init__(self, store: HeldStore, measuring: Measuring) -> None:
        self._store = store
        self._measuring = measuring
        self._pictures: dict[tuple[str, str, str | None], bytes] = {}
        self._drawing = threading.Lock()  # Matplotlib's fonts and settings are shared by all threads.

    def prepare(self, measurement: str, figure: FigureName, group_by: str | None = None) -> None:
        """Draw a figure for `picture`, which then answers at once."""
        self.picture(measurement, figure, group_by)

    def picture(self, measurement: str, figure: FigureName, group_by: str | None = None) -> bytes:
        """Return a figure as a PNG for the screen."""
        self._measuring.current(measurement)
        key = measurement, figure, group_by
        content = self._pictures.get(key)
        if content is None:
            with self._drawing:
                file = io.BytesIO()
                self._figure(measurement, figure, group_by).savefig(file, format="png", dpi=_SCREEN_DPI)
                content = file.getvalue()
                self._pictures = dict([*self._pictures.items(), (key, content)][-_KEPT_PICTURES:])
        return content

    def _figure(self, measurement_id: str, name: FigureName, group_by: str | None) -> "Figure":
        measurement = self._measuring.current(measurement_id)
        column = checked_grouping(measurement, group_by)
        with self._store.engine() as engine:
            return draw(name, measurement.cohort, measurement.measured.table, column, engine)

    # Each file is checked again once it is written, since the store may have changed meanwhile.

    def write_figure(
        self,
        folder: Path,
        measurement: str,
        figure: FigureName,
        form: Literal["png", "pdf"],
        group_by: str | None = None,
    ) -> Path:
        from slowsight.output.display.plots import save_for_print  # Matplotlib takes a while to import.

        path = folder / f"{figure}.{form}"
        with self._drawing:
            save_for_print(self._figure(measurement, figure, group_by), path)
        self._measuring.current(measurement)
        return path

    def write_sheet(self, folder: Path, part: Part) -> Path:
        """Write every row of a table, in the order and under the headings that the page shows."""
        table, columns = self._measuring.sheet(part)
        taken: set[str] = set()  # The user's metadata may have a column with the heading of a measure.
        cells = {unused_name(printable(column.heading), taken): table[column.name] for column in columns}
        path = write_table(pd.DataFrame(cells), folder / f"{_FILE_NAMES[part.table]}.csv")
        self._measuring.current(part.measurement)
        return path

    def write_meanings(self, folder: Path, measurement: str) -> Path:
        """Write what each column means, which tells the thresholds that were used."""
        columns = self._measuring.current(measurement).animals.columns
        rows = [(column.heading, column.meaning) for column in columns if column.meaning]
        return write_table(pd.DataFrame(rows, columns=["Column", "Meaning"]), folder / "meanings.csv")

    def write_tracks(self, folder: Path, measurement: str) -> Path:
        """Write the corrected tracks, in the frames that were measured."""
        cohort = self._measuring.current(measurement).cohort
        ranges = [frames for setting in cohort.settings for frames in setting.ranges]
        path = folder / "tracks.csv"
        write_tracks({path: exported_tracks(cohort.corpus, ranges, "px" if cohort.without_scale() else "cm")}, {})
        self._measuring.current(measurement)
        return path
