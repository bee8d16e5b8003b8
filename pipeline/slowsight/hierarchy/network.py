"""The hierarchy: layers applied in turn, a block of frames at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from slowsight.hierarchy import Array
from slowsight.hierarchy.bases import LandmarkBasis
from slowsight.hierarchy.device import HOST, Device, namespace
from slowsight.hierarchy.geometry import Window, receptive_field
from slowsight.hierarchy.layers import Features, Layer, Step


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Layers from the bottom up, and the floating-point type that they compute in.

    Weights are shared over position (Hypothesis 4.1), so it takes a patch's pixels as well as whole frames.
    """

    layers: tuple[Layer, ...]
    precision: str

    def __call__(self, pixels: Array, device: Device = HOST) -> Array:
        """Map values in [0, 255], ``(n, y, x, channel)``, to top codes, ``(n, rows, columns, features)``."""
        return device.download(self._through(self.layers, pixels, device))

    def features(self, pixels: Array, basis: LandmarkBasis, window: Window, device: Device = HOST) -> Any:
        """A basis's features over the top codes, left on the device."""
        return self._through((*self.layers, Features(basis, window)), pixels, device)

    def _through(self, parts: Sequence[Any], pixels: Array, device: Device) -> Any:
        steps = [_step(part, self.precision, device) for part in parts]
        size, blocks = max(1, device.block_pixels // (pixels.shape[1] * pixels.shape[2])), []
        for start in range(0, len(pixels), size):
            block = device.upload(np.ascontiguousarray(pixels[start : start + size]))
            xp = namespace(block)
            codes = xp.astype(block, getattr(xp, self.precision))
            for step in steps:
                codes = step(codes)
            blocks.append(codes)
        return xp.concat(blocks)

    def up_to(self, depth: int) -> "Hierarchy":
        """The lowest ``depth`` layers."""
        return replace(self, layers=self.layers[:depth])

    def under(self, layer: Layer) -> "Hierarchy":
        """These layers with one more on top."""
        return replace(self, layers=(*self.layers, layer))

    def field(self) -> Window:
        """The receptive field of the top layer."""
        return receptive_field([layer.window for layer in self.layers])


@lru_cache(maxsize=32)
def _step(part: Layer | Features, precision: str, device: Device) -> Step:
    """The layer made ready for a device, where it then stays."""
    if device is HOST and precision == "float32":
        from slowsight.hierarchy import compiled  # Numba takes a while to import.

        return compiled.compile_layer(part)
    return device.hold(part)
