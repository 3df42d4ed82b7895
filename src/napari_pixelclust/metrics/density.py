"""Where the pixels lie in feature space, in a form to plot."""

from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, Floats
from ..numerics.costs import Distance, cheapest
from ..numerics.samples import Samples
from ..pixels.source import Pixels

_BINS, _BINS_2D = 256, 72
_PLOTTED_PIXELS = 60_000


class Density(NamedTuple):
    """Counts in bins of one or two axes, the cluster that has most of each bin, and the centres on those axes."""

    counts: Floats
    clusters: Array
    edges: list[Floats]
    centers: Floats
    axis_names: tuple[str, ...]


def density(pixels: Pixels, samples: Samples, centers: Floats, distance: Distance | None) -> Density:
    """Bin the pixels: a histogram for one feature, or a 2-D density, on the principal axes if there are over two."""
    names = pixels.feature_names
    low, high = samples.bounds
    if len(names) == 1:
        if pixels.whole_numbers:  # bins of equally many levels, or the plot would look like a comb
            width = np.ceil((high[0] - low[0] + 1) / _BINS)
            edges = np.arange(low[0] - 0.5, high[0] + width, width)
        else:
            edges = low[0] + np.linspace(0, (high[0] - low[0]) or 1, _BINS + 1)
        counts = np.bincount(np.digitize(samples.points[0], edges[1:-1]), samples.weights, len(edges) - 1)
        middles = (edges[:-1] + edges[1:]) / 2
        return Density(counts.astype(float), cheapest(middles[None], centers, distance), [edges], centers, names)

    rows = pixels.pilot(_PLOTTED_PIXELS).astype(float)  # the summary's cells would show as a lattice
    rows = rows[((rows >= low - samples.extent) & (rows <= high + samples.extent)).all(axis=1)]  # no hot pixels
    rows = np.vstack([rows, centers.clip(low, high)])  # every cluster stays in view
    labels = cheapest(rows.T.copy(), centers, distance)
    if pixels.whole_numbers:
        rows += np.random.default_rng(0).uniform(-0.5, 0.5, rows.shape)
    if len(names) > 2:
        mean = rows.mean(axis=0)
        axes = np.linalg.eigh((rows - mean).T @ (rows - mean))[1][:, :-3:-1]
        axes *= np.where(axes.sum(axis=0) < 0, -1, 1)  # brighter to the right
        rows, centers, names = (rows - mean) @ axes, (centers - mean) @ axes, ("principal axis 1", "principal axis 2")
    sides = [column.min() + np.linspace(0, np.ptp(column) or 1, _BINS_2D + 1) for column in rows.T]
    x, y = (np.digitize(column, side[1:-1]) for column, side in zip(rows.T, sides, strict=True))
    by_cluster = np.bincount((labels * _BINS_2D + y) * _BINS_2D + x, minlength=len(centers) * _BINS_2D**2)
    by_cluster = by_cluster.reshape(-1, _BINS_2D, _BINS_2D)
    return Density(by_cluster.sum(axis=0).astype(float), by_cluster.argmax(axis=0), sides, centers, names)
