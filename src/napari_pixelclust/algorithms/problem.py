"""What a method is given, and what it returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats, Indices
from ..core.notes import Note
from ..numerics.coreset import coreset
from ..numerics.costs import Distance
from ..numerics.memberships import Fuzziness
from ..numerics.samples import Samples
from ..pixels.neighbours.lattice import Lattice
from ..pixels.source import Pixels

_MIN_CONDENSED, _POINTS_PER_COORDINATE = 4096, 20
_MIN_REDUCTION = 3  # a coreset that is not this many times smaller does not repay its making


class Image(NamedTuple):
    """The pixels behind the samples, their lattice on request, and the way in which they were summarised."""

    pixels: Pixels
    lattice: Callable[[], Lattice]
    summarise: Callable[[Pixels], Samples]


@dataclass(frozen=True, eq=False)
class Problem:
    """Samples to be put into `n_clusters` clusters. There are at least two samples, and at least one a cluster.

    A fit that is to be exact, or to follow the path from a start of the user's, `may_condense` nothing.
    """

    samples: Samples
    n_clusters: int
    seed: int
    image: Image
    may_condense: bool = False

    @cached_property
    def random(self) -> np.random.Generator:
        """The method's only source of chance."""
        return np.random.default_rng(self.seed)

    @cached_property
    def condensed(self) -> "Problem":
        """The problem with a coreset in place of very many samples, which serves smooth fuzzy memberships as well."""
        size = max(_MIN_CONDENSED, _POINTS_PER_COORDINATE * self.n_clusters * len(self.samples.points))
        worth_it = self.may_condense and len(self.samples) > _MIN_REDUCTION * size
        return replace(self, samples=coreset(self.samples, size) if worth_it else self.samples)

    def draw_pixels(self, count: int) -> Floats:
        """Draw samples by their weight, with replacement, as rows (count, features)."""
        wheel = np.cumsum(self.samples.weights)
        chances, ids = self.random.random(count) * wheel[-1], np.empty(count, np.int64)
        order = chances.argsort()  # searches in ascending order are several times faster
        ids[order] = wheel.searchsorted(chances[order])
        return np.ascontiguousarray(self.samples.points.take(ids, axis=1).T)


@dataclass(frozen=True, eq=False)
class Fit:
    """What a method found.

    Attributes
    ----------
    centers
        (clusters, features), in any order.
    fuzziness, distance
        The method's memberships and its distance, if it has its own.
    context
        For a spatial method, the settings of its `SpatialRule`.
    pinned
        Flat positions in this image, and the clusters (from 0) that they have whatever their values.
    notes
        Sentences for the user.
    """

    centers: Floats
    converged: bool = True
    fuzziness: Fuzziness | None = None
    distance: Distance | None = None
    context: Mapping[str, float] | None = None
    pinned: tuple[Indices, Indices] | None = None
    notes: tuple[Note, ...] = ()
