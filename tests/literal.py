"""The paper as written: eqs 3–5 and Proposition 5.2, by recursion over patches, sharing no code with the package."""

import itertools
import math
from functools import cache

import numpy as np


class Paper:
    """Kernels on disks of binary images. A patch is its layer and centre; an image is its index in ``images``."""

    def __init__(self, images, first_sharpness):
        self.images = images
        self.radius = {1: 2.0}
        self.spacing = {1: 2}
        self.sharpness = {1: first_sharpness}
        self.projection = {}
        self.kernel, self.children, self.pixels = cache(self._kernel), cache(self._children), cache(self._pixels)

    def centres(self, layer):
        """Patches evenly spread over the image, row by row."""
        margin = 1.5 + sum(self.spacing[below] for below in range(1, layer))
        axis = np.arange(margin, self.images.shape[1] - margin - 0.5, self.spacing[layer]).tolist()
        return list(itertools.product(axis, axis))

    def _children(self, layer, centre):
        """The disks of the layer below that this one includes."""
        reach = self.radius[layer] - self.radius[layer - 1] + 1e-9
        return [child for child in self.centres(layer - 1) if math.dist(child, centre) <= reach]

    def _pixels(self, image, centre):
        y, x = np.indices(self.images.shape[1:])
        return self.images[image][np.hypot(y - centre[0], x - centre[1]) <= self.radius[1]]

    def _kernel(self, layer, f, g):
        """K between two (image, centre) patches."""
        if layer == 1:
            first, second = self.pixels(*f), self.pixels(*g)
            pixel_kernel = (1 + first @ second / len(first)) / 2  # Eq. 5, made non-negative.
            return math.exp(-self.sharpness[1] * (2 - 2 * pixel_kernel))
        pairs, coefficients = self.projection[layer]
        products = np.array([self.product(layer, pair, (f, g)) for pair in pairs])
        return math.exp(-self.sharpness[layer] * np.sum((products @ coefficients) ** 2))

    def product(self, layer, one, other):
        """⟨(f, f′), (g, g′)⟩ of Proposition 5.2."""
        ends = [[(image, child) for child in self.children(layer, centre)] for image, centre in (*one, *other)]

        def k(f, g):
            return self.kernel(layer - 1, f, g)

        return np.mean([k(f, g) + k(f_, g_) - k(f, g_) - k(f_, g) for f, f_, g, g_ in zip(*ends, strict=True)])

    def add_layer(self, layer):
        self.radius[layer] = self.radius[layer - 1] + math.sqrt(2) * self.spacing[layer - 1]
        self.spacing[layer] = 2 * self.spacing[layer - 1]

    def learn(self, layer, pairs, alpha, sharpness):
        """Proposition 5.2, from n dissimilar pairs and then n similar ones."""
        n = len(pairs) // 2
        gram = np.array([[self.product(layer, one, other) for other in pairs] for one in pairs])
        p = gram[:, :n] @ gram[:n] - alpha * gram[:, n:] @ gram[n:]
        values, vectors = np.linalg.eigh(gram)
        inverse_root = (vectors[:, values > 1e-9] / np.sqrt(values[values > 1e-9])) @ vectors[:, values > 1e-9].T
        values, u = np.linalg.eigh(inverse_root @ p @ inverse_root)
        self.projection[layer], self.sharpness[layer] = (pairs, inverse_root @ u[:, values > 1e-9]), sharpness
