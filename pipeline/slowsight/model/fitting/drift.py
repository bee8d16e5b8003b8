"""Whether new clips fit a model much worse than its held-out footage did."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from slowsight.core.arrays import Array
from slowsight.engines.graph import Task, shared
from slowsight.hierarchy.kernels import distance, squared_norm
from slowsight.hierarchy.layers import PixelLayer, ProjectionLayer
from slowsight.hierarchy.network import Hierarchy
from slowsight.model.fitting.footage import Split, Starts, starts_in
from slowsight.settings.layers import LayerSettings


@dataclass(frozen=True)
class MisfitRule:
    """When a new clip fits a model much worse than the held-out footage did."""

    # Pairs of frames that are measured in each clip.
    pairs: int = 8
    # The baseline comes from at most this many held-out clips.
    baseline_clips: int = 64
    # A figure must be more than this many times the worst held-out clip's figure.
    ratio: float = 2.0
    # It must also be higher by more than this, so that very clean footage sets no impossible standard.
    margin: float = 0.05


MISFIT = MisfitRule()


def misfit(hierarchy: Hierarchy, starts: Starts) -> dict[str, float]:
    """Measure two ways in which a clip can suit a model badly, from a few pairs spread over the clip.

    Its embedding may jump within the top lag, which is ``unsteadiness``. Or its patches may lie far from all of a
    layer's landmarks, which is that layer's ``novelty``. Their codes then collapse together and only look steady.
    """
    spread = np.linspace(0, len(starts) - 1, MISFIT.pairs).astype(np.int64)
    first_frames = starts[np.unique(spread)]
    pair_frames = np.stack([first_frames, first_frames + starts.lag])
    distinct_frames, inverse = np.unique(pair_frames, return_inverse=True)
    codes = starts.clip.frames[distinct_frames].astype(hierarchy.precision)

    figures = {}
    for number, layer in enumerate(hierarchy.layers, 1):
        if not isinstance(layer, PixelLayer):
            centres = layer.basis.centres if isinstance(layer, ProjectionLayer) else layer.templates
            figures[f"novelty{number}"] = float(1 - _nearest_responses(codes, centres).mean())
        codes = Hierarchy((layer,), hierarchy.precision)(codes)
    first, second = codes[inverse.reshape(2, -1)]
    figures["unsteadiness"] = float(distance(first, second).mean())
    return figures


def _nearest_responses(codes: Array, centres: Array) -> Array:
    """Return each code's kernel with the centre that is nearest to it."""
    origin = centres.mean(axis=0)
    rows = codes.reshape(-1, codes.shape[-1]) - origin
    centres = centres - origin
    closeness = 2 * centres @ rows.T
    closeness -= squared_norm(centres)[:, None]
    responses: Array = np.exp(np.minimum(closeness.max(axis=0) - squared_norm(rows), 0))
    return responses


def baseline(hierarchy: Hierarchy, top: LayerSettings, split: Split) -> Task[dict[str, float]]:
    """Return the task that gives the worst value of each of `misfit`'s figures over the held-out footage."""
    layers = shared(hierarchy)
    held_out = starts_in(split.test + split.calibration, top)
    misfits = [Task(misfit, layers, starts=starts) for starts in held_out[: MISFIT.baseline_clips]]
    return Task(_worst, *misfits)


def _worst(*clips: dict[str, float]) -> dict[str, float]:
    worst = {}
    for name in clips[0]:
        worst[name] = max(clip[name] for clip in clips)
    return worst


def much_worse(figures: Mapping[str, float], usual: Mapping[str, float]) -> bool:
    """Return whether any of a clip's figures is far above the model's baseline."""
    limits = {name: max(MISFIT.ratio * worst, worst + MISFIT.margin) for name, worst in usual.items()}
    return any(figures[name] > limit for name, limit in limits.items())
