"""Options that several methods share."""

from typing import Annotated, Literal

from annotated_types import Ge, Gt, Le, Lt
from numpy.typing import ArrayLike

MAX_ITER = 300
TOL = 1e-6
DEFAULT_M = 2.0

Init = Annotated[
    Literal["best", "spread", "random", "k-means++"] | ArrayLike,
    "Where the centres start. 'best' is the automatic method's answer; 'spread' spaces them evenly over the range; "
    "'random' draws pixels; 'k-means++' draws pixels that lie far apart.",
]
MaxIter = Annotated[int, Ge(1), Le(1_000_000_000), "The most iterations to run."]
Tol = Annotated[float, Ge(0), "Stop when no centre moves by more than this fraction of the data's range."]
Fuzzifier = Annotated[
    float, Gt(1), Le(100), "The fuzzifier: near 1 memberships are crisp, and higher values blend them."
]
Alpha = Annotated[
    float, Gt(0), Lt(1 / 3), "Clusters are balanced when the least fitness is this fraction of the greatest."
]
Refine = Annotated[bool, "Polish the best centres found until they converge. Turn it off to see the search alone."]
Population = Annotated[int, Ge(2), Le(10_000), "The number of candidate solutions that search together."]
Generations = Annotated[int, Ge(1), Le(1_000_000), "How many times the candidates are updated."]
Beta = Annotated[
    float, Ge(0), Le(100), "The penalty for each neighbour with another label. More gives smoother labels."
]
Elongation = Annotated[float, Ge(1), Le(1000), "The most that a cluster's longest axis may be over its shortest."]
Distinct = Annotated[bool, "Keep the clusters apart: a centre that drifts onto another goes back to its start."]
MinShare = Annotated[float, Ge(0), Le(1), "A cluster with less than this fraction of the pixels is dropped."]
KeepRare = Annotated[bool, "A group of pixels that lies clearly apart from the rest has a cluster, even if it is rare."]


def is_best(init: object) -> bool:
    """Tell whether a method's `init`, which may be an array, is the default."""
    return isinstance(init, str) and init == "best"
