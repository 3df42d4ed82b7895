"""The default method."""

from typing import Annotated, Literal

from annotated_types import Ge, Le
from numpy.typing import ArrayLike

from ..options import MAX_ITER, TOL, MaxIter, Tol, is_best
from ..problem import Fit, Problem
from ..registry import method
from ..shared.search import DEFAULT_STARTS, best_fit
from ..shared.seeding import seed_centers

Starts = Annotated[int, Ge(1), Le(10_000), "The number of k-means++ starts, for more than one feature."]
Rival = Annotated[
    Literal["best", "spread", "random", "k-means++"] | ArrayLike,
    "A further start that competes with the search. 'best' adds none.",
]


@method("Automatic clustering")
def auto(
    problem: Problem,
    *,
    init: Rival = "best",
    n_init: Starts = DEFAULT_STARTS,
    max_iter: MaxIter = MAX_ITER,
    tol: Tol = TOL,
) -> Fit:
    """The lowest squared error: exact for one feature, the best of many starts and swaps for more.

    For one feature this is the dynamic programme of Fisher (1958) and Wang & Song (2011), whose thresholds are those
    of multi-level Otsu; no option changes it. For more, k-means++ starts and centre swaps are tried on a coreset, and
    the best few are polished by k-means.
    """
    rival = None if is_best(init) else seed_centers(problem, init)
    return best_fit(problem, n_init, max_iter, tol, rival)
