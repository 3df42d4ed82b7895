"""Adaptive clustering, in which each class's mean varies over the image."""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from annotated_types import Ge, Gt

from ...core.arrays import Array, Floats, Indices
from ...core.costs import Distance
from ...core.distances import move_to_means
from ...core.kernel import kernel, kernel_with_sums
from ...core.memory import require_memory
from ...pixels.lattice import Lattice
from ..iteration import lloyd, squared_error
from ..options import MAX_ITER, TOL, Beta, Init
from ..problem import Fit, Problem
from ..registry import SpatialRule, method
from ..search import start_centers
from .potts import conditional_modes, penalties

Window = Annotated[int, Ge(7), "The side, in pixels, of the smallest window in which the classes' means are taken."]
Noise = Annotated[float, Gt(0), "The standard deviation of a feature within a class."]
_CELLS = 3  # along a window's side
_TURNS, _SETTLED = 10, 1e-3
_FITTED_PIXELS = 1 << 17


def _clusters(
    lattice: Lattice, centers: Floats, distance: Distance | None, *, beta: Beta, window: Window, noise: Noise
) -> Array:
    layout, count, padded = lattice.layout, len(centers), lattice.layout.padded_shape
    offsets, prices = layout.around.offsets, penalties(layout.around, 16 * beta)

    def relabel(cells: _Cells, means: Floats, start: Array | None) -> Array:
        def costs(first: int, last: int) -> Floats:
            return _costs(
                lattice.planes, first, last, cells.of_rows, cells.sides[-1], padded[-1], means, 0.5 / noise**2
            )

        return conditional_modes(lattice, costs, count, offsets, prices, start)

    cells = _Cells.of(padded, padded)
    means = centers[None].copy()
    clusters = relabel(cells, means, None)
    longest = max((side / near for side, near in zip(layout.shape, layout.nearness, strict=True) if near), default=0)
    for halvings in range(math.floor(math.log2(max(longest / window, 0.5))), -1, -1):
        side = window << halvings
        finer = _Cells.of(padded, [max(1, round(side * near / _CELLS)) for near in layout.nearness])
        require_memory(32 * math.prod(finer.shape) * centers.size, "pappas", "Raise window, or lower n_clusters.")
        cells, means = finer, means[cells.under(finer)]
        for _ in range(_TURNS):
            _update_means(lattice, clusters, cells, centers, side, means)
            clusters, before = relabel(cells, means, clusters), clusters
            if np.count_nonzero(clusters != before) < _SETTLED * layout.size:
                break
    return clusters


@method("Adaptive clustering (Pappas)", spatial=SpatialRule(_clusters))
def pappas(problem: Problem, *, beta: Beta = 0.25, window: Window = 64, init: Init = "best") -> Fit:
    """Class means vary slowly over the image, and neighbours prefer one label. It copes with uneven lighting.

    A reconstruction, after Pappas (1992). Uncertain: all constants. From k-means, labels and local means alternate in
    windows that halve down to `window`. A class with fewer pixels in a window than its side keeps its mean from the
    larger one. Our own additions: windows move in steps of a third of their side, and the noise is k-means' error. The
    centres are each class's mean over the whole image.
    """
    samples, centers = problem.samples, start_centers(problem, init)
    lloyd(samples, centers, MAX_ITER, TOL)
    variance = squared_error(samples, centers) / samples.weights.sum() / len(samples.points)
    noise = max(math.sqrt(variance), 1e-3 * samples.extent)
    small, step = problem.image.lattice().thinned(_FITTED_PIXELS)
    clusters = _clusters(small, centers, None, beta=beta / step, window=max(window // step, 7), noise=noise)
    move_to_means(small.planes, small.valid.astype(float), (clusters.astype(np.int64) - 1).clip(0), centers)
    return Fit(centers, context={"beta": beta, "window": window, "noise": noise})


class _Cells(NamedTuple):
    """A coarse grid over the padded image: a cell's sides, the grid's shape, and the first cell of each row of pixels."""

    sides: tuple[int, ...]
    shape: tuple[int, ...]
    of_rows: Indices

    @classmethod
    def of(cls, padded: Sequence[int], sides: Sequence[int]) -> "_Cells":
        shape = tuple(-(-length // side) for length, side in zip(padded, sides, strict=True))
        rows = [np.arange(length) // side for length, side in zip(padded[:-1], sides, strict=False)]
        return cls(tuple(sides), shape, np.ravel_multi_index(np.ix_(*rows, [0]), shape).reshape(-1))

    def under(self, other: "_Cells") -> Indices:
        """The cell in which each of the other grid's cells starts."""
        starts = [
            np.arange(count) * side // own
            for count, side, own in zip(other.shape, other.sides, self.sides, strict=True)
        ]
        return np.ravel_multi_index(np.ix_(*starts), self.shape).reshape(-1)


def _update_means(
    lattice: Lattice, clusters: Array, cells: _Cells, centers: Floats, fewest: int, means: Floats
) -> None:
    """`means` is (cells, clusters, features). A cell's window is itself and its neighbours."""
    sums = np.zeros((*cells.shape, len(centers), centers.shape[1] + 1))
    _add_to_cells(lattice.planes, clusters, cells.of_rows, cells.sides[-1], centers, sums.reshape(-1, *sums.shape[-2:]))
    for axis in np.flatnonzero(lattice.layout.nearness):
        along = np.moveaxis(sums, axis, 0)
        own = along.copy()
        along[1:] += own[:-1]
        along[:-1] += own[1:]
    sums = sums.reshape(-1, *sums.shape[-2:])
    np.copyto(means, centers + sums[..., :-1] / sums[..., -1:].clip(1), where=sums[..., -1:] >= fewest)


@kernel_with_sums
def _add_to_cells(planes: Floats, clusters: Array, of_rows: Indices, side: int, centers: Floats, sums: Floats) -> None:
    """For each cell and cluster: the sums of its pixels' offsets from the centre, and their number."""
    width = len(clusters) // len(of_rows)
    for row in range(len(of_rows)):
        start, row_end = row * width, (row + 1) * width
        while start < row_end:
            part, label, stop = (start - row * width) // side, clusters[start], start + 1
            cell_end = min(row_end, row * width + (part + 1) * side)
            while stop < cell_end and clusters[np.uint64(stop)] == label:
                stop += 1
            if label:
                for feature in range(len(planes)):
                    origin, total = centers[label - 1, feature], 0.0
                    for i in range(start, stop):
                        total += planes[feature, np.uint64(i)] - origin
                    sums[of_rows[row] + part, label - 1, feature] += total
                sums[of_rows[row] + part, label - 1, len(planes)] += stop - start
            start = stop


@kernel
def _costs(
    planes: Floats, first: int, last: int, of_rows: Indices, side: int, width: int, means: Floats, scale: float
) -> Floats:
    out, start = np.zeros((means.shape[1], last - first)), first
    while start < last:
        row, part = start // width, start % width // side
        stop = min(last, row * width + min(width, (part + 1) * side))
        for cluster in range(means.shape[1]):
            for feature in range(len(planes)):
                mean = means[of_rows[row] + part, cluster, feature]
                for i in range(start, stop):
                    out[cluster, np.uint64(i - first)] += scale * (planes[feature, np.uint64(i)] - mean) ** 2
        start = stop
    return out
