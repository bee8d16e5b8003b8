"""A run's configuration, from a YAML file and from arguments that override it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from slowsight.core.errors import SettingsError
from slowsight.core.text import suggestion
from slowsight.core.urls import local_path
from slowsight.settings import yaml_file
from slowsight.settings.base import Settings
from slowsight.settings.engine import EngineSettings
from slowsight.settings.fitting import FitSettings
from slowsight.settings.ingest import IngestSettings
from slowsight.settings.layers import LearnedLayerSettings

S = TypeVar("S", bound=Settings)

_KEYS = [
    "store",
    "sources",
    "model",
    "report",
    "index",
    *IngestSettings.model_fields,
    *FitSettings.model_fields,
    *EngineSettings.model_fields,
]


@dataclass(frozen=True)
class Config:
    """Validated settings, by the stage that they belong to."""

    store: str | None
    sources: Any
    model: Any  # A model to use in the place of a fit: an id, a file, a store or a fitted `SlowKernel`.
    report: bool
    index: bool
    ingest: IngestSettings
    fit: FitSettings
    engine: EngineSettings

    @classmethod
    def load(cls, file: str | os.PathLike[str] | None = None, /, **arguments: Any) -> "Config":
        """Return the file's settings, if there is a file, overridden by the arguments that are not None."""
        from_file = {}
        if file:
            from_file = yaml_file.read(local_path(file))
            try:  # The file is checked alone first, so that a message can name it.
                cls._parse(from_file)
            except SettingsError as error:
                raise SettingsError(f"{file}: {error}") from None
        overrides = {key: value for key, value in arguments.items() if value is not None}
        return cls._parse(from_file | overrides)

    @classmethod
    def _parse(cls, values: Mapping[str, Any]) -> "Config":
        for key in values:
            if key not in _KEYS:
                raise SettingsError(f"Unknown setting {key!r}.{_hint(key)}")
        store = values.get("store")
        if not isinstance(store, str | None):
            raise SettingsError(f"store: should be a folder or a URL in quotes, not {store!r:.60}.")
        return cls(
            store=store,
            sources=values.get("sources"),
            model=values.get("model"),
            report=_switch(values, "report", default=True),
            index=_switch(values, "index", default=False),
            ingest=_group(IngestSettings, values),
            fit=_group(FitSettings, values),
            engine=_group(EngineSettings, values),
        )


def _hint(unknown_key: Any) -> str:
    if unknown_key in LearnedLayerSettings.model_fields:
        return f" It belongs to a layer, as in layers: {{all: {{{unknown_key}: …}}}}."
    return suggestion(str(unknown_key).lower(), _KEYS) or f" The settings are {', '.join(_KEYS)}."


def _switch(values: Mapping[str, Any], key: str, default: bool) -> bool:
    value = values.get(key)
    if not isinstance(value, bool | None):
        raise SettingsError(f"{key}: should be true or false, not {value!r:.60}.")
    return default if value is None else value


def _group(kind: type[S], values: Mapping[str, Any]) -> S:
    """Return the settings of one stage, from among all the values."""
    return kind.parse({key: value for key, value in values.items() if key in kind.model_fields})
