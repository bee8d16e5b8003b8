"""The hierarchy: layers applied in turn, a cache-sized block of frames at a time."""

from dataclasses import dataclass, replace

import numpy as np

from slowsight.hierarchy import Array
from slowsight.hierarchy.geometry import Window, receptive_field
from slowsight.hierarchy.layers import Layer

_BLOCK_PIXELS = 1 << 15  # Keeps the kernel values of a block's widest layer near 2 MB.


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Layers from the bottom up, and the floating-point type that they compute in.

    Weights are shared over position (Hypothesis 4.1), so it takes a patch's pixels as well as whole frames.
    """

    layers: tuple[Layer, ...]
    precision: str

    def __call__(self, pixels: Array) -> Array:
        """Map values in [0, 255], ``(n, y, x, channel)``, to top codes, ``(n, rows, columns, features)``."""
        step = max(1, _BLOCK_PIXELS // (pixels.shape[1] * pixels.shape[2]))
        return np.concatenate([self._block(pixels[i : i + step]) for i in range(0, len(pixels), step)])

    def _block(self, pixels: Array) -> Array:
        codes = pixels.astype(self.precision)
        for layer in self.layers:
            codes = layer(codes)
        return codes

    def up_to(self, depth: int) -> "Hierarchy":
        """The lowest ``depth`` layers."""
        return replace(self, layers=self.layers[:depth])

    def under(self, layer: Layer) -> "Hierarchy":
        """These layers with one more on top."""
        return replace(self, layers=(*self.layers, layer))

    def field(self, *above: Window) -> Window:
        """The receptive field of the top layer, or of the last of some further windows."""
        return receptive_field([*(layer.window for layer in self.layers), *above])
