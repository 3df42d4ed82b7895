"""Propose ellipses: merge clusters of darkness from the darkest down, and note each compact area on the way."""

from collections.abc import Sequence

import cv2
import numpy as np

from ....core.arrays import Array, Floats, Indices
from ....runtime.kernel import kernel
from ....segmentation.pipeline import segment

Y, X, MAJOR, MINOR, ANGLE, FILL = range(6)  # the columns of seeds; the axes are radii

_LEVELS = 20
_STEPS = 200  # of darkness in one byte
_GROWTH = 1.35  # in area, from one seed to the next around it


def level_lattice(shape: Sequence[int]) -> list[Indices]:
    """The rows and columns from which the levels are found."""
    step = max(1, round(np.sqrt(shape[0] * shape[1] / 20_000)))
    return [np.arange(0, side, step) for side in shape[:2]]


def darkness_levels(plane: Array, method: str) -> Array:
    """A table from a byte of darkness to its cluster, palest first."""
    rows, columns = level_lattice(plane.shape)
    # Glass and cytoplasm would take nearly all the clusters, were the rare dark values not given a ramp to lean on.
    sample = _as_bytes(plane.take(rows, axis=0).take(columns, axis=1))
    ramp = np.linspace(sample.min(), sample.max(), sample.size).astype(np.uint8).reshape(sample.shape)
    centers = np.sort(segment(np.vstack([sample, ramp]), method, _LEVELS, outliers="keep").centers[:, 0])
    return np.searchsorted((centers[1:] + centers[:-1]) / 2, np.arange(256)).astype(np.uint8)


def find_seeds(plane: Array, levels: Array, least: float, most: float) -> Floats:
    """A row for each, with diameters from `least` to `most`. A long one also gives its two halves."""
    clusters = np.pad(cv2.LUT(_as_bytes(plane), levels), 1)
    order = np.argsort(clusters, axis=None, kind="stable")[::-1][: np.count_nonzero(clusters)].astype(np.int32)
    area, y, x, yy, xx, xy = _compact_areas(clusters, order, np.pi * least**2 / 4, np.pi * most**2 / 4).T
    y, x = y / area, x / area
    yy, xx, xy = yy / area - y * y + 1 / 12, xx / area - x * x + 1 / 12, xy / area - x * y
    major, minor, angle = ellipse_of(yy, xx, xy)
    seeds = np.column_stack([y - 1, x - 1, major, minor, angle, area / (np.pi * major * minor)])
    seeds = seeds[(seeds[:, FILL] > 0.5) & (major < 5 * minor)]
    pairs = seeds[(seeds[:, MAJOR] > 1.6 * seeds[:, MINOR]) & (seeds[:, MINOR] > 0.55 * least)]
    along = np.column_stack([np.sin(pairs[:, ANGLE]), np.cos(pairs[:, ANGLE])]) * pairs[:, [MAJOR]] * 0.45
    halves = np.column_stack([pairs[:, MAJOR] / 2, pairs[:, MINOR], pairs[:, ANGLE], 0 * pairs[:, FILL]])
    return np.vstack([seeds, *(np.hstack([pairs[:, [Y, X]] + side * along, halves]) for side in (-1, 1))])


def ellipse_of(yy: Floats, xx: Floats, xy: Floats) -> tuple[Floats, Floats, Floats]:
    """The two radii, and the longer one's angle from the x axis, of the ellipse with these central moments."""
    mean, spread = (yy + xx) / 2, np.hypot((xx - yy) / 2, xy)
    return 2 * np.sqrt(mean + spread), 2 * np.sqrt(np.maximum(mean - spread, 1e-6)), np.arctan2(2 * xy, xx - yy) / 2


def _as_bytes(plane: Array) -> Array:
    return cv2.convertScaleAbs(np.maximum(plane, 0), alpha=_STEPS)


@kernel
def _root(parents: Array, place: int) -> int:
    while parents[place] != place:
        parents[place] = parents[parents[place]]
        place = parents[place]
    return place


# scikit-image's max_tree alone takes 37 to 130 times as long, and OpenCV's components at each level 7 to 23 times.
@kernel
def _compact_areas(clusters: Array, order: Array, least: float, most: float) -> Floats:
    """Build a component tree by union-find, and return its areas of `least` to `most` pixels.

    `clusters` (rows, columns) must have a border of 0, and `order` has its other flat positions, darkest first. Each
    row of the answer has an area's sums of 1, y, x, yy, xx and xy.
    """
    width, flat = clusters.shape[1], clusters.reshape(-1)
    owners, parents = np.full(flat.size, -1, np.int32), np.empty(len(order), np.int32)
    sums, noted = np.empty((len(order), 6)), np.empty(len(order))
    found, n_found, n_areas = np.empty((len(order), 6)), 0, 0
    for rank, place in enumerate(order):
        own = -1
        for beside in (place - width, place - 1, place + 1, place + width):
            if owners[beside] < 0:
                continue
            other = _root(parents, owners[beside])
            if own < 0:
                own = other
            elif other != own:
                own, other = min(own, other), max(own, other)
                parents[other], noted[own] = own, max(noted[own], noted[other])
                for column in range(6):
                    sums[own, column] += sums[other, column]
        if own < 0:
            own, n_areas = n_areas, n_areas + 1
            parents[own], noted[own] = own, 0
            for column in range(6):
                sums[own, column] = 0
        owners[place] = own
        if sums[own, 0] <= most:
            y, x = float(place // width), float(place % width)
            for column, term in enumerate((1.0, y, x, y * y, x * x, x * y)):
                sums[own, column] += term
        if rank + 1 == len(order) or flat[order[rank + 1]] != flat[place]:
            for area in range(n_areas):
                if parents[area] == area and max(least, _GROWTH * noted[area]) <= sums[area, 0] <= most:
                    for column in range(6):
                        found[n_found, column] = sums[area, column]
                    noted[area], n_found = sums[area, 0], n_found + 1
    return found[:n_found]
