"""The settings of an ingest and of each of its entries, and how they combine into a source's `Options`."""

import os
from collections.abc import Sequence
from dataclasses import fields
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, create_model, field_validator, model_validator

from slowsight.core.errors import SettingsError
from slowsight.core.text import count
from slowsight.settings.age import Age
from slowsight.settings.base import Number, Settings, Size
from slowsight.settings.camera import CameraFacts, CameraName, TimeZone
from slowsight.settings.reading import DERIVED_FIELDS, Options, Subjects
from slowsight.settings.reading_types import as_list, as_text

_SMALLEST_SIDE = 8
_LARGEST_SIDE = 1024
_MOST_VIEWS = 1536  # Clips of one recording.
# The settings that have an effect only with one of some others.
_NEEDS = {
    "centre_nodes": ["tracks"],
    "heading_nodes": ["tracks"],
    "tracks_offset": ["tracks"],
    "tracks_shift": ["tracks"],
    "min_likelihood": ["tracks"],
    "encoding": ["tracks"],
    "point_frame": ["point_at"],
    "search_zone": ["follow", "point_at"],
    "subject_width": ["follow", "tracks", "point_at"],
    "turn_subjects": ["follow", "tracks", "point_at"],
}
# The pairs of settings that cannot be used together.
_CONFLICTS = (
    ("follow", "tracks"),
    ("crop", "regions"),
    ("crop", "tracks"),
    ("regions", "tracks"),
    ("point_at", "tracks"),
    ("point_at", "regions"),
)


def _settings_for_options() -> type[Settings]:
    """Return a class with a setting for each field of `Options` and `Subjects` that users give."""
    definitions: dict[str, Any] = {}
    for defaults in (Options(), Subjects()):
        for option in fields(defaults):
            if option.name not in DERIVED_FIELDS:
                definitions[option.name] = (option.type, getattr(defaults, option.name))
    return create_model("OptionSettings", __base__=Settings, **definitions)


class ReadSettings(_settings_for_options()):  # type: ignore[misc]
    """What may differ from one rig to the next: the options to read by, how sources are found, and their camera."""

    grouping: Literal["auto", "together", "apart"] = "auto"
    exclude: Annotated[list[str], BeforeValidator(as_list)] = Field(default_factory=list)
    camera: CameraName = ""
    timezone: TimeZone = ""
    utc_clock: bool = False

    @model_validator(mode="after")
    def _compatible(self) -> Self:
        for first, second in _CONFLICTS:
            if getattr(self, first) and getattr(self, second):
                raise ValueError(f"the settings {first} and {second} cannot be used together. Leave one of them out.")
        self._check_points()
        clips = len(self.regions) * (self.follow or 1)
        if clips > _MOST_VIEWS:
            raise ValueError(
                f"these regions would give {clips:,} clips of one source, and the limit is {_MOST_VIEWS:,}."
            )
        return self

    def _check_points(self) -> None:
        if self.follow and self.point_at and self.follow != len(self.point_at):
            raise ValueError(
                f"follow is {self.follow}, and point_at names {count(len(self.point_at), 'subject')}. "
                "Point at every subject, or leave follow out."
            )
        if len(set(self.point_at.values())) < len(self.point_at):
            raise ValueError("point_at has one point for two subjects. Choose a point_frame in which they are apart.")
        if not (self.point_at and self.search_zone):
            return
        from shapely import Polygon, intersects_xy  # It takes a while to import.

        for name, point in self.point_at.items():
            if not intersects_xy(Polygon(self.search_zone), *point):
                raise ValueError(f"point_at puts {name!r} outside search_zone. Both give x and then y.")

    def overridden_by(self, entry: "ReadSettings") -> "ReadSettings":
        """Return these settings with an entry's in their place. Settings that conflict with the entry's are dropped."""
        inherited = _given_values(self)
        overrides = _given_values(entry)
        for first, second in _CONFLICTS:
            if overrides.get(first):
                inherited.pop(second, None)
            if overrides.get(second):
                inherited.pop(first, None)
        if "follow" in overrides and overrides["follow"] != len(inherited.get("point_at", ())):
            inherited.pop("point_at", None)
        if overrides.get("point_at"):
            inherited.pop("follow", None)
        combined: ReadSettings = ReadSettings.parse(inherited | overrides)
        return combined

    @property
    def camera_facts(self) -> CameraFacts:
        return CameraFacts(self.camera, self.timezone, self.utc_clock)

    def has_effect(self, name: str) -> bool:
        """Return whether a setting needs no other, or has one that it needs."""
        return name not in _NEEDS or any(getattr(self, needed) for needed in _NEEDS[name])

    def options(self, shape: tuple[int, int, int]) -> Options:
        """Return the options that read frames of this ``(y, x, channel)`` shape."""
        values = {name: value for name, value in _given_values(self).items() if self.has_effect(name)}
        if self.point_at:
            values["follow"] = len(self.point_at)
        elif not self.follow:  # An entry turns following off with `follow: false`.
            values.pop("follow", None)
            values.pop("point_at", None)
        return Options.from_values(values | {"size": shape[:2], "colour": shape[2] == 3})


def _given_values(settings: ReadSettings) -> dict[str, Any]:
    """Return the reading settings that were given, by name."""
    return {name: getattr(settings, name) for name in ReadSettings.model_fields if name in settings.model_fields_set}


def check_used(entries: Sequence[ReadSettings]) -> None:
    """Raise if a setting is given that has no effect on any entry."""
    for name, needs in _NEEDS.items():
        is_given = any(name in entry.model_fields_set for entry in entries)
        if is_given and not any(entry.has_effect(name) for entry in entries):
            raise SettingsError(f"{name} has no effect without {' or '.join(needs)}. Add that, or leave it out.")


class SourceSettings(ReadSettings):
    """One entry of ``sources``: a file, folder, glob or URL, with any settings that hold for it alone."""

    path: Annotated[str, BeforeValidator(as_text)]
    # A folder above ``path``, at which the clips' names and the patterns of ``exclude`` then begin.
    root: Annotated[str, BeforeValidator(as_text)] = ""

    @model_validator(mode="before")
    @classmethod
    def _bare_path(cls, entry: Any) -> Any:
        return {"path": entry} if isinstance(entry, str | os.PathLike) else entry

    @field_validator("path")
    @classmethod
    def _not_empty(cls, path: str) -> str:
        if not path:  # Pydantic's own check of a length refuses a name that is not UTF-8.
            raise ValueError("it is empty. Give a file, a folder, a glob or a URL.")
        return path


class IngestSettings(ReadSettings):
    """The settings of a whole ingest. ``size`` and ``colour`` hold for all of a store, and default to the store's."""

    size: Size | None = None
    colour: bool | None = None
    settle: Annotated[Number, Field(ge=0)] = 0
    require_sources: bool = False
    prune_older_than: Age = None

    @field_validator("size")
    @classmethod
    def _within_limits(cls, size: tuple[int, int]) -> tuple[int, int]:
        if min(size) < _SMALLEST_SIDE or max(size) > _LARGEST_SIDE:
            raise ValueError(f"each side must be {_SMALLEST_SIDE} to {_LARGEST_SIDE} pixels, not {size[0]}x{size[1]}.")
        return size
