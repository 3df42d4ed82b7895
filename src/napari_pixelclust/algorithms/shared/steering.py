"""Clusters that obey painted strokes: seeded and constrained k-means (Basu, Banerjee & Mooney 2002).

Painted pixels may join only their own class's clusters. Our own additions: a class gets as many clusters as its
strokes call for, and the unpainted pixels set each cluster's share instead of moving it, which would drag a rare
class into its neighbour.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Indices
from ...core.notes import Note, warning
from ...numerics.coreset import coreset, has_distinct_points
from ...numerics.costs import Distance, all_costs, cheapest
from ...numerics.distances import nearest
from ...numerics.samples import Samples
from ..problem import Fit, Problem
from ..registry import Method
from .iteration import squared_error
from .search import best_fit

MAX_CLUSTERS_PER_CLASS = 6
_POINTS_PER_CLASS = 128
_MIN_GAIN_PER_CLUSTER = 0.004  # in the mean share of a class's strokes that the clusters get wrong
_TWO_COLOUR_ERROR_RATIO = 0.25  # of the squared error is left when a class of two colours gets a second cluster
_MAX_LOST = 0.1  # of a class's strokes, to anything that the rest of the image says
_MAX_SHAPED_FEATURES = 16
_EM_STEPS = 8


class Steered(NamedTuple):
    """A fit, and for each of its clusters the index of its class."""

    fit: Fit
    owners: Indices


def steered_fit(
    problem: Problem, strokes: list[Samples], n_clusters: int | None, method: Method, options: Mapping[str, Any]
) -> Steered:
    """Fit clusters to `strokes`, which holds each class's painted pixels.

    A method that takes a start goes on from the constrained clusters.
    """
    strokes = [coreset(each, _POINTS_PER_CLASS) for each in strokes]
    parts = _clusters_of_strokes(problem, strokes, n_clusters)
    owners = _owners(parts)
    centers, notes = np.vstack(parts), tuple[Note, ...]()
    if method.name not in ("auto", "kmeans", "cop_kmeans"):
        if "init" in options and method.keeps_count and has_distinct_points(problem.samples, max(len(centers), 2)):
            balanced = replace(problem, samples=_balanced(problem.samples, centers), n_clusters=len(centers))
            fit = method.fit(balanced, **{**options, "init": centers.copy()})
            new_owners = owners[nearest(fit.centers.T.copy(), centers)[0]]
            if (
                _error_rates(strokes, fit.centers, new_owners, fit.distance)
                <= _error_rates(strokes, centers, owners) + _MAX_LOST
            ).all():
                return Steered(fit, new_owners)
        notes = (
            warning(
                "method_not_steered",
                f"{method.name} cannot be held to these strokes, so the clusters are those of the default method.",
            ),
        )
    distance = _mixture_distance(coreset(problem.samples, 1024), strokes, centers, owners)
    return Steered(Fit(centers, distance=distance, notes=notes), owners)


def _clusters_of_strokes(problem: Problem, strokes: list[Samples], n_clusters: int | None) -> list[Floats]:
    """Return each class's centres (clusters, features).

    It starts with a cluster per class, and adds one where that rights most strokes, or else where a class has two
    colours.
    """

    def clusters(index: int, count: int) -> Floats | None:
        own, max_count = strokes[index], n_clusters or MAX_CLUSTERS_PER_CLASS
        if count == 1:
            return np.average(own.points, axis=1, weights=own.weights)[None]
        if count > max_count or not has_distinct_points(own, count):
            return None
        return best_fit(replace(problem, samples=own, n_clusters=count), n_init=2).centers

    def mean_error_rate(parts: list[Any]) -> float:
        return float(_error_rates(strokes, np.vstack(parts), _owners(parts)).mean())

    parts: list[Any] = [clusters(index, 1) for index in range(len(strokes))]
    offers = [clusters(index, 2) for index in range(len(strokes))]
    while n_clusters is None or sum(map(len, parts)) < n_clusters:
        now, merits = mean_error_rate(parts), {}
        for index, offer in enumerate(offers):
            if offer is not None:
                gain = now - mean_error_rate([*parts[:index], offer, *parts[index + 1 :]])
                left = squared_error(strokes[index], offer) / squared_error(strokes[index], parts[index])
                merits[index] = gain + _MIN_GAIN_PER_CLUSTER * (1 + _TWO_COLOUR_ERROR_RATIO - left) ** 8
        if not merits or (n_clusters is None and max(merits.values()) < _MIN_GAIN_PER_CLUSTER):
            break
        best = max(merits, key=merits.__getitem__)
        parts[best], offers[best] = offers[best], clusters(best, len(parts[best]) + 2)
    return parts


def _mixture_distance(samples: Samples, strokes: list[Samples], centers: Floats, owners: Indices) -> Distance:
    """Build the distance of a Gaussian mixture whose shape comes from the strokes, and its shares from the image.

    Without the shares, a rare class would get all the stray pixels of a common one that lie beyond the midpoint.
    """
    transform = _whitening(strokes, centers, owners)
    plain = Distance(2.0, np.repeat(transform[None], len(centers), axis=0), np.zeros(len(centers)))
    costs, offsets = all_costs(samples.points, centers, plain), plain.offsets
    for _ in range(_EM_STEPS):
        totals = costs + offsets[:, None]
        chances = np.exp((totals.min(axis=0) - totals) / 2)
        offsets = -2 * np.log(np.average(chances / chances.sum(axis=0), axis=1, weights=samples.weights) + 1e-5)
    allowed = _error_rates(strokes, centers, owners, plain) + _MAX_LOST
    trials = (plain._replace(offsets=share * (offsets - offsets.min())) for share in (1, 0.6, 0.3))
    return next((trial for trial in trials if (_error_rates(strokes, centers, owners, trial) <= allowed).all()), plain)


def _whitening(strokes: list[Samples], centers: Floats, owners: Indices) -> Floats:
    """Return the transform that whitens the clusters: (features, features), or for many features its diagonal.

    Half of the spread is taken as round, since strokes show only some of the ways in which a class varies.
    """
    n_features, scatters = centers.shape[1], []
    for index, each in enumerate(strokes):
        own = centers[owners == index]
        errors = each.points - own[nearest(each.points, own)[0]].T
        scatters.append((errors * each.weights) @ errors.T / each.weights.sum())
    scatter = np.mean(scatters, axis=0)
    gaps = np.where(owners[:, None] != owners, all_costs(centers.T.copy(), centers), np.inf).min(axis=1)
    round_part = np.trace(scatter) / n_features / 2 + np.nan_to_num(np.median(gaps), posinf=0) / 150 or 1.0
    if n_features > _MAX_SHAPED_FEATURES:
        return np.asarray((np.diag(scatter)[None] / 2 + round_part) ** -0.5)
    return np.asarray(np.linalg.inv(np.linalg.cholesky(scatter / 2 + round_part * np.eye(n_features))))


def _owners(parts: list[Floats]) -> Indices:
    return np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def _balanced(samples: Samples, centers: Floats) -> Samples:
    """Give every cluster the same total weight, so that a method does not give up a rare one."""
    labels = nearest(samples.points, centers)[0]
    totals = np.bincount(labels, samples.weights)
    return replace(samples, weights=samples.weights * (totals.mean() / totals[labels]))


def _error_rates(strokes: list[Samples], centers: Floats, owners: Indices, distance: Distance | None = None) -> Floats:
    """Return, for each class, the share of its strokes that goes to another."""
    lost = (owners[cheapest(each.points, centers, distance)] != index for index, each in enumerate(strokes))
    return np.array([np.average(mask, weights=each.weights) for mask, each in zip(lost, strokes, strict=True)])
