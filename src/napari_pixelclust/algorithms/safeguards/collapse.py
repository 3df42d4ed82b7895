"""Keep a fuzzy iteration from undoing a good start.

Every pixel pulls on every centre. Among many features, or next to a far larger class, the distant pixels outpull a
centre's own, so centres run together or leave a class. A lower fuzzifier weakens the distant pulls.
"""

from collections.abc import Callable
from dataclasses import replace

from ...core.arrays import Floats
from ...core.notes import info, warning
from ...numerics.memberships import Fuzziness
from ...numerics.samples import Samples
from ..options import DEFAULT_M, is_best
from ..problem import Fit, Problem
from ..shared.iteration import fuzzy_means
from ..shared.search import start_centers
from .separation import lost_classes, squared_spacings

_LOWER_FUZZIFIERS = (1.5, 1.25, 1.1)
_MIN_SPACING = 0.25  # of that of the closest two centres at the start; nearer ones have run together


def without_collapse(
    samples: Samples, start: Floats, init: object, m: float, run: Callable[[Floats, float], Fit]
) -> Fit:
    """Call ``run(centers, m)`` on a copy of `start`, and again with a lower `m` if the centres collapse.

    `start` is (clusters, features). Only the default `m` is lowered, and only from the best start.
    """
    if not is_best(init):
        return run(start.copy(), m)
    fits: dict[tuple[bool, bool], tuple[float, Fit]] = {}  # the first with each kind of fault
    for tried in (m, *_LOWER_FUZZIFIERS) if m == DEFAULT_M else (m,):
        fit = run(start.copy(), tried)
        together = squared_spacings(fit.centers).min() < squared_spacings(start).min() * _MIN_SPACING**2
        faults = bool(lost_classes(samples, start, fit.centers).any()), bool(together)
        fits.setdefault(faults, (tried, fit))
        if not any(faults):
            break
    used, fit = fits[min(fits)]
    notes = (
        [info("fuzzifier_lowered", f"At m = {m:g} centres ran together or left a class, so m = {used:g} was used.")]
        if used != m
        else []
    )
    if any(min(fits)):
        notes.append(
            warning(
                "centers_collapsed",
                f"Centres ran together or left a class. Lower {'n_clusters' if m == DEFAULT_M else 'm'}.",
            )
        )
    return replace(fit, notes=(*fit.notes, *notes))


def fuzzy_fit(problem: Problem, init: object, fuzziness: Fuzziness, max_iter: int, tol: float) -> Fit:
    """Run fuzzy c-means with these memberships, guarded against collapse."""
    problem = problem.condensed

    def run(centers: Floats, m: float) -> Fit:
        own = fuzziness._replace(m=m)
        return Fit(centers, fuzzy_means(problem.samples, centers, own, max_iter, tol), own)

    return without_collapse(problem.samples, start_centers(problem, init), init, fuzziness.m, run)
