"""FCM under an Lp norm."""

import math
from typing import Annotated

from annotated_types import Ge, Le

from ...core.arrays import Floats
from ...numerics.costs import Distance
from ...numerics.memberships import Fuzziness
from ..options import DEFAULT_M, MAX_ITER, TOL, Fuzzifier, Init, MaxIter, Tol
from ..problem import Fit, Problem
from ..registry import method
from ..safeguards.collapse import without_collapse
from ..shared.ellipsoids import fuzzy_weights
from ..shared.iteration import converge
from ..shared.medians import Medians
from ..shared.search import start_centers

Power = Annotated[float, Ge(1), Le(8), "The power of each feature's difference: 1 gives medians, and 2 gives FCM."]


@method("Lp-norm FCM")
def lp_fcm(
    problem: Problem,
    *,
    m: Fuzzifier = DEFAULT_M,
    p: Power = 1.0,
    init: Init = "best",
    max_iter: MaxIter = MAX_ITER,
    tol: Tol = TOL,
) -> Fit:
    """FCM with another power of the differences. At the default of 1, centres are fuzzy medians that resist outliers.

    Hathaway, Bezdek & Hu (2000), in the textbook form. Labels and memberships follow the same distance.
    """
    samples, start = problem.condensed.samples, start_centers(problem.condensed, init)
    medians, distance = Medians(samples, p), Distance.scaled(start, 2.0 ** -math.frexp(samples.extent)[1], p)

    def run(centers: Floats, m: float) -> Fit:
        def step() -> float:
            return medians.move(centers, fuzzy_weights(samples, centers, Fuzziness(m), distance))

        return Fit(centers, converge(step, samples, max_iter, tol), Fuzziness(m), distance)

    return without_collapse(samples, start, init, m, run)
