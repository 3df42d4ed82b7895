"""Even out lighting that changes smoothly over the field, whatever the specimen.

Two nearby pixels are often of the same material, and then their ratio is that of the light. So a polynomial for the
logarithm of the light is fitted to such ratios, robustly. It needs no empty background, and no bright one.
"""

import numpy as np
from numpy.polynomial.legendre import legvander

from ...core.arrays import Array, Floats
from ...core.progress import report
from ...numerics.distances import weighted_sum
from ...runtime.kernel import kernel
from .layout import Layout

STAGE = "Evening out the light"
_DEGREE = 4
_TERMS = np.array([(y, x) for y in range(_DEGREE + 1) for x in range(_DEGREE + 1 - y)][1:]).T
_PAIRS, _MIN_PAIRS = 8000, 200
_MAX_PAIR_OFFSET = 1 / 8  # of a side, between the two pixels of a pair
_ROUNDS = 12


def correct_illumination(channels: Array, usable: Array, layout: Layout) -> None:
    """Divide `channels` (channels, ...) by their light, in place. Slices of a volume share it; frames do not."""
    linked = np.flatnonzero(layout.nearness).tolist()
    frames = [axis for axis in range(usable.ndim) if axis not in linked]
    channels, usable = channels.transpose(0, *(1 + axis for axis in frames + linked)), usable.transpose(frames + linked)
    for frame in np.ndindex(usable.shape[: len(frames)]) if linked else ():
        where = (*frame, *[None] * (3 - len(linked)))
        _correct_volume(channels[(slice(None), *where)], usable[where])


def _correct_volume(channels: Array, usable: Array) -> None:
    """Correct `channels` (channels, z, y, x) in place, by pairs of pixels within the mask `usable` (z, y, x)."""
    random, sides = np.random.default_rng(0), np.array(usable.shape[1:])[:, None]
    if not len(places := np.flatnonzero(usable)):
        return
    z, *first = np.unravel_index(random.choice(places, min(_PAIRS, 4 * len(places))), usable.shape)
    second = (
        first + np.rint(random.uniform(-_MAX_PAIR_OFFSET, _MAX_PAIR_OFFSET, (2, len(z))) * sides).astype(int)
    ).clip(0, sides - 1)
    rows, columns = (legvander(np.linspace(-1, 1, side), _DEGREE) for side in usable.shape[1:])
    here, there = (rows.T[_TERMS[0]].take(y, axis=1) * columns.T[_TERMS[1]].take(x, axis=1) for y, x in (first, second))
    paired = usable[(z, *second)] & (first != second).any(axis=0)
    for channel in channels:
        report(STAGE)
        one, other = channel[(z, *first)].astype(float), channel[(z, *second)].astype(float)
        lit = paired & (one > 0) & (other > 0)
        if np.count_nonzero(lit) >= _MIN_PAIRS:
            fitted = _robust_fit((here - there).compress(lit, axis=1), np.log(one[lit] / other[lit]))
            grid, levels = np.zeros((_DEGREE + 1, _DEGREE + 1)), np.einsum("t,tp->p", fitted, here)[lit]
            grid[tuple(_TERMS)] = fitted
            logs = np.einsum("yt,tx->yx", rows @ grid, columns.T.copy())
            logs.clip(levels.min(), levels.max(), out=logs)  # no wild guesses where nothing was measured
            with np.errstate(over="ignore"):  # a hot pixel at the limit of its dtype
                channel *= np.exp((levels.mean() - logs).astype(channel.dtype))


def _robust_fit(terms: Floats, ratios: Floats) -> Floats:
    """Fit `ratios` (pairs,) to `terms` (terms, pairs) by reweighted least squares, with Geman & McClure's weights.

    Pairs that straddle an edge so lose their say.
    """
    fitted = np.zeros(len(terms))
    for _ in range(_ROUNDS):
        residuals = np.abs(ratios - np.einsum("t,tp->p", fitted, terms))
        if not (scale := 5 * np.partition(residuals, rank := len(residuals) * 3 // 10)[rank]):
            break
        normal, target = _normal_equations(terms, ratios, 1 / (1 + (residuals / scale) ** 2) ** 2)
        ridge = 1e-3 * np.trace(normal) / len(normal) * np.eye(len(normal))
        fitted = np.linalg.solve(normal + ridge, target)
    return fitted


@kernel
def _normal_equations(terms: Floats, ratios: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Build the weighted normal equations. BLAS would round them by its number of threads."""
    normal, target, weighted = np.empty((len(terms), len(terms))), np.empty(len(terms)), np.empty(len(weights))
    for row in range(len(terms)):
        for pair in range(len(weights)):
            weighted[pair] = weights[pair] * terms[row, pair]
        target[row] = weighted_sum(weighted, ratios)
        for column in range(row + 1):
            normal[row, column] = normal[column, row] = weighted_sum(weighted, terms[column])
    return normal, target
