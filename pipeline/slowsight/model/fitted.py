"""A fitted model: immutable arrays and a JSON description, named by a hash of both."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.errors import SettingsError, StoreError
from slowsight.hierarchy import serial
from slowsight.hierarchy.device import HOST, Device
from slowsight.hierarchy.network import Hierarchy
from slowsight.model.certificate import Certificate
from slowsight.model.choice import Choice
from slowsight.settings.fitting import AUTO, FitSettings, LayerPlan

# The newest format of a model's description.
FORMAT = 3

# As ‖z − z′‖², for a model without a certificate. It is a fifth of the value between unrelated frames.
_DEFAULT_SQUARED_THRESHOLD = 0.2
# A distance of 2 would be infinitely far as ‖z − z′‖².
_GREATEST_THRESHOLD = 1.999


@dataclass(frozen=True, eq=False)
class Model:
    """A hierarchy for frames of one shape, with a record of how it was fitted."""

    hierarchy: Hierarchy
    # The frames' (y, x, channel).
    shape: tuple[int, ...]
    # The settings as they were asked for.
    settings: FitSettings
    # The settings as they were applied, with the preset and the choices written out.
    resolved: FitSettings
    # Each clip's "name" and "digest", and under "fitted" the frames [start, stop] that were fitted on, if any.
    clips: list[dict[str, Any]]
    certificate: Certificate | None
    # How badly the held-out footage fitted at worst. New clips are compared with it.
    baseline: dict[str, float] | None
    # What the user should know of the fit.
    notes: list[str]
    # The values that the fit chose for the settings that were "auto". A model stored by 0.1.0 has none.
    choices: list[Choice]
    # Each learned layer's number of features and rank. A model stored by 0.1.0 has none.
    ranks: list[dict[str, int]]
    # Some backgrounds of the fitted footage, (n, y, x, channel), if the fit itself chose to remove backgrounds.
    scenes: Array | None = None
    # A loaded model's description as it was read. Describing the model afresh could add keys, and change its id.
    stored_description: dict[str, Any] | None = None

    @cached_property
    def id(self) -> str:
        """The model's name, which is a hash of its description and arrays."""
        description, arrays = self.parts()
        return content_hash(description, arrays)

    @cached_property
    def plans(self) -> list[LayerPlan[Any]]:
        """Each layer's settings and geometry."""
        return self.resolved.plan(self.shape)

    @property
    def chose_its_preset(self) -> bool:
        """Whether the preset was left to the fit. `resolved` names the one that it chose."""
        return self.settings.preset == AUTO

    @property
    def squared_threshold(self) -> float:
        """The certificate's threshold as ‖z − z′‖², or a default if no certificate gives a useful one."""
        if self.certificate is None:
            return _DEFAULT_SQUARED_THRESHOLD
        if self.scenes is not None and self.certificate.is_weak:  # Its held-out frames were empty, or all alike.
            return _DEFAULT_SQUARED_THRESHOLD
        threshold = min(self.certificate.threshold, _GREATEST_THRESHOLD)
        return -math.log1p(-threshold / 2)

    @cached_property
    def features(self) -> int:
        """The length of a frame's embedding."""
        return self.code_shape()[0]

    def code_shape(self, layer: int = -1) -> tuple[int, ...]:
        """Return the shape of one frame's embedding."""
        depth = self.depth(layer)
        plan = self.plans[depth - 1]
        # One blank patch goes through the plain layers, which need no compiling.
        codes = np.zeros((1, *plan.field.size, self.shape[2]), self.hierarchy.precision)
        for step in self.hierarchy.layers[:depth]:
            codes = step(codes)
        features = codes.shape[3]
        if depth == len(self.plans):
            return (features,)
        return (*plan.grid, features)

    def dimensions(self, layer: int = -1) -> tuple[str, ...]:
        """Return the names of the axes of a clip's embedding."""
        if self.depth(layer) == self.depth(-1):
            return ("time", "feature")
        return ("time", "y", "x", "feature")

    def depth(self, layer: int) -> int:
        """Return a layer's number counted from 1. A negative ``layer`` counts from the top."""
        layers = len(self.hierarchy.layers)
        is_integer = isinstance(layer, int | np.integer) and not isinstance(layer, bool)
        if not is_integer or not 1 <= abs(layer) <= layers:
            raise SettingsError(f"There is no layer {layer!r:.40}. Use 1 to {layers}, or -1 for the top.")
        return int(layer if layer > 0 else layers + 1 + layer)

    def embed(self, frames: Array, layer: int = -1, device: Device = HOST) -> Array:
        """Return codes in float32: ``(n, features)`` at the top and ``(n, rows, columns, features)`` below."""
        depth = self.depth(layer)
        layers = self.hierarchy.up_to(depth)
        codes = layers(frames, device).astype(np.float32, copy=False)
        return codes[:, 0, 0] if depth == len(self.hierarchy.layers) else codes

    def parts(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Return the description and the arrays that it names."""
        arrays: dict[str, Array] = {}
        layers = []
        for number, layer in enumerate(self.hierarchy.layers, 1):
            layers.append(serial.describe(layer, f"layer{number}", arrays))
        if self.scenes is not None:
            arrays["scenes"] = self.scenes
        if self.stored_description is not None:
            return self.stored_description, arrays
        return self._describe(layers), arrays

    def _describe(self, layers: list[Any]) -> dict[str, Any]:
        asked = self.settings.model_dump(mode="json")
        resolved = self.resolved.model_dump(mode="json")
        format_number = _lowest_format(asked, resolved)
        if format_number == 1:
            del asked["background_method"]
            del resolved["background_method"]
        return {
            "format": format_number,
            "shape": list(self.shape),
            "settings": asked,
            "resolved": resolved,
            "layers": layers,
            "clips": self.clips,
            "certificate": self.certificate.model_dump(mode="json") if self.certificate else None,
            "baseline": self.baseline,
            "notes": self.notes,
            "choices": [choice.model_dump(mode="json") for choice in self.choices],
            "ranks": self.ranks,
        }

    @classmethod
    def from_parts(cls, description: Mapping[str, Any], arrays: Mapping[str, Array]) -> "Model":
        """Return the model that `parts` took apart."""
        if description["format"] > FORMAT:
            raise StoreError(
                f"This model has format {description['format']}, and this slowsight reads up to {FORMAT}. "
                "Upgrade slowsight."
            )
        settings = FitSettings.parse(description["settings"])
        # Format 1 does not name the background's method, which was always the median.
        resolved = FitSettings.parse({"background_method": "median"} | description["resolved"])
        layers = tuple(serial.rebuild(layer, arrays) for layer in description["layers"])
        certificate = description["certificate"]
        return cls(
            hierarchy=Hierarchy(layers, settings.precision),
            shape=tuple(description["shape"]),
            settings=settings,
            resolved=resolved,
            clips=description["clips"],
            certificate=Certificate.model_validate(certificate) if certificate else None,
            baseline=description["baseline"],
            notes=description["notes"],
            choices=[Choice.model_validate(choice) for choice in description.get("choices", [])],
            ranks=description.get("ranks", []),
            scenes=arrays.get("scenes"),
            stored_description=dict(description),
        )


def _lowest_format(asked: Mapping[str, Any], resolved: Mapping[str, Any]) -> int:
    """Return the lowest format that can describe these settings.

    Format 2 added "auto" values and ``background_method``, and format 3 the preset "auto" with its scenes.
    The format number is hashed into a model's id. If every model got the newest number, fitting the same footage with
    the same settings would give a new id, and a store would embed all its clips again.
    """
    if asked["preset"] == AUTO:
        return 3
    ridges = [layer.get("ridge") for layer in asked["layers"].values()]
    if asked["jitter"] == "auto" or "auto" in ridges:
        return 2
    if asked["background_method"] is not None or resolved["background_method"] != "median":
        return 2
    return 1


def content_hash(description: Mapping[str, Any], arrays: Mapping[str, Array]) -> str:
    """Return twelve hexadecimal digits that name a description and its arrays."""
    digest = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    for name in sorted(arrays):
        array = arrays[name]
        digest.update(f"{name}{array.shape}{array.dtype}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()[:12]
