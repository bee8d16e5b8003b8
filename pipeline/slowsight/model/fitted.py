"""A fitted model: immutable arrays and a JSON description, named by a hash of both."""

import hashlib
import json
import math
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from slowsight.atomic import replacing
from slowsight.errors import SettingsError, StoreError
from slowsight.hierarchy import Array, serial
from slowsight.hierarchy.device import HOST, Device
from slowsight.hierarchy.network import Hierarchy
from slowsight.model.certificate import Certificate
from slowsight.model.choice import Choice
from slowsight.settings.fitting import FitSettings, LayerPlan

FORMAT = 2


@dataclass(frozen=True, eq=False)
class Model:
    """A hierarchy for frames of one ``(y, x, channel)`` shape, with where it came from.

    ``settings`` are as they were asked for, and ``resolved`` as they were applied.
    ``clips`` gives each clip's name, digest and the frames ``[start, stop]`` fitted on, if any. ``baseline`` is
    how badly held-out footage fitted at worst, and ``notes`` are what the user should know of the fit.
    ``choices`` are the values that it chose for what was ``auto``. Models from 0.1.0 have none, and no ``ranks``.
    """

    hierarchy: Hierarchy
    shape: tuple[int, ...]
    settings: FitSettings
    resolved: FitSettings
    clips: list[dict[str, Any]]
    certificate: Certificate | None
    baseline: dict[str, float] | None
    notes: list[str]
    choices: list[Choice]
    ranks: list[dict[str, int]]
    stored: dict[str, Any] | None = None  # The description as it was read, whatever later releases would add.

    @cached_property
    def id(self) -> str:
        return content_hash(*self.parts())

    @cached_property
    def plans(self) -> list[LayerPlan[Any]]:
        """Each layer's settings and geometry."""
        return self.resolved.plan(self.shape)

    @property
    def squared_threshold(self) -> float:
        """The certificate's threshold as ‖z − z′‖², or without one, a fifth of that between unrelated frames."""
        return -math.log1p(-min(self.certificate.threshold, 1.999) / 2) if self.certificate else 0.2

    @cached_property
    def features(self) -> int:
        """The length of a frame's embedding."""
        return self.code_shape()[0]

    def code_shape(self, layer: int = -1) -> tuple[int, ...]:
        """The shape of one frame's embedding."""
        depth = self.depth(layer)
        codes = np.zeros((1, *self.plans[depth - 1].field.size, self.shape[2]), self.hierarchy.precision)
        for each in self.hierarchy.layers[:depth]:
            codes = each(codes)
        return (*self.plans[depth - 1].grid, codes.shape[3]) if depth < len(self.plans) else codes.shape[3:]

    def dimensions(self, layer: int = -1) -> tuple[str, ...]:
        """The names of the axes of a clip's embedding."""
        return ("time", "feature") if self.depth(layer) == self.depth(-1) else ("time", "y", "x", "feature")

    def depth(self, layer: int) -> int:
        """A layer's number from 1, given that or its number from the top."""
        layers = len(self.hierarchy.layers)
        if isinstance(layer, bool) or not isinstance(layer, int | np.integer) or not 1 <= abs(layer) <= layers:
            raise SettingsError(f"There is no layer {layer!r:.40}. Use 1 to {layers}, or -1 for the top.")
        return int(layer if layer > 0 else layers + 1 + layer)

    def embed(self, frames: Array, layer: int = -1, device: Device = HOST) -> Array:
        """Codes in float32: ``(n, features)`` at the top and ``(n, rows, columns, features)`` below."""
        depth = self.depth(layer)
        codes = self.hierarchy.up_to(depth)(frames, device).astype(np.float32, copy=False)
        return codes[:, 0, 0] if depth == len(self.hierarchy.layers) else codes

    def parts(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """The description and the arrays that it names."""
        arrays: dict[str, Array] = {}
        layers = [serial.describe(layer, f"layer{n}", arrays) for n, layer in enumerate(self.hierarchy.layers, 1)]
        asked, resolved = (settings.model_dump(mode="json") for settings in (self.settings, self.resolved))
        # A model is written in format 1, which release 0.1.0 reads, unless its settings have no meaning there.
        typed_auto = "auto" in (asked["jitter"], *(layer.get("ridge") for layer in asked["layers"].values()))
        if not (is_new := typed_auto or asked["background_method"] or resolved["background_method"] != "median"):
            del asked["background_method"], resolved["background_method"]
        description = {
            "format": FORMAT if is_new else 1,
            "shape": list(self.shape),
            "settings": asked,
            "resolved": resolved,
            "layers": layers,
            "clips": self.clips,
            "certificate": self.certificate and self.certificate.model_dump(mode="json"),
            "baseline": self.baseline,
            "notes": self.notes,
            "choices": [choice.model_dump(mode="json") for choice in self.choices],
            "ranks": self.ranks,
        }
        return self.stored or description, arrays

    @classmethod
    def from_parts(cls, description: Mapping[str, Any], arrays: Mapping[str, Array]) -> "Model":
        if description["format"] > FORMAT:
            raise StoreError(
                f"This model has format {description['format']}, and this slowsight reads up to {FORMAT}. "
                "Upgrade slowsight."
            )
        settings = FitSettings.parse(description["settings"])
        resolved = FitSettings.parse({"background_method": "median"} | description["resolved"])
        layers = tuple(serial.rebuild(layer, arrays) for layer in description["layers"])
        certificate = description["certificate"] and Certificate.model_validate(description["certificate"])
        hierarchy = Hierarchy(layers, settings.precision)
        return cls(
            hierarchy,
            tuple(description["shape"]),
            settings,
            resolved,
            description["clips"],
            certificate,
            description["baseline"],
            description["notes"],
            list(map(Choice.model_validate, description.get("choices", []))),
            description.get("ranks", []),
            dict(description),
        )

    def save(self, path: Path) -> None:
        """Write one .npz file, whatever the path's extension."""
        description, arrays = self.parts()
        members: dict[str, Any] = {"description": np.frombuffer(json.dumps(description).encode(), np.uint8), **arrays}
        with replacing(path) as partial, partial.open("wb") as file:
            np.savez(file, **members)

    @classmethod
    def load(cls, path: Path) -> "Model":
        with path.open("rb") as file:
            try:
                arrays = dict(np.lib.npyio.NpzFile(file))
                return cls.from_parts(json.loads(arrays.pop("description").tobytes()), arrays)
            except (zipfile.BadZipFile, KeyError, TypeError, ValueError, EOFError) as error:
                raise StoreError(f"{path} is not a whole slowsight model ({error}). Save it again.") from None


def content_hash(description: Mapping[str, Any], arrays: Mapping[str, Array]) -> str:
    digest = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(f"{name}{arrays[name].shape}{arrays[name].dtype}".encode() + arrays[name].tobytes())
    return digest.hexdigest()[:12]
