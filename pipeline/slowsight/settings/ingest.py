"""What to read, and how."""

import os
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator, model_validator

from slowsight.settings.base import Count, Number, Positive, Settings, Size, Whole, either

LARGEST_SIDE = 1024
_SMALLEST_SIDE = 8


def _commas(value: Any) -> Any:
    return value.split(",") if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Offset = Annotated[Whole, Field(ge=0)]
Region = Annotated[
    tuple[Offset, Offset, Count, Count],
    BeforeValidator(_commas),
    either("top, left, height and width in pixels, such as 0,80,480,480"),
]
Range = Annotated[
    tuple[Number, Number],
    BeforeValidator(_commas),
    either("the values to show as black and as white, such as 100,4095"),
]


class ReadSettings(Settings):
    """What may differ from one rig to the next."""

    fps: Positive | None = None
    crop: Region | None = None
    intensity: Range | None = None
    resize: Literal["stretch", "crop", "pad"] = "stretch"
    exclude: Annotated[list[str], BeforeValidator(_listed)] = Field(default_factory=list)

    @field_validator("intensity")
    @classmethod
    def _increasing(cls, window: tuple[float, float]) -> tuple[float, float]:
        if window[0] >= window[1]:
            raise ValueError(f"the low end must lie below the high end, not {window}.")
        return window


class SourceSettings(ReadSettings):
    """One entry of ``sources``: a file, folder, glob or URL, with settings of its own."""

    path: Annotated[str, Field(min_length=1)]

    @model_validator(mode="before")
    @classmethod
    def _bare_path(cls, given: Any) -> Any:
        given = {"path": given} if isinstance(given, str | os.PathLike) else given
        if isinstance(given, dict) and isinstance(given.get("path"), os.PathLike):
            return given | {"path": os.fspath(given["path"])}
        return given


class IngestSettings(ReadSettings):
    """The whole of an ingest. ``size`` and ``colour`` hold for all of a store, and default to the store's."""

    size: Size | None = None
    colour: bool | None = None
    settle: Annotated[Number, Field(ge=0)] = 0
    require_sources: bool = False

    @field_validator("size")
    @classmethod
    def _within_limits(cls, size: tuple[int, int]) -> tuple[int, int]:
        if not _SMALLEST_SIDE <= min(size) <= max(size) <= LARGEST_SIDE:
            raise ValueError(f"each side must be {_SMALLEST_SIDE} to {LARGEST_SIDE} pixels, not {size[0]}x{size[1]}.")
        return size
