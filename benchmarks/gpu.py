"""A GPU against all of the same machine's cores. It needs no data: speed does not depend on what frames show."""

import numpy as np
from scipy import ndimage

from benchmarks.common import best, markdown
from slowsight import SlowKernel


def gpu() -> str:
    noise = ndimage.gaussian_filter(
        np.random.default_rng(0).normal(size=(32, 512, 64, 64)).astype(np.float32), (0, 3, 2, 2)
    )
    clips, rows = (128 + 50 * noise / noise.std()).clip(0, 255).astype(np.uint8), []
    reference = SlowKernel("objects", holdout=0).fit(clips)
    expected = reference.transform(clips)
    for device in ("gpu", "cpu"):
        model = SlowKernel("objects", holdout=0, device=device)
        fitting = best(lambda model=model: model.fit(clips), 2)
        error = np.abs(reference.set_params(device=device).transform(clips) - expected).max()
        rows.append(
            [
                device,
                f"{fitting:.1f}",
                f"{len(expected) / best(lambda: reference.transform(clips)):,.0f}",
                f"{error:.0e}",
            ]
        )
    return markdown(["Device", "Fit, s", "Frames/s at 64 × 64", "Largest difference from the CPU's embedding"], rows)
