"""The index of Xie & Beni (1991): the spread within clusters, over the separation of the closest two."""

import math

import numpy as np

from ..core.arrays import Floats
from .costs import Distance, all_costs, cheapest
from .distances import own_errors
from .memberships import Fuzziness, memberships
from .samples import Samples


def squared_gaps(centers: Floats) -> Floats:
    """Return the squared distance between each pair of `centers` (clusters, features)."""
    first, second = np.triu_indices(len(centers), 1)
    return own_errors(np.ascontiguousarray(centers[first].T), centers, second)


def xie_beni_ratio(spread: float, centers: Floats) -> float:
    """Divide the mean squared `spread` by the least squared gap between `centers`, which gives the index."""
    if len(centers) == 1:
        return math.nan
    separation = float(squared_gaps(centers).min())
    return spread / separation if separation else math.inf


def xie_beni(samples: Samples, centers: Floats, fuzziness: Fuzziness | None, distance: Distance | None = None) -> float:
    """Compute the index on samples, for choosing among fits. Lower is better."""
    if fuzziness:
        degrees = memberships(samples.points, centers, fuzziness, distance)
        degrees /= degrees.sum(axis=0).clip(min=1e-300)
        errors = (degrees**2 * all_costs(samples.points, centers)).sum(axis=0)
    else:
        errors = own_errors(samples.points, centers, cheapest(samples.points, centers, distance))
    return xie_beni_ratio(float(np.average(errors, weights=samples.weights)), centers)
