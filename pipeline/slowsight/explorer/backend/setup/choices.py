"""What the page may choose, and the reading that each file then has. No choice is a path."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from slowsight.core.errors import SettingsError
from slowsight.explorer.backend.setup import readings
from slowsight.explorer.backend.setup.listing import OfferedFile
from slowsight.explorer.backend.setup.readings import Reading
from slowsight.explorer.backend.setup.sentences import plainly
from slowsight.explorer.backend.wording import fields_called
from slowsight.settings.camera import CameraFacts

TrackFormat = Literal["sleap", "hdf5", "filtered-hdf5", "table", "named-table", "filtered-table"]

# The pattern that finds each video's track file, for each format that the page may ask for.
TRACK_PATTERNS: dict[TrackFormat, str] = {
    "sleap": "*.slp",
    "hdf5": "*.h5",
    "filtered-hdf5": "*filtered.h5",
    "table": "*.csv",
    "named-table": "{stem}.csv",
    "filtered-table": "*filtered.csv",
}


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class SubjectsChange(_Strict):
    """A change to how subjects are found. What is left out stays as it is, and an empty value turns a setting off."""

    follow: int | None = None
    tracks: TrackFormat | None = None
    tracks_offset: tuple[float, float] | None = None
    point_at: dict[str, tuple[float, float]] = {}
    point_frame: int = 0
    search_zone: list[tuple[float, float]] = []
    regions: dict[str, tuple[int, int, int, int]] = {}

    def settings(self) -> dict[str, Any]:
        settings = self.model_dump(mode="json", exclude_unset=True)
        return settings | {"tracks": TRACK_PATTERNS[self.tracks]} if self.tracks else settings


class ClockChange(_Strict):
    timezone: str = ""
    utc_clock: bool = False


class Choices(_Strict):
    """All that the user has changed. With no change, stored files stay as they are, and new ones are read like them."""

    general: SubjectsChange = SubjectsChange()  # For the files that are not stored yet.
    again: bool = False  # Whether ``general``, and a settings file, hold for stored files too.
    clock: ClockChange = ClockChange()  # For all files, since it reads none again.
    files: dict[str, SubjectsChange] = {}  # For single files, by their ids.
    left_out: dict[str, bool] = {}
    retry: bool = False  # Whether to try again the files that were set aside.

    def leaves_out(self, file: OfferedFile) -> bool:
        return self.left_out.get(file.id, file.was_left_out)

    def as_if_new(self, file: OfferedFile) -> Reading:
        """Return how a file would be read if it were not stored, and the user had chosen nothing for it alone."""
        with _blaming(file):
            return self._with_clock(readings.changed(file.usual, self.general.settings()))

    def reading(self, file: OfferedFile) -> Reading:
        """Return how a file is to be read."""
        reading = self.as_if_new(file)
        own = self.files.get(file.id)
        with _blaming(file):
            if file.is_stored and file.earlier is not None and not self.again:
                reading = self._with_clock(file.earlier | readings.camera_part(file.usual))
            return readings.changed(reading, own.settings()) if own else reading

    def reads_otherwise(self, file: OfferedFile) -> bool:
        """Return whether these choices would read a stored file otherwise than it was read."""
        if not file.is_stored or file.earlier is None or self.leaves_out(file):
            return False
        without_camera = dict.fromkeys(CameraFacts._fields)
        return readings.changed(file.earlier, without_camera) != readings.changed(self.reading(file), without_camera)

    def _with_clock(self, reading: Reading) -> Reading:
        return readings.changed(reading, self.clock.model_dump(exclude_unset=True))


@contextmanager
def _blaming(file: OfferedFile) -> Iterator[None]:
    """Let the error of a choice name its file, and call each setting as the page does."""
    captions = {"follow": "Animals", "timezone": "Time zone", "search_zone": "Search zone", "regions": "Arenas"}
    try:
        with fields_called(**captions):
            yield
    except SettingsError as error:
        raise SettingsError(f"{file.name}: {plainly(str(error).removeprefix('point_at: '))}") from error
