"""Outlier rejection fuzzy c-means."""

import math

from ...core.memberships import Fuzziness
from ..iteration import converge, fuzzy_step, revive
from ..options import MAX_ITER, TOL, Fuzzifier, Init, MaxIter, Tol
from ..problem import Fit, Problem
from ..registry import method
from ..search import start_centers


@method("Outlier rejection FCM (ORFCM)")
def orfcm(
    problem: Problem, *, m: Fuzzifier = 2.0, init: Init = "best", max_iter: MaxIter = MAX_ITER, tol: Tol = TOL
) -> Fit:
    """FCM with memberships that fall exponentially with distance, so that far pixels do not pull.

    A reconstruction, after Siddiqui, Mat Isa & Yahya (2013). Uncertain: the power 2/(m-1), against 1/(m-1), and the +1
    in the range that sets the base. Our own additions: data that is not 8-bit is scaled to 255 levels, and centres
    left without pixels are revived. Expect results close to k-means.
    """
    samples, centers = problem.samples, start_centers(problem, init)
    base = 1 + (samples.extent / samples.grey_level + 1) / 256
    fuzziness = Fuzziness(m, decay=2 / (m - 1) * math.log(base) / samples.grey_level)

    def step() -> float:
        revive(samples, centers)
        return fuzzy_step(samples, centers, fuzziness)

    return Fit(centers, converge(step, samples, max_iter, tol), fuzziness)
