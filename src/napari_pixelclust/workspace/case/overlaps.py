"""Find the cells that two fields have in common, from the pattern of their centres.

Each cell is described by where its nearest neighbours lie: once as they are, which finds the narrow overlaps that a
moving stage leaves, and once relative to the nearest, which finds a field that was turned or rescaled. Two fields whose
cells have like descriptions are then laid over each other.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ...core.arrays import Array, Indices

_SHIFT_NEIGHBOURS, _SHIFT_TOLERANCE = 3, 0.12  # in median distances to the nearest neighbour
_SHAPE_NEIGHBOURS, _SHAPE_TOLERANCE = 4, 0.08  # in a cell's distance to its own
_CANDIDATES = 4  # for each cell, itself included, so that many copies of one field cost no more than a few
_MIN_VOTES = 2
_MIN_COMMON = 8
_MIN_AGREEMENT = 0.6  # of the cells that lie where two fields overlap, the share that both must have
_SAME_CELL = 0.3  # in median distances to the nearest neighbour
_COPY = 0.9  # of each field's cells
_TRIED = 6  # ways to lay one field on another


class Overlap(NamedTuple):
    """Two fields by number, the earlier first, and the rows (n,) of their common cells in each."""

    first: int
    second: int
    first_rows: Indices
    second_rows: Indices
    is_copy: bool


def find_overlaps(centres: Sequence[Array]) -> list[Overlap]:
    """Find the fields that overlap, given each one's (cells, 2) rows and columns."""
    places = {number: own @ [1j, 1] for number, own in enumerate(centres) if len(own) >= _MIN_COMMON}
    if len(places) < 2:
        return []
    offsets = np.concatenate([_offsets_to_neighbours(own) for own in places.values()])
    fields = np.repeat(list(places), [len(own) for own in places.values()])
    rows = np.concatenate([np.arange(len(own)) for own in places.values()])
    nearest = np.where(offsets[:, :1] == 0, 1, offsets[:, :1])
    shifted = _alike(offsets[:, :_SHIFT_NEIGHBOURS] / np.median(abs(nearest)), _SHIFT_TOLERANCE)
    pairs = np.unique(np.hstack([shifted, _alike(offsets[:, 1:] / nearest, _SHAPE_TOLERANCE)]), axis=1)

    votes = defaultdict[tuple[int, int], list[tuple[int, int]]](list)
    for one, other in pairs.T[fields[pairs[0]] != fields[pairs[1]]].tolist():
        votes[int(fields[one]), int(fields[other])].append((rows[one], rows[other]))
    overlaps = []
    for (first, second), matched in sorted(votes.items()):
        if len(matched) >= _MIN_VOTES and (common := _common_cells(places[first], places[second], np.array(matched))):
            is_copy = len(common[0]) >= _COPY * max(len(places[first]), len(places[second]))
            overlaps.append(Overlap(first, second, *common, is_copy))
    return overlaps


def _as_points(places: Array) -> Array:
    return np.column_stack([places.real, places.imag])


def _offsets_to_neighbours(places: Array) -> Array:
    """Give (cells, neighbours) offsets, the nearest first, for (cells,) complex places."""
    nearest = np.asarray(KDTree(points := _as_points(places)).query(points, _SHAPE_NEIGHBOURS + 1)[1])
    return np.asarray(places[nearest[:, 1:]] - places[:, None])


def _alike(offsets: Array, tolerance: float) -> Indices:
    """Find the (2, pairs) of cells whose (cells, neighbours) complex offsets are alike."""
    # In order of angle, since neighbours at nearly one distance would swap places from one photograph to the next.
    offsets = np.take_along_axis(offsets, np.argsort(np.angle(-offsets), axis=1), axis=1)
    descriptions = np.hstack([offsets.real, offsets.imag])
    tree = KDTree(descriptions, balanced_tree=False)
    order = tree.indices  # neighbours in the tree are looked up together, which keeps it in the cache
    found = np.asarray(tree.query(descriptions[order], _CANDIDATES, distance_upper_bound=tolerance)[1])
    cells, ranks = np.nonzero((found < len(descriptions)) & (found != order[:, None]))
    return np.sort([order[cells], found[cells, ranks]], axis=0)


def _common_cells(first: Array, second: Array, matched: Indices) -> tuple[Indices, Indices] | None:
    """Lay the second field on the first by (n, 2) matched rows, some of them wrong, and pair up their cells."""
    tree = KDTree(_as_points(first))
    reach = _SAME_CELL * np.median(tree.query(tree.data, [2])[0])
    targets, sources = first[matched[:, 0]], second[matched[:, 1]]

    def fitted(to: Array, of: Array) -> Array:
        """Fit the turn, zoom and shift, as a polynomial of first degree."""
        return np.asarray(np.linalg.lstsq(np.column_stack([of, np.ones(len(of))]), to, rcond=None)[0])

    def agreeing(mapping: Any) -> int:
        return int((abs(np.polyval(mapping, sources) - targets) < reach).sum())

    starts = range(min(_TRIED, len(matched)))
    mappings: list[Any] = [(1, targets[start] - sources[start]) for start in starts]
    if len(matched) > _MIN_VOTES:  # any two can be made to agree
        twos = ([start, (start + len(matched) // 2) % len(matched)] for start in starts)
        mappings += [each for two in twos if agreeing(each := fitted(targets[two], sources[two])) > _MIN_VOTES]
    if agreeing(mapping := max(mappings, key=agreeing)) < _MIN_VOTES:
        return None
    for _ in range(3):  # the first fit rests on a few cells, and drifts far from them
        moved = _as_points(np.polyval(mapping, second))
        distances, nearest = map(np.asarray, tree.query(moved))
        if (common := distances < reach).sum() < _MIN_COMMON:
            return None
        mapping = fitted(first[nearest[common]], second[common])
    inside = ((moved >= tree.mins) & (moved <= tree.maxes)).all(axis=1)
    rows, unique = np.unique(nearest[common], return_index=True)
    is_overlap = len(rows) >= max(_MIN_COMMON, _MIN_AGREEMENT * inside.sum())
    return (rows, np.flatnonzero(common)[unique]) if is_overlap else None
