"""The mean embeddings of windows, as the index estimates them."""

import numpy as np

from slowsight.hierarchy import Array
from slowsight.jit import jit


@jit
def means_of_runs(centres: Array, edges: Array, starts: Array, stops: Array) -> Array:
    """Return each window's mean of the centres of its frames' runs. The windows are in order."""
    means, total = np.empty((len(starts), centres.shape[1]), np.float32), np.zeros(centres.shape[1])
    ends, runs = np.array([edges[0], edges[0]]), np.zeros(2, np.int64)
    for row in range(len(starts)):
        for side, goal in enumerate((starts[row], stops[row])):  # Frames join at the stop, and leave at the start.
            while ends[side] < goal:
                run = runs[side]
                frames = min(goal, edges[run + 1]) - ends[side]
                for column in range(len(total)):
                    total[column] += (2 * side - 1) * frames * centres[run, column]
                ends[side] += frames
                runs[side] += ends[side] == edges[run + 1]
        share = 1 / (stops[row] - starts[row])
        for column in range(len(total)):
            means[row, column] = total[column] * share
    return means
