"""The model as a scikit-learn transformer, for frames in memory."""

import os
import warnings
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from slowsight.api.estimator import arrays as in_memory
from slowsight.api.estimator.embedding import embed
from slowsight.core.arrays import Array
from slowsight.core.errors import FootageWarning, SettingsError
from slowsight.core.urls import local_path
from slowsight.engines.base import Engine
from slowsight.hierarchy.kernels import kernel_matrix
from slowsight.hierarchy.layers import TemplateLayer
from slowsight.model import file as model_file
from slowsight.model.certificate import Certificate
from slowsight.model.fitted import Model
from slowsight.model.fitting.diagnose import diagnose
from slowsight.model.fitting.fit import fit
from slowsight.model.fitting.recipe import recipe_for
from slowsight.model.fitting.scores import label_free_score
from slowsight.output.display.progress import ProgressDisplay
from slowsight.settings import placement
from slowsight.settings.engine import EngineSettings
from slowsight.settings.fitting import FitSettings

Clips: TypeAlias = ArrayLike | Iterable[ArrayLike]
_Kernel = TypeVar("_Kernel", bound="SlowKernel")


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
        A named set of settings, which the other arguments change. ``"auto"`` chooses ``"fixed-camera"`` for small
        subjects in front of fixed cameras, and otherwise ``"video"``.
    seed
        The seed of every random draw. The same seed and clips give the same model.
    holdout
        The share of footage kept aside for the certificate. With 0, fit on everything and certify nothing.
    false_match_rate
        Set the threshold for this rate of false matches. By default it minimises false matches plus misses.
    confidence
        The confidence level of the certificate's limits.
    pairs
        The similar pairs of patches that each layer learns from: a number, ``"auto"`` or ``"all"``.
    jitter
        ``"auto"``, True, False, or a mapping of ``crop``, ``gamma``, ``gain`` and ``turn``.
        By default as in the preset.
    background
        Whether to remove each clip's background, or the frames over which to estimate it. By default as in the preset.
    background_method
        ``"median"``, or ``"empty-scene"``, which also finds the scene behind a subject that stays.
        By default as in the preset.
    precision
        The floating-point type to compute in. Gram matrices are summed and solved in float64 either way.
    layers
        Settings by layer, as in ``{"all": {"ridge": 0.3}, -1: {"features": 32}}``. A ridge may be ``"auto"``.
    workers
        The number of threads to use. By default, one for each core. It does not change the result.
    device
        ``"cpu"``, ``"gpu"``, or ``"auto"`` for a GPU if there is one.

    Examples
    --------
    >>> store = slowsight.open("lab")
    >>> clips = [store.frames(name).values for name in store.clips]
    >>> model = slowsight.SlowKernel("objects", pairs=500, holdout=0).fit(clips)
    >>> model.transform(clips[0]).shape
    (100, 64)
    """

    def __init__(
        self,
        preset: str = "auto",
        *,
        seed: int = 0,
        holdout: float = 0.2,
        false_match_rate: float | None = None,
        confidence: float = 0.95,
        pairs: int | str | None = None,
        jitter: bool | str | dict[str, float] | None = None,
        background: bool | int | None = None,
        background_method: str | None = None,
        precision: str = "float32",
        layers: dict[int | str, dict[str, Any]] | None = None,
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
        self.background_method = background_method
        self.precision = precision
        self.layers = layers
        self.workers = workers
        self.device = device

    def fit(self, clips: Clips, y: object = None, *, groups: ArrayLike | None = None) -> Self:
        """Learn a model from clips.

        Parameters
        ----------
        clips
            One clip, a list of clips, or a stack of them.
        y
            Ignored.
        groups
            Each frame's clip, where all frames come as one array, as in a ``Pipeline``.

        Returns
        -------
        SlowKernel
            This model, fitted.

        Examples
        --------
        >>> store = slowsight.open("lab")
        >>> frames = store.frames("day1.mp4").values
        >>> slowsight.SlowKernel("hmax", holdout=0).fit(frames).n_layers_
        4
        """
        settings = FitSettings.parse({name: getattr(self, name) for name in FitSettings.model_fields})
        arrays = in_memory.grouped(clips, groups)
        with self._engine() as engine:
            as_filmed = in_memory.surveyed(arrays)
            recipe = recipe_for(settings, as_filmed, engine)
            footage = in_memory.as_seen(as_filmed, recipe.applied)
            self._model = fit(footage, arrays[0].shape[1:], recipe, engine)
        for note in self._model.notes:
            warnings.warn(note, FootageWarning, stacklevel=2)
        return self

    def fit_transform(self, clips: Clips, y: object = None, *, groups: ArrayLike | None = None) -> Array:
        """Learn a model from clips, and embed them.

        Parameters
        ----------
        clips, y, groups
            As for `fit`.

        Returns
        -------
        numpy.ndarray
            ``(n, features)`` in float32.

        Examples
        --------
        >>> store = slowsight.open("lab")
        >>> frames = store.frames("day1.mp4").values
        >>> slowsight.SlowKernel("hmax", holdout=0).fit_transform(frames).shape
        (100, 128)
        """
        arrays = in_memory.grouped(clips, groups)  # A generator can be read only once.
        return self.fit(arrays).transform(arrays)

    def transform(
        self, frames: Clips, layer: int = -1, *, background: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Array:
        """Embed frames, so that the similarity of two is exp(−‖z − z′‖²).

        Parameters
        ----------
        frames
            One clip, or several, which are embedded one after another.
        layer
            The layer to embed with, counted from 1 at the bottom or from -1 at the top.
        background
            One frame, for a model that removes backgrounds. By default each clip's background is estimated. A model
            that chose its own preset also knows the scenes that it was fitted on, so it takes single frames.
        groups
            As for `fit`.

        Returns
        -------
        numpy.ndarray
            ``(n, features)`` in float32, or ``(n, rows, columns, features)`` below the top layer.

        Examples
        --------
        >>> store = slowsight.open("lab")
        >>> frames = store.frames("day1.mp4").values
        >>> store.model.transform(frames, layer=2).shape[:3]
        (100, 7, 7)
        """
        depth = self._fitted.depth(layer)
        arrays = in_memory.grouped(frames, groups)
        grids = self._codes(arrays, depth, background).astype(np.float32, copy=False)
        return grids[:, 0, 0] if depth == self.n_layers_ else grids

    def score(self, clips: Clips, y: object = None, *, groups: ArrayLike | None = None) -> float:
        """Return the negative of the label-free score on clips, so that higher is better, as ``GridSearchCV`` expects.

        The score is the mean of log₂(1 + n), where n counts the unrelated frames that lie nearer to a frame than its
        partner 8 frames away does. It compares models well on tens of unrelated clips that they were not fitted on,
        and badly on a few long recordings.

        Parameters
        ----------
        clips, y, groups
            As for `fit`.

        Returns
        -------
        float
            At most 0.

        Examples
        --------
        >>> store = slowsight.open("lab")
        >>> store.model.score([store.frames(name) for name in store.clips]) <= 0
        True
        """
        model = self._fitted
        arrays = in_memory.clips_for(model, in_memory.grouped(clips, groups))
        surveyed_clips = in_memory.as_seen(in_memory.surveyed(arrays), model.resolved)
        footage = [clip.whole() for clip in surveyed_clips if not clip.survey.static]
        with self._engine() as engine:
            return -label_free_score(model.hierarchy, footage, model.plans[-1], engine)

    def kernel(self, frames_a: Clips, frames_b: Clips | None = None, *, background: ArrayLike | None = None) -> Array:
        """Return the similarity K (eq. 4) of each frame in one set to each frame in another set.

        Parameters
        ----------
        frames_a, frames_b
            The frames. By default the second set is the first.
        background
            As for `transform`.

        Returns
        -------
        numpy.ndarray
            ``(n_a, n_b)``, from 0 to 1.

        Examples
        --------
        >>> store = slowsight.open("lab")
        >>> frames = store.frames("day1.mp4").values
        >>> store.model.kernel(frames[:2]).diagonal().round(3).tolist()
        [1.0, 1.0]
        """
        codes_a = self.transform(frames_a, background=background)
        codes_b = codes_a if frames_b is None else self.transform(frames_b, background=background)
        return kernel_matrix(codes_a, codes_b)

    def responses(self, frames: Clips, layer: int = -1, *, background: ArrayLike | None = None) -> Responses:
        """Return the responses of a template layer's S units (eq. 1) and C units (eq. 2).

        Parameters
        ----------
        frames, layer, background
            As for `transform`.

        Returns
        -------
        Responses
            ``simple`` on the grid of the layer's children, and ``complex`` on the layer's grid.

        Examples
        --------
        >>> store = slowsight.open("lab")
        >>> frames = store.frames("day1.mp4").values
        >>> model = slowsight.SlowKernel("hmax", holdout=0).fit(frames)
        >>> [units.shape for units in model.responses(frames)]
        [(100, 3, 3, 128), (100, 1, 1, 128)]
        """
        depth = self._fitted.depth(layer)
        units = self._fitted.hierarchy.layers[depth - 1]
        if not isinstance(units, TemplateLayer):
            raise SettingsError(f"Layer {depth} has no S and C units. Fit with the preset 'soft' or 'hmax'.")
        child_codes = self._codes(frames, depth - 1, background)
        simple, pooled = units.responses(child_codes)
        return Responses(simple=simple, complex=pooled)

    def diagnose(self, clips: Clips) -> pd.DataFrame:
        """Check the paper's hypotheses on clips.

        Parameters
        ----------
        clips
            One clip, a list of clips, or a stack of them.

        Returns
        -------
        pandas.DataFrame
            Each layer's ``k`` and ``s`` with their standard errors: by position, by time, and against lag.

        Examples
        --------
        >>> store = slowsight.open("lab")
        >>> frames = store.frames("day1.mp4").values
        >>> list(store.model.diagnose(frames[:12]))
        ['layer', 'check', 'group', 'k', 'k_error', 's', 's_error']
        """
        model = self._fitted
        with self._engine() as engine:
            arrays = in_memory.clips_for(model, clips)
            return diagnose(model, in_memory.as_seen(in_memory.surveyed(arrays), model.resolved), engine)

    @property
    def id(self) -> str:
        """The fitted model's name, which is a hash of its content.

        Examples
        --------
        >>> len(slowsight.open("lab").model.id)
        12
        """
        return self._fitted.id

    @property
    def n_layers_(self) -> int:
        """The number of layers, which follows from the frame size.

        Examples
        --------
        >>> slowsight.open("lab").model.n_layers_
        4
        """
        return len(self._fitted.hierarchy.layers)

    @property
    def certificate_(self) -> Certificate | None:
        """What was measured on held-out footage, or None if none was held out. It prints as sentences.

        Examples
        --------
        >>> 0 < slowsight.open("lab").model.certificate_.threshold < 2
        True
        """
        return self._fitted.certificate

    @property
    def choices_(self) -> list[dict[str, Any]]:
        """What the fit chose for each setting that was ``auto``: its ``value``, the ``reason``, and the ``candidates``.

        Examples
        --------
        >>> choice = slowsight.open("lab").model.choices_[0]
        >>> choice["setting"], choice["layer"], choice["value"], choice["by"]
        ('ridge', 2, 0.1, 'default')
        """
        return [choice.model_dump(mode="json") for choice in self._fitted.choices]

    @property
    def ranks_(self) -> list[dict[str, int]]:
        """For each learned ``layer``, its ``features``, and the ``rank`` of its codes on the footage fitted on.

        Examples
        --------
        >>> slowsight.open("lab").model.ranks_[-1]
        {'layer': 4, 'features': 8, 'rank': 8}
        """
        return [dict(layer) for layer in self._fitted.ranks]

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Name the top layer's features.

        Parameters
        ----------
        input_features
            Ignored.

        Returns
        -------
        numpy.ndarray
            One name for each feature.

        Examples
        --------
        >>> slowsight.open("lab").model.get_feature_names_out()[0]
        'slowkernel0'
        """
        (features,) = self._fitted.code_shape()
        return np.array([f"slowkernel{index}" for index in range(features)], dtype=object)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file, of arrays and JSON.

        Parameters
        ----------
        path
            The file, usually ending in ``.npz``. A path that would replace footage is refused.

        Examples
        --------
        >>> slowsight.open("lab").model.save("model.npz")
        """
        from slowsight.output.outputs import model_path

        model_file.save(self._fitted, model_path(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model that `save` or `Store.export` wrote.

        Parameters
        ----------
        path
            The file.

        Returns
        -------
        SlowKernel
            The fitted model.

        Examples
        --------
        >>> store = slowsight.open("lab")
        >>> store.model.save("model.npz")
        >>> slowsight.SlowKernel.load("model.npz").id == store.model.id
        True
        """
        with local_path(path).open("rb") as file:
            return estimator_of(cls, model_file.load(file, path).model)

    @property
    def _fitted(self) -> Model:
        check_is_fitted(self)
        return self._model

    def _codes(self, frames: Clips, depth: int, background: ArrayLike | None) -> Array:
        with self._engine() as engine:
            return embed(self._fitted, frames, depth, background, engine)

    def _engine(self) -> AbstractContextManager[Engine]:
        settings = EngineSettings.parse({"workers": self.workers, "device": self.device})
        return placement.started(settings, on_progress=ProgressDisplay(bars=False))

    def _repr_html_(self) -> str:
        from slowsight.output.display.pages import render

        if self.__sklearn_is_fitted__():
            return render("model", model=self._model)
        return str(estimator_html_repr(self))

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")


def model_of(estimator: SlowKernel) -> Model:
    """Return the model of a fitted `SlowKernel`."""
    return estimator._fitted


def estimator_of(kind: type[_Kernel], model: Model) -> _Kernel:
    """Return a fitted model as an instance of `SlowKernel`, or of a subclass."""
    settings = model.settings.model_dump(mode="json")
    if not settings["layers"]:
        settings["layers"] = None  # The constructor's default, so that the estimator's repr leaves it out.
    estimator = kind(**settings)
    estimator._model = model
    return estimator
