"""How much each feature of a layer changes between two frames, wherever in the picture that is.

A change here needs a new version of `layers.MOTION` and of the sketch.
"""

import numpy as np

from slowsight.core.arrays import Array
from slowsight.core.jit import jit

# A position's change is noise up to this many times the change that a third of the positions stay below.
_NOISE_FACTOR = 3
_TOO_FEW_POSITIONS = 8  # With no more positions than this, noise cannot be told from change.


def changes(grids: Array, first: Array, second: Array, width: int) -> Array:
    """Return each feature's squared change between pairs of ``(position, feature)`` grids, summed over position.

    The change that most positions show is noise, and is left out. Features beyond ``width`` share the columns.
    """
    _, positions, features = grids.shape
    sums = np.zeros((len(first), -(-features // width) * width), np.float32)
    _add_changes(grids, first, second, np.empty(positions, np.float32), sums)
    folded: Array = sums.reshape(len(first), -1, width).sum(axis=1)
    return folded


@jit
def _add_changes(grids: Array, first: Array, second: Array, energies: Array, sums: Array) -> None:
    """Add each pair's changes to its row of sums. ``energies`` is room for a number at each position."""
    _, positions, features = grids.shape
    for n in range(len(first)):
        before = np.uint64(first[n])
        after = np.uint64(second[n])
        for position in range(positions):
            energy = np.float32(0)
            for feature in range(features):
                change = grids[after, position, feature] - grids[before, position, feature]
                energy += change * change
            energies[position] = energy
        noise = _NOISE_FACTOR * _lower_third(energies)
        for position in range(positions):
            if energies[position] > noise:
                share = np.float32(1 - noise / energies[position])
                for feature in range(features):
                    change = grids[after, position, feature] - grids[before, position, feature]
                    sums[n, feature] += share * change * change


@jit
def _lower_third(values: Array) -> float:
    """Return the value that a third of the values lie below, or 0 if there are too few to tell."""
    if len(values) <= _TOO_FEW_POSITIONS:
        return 0.0
    least = np.inf
    for candidate in range(len(values)):
        value = values[candidate]
        if value < least:
            below = 0
            for n in range(len(values)):
                below += values[n] <= value
            if 3 * below > len(values):
                least = value
    return least
