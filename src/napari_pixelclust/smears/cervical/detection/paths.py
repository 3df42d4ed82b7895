"""Distances along paths that pay for each change of colour that they cross."""

import numpy as np

from ....core.arrays import Array
from ....runtime.kernel import kernel

_ROUNDS = 3  # each follows a path around one more bend


# SciPy's Dijkstra and scikit-image's MCP take 2 to 6 times as long, and neither lets a cost depend on the label.
@kernel
def spread(
    labels: Array, distances: Array, colour: Array, allowed: Array, own: Array, toll: float, loyalty: float
) -> None:
    """Give each allowed pixel its least distance from the labelled ones, and that label.

    A step also costs `toll`, and `loyalty` times the difference from the label's `own` colour.
    """
    height, width = labels.shape
    for sweep in range(2 * _ROUNDS):
        way = 1 - 2 * (sweep % 2)
        for y in range(height) if way > 0 else range(height - 1, -1, -1):
            for x in range(width) if way > 0 else range(width - 1, -1, -1):
                if not allowed[y, x]:
                    continue
                for down, across, length in ((0, 1, 1.0), (1, 0, 1.0), (1, 1, 1.414), (1, -1, 1.414)):
                    v, u = y - way * down, x - way * across
                    if 0 <= v < height and 0 <= u < width and distances[v, u] + toll * length < distances[y, x]:
                        change = unlike = np.float32(0)
                        for channel in range(3):
                            change += abs(colour[y, x, channel] - colour[v, u, channel])
                            unlike += abs(colour[y, x, channel] - own[labels[v, u], channel])
                        distance = distances[v, u] + change / 3 + length * (toll + loyalty * unlike / 3)
                        if distance < distances[y, x]:
                            distances[y, x], labels[y, x] = distance, labels[v, u]


def distances_from(sources: Array, colour: Array) -> Array:
    """Return each pixel's geodesic distance from the mask `sources`, or infinity if that is empty.

    `colour` is (rows, columns, 3).
    """
    distances = np.where(sources, np.float32(0), np.float32(np.inf))
    spread(np.zeros(sources.shape, np.int32), distances, colour, np.ones(sources.shape, bool), colour[0], 1e-4, 0.0)
    return distances
