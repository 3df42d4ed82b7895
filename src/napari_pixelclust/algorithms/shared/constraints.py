"""Groups of pixels that must share a cluster, and pairs of groups that must not."""

from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Indices
from ...core.errors import InputError
from ...core.progress import report
from ...numerics.costs import all_costs
from ...numerics.distances import move_to_means
from ...numerics.samples import Samples
from ...pixels.source import Pixels
from ...runtime.kernel import kernel
from .iteration import STAGE

_MAX_DEAD_ENDS = 20_000


class Groups(NamedTuple):
    """Ascending flat `positions` and the group of each; each group's mean and size; and (pairs, 2) rival groups."""

    positions: Indices
    group_of: Indices
    samples: Samples
    rivals: Indices

    def assign(self, centers: Floats, previous: Indices | None) -> Indices:
        """Choose a cluster for each group, with rivals apart, at no more cost than the `previous` choice."""
        costs = (all_costs(self.samples.points, centers) * self.samples.weights).T
        chosen = costs.argmin(axis=1)
        if (chosen[self.rivals[:, 0]] != chosen[self.rivals[:, 1]]).all():
            return np.asarray(chosen)
        parts = _connected_components(self.rivals, len(costs))
        clashing = np.isin(parts, parts[self.rivals[chosen[self.rivals[:, 0]] == chosen[self.rivals[:, 1]], 0]])
        rivals = self.rivals[clashing[self.rivals[:, 0]]]
        for part in np.unique(parts[clashing]):
            report(STAGE)
            members = np.flatnonzero(parts == part)
            found = _keep_apart(costs[members], members.searchsorted(rivals[parts[rivals[:, 0]] == part]))
            choices = [
                labels for labels in (None if previous is None else previous[members], found) if labels is not None
            ]
            if not choices:
                raise InputError(
                    f"No way was found to keep every cannot_link pair apart in {len(centers)} cluster(s). "
                    "Raise n_clusters, or remove some pairs."
                )
            chosen[members] = choices[np.argmin([costs[members, labels].sum() for labels in choices])]
        return np.asarray(chosen)


def linked_groups(pixels: Pixels, must_link: Any, cannot_link: Any) -> Groups | None:
    """Join must-linked pixels into groups, given coordinates (pairs, 2, axes). Return None without pairs."""
    together, apart = (
        _flat_pairs(must_link, pixels.shape, "must_link"),
        _flat_pairs(cannot_link, pixels.shape, "cannot_link"),
    )
    positions = np.union1d(together, apart)
    if not len(positions):
        return None
    points = pixels.at(positions)
    if not (usable := np.isfinite(points).all(axis=0)).all():
        place = _coordinates(positions[usable.argmin()], pixels.shape)
        raise InputError(f"The pixel {place} is masked or not finite. Take it out of must_link and cannot_link.")
    group_of = _connected_components(positions.searchsorted(together), len(positions))
    rivals = group_of[positions.searchsorted(apart)]
    if (same := rivals[:, 0] == rivals[:, 1]).any():
        first, second = (_coordinates(position, pixels.shape) for position in apart[same.argmax()])
        raise InputError(
            f"cannot_link parts the pixels {first} and {second}, which are the same or joined by must_link."
        )
    means = np.zeros((group_of.max() + 1, len(points)))
    move_to_means(points, np.ones(len(positions)), group_of, means)
    return Groups(positions, group_of, Samples.from_rows(means, np.bincount(group_of)), np.unique(rivals, axis=0))


def _flat_pairs(pairs: Any, shape: tuple[int, ...], name: str) -> Indices:
    """Check coordinates (pairs, 2, axes), and convert them to flat positions (pairs, 2)."""
    problem = f"{name} must hold whole-number coordinates of shape (pairs, 2, {len(shape)}), within {shape}."
    try:
        places = np.asarray([] if pairs is None else pairs)
        if not places.size:
            return np.empty((0, 2), np.int64)
        places = places[..., None] if places.ndim == 2 and len(shape) == 1 else places
        if places.shape[1:] != (2, len(shape)):
            raise InputError(problem)
        return np.asarray(np.ravel_multi_index(tuple(np.moveaxis(places, -1, 0)), shape), np.int64)
    except (TypeError, ValueError) as error:
        raise InputError(problem) from error


def _coordinates(position: int, shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(position, shape)))


def _connected_components(pairs: Indices, count: int) -> Indices:
    """Label the `count` nodes of a graph by connected component, given its edges (pairs, 2)."""
    from scipy.sparse import coo_array, csgraph  # slow to import

    links = coo_array((np.ones(len(pairs), bool), (pairs[:, 0], pairs[:, 1])), shape=(count, count))
    return np.asarray(csgraph.connected_components(links, directed=False)[1], np.int64)


def _keep_apart(costs: Floats, rivals: Indices) -> Indices | None:
    """Choose a cluster for each row of `costs` (groups, clusters) so that `rivals` (pairs, 2) differ, if possible."""
    both_ways = np.vstack([rivals, rivals[:, ::-1]])
    both_ways = both_ways[both_ways[:, 0].argsort(kind="stable")]
    starts = both_ways[:, 0].searchsorted(np.arange(len(costs) + 1))
    ranked = np.sort(costs, axis=1)
    regret = ranked[:, min(1, costs.shape[1] - 1)] - ranked[:, 0]
    labels = _colour_graph(
        costs.argsort(axis=1, kind="stable"), np.argsort(-regret, kind="stable"), starts, both_ways[:, 1].copy()
    )
    return labels if labels.min() >= 0 else None


@kernel
def _colour_graph(preferences: Indices, by_regret: Indices, starts: Indices, rivals: Indices) -> Indices:
    """Colour the graph of rivals by depth-first search, leaving -1 where that fails.

    `preferences` (groups, clusters) ranks each group's clusters, and `starts` and `rivals` are the graph in compressed
    rows. Of the groups with the fewest clusters left, the one with most to lose chooses first.
    """
    count, n_clusters = preferences.shape
    labels, forbidden = np.full(count, -1), np.zeros(count, np.int64)
    holders = np.zeros((count, n_clusters), np.int64)  # how many of a group's rivals hold each cluster
    path, tried = np.full(count, -1), np.zeros(count, np.int64)
    depth = dead_ends = 0
    while 0 <= depth < count and dead_ends < _MAX_DEAD_ENDS:
        if path[depth] < 0:
            for group in by_regret:
                if labels[group] < 0 and (path[depth] < 0 or forbidden[group] > forbidden[path[depth]]):
                    path[depth], tried[depth] = group, 0
        group = path[depth]
        if labels[group] >= 0:  # back from a dead end
            for rival in rivals[starts[group] : starts[group + 1]]:
                holders[rival, labels[group]] -= 1
                forbidden[rival] -= holders[rival, labels[group]] == 0
            labels[group] = -1
        while tried[depth] < n_clusters and holders[group, preferences[group, tried[depth]]]:
            tried[depth] += 1
        if tried[depth] == n_clusters:
            path[depth] = -1
            depth, dead_ends = depth - 1, dead_ends + 1
            continue
        labels[group] = preferences[group, tried[depth]]
        for rival in rivals[starts[group] : starts[group + 1]]:
            forbidden[rival] += holders[rival, labels[group]] == 0
            holders[rival, labels[group]] += 1
        tried[depth] += 1
        depth += 1
    return labels
