"""What a method is given, and what it returns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import Floats
from ..core.memberships import Fuzziness
from ..core.samples import Samples


@dataclass(frozen=True, eq=False)
class Problem:
    """Samples to be put into `n_clusters` clusters. There are at least two samples, and at least one a cluster."""

    samples: Samples
    n_clusters: int
    seed: int = 0

    @cached_property
    def random(self) -> np.random.Generator:
        """The method's only source of chance."""
        return np.random.default_rng(self.seed)


@dataclass(frozen=True, eq=False)
class Fit:
    """Centres (clusters, features) in any order, and the method's memberships if it has any."""

    centers: Floats
    converged: bool = True
    fuzziness: Fuzziness | None = None
