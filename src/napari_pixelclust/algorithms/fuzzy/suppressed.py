"""FCM in which the nearest cluster takes membership from the others."""

from typing import Annotated

from annotated_types import Ge, Le

from ...numerics.memberships import Fuzziness
from ..options import DEFAULT_M, MAX_ITER, TOL, Fuzzifier, Init, MaxIter, Tol
from ..problem import Fit, Problem
from ..registry import method
from ..safeguards.collapse import fuzzy_fit

Keep = Annotated[float, Ge(0), Le(1), "The part of its membership that a losing cluster keeps. At 1 this is FCM."]


@method("Suppressed FCM (S-FCM)")
def sfcm(
    problem: Problem,
    *,
    m: Fuzzifier = DEFAULT_M,
    alpha: Keep = 0.5,
    init: Init = "best",
    max_iter: MaxIter = MAX_ITER,
    tol: Tol = TOL,
) -> Fit:
    """FCM in which the nearest cluster takes part of every other's membership, so it converges sooner.

    Fan, Zhen & Xie (2003). With `alpha=0` it is k-means.
    """
    return fuzzy_fit(problem, init, Fuzziness(m, losers_keep=alpha), max_iter, tol)


@method("Rival-checked FCM (RCFCM)")
def rcfcm(
    problem: Problem,
    *,
    m: Fuzzifier = DEFAULT_M,
    alpha: Keep = 0.5,
    init: Init = "best",
    max_iter: MaxIter = MAX_ITER,
    tol: Tol = TOL,
) -> Fit:
    """FCM in which the nearest cluster takes part of the second nearest's membership.

    A reconstruction, after Wei & Xie (2000). Uncertain: the default of `alpha`.
    """
    return fuzzy_fit(problem, init, Fuzziness(m, rival_keeps=alpha), max_iter, tol)
