"""What a method is given, and what it returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats, Indices
from ..core.costs import Distance
from ..core.memberships import Fuzziness
from ..core.samples import Samples
from ..pixels.lattice import Lattice
from ..pixels.source import Pixels


class Image(NamedTuple):
    """The pixels behind the samples, their lattice on request, and the way in which they were summarised."""

    pixels: Pixels
    lattice: Callable[[], Lattice]
    summarise: Callable[[Pixels], Samples]


@dataclass(frozen=True, eq=False)
class Problem:
    """Samples to be put into `n_clusters` clusters. There are at least two samples, and at least one a cluster."""

    samples: Samples
    n_clusters: int
    seed: int
    image: Image

    @cached_property
    def random(self) -> np.random.Generator:
        """The method's only source of chance."""
        return np.random.default_rng(self.seed)

    def draw_pixels(self, count: int) -> Floats:
        """(count, features): samples drawn by their weight, with replacement."""
        wheel = np.cumsum(self.samples.weights)
        return np.asarray(self.samples.points.T[wheel.searchsorted(self.random.random(count) * wheel[-1])])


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
    notes: tuple[str, ...] = ()
