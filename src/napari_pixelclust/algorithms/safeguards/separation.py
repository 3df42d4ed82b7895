"""Which groups of pixels lie clearly apart: those with hardly any pixel in the middle third of the way to another.

Centres are (clusters, features), and distances are in feature units. A third of a distance is a ninth of its square.
"""

import numpy as np

from ...core.arrays import Array, Floats
from ...numerics.costs import all_costs
from ...numerics.distances import move_to_means, nearest, nearest_other, two_nearest, weighted_sum
from ...numerics.samples import Samples

_MAX_DOUBTFUL_SHARE = 0.1  # of a group's pixels. Each half of a Gaussian has 0.21.
_MIN_GAP = 0.1  # of the range
_MIN_GAIN = 0.02  # of the squared error
_MAX_SQUARE_ON_THE_WAY = 0.6  # of the squared gap: a sample that is farther from a group is not on the way to it
_MAX_GROUPS, _MAX_MISSES, _MEAN_SHIFT_STEPS = 32, 3, 3


def squared_spacings(centers: Floats) -> Floats:
    """Return the squared distance from each centre to the nearest other."""
    return nearest_other(centers.T.copy(), centers, np.arange(len(centers)))[1]


def well_separated(samples: Samples, centers: Floats) -> Array:
    """Tell for each centre whether the samples nearest to it lie clearly apart from the rest."""
    (labels, errors, others, seconds), count = two_nearest(samples.points, centers), len(centers)
    between = samples.weights * (seconds - errors < all_costs(centers.T.copy(), centers)[labels, others] / 3)
    doubtful = np.bincount(labels, between, count) + np.bincount(others, between, count)
    return np.asarray(_is_clear(doubtful, np.bincount(labels, samples.weights, count)))


def lost_classes(samples: Samples, start: Floats, end: Floats) -> Array:
    """Mark the well-separated centres of `start` for which `end` has none within a third of the way to the next."""
    left = nearest(start.T.copy(), end)[1] > squared_spacings(start) / 9
    return np.asarray(left & well_separated(samples, start) if left.any() else left)


def class_spread(samples: Samples, centers: Floats) -> float:
    """Bound the noise by the widest cluster's RMS error.

    The bound is infinite unless most clusters lie apart, which slices of noise do not.
    """
    if len(centers) == 1 or well_separated(samples, centers).mean() <= 0.5:
        return np.inf
    labels, errors = nearest(samples.points, centers)
    sizes = np.bincount(labels, samples.weights)
    return float(np.sqrt((np.bincount(labels, samples.weights * errors)[sizes > 0] / sizes[sizes > 0]).max()))


def remote_groups(samples: Samples, centers: Floats, min_gap: float = 0.0) -> tuple[Floats, float]:
    """Find the groups that lie apart and far from every centre, however rare they are.

    Returns their means (groups, features) and their total number of pixels. `min_gap` is the least distance from a
    centre.
    """
    errors = nearest(samples.points, centers)[1]
    min_square = max(min_gap, _MIN_GAP * samples.extent) ** 2
    min_gain = _MIN_GAIN * weighted_sum(samples.weights, errors)
    outer = np.flatnonzero(errors > min_square / 9)  # no other sample is even in a middle third
    points, weights, errors = samples.points.take(outer, axis=1), samples.weights[outer], errors[outer]
    untried, known, pixels, misses = errors > min_square, centers, 0.0, 0
    while misses < _MAX_MISSES and len(known) - len(centers) < _MAX_GROUPS:
        if weighted_sum(weights, errors * untried) <= min_gain:
            break
        farthest = (errors * untried).argmax()
        mean = points.T[[farthest]]
        squares = all_costs(points, mean)[0]
        for _ in range(_MEAN_SHIFT_STEPS):
            move_to_means(points, weights * (squares < errors / 9), np.zeros(len(weights), np.int64), mean)
            squares = all_costs(points, mean)[0]
        members = squares < errors / 4
        gap, size = all_costs(mean.T.copy(), known).min(), weights[members].sum()
        between = (np.abs(errors - squares) < gap / 3) & (squares < gap * _MAX_SQUARE_ON_THE_WAY)
        gain = weighted_sum(weights, (errors - squares) * members)
        if gap > min_square and gain > min_gain and _is_clear(weights[between].sum(), size):
            known, errors, pixels, misses = np.vstack([known, mean]), np.minimum(errors, squares), pixels + size, 0
            min_gain -= _MIN_GAIN * gain
        else:
            misses += 1
        untried &= ~members & (errors > min_square)
        untried[farthest] = False
    return known[len(centers) :], pixels


def with_remote_groups(samples: Samples, centers: Floats, min_gap: float = 0.0) -> Floats:
    """Return the centres, and one more for each of `remote_groups`."""
    return np.vstack([centers, remote_groups(samples, centers, min_gap)[0]])


def _is_clear(doubtful: Array | float, size: Array | float) -> Array | bool:
    """Tell whether few pixels lie between a group and its neighbours, for its `size`.

    Half of the pixels between two groups count against each. One more does, since a handful proves nothing.
    """
    return doubtful / 2 + 1 < _MAX_DOUBTFUL_SHARE * size
