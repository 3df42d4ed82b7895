"""Which groups of pixels lie clearly apart: those with hardly any pixel in the middle third of the way to another."""

import numpy as np

from ...core.arrays import Array, Floats
from ...numerics.costs import all_costs
from ...numerics.distances import move_to_means, nearest, nearest_other, two_nearest, weighted_sum
from ...numerics.samples import Samples

_DOUBT = 0.1  # of a group's pixels. Each half of a Gaussian has 0.21.
_MIN_GAP = 0.1  # of the range
_MIN_GAIN = 0.02  # of the squared error
_BESIDE = 0.6  # of the squared gap: a sample that is farther from a group is not on the way to it
_MAX_GROUPS, _MAX_MISSES, _STEPS = 32, 3, 3


def squared_spacings(centers: Floats) -> Floats:
    """From each centre to the nearest other."""
    return nearest_other(centers.T.copy(), centers, np.arange(len(centers)))[1]


def lie_apart(samples: Samples, centers: Floats) -> Array:
    """For each centre, whether the samples nearest to it do."""
    (labels, errors, others, seconds), count = two_nearest(samples.points, centers), len(centers)
    between = samples.weights * (seconds - errors < all_costs(centers.T.copy(), centers)[labels, others] / 3)
    doubtful = np.bincount(labels, between, count) + np.bincount(others, between, count)
    return np.asarray(_is_clear(doubtful, np.bincount(labels, samples.weights, count)))


def classes_left(samples: Samples, start: Floats, end: Floats) -> Array:
    """For each centre of `start`, whether it lay apart, and `end` has none within a third of the way to the next."""
    left = nearest(start.T.copy(), end)[1] > squared_spacings(start) / 9
    return np.asarray(left & lie_apart(samples, start) if left.any() else left)


def class_spread(samples: Samples, centers: Floats) -> float:
    """A bound on the noise: the widest cluster's RMS error. Infinite unless most lie apart, as cut noise does not."""
    if len(centers) == 1 or lie_apart(samples, centers).mean() <= 0.5:
        return np.inf
    labels, errors = nearest(samples.points, centers)
    sizes = np.bincount(labels, samples.weights)
    return float(np.sqrt((np.bincount(labels, samples.weights * errors)[sizes > 0] / sizes[sizes > 0]).max()))


def remote_groups(samples: Samples, centers: Floats, least_gap: float = 0.0) -> tuple[Floats, float]:
    """The means of the groups that lie apart, far from every centre, however rare; and their number of pixels."""
    errors = nearest(samples.points, centers)[1]
    least_square = max(least_gap, _MIN_GAP * samples.extent) ** 2
    least_gain = _MIN_GAIN * weighted_sum(samples.weights, errors)
    outer = np.flatnonzero(errors > least_square / 9)  # no other sample is even in a middle third
    points, weights, errors = samples.points.take(outer, axis=1), samples.weights[outer], errors[outer]
    untried, known, pixels, misses = errors > least_square, centers, 0.0, 0
    while misses < _MAX_MISSES and len(known) - len(centers) < _MAX_GROUPS:
        if weighted_sum(weights, errors * untried) <= least_gain:
            break
        farthest = (errors * untried).argmax()
        mean = points.T[[farthest]]
        squares = all_costs(points, mean)[0]
        for _ in range(_STEPS):
            move_to_means(points, weights * (squares < errors / 9), np.zeros(len(weights), np.int64), mean)
            squares = all_costs(points, mean)[0]
        members = squares < errors / 4
        gap, size = all_costs(mean.T.copy(), known).min(), weights[members].sum()
        between = (np.abs(errors - squares) < gap / 3) & (squares < gap * _BESIDE)
        gain = weighted_sum(weights, (errors - squares) * members)
        if gap > least_square and gain > least_gain and _is_clear(weights[between].sum(), size):
            known, errors, pixels, misses = np.vstack([known, mean]), np.minimum(errors, squares), pixels + size, 0
            least_gain -= _MIN_GAIN * gain
        else:
            misses += 1
        untried &= ~members & (errors > least_square)
        untried[farthest] = False
    return known[len(centers) :], pixels


def with_remote_groups(samples: Samples, centers: Floats, least_gap: float = 0.0) -> Floats:
    """The centres, and one more for each of `remote_groups`."""
    return np.vstack([centers, remote_groups(samples, centers, least_gap)[0]])


def _is_clear(doubtful: Array | float, size: Array | float) -> Array | bool:
    """Half of the pixels between two groups count against each. One more does, since a handful proves nothing."""
    return doubtful / 2 + 1 < _DOUBT * size
