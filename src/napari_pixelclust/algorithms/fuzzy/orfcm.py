"""Outlier rejection fuzzy c-means."""

import math

from ...core.arrays import Floats
from ...numerics.memberships import Fuzziness
from ..options import DEFAULT_M, MAX_ITER, TOL, Fuzzifier, Init, MaxIter, Tol
from ..problem import Fit, Problem
from ..registry import method
from ..safeguards.collapse import without_collapse
from ..shared.iteration import converge, fuzzy_step, relocate_empty
from ..shared.search import start_centers

_MIN_LEVELS = 64


@method("Outlier rejection FCM (ORFCM)")
def orfcm(
    problem: Problem, *, m: Fuzzifier = DEFAULT_M, init: Init = "best", max_iter: MaxIter = MAX_ITER, tol: Tol = TOL
) -> Fit:
    """FCM with memberships that fall exponentially with distance, so that far pixels do not pull.

    A reconstruction, after Siddiqui, Mat Isa & Yahya (2013). Uncertain: the power 2/(m-1), against 1/(m-1), and the +1
    in the range that sets the base. Our own additions: data that is not 8-bit is scaled to 255 levels, 8-bit data
    that spans fewer than 64 is scaled to 64, or its memberships would be nearly even, and centres left without pixels
    are revived. Expect results close to k-means.
    """
    level = min(problem.samples.grey_level, problem.samples.extent / _MIN_LEVELS)
    base, samples = 1 + (problem.samples.extent / level + 1) / 256, problem.condensed.samples

    def run(centers: Floats, m: float) -> Fit:
        fuzziness = Fuzziness(m, decay=2 / (m - 1) * math.log(base) / level)

        def step() -> float:
            relocate_empty(samples, centers)
            return fuzzy_step(samples, centers, fuzziness)

        converged = converge(step, samples, max_iter, tol, centers)
        relocate_empty(samples, centers)
        return Fit(centers, converged, fuzziness)

    return without_collapse(samples, start_centers(problem.condensed, init), init, m, run)
