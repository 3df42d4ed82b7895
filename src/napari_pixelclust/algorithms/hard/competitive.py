"""Competitive learning."""

import math
from typing import Annotated

import numpy as np
from annotated_types import Gt, Le

from ...core.arrays import Floats, Indices
from ...core.progress import report
from ...numerics.distances import squared_distances
from ...runtime.kernel import kernel
from ..options import MAX_ITER, TOL, MaxIter, Refine, Tol
from ..problem import Fit, Problem
from ..registry import method
from ..shared.iteration import STAGE
from ..shared.search import polish, search_coreset, try_swaps

Rate = Annotated[float, Gt(0), Le(1), "The fraction of the way that a winning unit moves towards a pixel."]
_DRAWS_PER_CALL = 1 << 14


@method("Competitive learning")
def competitive(
    problem: Problem, *, rate: Rate = 0.015, refine: Refine = True, max_iter: MaxIter = MAX_ITER, tol: Tol = TOL
) -> Fit:
    """Pixels are drawn one by one and pull the nearest unit towards them. Units divide until there are enough.

    A reconstruction, after Uchiyama & Arbib (1994). Uncertain: all constants. Our own additions: when a unit has won
    often enough, the one that divides is that with the largest summed error, since counting wins alone divides the
    background again and again; for many clusters the number of draws is capped; and `refine` begins with the swaps
    of `coremeans`, since a rare stain is drawn too seldom to win a unit.
    """
    samples, count = problem.samples, problem.n_clusters
    wins_to_divide = min(math.ceil(400 * math.sqrt(count)), 1600)
    draws = wins_to_divide * min(max(2 * count - 3, 1) * (count + 7), 10 * count)
    units, wins, errors, grown = np.tile(samples.mean[:, None], count), np.zeros(count, np.int64), np.zeros(count), 1
    while draws > 0 or grown < count:
        report(STAGE)
        drawn = problem.draw_pixels(_DRAWS_PER_CALL)
        grown, draws = _learn(drawn, units, grown, wins, errors, rate, wins_to_divide), draws - _DRAWS_PER_CALL
    centers = try_swaps(problem, search_coreset(problem), units.T.copy()) if refine else units.T.copy()
    return polish(samples, centers, refine, max_iter, tol)


@kernel
def _learn(
    drawn: Floats, units: Floats, grown: int, wins: Indices, errors: Floats, rate: float, wins_to_divide: int
) -> int:
    """Train the `units` (features, clusters) in place on the `drawn` pixels (n, features).

    `grown` units are in use at first. Returns how many are in use afterwards.
    """
    squares = np.empty(len(wins))
    bits = squares.view(np.uint64)  # in the same order, and their minimum vectorises
    for pixel in drawn:
        squared_distances(units, 0, pixel, squares[:grown])
        winner, least = 0, bits[0]
        for unit in range(grown):
            least = min(least, bits[unit])
        while bits[winner] != least:
            winner += 1
        for feature in range(len(pixel)):
            units[feature, winner] += rate * (pixel[feature] - units[feature, winner])
        wins[winner] += 1
        errors[winner] += squares[winner]
        if grown < len(wins) and wins[winner] >= wins_to_divide:
            parent = winner
            for unit in range(grown):
                parent = unit if errors[unit] > errors[parent] else parent
            for feature in range(len(pixel)):
                units[feature, grown] = units[feature, parent]
            for unit in range(grown):
                wins[unit], errors[unit] = 0, 0.0
            grown += 1
    return grown
