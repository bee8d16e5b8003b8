"""The reading settings, each declared once.

A field of `Options` or `Subjects` is a setting that users can give, and its annotation validates what they write.
Readers get it as ``source.options``. It is kept in the source's record if it is not at its default, so that a change
to it makes a run read the source again. To add a setting, add its field here, use it, and describe it in the manual.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

from slowsight.settings import reading_types as types

DEFAULT_SIZE = (64, 64)
# The fields that users do not give for each source.
DERIVED_FIELDS = ("size", "colour", "subjects", "tracks_hash", "tracks_stamp")
# These are recorded even at their defaults. A clip's version is a hash of what is recorded.
ALWAYS_RECORDED = ("size", "colour", "fps", "crop", "intensity", "resize")


@dataclass(frozen=True)
class Subjects:
    """Which subjects to cut out of each frame, and how."""

    follow: types.SubjectCount = None
    point_at: types.NamedPoints = field(default_factory=dict, hash=False)
    point_frame: types.FrameNumber = 0
    search_zone: types.SearchZone = ()
    tracks: types.TrackFile = None
    tracks_hash: str = ""  # Of the track file's content.
    tracks_stamp: str = ""  # Of the track file's size and time. While it is the same, the file is not hashed again.
    centre_nodes: types.Nodes = ()
    heading_nodes: types.HeadingNodes = ()
    tracks_offset: types.Corner | None = None
    tracks_shift: types.FrameShift | None = None
    min_likelihood: types.Likelihood | None = None
    encoding: types.TextEncoding | None = None
    subject_width: types.SubjectWidth | None = None
    turn_subjects: bool = True


@dataclass(frozen=True)
class Options:
    """How one source's frames are to be read."""

    size: tuple[int, int] = DEFAULT_SIZE
    colour: bool = False
    fps: types.Rate | None = None
    crop: types.Region | None = None
    intensity: types.IntensityWindow | None = None
    resize: Literal["stretch", "crop", "pad"] = "stretch"
    regions: types.NamedRegions = field(default_factory=dict, hash=False)
    subjects: Subjects | None = None
    rate: types.Rate | None = None
    axes: types.AxisLetters = None
    stream: types.Stream = None
    decode: Literal["exact", "fast"] = "exact"

    @property
    def shape(self) -> tuple[int, int, int]:
        """The ``(y, x, channel)`` of a stored frame."""
        return (*self.size, 3 if self.colour else 1)

    def views(self) -> dict[str, "Options"]:
        """Return the options for each region alone, by its name. Without regions there is one view, with no name."""
        plain = replace(self, regions={}, subjects=None)
        if not self.regions:
            return {"": plain}
        return {name: replace(plain, crop=box) for name, box in self.regions.items()}

    def recorded(self) -> dict[str, Any]:
        """Return the options as records keep them: one flat mapping of JSON values, without most defaults."""
        values = vars(self) | (vars(self.subjects) if self.subjects else {})
        del values["subjects"]
        return {
            name: _as_json(value)
            for name, value in values.items()
            if name in ALWAYS_RECORDED or value != _DEFAULTS[name]
        }

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> "Options":
        """Return the options in a flat mapping, such as `recorded` gives. Keys that name no option are ignored."""
        subject_values = _values_for(Subjects, values)
        subjects = Subjects(**subject_values) if subject_values else None
        return cls(**_values_for(cls, values), subjects=subjects)


def _values_for(kind: type[Options | Subjects], values: Mapping[str, Any]) -> dict[str, Any]:
    return {option.name: _from_json(values[option.name]) for option in fields(kind) if option.name in values}


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: list(box) for name, box in value.items()}
    return [_as_json(member) for member in value] if isinstance(value, tuple) else value


def _from_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: tuple(box) for name, box in value.items()}
    return tuple(map(_from_json, value)) if isinstance(value, list) else value


DEFAULT_OPTIONS = Options()
_DEFAULTS = vars(DEFAULT_OPTIONS) | vars(Subjects())
# What a record means by leaving an option out.
RECORDED_DEFAULTS = {name: _as_json(value) for name, value in _DEFAULTS.items() if name != "subjects"}
