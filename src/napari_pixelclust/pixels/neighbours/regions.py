"""Regions: pixels of one class that are connected by faces.

They are found from runs along the last axis, which are far fewer than pixels and need no image of region numbers.
"""

import numpy as np

from ...core.arrays import Array, Indices
from ...core.progress import report
from ...runtime.kernel import kernel
from .layout import Layout

STAGE = "Finding regions"


def longest_run(layout: Layout) -> int:
    """Return the length at every multiple of which a run must end."""
    return layout.shape[-1] if layout.nearness[-1] else 1


def label_runs(edges: Indices, classes: Indices, layout: Layout) -> Indices:
    """Return each run's region, from 1, or 0 if its class is 0. Run i covers `edges[i]` up to `edges[i + 1]`."""
    parents, stride = np.arange(len(classes)), 1
    for length, near in zip(reversed(layout.shape), reversed(layout.nearness), strict=True):
        report(STAGE)
        if near:
            _join_along_axis(edges, classes, stride, length, parents)
        stride *= length
    _number_roots(classes, parents)
    return parents


def without_small_regions(clusters: Array, classes: Indices, layout: Layout, min_size: int) -> Array:
    """Grow the regions of at least `min_size` pixels over the smaller ones, in a copy of `clusters`.

    `clusters` has each pixel's cluster from 1, and `classes` each cluster's class. An island that no large region can
    reach stays as it is.
    """
    flat = clusters.reshape(-1)
    begins = np.append(True, flat[1:] != flat[:-1])
    begins[:: longest_run(layout)] = True
    edges = np.append(np.flatnonzero(begins), flat.size)
    regions, lengths = label_runs(edges, np.append(0, classes)[flat[edges[:-1]]], layout), np.diff(edges)
    small = layout.padded(np.repeat((np.bincount(regions, lengths) < min_size)[regions] & (regions > 0), lengths))
    grown, faces = layout.padded(clusters), layout.faces
    _grow(grown, small, np.flatnonzero(small), faces.offsets[np.argsort(-faces.nearness, kind="stable")])
    return np.ascontiguousarray(layout.inside(grown))


@kernel
def _grow(clusters: Array, small: Array, places: Indices, offsets: Indices) -> None:
    """Fill the `small` pixels breadth first, from those that touch a large region."""
    queue, end = np.empty(len(places), np.int64), 0
    for place in places:
        for offset in offsets:
            if clusters[place + offset] and not small[place + offset]:
                clusters[place], queue[end], end = clusters[place + offset], place, end + 1
                break
    for i in range(end):
        small[queue[i]] = False
    for i in range(len(queue)):
        if i == end:
            break
        for offset in offsets:
            place = queue[i] + offset
            if small[place]:
                clusters[place], small[place], queue[end], end = clusters[queue[i]], False, place, end + 1


@kernel
def _number_roots(classes: Indices, parents: Indices) -> None:
    """Overwrite `parents` with region numbers. A parent always comes before its children."""
    found = 0
    for run in range(len(classes)):
        if classes[run] == 0:
            parents[run] = 0
        elif parents[run] == run:
            found += 1
            parents[run] = found
        else:
            parents[run] = parents[parents[run]]


@kernel
def _root(parents: Indices, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@kernel
def _join_along_axis(edges: Indices, classes: Indices, stride: int, length: int, parents: Indices) -> None:
    """Join each run with the runs of its class that lie one step back along an axis."""
    behind = 0
    for run in range(len(classes)):
        if classes[run] == 0 or edges[run] // stride % length == 0:
            continue
        while edges[behind + 1] <= edges[run] - stride:
            behind += 1
        other = behind
        while other < run and edges[other] < edges[run + 1] - stride:
            if classes[other] == classes[run]:
                first, second = _root(parents, other), _root(parents, run)
                parents[max(first, second)] = min(first, second)
            other += 1
