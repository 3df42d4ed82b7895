"""Adaptive clustering, in which each class's mean varies over the image."""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from annotated_types import Ge, Gt, Le

from ...core.arrays import Array, Floats, Indices
from ...core.memory import require_memory
from ...numerics.costs import Distance
from ...numerics.distances import move_to_means
from ...pixels.neighbours.lattice import Lattice
from ...pixels.neighbours.layout import Layout
from ...runtime.kernel import kernel, kernel_with_sums
from ..options import MAX_ITER, TOL, Beta, Init
from ..problem import Fit, Problem
from ..registry import SpatialRule, method
from ..shared.iteration import lloyd, squared_error
from ..shared.search import start_centers
from .potts import conditional_modes, penalties

Window = Annotated[
    int, Ge(7), Le(1_000_000), "The side, in pixels, of the smallest window in which the classes' means are taken."
]
Noise = Annotated[float, Gt(0), "The standard deviation of a feature within a class."]
_CELLS_PER_WINDOW = 3  # along a window's side
_TURNS, _FULL_SIZE_TURNS = 10, 3
_MIN_CHANGED_SHARE = 1e-3  # of the pixels; if fewer change their label, the window size is done
_SUBSAMPLED_PIXELS = 1 << 16
_MIN_WINDOW = 7
_MIN_NOISE = 1e-3  # of the range, so that a noiseless image has finite costs


def _clusters(
    lattice: Lattice, centers: Floats, distance: Distance | None, *, beta: Beta, window: Window, noise: Noise
) -> Array:
    """Label the pixels by local means. Large windows need many turns and no detail, so they see a thinned image."""
    thin, step = _adapt_subsampled(lattice, centers, beta, window, noise)
    if step == 1:
        return thin.clusters
    cells = _Cells.of(lattice.layout, window)
    full = _Adaptation(lattice, centers, beta, noise, cells, thin.means[thin.cells.under(cells, step)])
    full.shrink_windows(_MIN_WINDOW * step, window, _FULL_SIZE_TURNS)
    return full.clusters


