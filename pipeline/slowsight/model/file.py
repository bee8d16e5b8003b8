"""A model as one .npz file of arrays and JSON. It may come from anyone, so nothing in it is unpickled or trusted."""

import json
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.atomic import replacing
from slowsight.core.errors import StoreError
from slowsight.model.fitted import Model

_DESCRIPTION = "description"
_CLASSIFIERS = "classifiers"
_REMEDY = "Write it again with `slowsight export model.npz`, and copy it whole."


class ModelFile(NamedTuple):
    """A model, and the records of the classifiers that were learned with it, as JSON values."""

    model: Model
    classifiers: list[Any]


def save(model: Model, path: Path, classifiers: Sequence[Any] = ()) -> None:
    """Write the file, whatever the path's extension."""
    description, arrays = model.parts()
    members: dict[str, Any] = {_DESCRIPTION: _as_bytes(description), **arrays}
    if classifiers:
        members[_CLASSIFIERS] = _as_bytes(classifiers)
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, **members)


def _as_bytes(values: object) -> Array:
    return np.frombuffer(json.dumps(values).encode(), np.uint8)


def load(file: IO[bytes], name: object) -> ModelFile:
    """Read an open file that `save` wrote. ``name`` is what messages call it."""
    try:
        if not zipfile.is_zipfile(file):
            raise ValueError("it is cut short, or is no .npz file")
        members = np.lib.npyio.NpzFile(file, allow_pickle=False)
        if _DESCRIPTION not in members:
            raise ValueError("it has no description, so another program wrote it")
        arrays = dict(members)
        description = json.loads(arrays.pop(_DESCRIPTION).tobytes())
        classifiers = json.loads(arrays.pop(_CLASSIFIERS).tobytes()) if _CLASSIFIERS in arrays else []
        model = Model.from_parts(description, arrays)
        _check(model)
        return ModelFile(model, list(classifiers))
    except StoreError:
        raise
    except Exception as error:  # Zip files, arrays, JSON and layers each fail in ways of their own.
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0].rstrip(".")
        raise StoreError(f"{name} is not a whole slowsight model: {cause:.200}. {_REMEDY}") from None


def _check(model: Model) -> None:
    """Raise unless a model could be stored and read again, and its layers fit each other and its frames."""
    description, arrays = model.parts()
    Model.from_parts(description, arrays)
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("some of its numbers are not finite")
    has_frames = len(model.shape) == 3 and model.shape[2] in (1, 3)
    if not has_frames or len(model.plans) != len(model.hierarchy.layers):
        raise ValueError("its layers do not fit its frames")
    if model.scenes is not None and (model.scenes.shape[1:] != model.shape or not len(model.scenes)):
        raise ValueError("its scenes do not fit its frames")
    if not all(isinstance(clip["digest"], str) for clip in model.clips):
        raise ValueError("its list of clips is damaged")
    model.code_shape()  # This passes a blank frame through the layers.
