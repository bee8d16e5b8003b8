"""A GPU against the same machine's cores, on generated frames: speed does not depend on what frames show."""

import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import ndimage

from slowsight.engines import gpu
from slowsight.engines.preflight import no_gpu
from slowsight.estimator.kernel import SlowKernel
from slowsight.hierarchy import Array

_CLIPS, _CLIP_FRAMES, _SIDE = 16, 128, 32
_SETTINGS: dict[str, Any] = {"holdout": 0, "pairs": 4000}
_TIMED_SECONDS, _MOST_FRAMES = 1.0, 1 << 19
_TOLERANCE = 1e-3


def check_gpu() -> dict[str, Any]:
    """Return how far the GPU's results are from the CPU's, and how fast each is, with transfers included."""
    if reason := gpu.absence():
        raise no_gpu(reason)
    noise = np.random.default_rng(0).normal(size=(_CLIPS, _CLIP_FRAMES, _SIDE, _SIDE))
    noise = ndimage.gaussian_filter(noise, (0, 3, 2, 2))
    clips = (128 + 50 * noise / noise.std()).clip(0, 255).astype(np.uint8)
    frames, model = np.concatenate(clips), SlowKernel("objects", **_SETTINGS).fit(clips)
    codes, kernels, rates = [], [], {}
    for device in ("cpu", "gpu"):
        codes.append(model.set_params(device=device).transform(frames[::8]))
        rates[device] = _rate(model.transform, frames)
        exact = SlowKernel("objects", precision="float64", device=device, **_SETTINGS).fit(clips[..., :16, :16])
        kernels.append(exact.kernel(frames[::8, :16, :16]))
    differences = {
        "embedding": float(np.abs(np.subtract(*codes)).max()),
        "fit": float(np.abs(np.subtract(*kernels)).max()),
    }
    return {
        "agrees": all(difference <= _TOLERANCE for difference in differences.values()),
        "differences": differences,
        "tolerance": _TOLERANCE,
        "frames_per_second": rates,
    }


def _rate(embed: Callable[[Array], object], frames: Array) -> float:
    """Take more frames until that lasts long enough to time."""
    while (seconds := _seconds(lambda: embed(frames))) < _TIMED_SECONDS and len(frames) < _MOST_FRAMES:  # noqa: B023
        frames = np.concatenate([frames] * 4)
    return len(frames) / seconds


def _seconds(call: Callable[[], object]) -> float:
    return min(timeit.repeat(call, number=1, repeat=2))
