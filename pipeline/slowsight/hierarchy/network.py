"""The hierarchy: layers applied in turn, a block of frames at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

from slowsight.core.arrays import Array
from slowsight.core.logs import log
from slowsight.hierarchy.bases import LandmarkBasis
from slowsight.hierarchy.device import HOST, Device, namespace
from slowsight.hierarchy.geometry import Window, receptive_field
from slowsight.hierarchy.layers import BasisFeatures, Layer, Step


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Layers from the bottom up, and the floating-point type that they compute in.

    Weights are shared over position (Hypothesis 4.1), so it takes a patch's pixels as well as whole frames.
    """

    layers: tuple[Layer, ...]
    precision: str

    def __call__(self, pixels: Array, device: Device = HOST) -> Array:
        """Map values in [0, 255], ``(n, y, x, channel)``, to top codes, ``(n, rows, columns, features)``.

        The values may be on the device already.
        """
        return device.download(self._apply(self.layers, pixels, device))

    def features(self, pixels: Array, basis: LandmarkBasis, window: Window, device: Device = HOST) -> Any:
        """Return a basis's features over the top codes, left on the device."""
        return self._apply((*self.layers, BasisFeatures(basis, window)), pixels, device)

    def _apply(self, parts: Sequence[Layer | BasisFeatures], pixels: Array, device: Device) -> Any:
        steps = [_step(part, self.precision, device) for part in parts]
        frames, height, width, _ = pixels.shape
        block_frames = max(1, device.block_pixels // (height * width))
        blocks = []
        for start in range(0, frames, block_frames):
            stop = min(start + block_frames, frames)
            block = device.array(pixels[start:stop, ...])
            xp = namespace(block)
            codes = xp.astype(block, getattr(xp, self.precision))
            for step in steps:
                codes = step(codes)
            blocks.append(codes)
        return xp.concat(blocks)

    def up_to(self, depth: int) -> "Hierarchy":
        """Return the lowest ``depth`` layers."""
        return replace(self, layers=self.layers[:depth])

    def with_layer(self, layer: Layer) -> "Hierarchy":
        """Return these layers with one more on top."""
        return replace(self, layers=(*self.layers, layer))

    def field(self) -> Window:
        """Return the receptive field of the top layer."""
        return receptive_field([layer.window for layer in self.layers])


@lru_cache(maxsize=32)
def _step(part: Layer | BasisFeatures, precision: str, device: Device) -> Step:
    """Return the layer made ready for a device, where it then stays."""
    if device is HOST and precision == "float32":
        return _Compiled(part)
    return device.hold(part)


class _Compiled:
    """A layer's compiled form, or the plain layer if compiling fails.

    `simd.py` writes LLVM code through Numba's internals, which another processor or release of Numba may reject.
    """

    def __init__(self, part: Layer | BasisFeatures) -> None:
        self._part = part
        self._step: Step | None = None

    def __call__(self, below: Array) -> Array:
        try:
            if self._step is None:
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
