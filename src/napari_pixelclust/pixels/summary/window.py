"""Choose the cells of a grid, and the window of them that is kept, from a few scattered pixels: the pilot."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array, Floats, Indices
from ...core.errors import InputError
from ...runtime.kernel import kernel, unrolled
from .distinct import hash_combine

STEPS_PER_CELL = 64  # a pixel's place in its cell is kept to 1/64 of the side
STRAY_RUN = 256  # pixels that are searched for strays together
_U = np.uint64
_WINDOW_CELLS = {1: 1 << 16, 2: 1 << 18, 3: 1 << 18}


class CellWindow(NamedTuple):
    """For each feature: ``value * scale + shift`` is a place in steps, from 0 up to `limit`.

    Values from `low` to `high`, which are repeated for a run of pixels, are surely inside.
    """

    scale: Any
    shift: Any
    limit: Any
    low: Array
    high: Array


def has_few_values(pilot: Array, max_loners: int) -> bool:
    """Tell whether so few values of the `pilot` (n, features) occur once that the image can have few more."""
    return _count_singletons(np.array(pilot.T, np.float64, order="C"), np.zeros(pilot.shape[1])) <= max_loners


def plan_window(
    pilot: Array, max_loners: int, whole_numbers: bool, may_coarsen: bool
) -> tuple[CellWindow, Floats, Indices, bool]:
    """Place a window on the finest grid with few singletons in the `pilot` (n, features).

    Also returns the cells' sides in feature units, the window's shape in cells, and whether much of the pilot is
    outside.

    Pixels that are alone in their cell foretell how many more cells the whole image fills (Good 1953). With
    `may_coarsen`, cells double in size if that brings all of the pilot into the window, as for a field with a black
    surround: strays are slow.
    """
    with np.errstate(all="ignore"):  # a wild value overflows, and then no window over it fits
        sides, corner, shape, many_strays = _plan(pilot, max_loners, whole_numbers, may_coarsen)
    single = pilot.itemsize <= 4 and all(2.0**-60 < side < 2.0**60 for side in sides.tolist())
    precision: Any = np.float32 if single else np.float64
    places = (
        unrolled(part.astype(precision))
        for part in (STEPS_PER_CELL / sides, corner * -STEPS_PER_CELL, shape * STEPS_PER_CELL)
    )
    window = CellWindow(*places, *_inner_bounds(corner * sides, (corner + shape) * sides, sides, pilot.dtype))
    return window, sides, shape, many_strays


def _inner_bounds(low: Floats, high: Floats, sides: Floats, dtype: np.dtype[Any]) -> Array:
    """Return bounds just inside the window, in the image's own dtype, in which many more pixels fit a vector."""
    if dtype.kind == "f":
        spare, most = (
            sides / STEPS_PER_CELL + 2 * np.finfo(dtype).eps * np.maximum(-low, high),
            float(np.finfo(dtype).max),
        )
        low, high, least = low + spare, high - spare, -most
    else:
        least = 0 if dtype.kind == "u" else -(256**dtype.itemsize) // 2
        high, most = high - 1 - sides // STEPS_PER_CELL, least + 256**dtype.itemsize - 1
    bounds = np.minimum(np.maximum([low, high], least), most).astype(dtype)
    return bounds[:, None].repeat(STRAY_RUN, axis=1).reshape(2, -1)


def _plan(
    pilot: Array, max_loners: int, whole_numbers: bool, may_coarsen: bool
) -> tuple[Floats, Floats, Indices, bool]:
    """Return the cells' sides, the window's first cell and its shape, and whether much of the pilot lies outside."""
    columns = np.array(pilot.T, np.float64, order="C")
    sides, max_cells = _finest_sides(columns, max_loners, 0 if whole_numbers else -1000), _WINDOW_CELLS[len(columns)]
    least, greatest = (0, 256**pilot.itemsize - 1) if pilot.dtype.kind == "u" else (-np.inf, np.inf)

    def choices() -> Iterator[tuple[Floats, Floats, Floats, bool]]:
        """Yield sides and the span to cover, best first."""
        low, high = columns.min(axis=1), columns.max(axis=1)
        for margin in (0.25, 0.1, 0):
            spare = margin * (high - low) if margin else 0
            yield sides, np.maximum(low - spare, least), np.minimum(high + spare, greatest), False
        ascending, last = np.sort(columns), columns.shape[1] - 1
        for trim in (last // 1000, last // 250):
            yield sides, ascending[:, trim], ascending[:, last - trim], False
        if may_coarsen:
            yield np.maximum(sides, 2 * sides.min()), low, high, False
            yield 2 * sides, low, high, False
        reach, median = sides * (max_cells ** (1 / len(sides)) / 2 - 2), ascending[:, last // 2]
        yield sides, median - reach, median + reach, True
        yield sides, median, median, True

    for chosen, low, high, many_strays in choices():
        corner = np.floor(low / chosen)
        shape = np.floor(high / chosen) - corner + 1
        if math.prod(shape.tolist()) <= max_cells:
            return chosen, corner, shape.astype(np.int64), many_strays
    raise InputError("The image's values are too far apart in size to be clustered. Mask its extreme pixels.")


@kernel
def _count_singletons(columns: Floats, sides: Floats) -> int:
    """Estimate how many pixels are alone in their cell. A side of 0 stands for exact values."""
    keys, seen = np.zeros(columns.shape[1], _U), np.zeros(16 * columns.shape[1], np.uint8)
    for feature in range(len(columns)):
        column, scale = columns[feature], 1 / sides[feature] if sides[feature] else 0.0
        for i in range(len(keys)):
            keys[i] = hash_combine(keys[i], np.floor(column[i] * scale) if scale else column[i])
    singletons = 0
    for key in keys:
        counter = ((key >> _U(32)) * _U(len(seen))) >> _U(32)
        singletons += int(seen[counter] == 0) - int(seen[counter] == 1)
        seen[counter] = min(seen[counter] + 1, 2)
    return singletons


@kernel
def _finest_sides(columns: Floats, max_loners: int, finest_power: int) -> Floats:
    """Find the finest cell sides that leave few singletons, by bisection.

    A level doubles the side of one feature, so that the number of cells changes gently.
    """
    n_features, largest = len(columns), 0.0
    for value in columns.reshape(-1):
        largest = abs(value) if abs(value) > largest else largest
    power, sides = min(math.frexp(largest)[1], 1000), np.empty(n_features)
    fine, coarse = max(power - 256, finest_power) * n_features - 1, power * n_features
    while True:
        level = (fine + coarse + 1) // 2
        for feature in range(n_features):
            sides[feature] = math.ldexp(1.0, (level + feature) // n_features)
        if level == coarse:
            return sides
        if _count_singletons(columns, sides) <= max_loners:
            coarse = level
        else:
            fine = level
