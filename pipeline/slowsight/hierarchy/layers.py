"""The three kinds of layer. Each maps a grid below to a grid of codes, already multiplied by √λ."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from slowsight.hierarchy import Array
from slowsight.hierarchy.bases import Basis, LandmarkBasis
from slowsight.hierarchy.device import namespace
from slowsight.hierarchy.geometry import Window
from slowsight.hierarchy.kernels import GaussianUnits, squared_norm


@dataclass(frozen=True)
class ContrastEncoding:
    """A grey or colour patch as a unit vector, with most of its brightness and contrast taken out. Ours.

    For P values x in [−1, 1] and y = x − mean_removal·mean(x), it is (y/√P, contrast_floor), normalised.
    """

    mean_removal: float
    contrast_floor: float

    def __call__(self, patches: Array) -> Array:
        """Map values in [0, 255], ``(n, P)``, to ``(n, P + 1)``."""
        xp, x = namespace(patches), patches / 127.5 - 1
        mean = xp.mean(x, axis=1, keepdims=True)
        y = (x - self.mean_removal * mean) / math.sqrt(patches.shape[1])
        vectors = xp.concat([y, xp.full_like(mean, self.contrast_floor)], axis=1)
        unit: Array = vectors / xp.sqrt(squared_norm(vectors))[:, None]
        return unit


@dataclass(frozen=True)
class BinaryEncoding:
    """A patch as ±1 (Hypothesis 2.1), scaled so that the inner product is eq. 5."""

    level: float

    def __call__(self, patches: Array) -> Array:
        """Map values in [0, 255], ``(n, P)``, to ``(n, P)``."""
        signs: Array = 2 * namespace(patches).astype(patches > self.level, patches.dtype) - 1
        return signs / math.sqrt(patches.shape[1])


@dataclass(frozen=True)
class PixelLayer:
    """Layer 1: eq. 4 with Π = I over one child, the pixel patch.

    The child's kernel is K̃ = (1 + K)/2 for the inner product K of encoded patches. K itself reaches −1, and
    the bounds of section 4 need a kernel that is never negative. K̃ halves every squared distance.
    """

    window: Window
    encoding: ContrastEncoding | BinaryEncoding
    sharpness: float = 1.0

    def __call__(self, pixels: Array) -> Array:
        return _by_patch(self.encoding, self.window.gather(pixels)) * math.sqrt(self.sharpness / 2)


@dataclass(frozen=True, eq=False)
class ProjectionLayer:
    """Eq. 4 with a learned Π: ``weights`` takes the basis's features to Πφ."""

    window: Window
    basis: Basis
    weights: Array
    sharpness: float = 1.0

    def __call__(self, codes: Array) -> Array:
        features = self.basis.features(codes, self.window)
        return _by_patch(lambda x: x @ self.weights, features) * math.sqrt(self.sharpness)


@dataclass(frozen=True, eq=False)
class TemplateLayer:
    """S units tuned to templates (eq. 1) and C units that pool them.

    Mean pooling is the soft model (Definition 3.1). Max pooling is eq. 2, which is not of the form of eq. 4.
    """

    window: Window
    templates: Array
    pooling: Literal["mean", "max"]
    sharpness: float = 1.0

    @cached_property
    def _units(self) -> GaussianUnits:
        return GaussianUnits(self.templates)

    def responses(self, codes: Array) -> tuple[Array, Array]:
        """The S units' responses on the children's grid, and the C units' on this layer's."""
        simple = self._units(codes)
        pool = getattr(namespace(codes), self.pooling)
        return simple, pool(self.window.gather(simple), axis=3)

    def __call__(self, codes: Array) -> Array:
        return self.responses(codes)[1] * math.sqrt(self.sharpness / self.templates.shape[0])


Layer = PixelLayer | ProjectionLayer | TemplateLayer
Step = Callable[[Array], Array]  # A layer made ready to run.


@dataclass(frozen=True)
class Features:
    """The lower half of a layer that is still to be learned: its basis, without Π."""

    basis: LandmarkBasis
    window: Window

    def __call__(self, codes: Array) -> Array:
        return self.basis.features(codes, self.window)


def _by_patch(function: Callable[[Array], Array], grid: Array) -> Array:
    """Apply a function of rows to all that each patch of a grid, ``(n, rows, columns, ...)``, holds."""
    xp, patches = namespace(grid), grid.shape[:3]
    result: Array = xp.reshape(function(xp.reshape(grid, (math.prod(patches), -1))), (*patches, -1))
    return result
