"""F (Liu & Yang 1994), F' and Q (Borsotti, Campadelli & Schettini 1998), which score connected regions."""

from typing import Any, Literal, NamedTuple

import numpy as np

from ..core.arrays import Array, Floats, Indices
from ..pixels.blocks import Block
from ..pixels.neighbours.layout import Layout
from ..pixels.neighbours.regions import label_runs, longest_run
from ..pixels.source import Pixels
from ..runtime.kernel import kernel, unrolled
from ..runtime.threads import map_items
from .moments import STAGE

RegionError = Literal["distance", "squared"]


class RegionScores(NamedTuple):
    """The number of regions, and the three scores."""

    regions: int
    f: float
    f_prime: float
    q: float


def region_scores(
    pixels: Pixels, clusters: Array, centers: Floats, classes: Indices, scale: float, error: RegionError
) -> RegionScores:
    """Score the connected regions of each class, given each pixel's cluster from 1 and each cluster's class.

    Distances from `centers` (clusters, features) are multiplied by `scale`. A region's error is their sum, squared, or
    else the sum of their squares.
    """
    areas, sums = _regions(pixels, clusters, centers, classes, error == "squared")
    errors = scale**2 * (sums if error == "squared" else sums**2)
    distinct_areas, area_index, alike = np.unique(areas, return_inverse=True, return_counts=True)
    total, root_count, spread = areas.sum(), np.sqrt(len(areas)), (errors / np.sqrt(areas)).sum()
    f = root_count * spread / (1e3 * total)
    f_prime = np.sqrt((alike ** (1 + 1 / distinct_areas)).sum()) * spread / (1e4 * total)
    q = root_count * (errors / (1 + np.log(areas)) + (alike[area_index] / areas) ** 2).sum() / (1e4 * total)
    return RegionScores(len(areas), float(f), float(f_prime), float(q))


def _regions(
    pixels: Pixels, clusters: Array, centers: Floats, classes: Indices, squared: bool
) -> tuple[Indices, Floats]:
    """Return the area, in pixels, and the summed error of each region."""
    layout = Layout(pixels.shape, pixels.spacing or (1.0,) * len(pixels.shape))
    flat, width = clusters.reshape(-1), longest_run(layout)

    def runs_of(block: Block) -> tuple[Indices, Floats]:
        values = pixels.read_block(block)[0].reshape(-1)
        return _runs(values, unrolled(centers[0]), flat[block.flat], centers, block.flat.start, width, squared)

    starts, errors = zip(*map_items(runs_of, pixels.blocks, STAGE), strict=True)
    edges = np.concatenate([*starts, [flat.size]])
    regions = label_runs(edges, np.append(0, classes)[flat[edges[:-1]]], layout)
    areas, sums = np.bincount(regions, np.diff(edges))[1:], np.bincount(regions, np.concatenate(errors))[1:]
    return areas.astype(np.int64), sums.astype(float, copy=False)


@kernel
def _runs(
    values: Array, unroll: Any, labels: Array, centers: Floats, offset: int, width: int, squared: bool
) -> tuple[Indices, Floats]:
    """Return the flat start and the summed error of each run of one label within a row."""
    n_features, starts, errors = len(unroll), np.empty(len(labels), np.int64), np.empty(len(labels))
    found = start = 0
    while start < len(labels):
        label, row_end = labels[start], min(len(labels), start + width - (offset + start) % width)
        center, stop, total = centers[max(label - 1, 0)], start, 0.0
        while stop < row_end and labels[stop] == label:
            error = 0.0
            for feature in range(n_features):
                error += (values[stop * n_features + feature] - center[feature]) ** 2
            total, stop = total + (error if squared else np.sqrt(error)), stop + 1
        starts[found], errors[found] = offset + start, total
        found, start = found + 1, stop
    return starts[:found].copy(), errors[:found].copy()
