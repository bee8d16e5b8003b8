"""Layers as plain JSON values and named arrays, and back. Nothing is pickled."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from slowsight.hierarchy import Array
from slowsight.hierarchy.bases import LandmarkBasis, PairsBasis
from slowsight.hierarchy.geometry import Window
from slowsight.hierarchy.layers import BinaryEncoding, ContrastEncoding, PixelLayer, ProjectionLayer, TemplateLayer

# These names, and the fields of these classes, are part of the stored format.
_KINDS: dict[str, type[Any]] = {
    "binary": BinaryEncoding,
    "contrast": ContrastEncoding,
    "landmarks": LandmarkBasis,
    "pairs": PairsBasis,
    "pixels": PixelLayer,
    "projection": ProjectionLayer,
    "templates": TemplateLayer,
    "window": Window,
}
_NAMES = {kind: name for name, kind in _KINDS.items()}


def describe(value: Any, name: str, arrays: dict[str, Array]) -> Any:
    """A layer, or any part of one, as a JSON value. Its arrays go into ``arrays``, under ``name``."""
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return {"array": name}
    if type(value) in _NAMES:
        parts = {f.name: describe(getattr(value, f.name), f"{name}_{f.name}", arrays) for f in fields(value)}
        return {"kind": _NAMES[type(value)], **parts}
    return list(value) if isinstance(value, tuple) else value


def rebuild(description: Any, arrays: Mapping[str, Array]) -> Any:
    """The inverse of `describe`."""
    if not isinstance(description, dict):
        return tuple(description) if isinstance(description, list) else description
    if "array" in description:
        return arrays[description["array"]]
    parts = {key: rebuild(value, arrays) for key, value in description.items()}
    return _KINDS[parts.pop("kind")](**parts)
