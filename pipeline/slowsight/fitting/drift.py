"""Whether new clips fit a model much worse than its held-out footage did."""

from collections.abc import Mapping

import numpy as np

from slowsight.engines.base import Engine
from slowsight.engines.graph import Task, shared
from slowsight.fitting.footage import Split, Starts, starts_in
from slowsight.hierarchy.kernels import GaussianUnits, distance
from slowsight.hierarchy.layers import PixelLayer, ProjectionLayer
from slowsight.hierarchy.network import Hierarchy
from slowsight.settings.layers import LayerSettings

_PAIRS = 8
_BASELINE_CLIPS = 64
_MUCH = 2.0  # Times the worst held-out clip,
_MARGIN = 0.05  # and by more than this, so that very clean footage sets no impossible standard.


def misfit(hierarchy: Hierarchy, starts: Starts) -> dict[str, float]:
    """Two ways in which a clip can suit a model badly, from a few pairs spread over it.

    Its embedding may jump within the top lag. Or its patches may lie far from all of a layer's landmarks,
    in which case their codes collapse together and only look steady.
    """
    first = starts[np.unique(np.linspace(0, len(starts) - 1, _PAIRS).astype(np.int64))]
    needed, which = np.unique(np.stack([first, first + starts.lag]), return_inverse=True)
    codes = starts.clip.frames[needed].astype(hierarchy.precision)
    figures = {}
    for number, layer in enumerate(hierarchy.layers, 1):
        if not isinstance(layer, PixelLayer):
            centres = layer.basis.centres if isinstance(layer, ProjectionLayer) else layer.templates
            figures[f"novelty{number}"] = float(1 - GaussianUnits(centres)(codes).max(axis=-1).mean())
        codes = layer(codes)
    return figures | {"unsteadiness": float(distance(*codes[which.reshape(2, -1)]).mean())}


def baseline(hierarchy: Hierarchy, top: LayerSettings, split: Split, engine: Engine) -> dict[str, float]:
    """The worst of each figure over the held-out footage."""
    layers, held_out = shared(hierarchy), starts_in(split.test + split.calibration, top)[:_BASELINE_CLIPS]
    return engine.compute(Task(_worst, *(Task(misfit, layers, starts=starts) for starts in held_out)))


def _worst(*clips: dict[str, float]) -> dict[str, float]:
    return {name: max(clip[name] for clip in clips) for name in clips[0]}


def much_worse(figures: Mapping[str, float], usual: Mapping[str, float]) -> bool:
    return any(figures[name] > max(_MUCH * worst, worst + _MARGIN) for name, worst in usual.items())
