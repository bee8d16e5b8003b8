"""The hierarchy: layers applied in turn, a block of frames at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

import numpy as np

from slowsight.hierarchy import Array
from slowsight.hierarchy.bases import LandmarkBasis
from slowsight.hierarchy.device import HOST, Device, namespace
from slowsight.hierarchy.geometry import Window, receptive_field
from slowsight.hierarchy.layers import Features, Layer, Step
from slowsight.logs import log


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
    return _Compiled(part) if device is HOST and precision == "float32" else device.hold(part)


class _Compiled:
    """A layer's compiled twin, or the layer itself if that cannot be compiled here."""

    def __init__(self, part: Layer | Features) -> None:
        self._part = part
        self._step: Step | None = None

    def __call__(self, below: Array) -> Array:
        try:
            if not self._step:
                from slowsight.hierarchy import compiled  # Numba takes a while to import.

                self._step = compiled.compile_layer(self._part)
            return self._step(below)
        except MemoryError:
            raise
        except Exception as error:  # Numba and LLVM have errors of their own.
            codes = self._part(below)  # If the input is at fault, this raises too.
            self._step = self._part
            _warn_once(type(error).__name__)
            return codes


@cache
def _warn_once(cause: str) -> None:
    log.warning("The layers cannot be compiled here (%s), so the slower, plain ones are used.", cause)