def _adapt_subsampled(
    lattice: Lattice, centers: Floats, beta: float, window: int, noise: float
) -> tuple["_Adaptation", int]:
    """Adapt the means on a subsampled image, and return that adaptation with the step of the subsampling."""
    small, step = lattice.thinned(_SUBSAMPLED_PIXELS)
    layout = small.layout
    longest = max((side / near for side, near in zip(layout.shape, layout.nearness, strict=True) if near), default=1)
    thin = _Adaptation(small, centers, beta, noise, _Cells.whole(layout), centers[None].copy())
    thin.shrink_windows(longest, max(window // step, _MIN_WINDOW), _TURNS)
    return thin, step


@method("Adaptive clustering (Pappas)", spatial=SpatialRule(_clusters))
def pappas(problem: Problem, *, beta: Beta = 0.25, window: Window = 64, init: Init = "best") -> Fit:
    """Class means vary slowly over the image, and neighbours prefer one label. It copes with uneven lighting.

    A reconstruction, after Pappas (1992). Uncertain: all constants. From k-means, labels and local means alternate in
    windows that halve down to `window`. A class with fewer pixels in a window than its side keeps its mean from the
    larger one. Our own additions: windows move in steps of a third of their side, the large ones see a thinned image,
    and the noise is k-means' error. The centres are each class's mean over the whole image.
    """
    samples, centers = problem.samples, start_centers(problem, init)
    lloyd(samples, centers, MAX_ITER, TOL)
    variance = squared_error(samples, centers) / samples.weights.sum() / len(samples.points)
    noise = max(math.sqrt(variance), _MIN_NOISE * samples.extent)
    thin, _ = _adapt_subsampled(problem.image.lattice(), centers, beta, window, noise)
    labels = (thin.clusters.astype(np.int64) - 1).clip(0)
    move_to_means(thin.lattice.planes, thin.lattice.valid.astype(float), labels, centers)
    return Fit(centers, context={"beta": beta, "window": window, "noise": noise})


class _Cells(NamedTuple):
    """A coarse grid over the padded image: a cell's sides, the grid's shape, and each row of pixels' first cell."""

    layout: Layout
    sides: tuple[int, ...]
    shape: tuple[int, ...]
    of_rows: Indices

    @classmethod
    def of(cls, layout: Layout, window: int) -> "_Cells":
        return cls._with_sides(
            layout, tuple(max(1, round(window * near / _CELLS_PER_WINDOW)) for near in layout.nearness)
        )

    @classmethod
    def whole(cls, layout: Layout) -> "_Cells":
        return cls._with_sides(layout, layout.padded_shape)

    @classmethod
    def _with_sides(cls, layout: Layout, sides: tuple[int, ...]) -> "_Cells":
        shape = tuple(-(-length // side) for length, side in zip(layout.padded_shape, sides, strict=True))
        rows = [np.arange(length) // side for length, side in zip((*layout.padded_shape[:-1], 1), sides, strict=True)]
        return cls(layout, sides, shape, _flat_indices(rows, shape))

    def under(self, other: "_Cells", step: int = 1) -> Indices:
        """Find the cell at the middle of each of the other grid's cells, whose image is `step` times finer."""
        steps = [step if near else 1 for near in other.layout.nearness]
        axes = zip(other.shape, other.sides, steps, self.sides, strict=True)
        return _flat_indices([(np.arange(n) * side + side // 2) // (by * own) for n, side, by, own in axes], self.shape)


def _flat_indices(places: Sequence[Indices], shape: tuple[int, ...]) -> Indices:
    """Return the flat indices of the cells at every combination of places along the axes."""
    return np.ravel(np.ravel_multi_index(np.meshgrid(*places, indexing="ij", sparse=True), shape, mode="clip"))


class _Adaptation:
    """Local `means` (cells, clusters, features) and labels, each updated from the other."""

    def __init__(
        self, lattice: Lattice, centers: Floats, beta: float, noise: float, cells: _Cells, means: Floats
    ) -> None:
        self.lattice, self.cells, self.means = lattice, cells, means
        self._centers, self._scale = centers, 0.5 / noise**2
        self._prices = penalties(lattice.layout.around, 16 * beta)
        self.clusters = self._labelled(None)

    def shrink_windows(self, largest: float, smallest: int, turns: int) -> None:
        """Alternate means and labels in windows that halve from `largest` to `smallest` pixels a side."""
        layout = self.lattice.layout
        for halvings in range(int(math.log2(max(largest / smallest, 1))), -1, -1):
            finer = _Cells.of(layout, smallest << halvings)
            self.cells, self.means = finer, self.means[self.cells.under(finer)]
            for _ in range(turns):
                self._update_means(min_pixels=smallest << halvings)
                self.clusters, before = self._labelled(self.clusters), self.clusters
                if np.count_nonzero(self.clusters != before) < _MIN_CHANGED_SHARE * layout.size:
                    break

    def _labelled(self, start: Array | None) -> Array:
        lattice, cells = self.lattice, self.cells

        def costs(first: int, last: int) -> Floats:
            width = lattice.layout.padded_shape[-1]
            return _costs(lattice.planes, first, last, cells.of_rows, cells.sides[-1], width, self.means, self._scale)

        return conditional_modes(lattice, costs, len(self._centers), lattice.layout.around.offsets, self._prices, start)

    def _update_means(self, min_pixels: int) -> None:
        """Take each class's mean over each cell and its neighbours, where it has at least `min_pixels` pixels."""
        cells, centers = self.cells, self._centers
        require_memory(8 * self.means.nbytes, "pappas", "Raise window, or lower n_clusters.")
        sums = np.zeros((len(self.means), len(centers), centers.shape[1] + 1))
        _add_to_cells(self.lattice.planes, self.clusters, cells.of_rows, cells.sides[-1], centers, sums)
        for axis in np.flatnonzero(cells.layout.nearness):
            along = np.moveaxis(sums.reshape(*cells.shape, -1), axis, 0)
            own = along.copy()
            along[1:] += own[:-1]
            along[:-1] += own[1:]
        np.copyto(self.means, centers + sums[..., :-1] / sums[..., -1:].clip(1), where=sums[..., -1:] >= min_pixels)


@kernel_with_sums
def _add_to_cells(planes: Floats, clusters: Array, of_rows: Indices, side: int, centers: Floats, sums: Floats) -> None:
    """Add to `sums` (cells, clusters, features + 1) the pixels' offsets from their centre, and their number."""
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
    """Return the scaled squared distances (clusters, last - first) of these padded pixels from their local means."""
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
