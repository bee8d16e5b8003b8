"""The three kinds of layer. Each maps a grid below to a grid of codes, already multiplied by √λ."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from slowsight.hierarchy import Array
from slowsight.hierarchy.bases import Basis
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
        size = patches.shape[1]
        centring = (np.eye(size, size + 1) - self.mean_removal / size) / (127.5 * math.sqrt(size))
        vectors: Array = (patches - 127.5) @ centring.astype(patches.dtype)
        vectors[:, -1] = self.contrast_floor
        vectors /= np.sqrt(squared_norm(vectors))[:, None]
        return vectors


@dataclass(frozen=True)
class BinaryEncoding:
    """A patch as ±1 (Hypothesis 2.1), scaled so that the inner product is eq. 5."""

    level: float

    def __call__(self, patches: Array) -> Array:
        """Map values in [0, 255], ``(n, P)``, to ``(n, P)``."""
        unit = patches.dtype.type(1 / math.sqrt(patches.shape[1]))
        signs: Array = np.where(patches > self.level, unit, -unit)
        return signs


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
        patches = self.window.gather(pixels)
        vectors = self.encoding(patches.reshape(math.prod(patches.shape[:3]), -1))
        vectors *= math.sqrt(self.sharpness / 2)
        return vectors.reshape(*patches.shape[:3], -1)


@dataclass(frozen=True, eq=False)
class ProjectionLayer:
    """Eq. 4 with a learned Π: ``weights`` takes the basis's features to Πφ."""

    window: Window
    basis: Basis
    weights: Array
    sharpness: float = 1.0

    def __call__(self, codes: Array) -> Array:
        features = self.basis.features(codes, self.window)
        projected: Array = features.reshape(-1, len(self.weights)) @ self.weights
        projected *= math.sqrt(self.sharpness)
        return projected.reshape(*features.shape[:3], -1)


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
        afferents = self.window.gather(simple)
        return simple, afferents.max(axis=3) if self.pooling == "max" else afferents.mean(axis=3)

    def __call__(self, codes: Array) -> Array:
        return self.responses(codes)[1] * math.sqrt(self.sharpness / len(self.templates))


Layer = PixelLayer | ProjectionLayer | TemplateLayer
