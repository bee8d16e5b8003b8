"""The model as a scikit-learn transformer, for frames in memory."""

import os
import warnings
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from slowsight import placement
from slowsight.engines.base import Engine
from slowsight.errors import FootageWarning, SettingsError
from slowsight.estimator import arrays as in_memory
from slowsight.fitting.diagnose import diagnose
from slowsight.fitting.fit import fit
from slowsight.hierarchy import Array
from slowsight.hierarchy.kernels import kernel_matrix
from slowsight.hierarchy.layers import TemplateLayer
from slowsight.model.certificate import Certificate
from slowsight.model.fitted import Model
from slowsight.settings.engine import EngineSettings
from slowsight.settings.fitting import FitSettings


class Responses(NamedTuple):
    """The units of a template layer, each ``(n, rows, columns, templates)``."""

    simple: Array
    complex: Array


class SlowKernel(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A hierarchy of patch kernels, learned from unlabelled clips.

    A clip is a uint8 array, ``(time, y, x)`` or ``(time, y, x, channel)``. docs/configuration.md describes
    every setting.

    Parameters
    ----------
    preset
        The recipe that the other settings change.
    seed
        Fixes the result.
    holdout
        The share of footage kept aside for the certificate. With 0, fit on everything and certify nothing.
    false_match_rate
        Set the threshold for this rate of false matches. By default it minimises false matches plus misses.
    confidence
        The level of the certificate's limits.
    pairs
        The similar pairs of patches that each layer learns from: a number, ``"auto"`` or ``"all"``.
    jitter
        True, False, or a mapping of ``crop``, ``gamma``, ``gain`` and ``turn``. By default as in the preset.
    background
        Whether to remove each clip's background, or the frames over which to estimate it. By default as in the preset.
    precision
        The arithmetic's type. Gram matrices are summed and solved in float64 either way.
    layers
        Settings by layer, as in ``{"all": {"ridge": 0.3}, -1: {"features": 32}}``.
    workers
        Threads to use. By default, one for each core. It does not change the result.
    device
        ``"cpu"``, ``"gpu"``, or ``"auto"`` for a GPU if there is one.
    """

    def __init__(
        self,
        preset: str = "video",
        *,
        seed: int = 0,
        holdout: float = 0.2,
        false_match_rate: float | None = None,
        confidence: float = 0.95,
        pairs: int | str | None = None,
        jitter: bool | dict[str, float] | None = None,
        background: bool | int | None = None,
        precision: str = "float32",
        layers: dict[Any, dict[str, Any]] | None = None,
        workers: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.preset = preset
        self.seed = seed
        self.holdout = holdout
        self.false_match_rate = false_match_rate
        self.confidence = confidence
        self.pairs = pairs
        self.jitter = jitter
        self.background = background
        self.precision = precision
        self.layers = layers
        self.workers = workers
        self.device = device

    def fit(self, clips: Any, y: object = None, *, groups: ArrayLike | None = None) -> Self:
        """Learn from one clip, a list of clips or a stack of them. ``y`` is ignored.

        Where frames come as one array, as in a ``Pipeline``, ``groups`` gives each frame's clip.
        """
        settings = FitSettings.parse({name: getattr(self, name) for name in FitSettings.model_fields})
        arrays = in_memory.grouped(clips, groups)
        with self._engine() as engine:
            self._model = fit(in_memory.surveyed(arrays, settings), arrays[0].shape[1:], settings, engine)
        for note in self._model.notes:
            warnings.warn(note, FootageWarning, stacklevel=2)
        return self

    def fit_transform(self, clips: Any, y: object = None, *, groups: ArrayLike | None = None) -> Array:
        """Learn from clips, and embed them."""
        return self.fit(clips, groups=groups).transform(clips, groups=groups)

    def transform(
        self, frames: Any, layer: int = -1, *, background: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Array:
        """Embed frames in float32, so that similarity = exp(−‖z − z′‖²).

        The top layer gives ``(n, features)``, and a lower one its grid, ``(n, rows, columns, features)``.
        Several clips are embedded one after another. A model that removes backgrounds uses the one frame given
        as ``background``, or else takes each clip's own, for which ``groups`` is as in `fit`.
        """
        depth = self._fitted.depth(layer)
        grids = self._codes(in_memory.grouped(frames, groups), depth, background).astype(np.float32, copy=False)
        return grids[:, 0, 0] if depth == self.n_layers_ else grids

    def kernel(self, frames_a: Any, frames_b: Any = None, *, background: ArrayLike | None = None) -> Array:
        """The similarity K (eq. 4) of each frame of one set to each of another, or of itself: ``(n_a, n_b)``."""
        codes = self.transform(frames_a, background=background)
        return kernel_matrix(codes, codes if frames_b is None else self.transform(frames_b, background=background))

    def responses(self, frames: Any, layer: int = -1, *, background: ArrayLike | None = None) -> Responses:
        """A template layer's S units (eq. 1), on its children's grid, and its C units, on its own."""
        depth = self._fitted.depth(layer)
        units = self._fitted.hierarchy.layers[depth - 1]
        if not isinstance(units, TemplateLayer):
            raise SettingsError(f"Layer {depth} has no S and C units. Fit with the preset 'soft' or 'hmax'.")
        return Responses(*units.responses(self._codes(frames, depth - 1, background)))

    def diagnose(self, clips: Any) -> pd.DataFrame:
        """Check the paper's hypotheses on these clips: k and s by position, by time, and against lag."""
        model = self._fitted
        with self._engine() as engine:
            return diagnose(model, in_memory.surveyed(in_memory.clips_for(model, clips), model.resolved), engine)

    @property
    def id(self) -> str:
        """The fitted model's name: a hash of its content."""
        return self._fitted.id

    @property
    def n_layers_(self) -> int:
        """The number of layers, which follows from the frame size."""
        return len(self._fitted.hierarchy.layers)

    @property
    def certificate_(self) -> Certificate | None:
        """What was measured on held-out footage, if any was held out. Printing it gives it in words."""
        return self._fitted.certificate

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Names for the top layer's features."""
        (features,) = self._fitted.code_shape()
        return np.array([f"slowkernel{index}" for index in range(features)], dtype=object)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file, of arrays and JSON."""
        self._fitted.save(Path(path).expanduser())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model written by `save`."""
        return cls._of(Model.load(Path(path).expanduser()))

    @classmethod
    def _of(cls, model: Model) -> Self:
        settings = model.settings.model_dump(mode="json")
        settings["layers"] = settings["layers"] or None
        estimator = cls(**settings)
        estimator._model = model
        return estimator

    @property
    def _fitted(self) -> Model:
        check_is_fitted(self)
        return self._model

    def _codes(self, frames: Any, depth: int, background: ArrayLike | None) -> Array:
        with self._engine() as engine:
            return in_memory.codes(self._fitted, frames, depth, background, engine)

    def _engine(self) -> AbstractContextManager[Engine]:
        return placement.started(EngineSettings.parse({"workers": self.workers, "device": self.device}))

    def _repr_html_(self) -> str:
        from slowsight.display.pages import render

        return render("model", model=self._model) if hasattr(self, "_model") else str(estimator_html_repr(self))

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")
