"""Slow, plain answers to compare with."""

import numpy as np


def rows(image, labels):
    return np.asarray(image, float).reshape(labels.size, -1)


def squared_distances(points, centers):
    return ((points[:, None] - centers) ** 2).sum(axis=2)


def nearest_labels(image, result):
    """A tie goes to the centre that sorts first by its features."""
    order = np.lexsort(result.centers.T[::-1])
    nearest = squared_distances(rows(image, result.labels), result.centers[order]).argmin(axis=1)
    return (order[nearest] + 1).reshape(result.labels.shape)


def mse(image, result):
    return squared_distances(rows(image, result.labels), result.centers).min(axis=1).mean()


def fcm_memberships(points, centers, m):
    inverse = np.maximum(squared_distances(points, centers), 1e-200) ** (-1 / (m - 1))
    return inverse / inverse.sum(axis=1, keepdims=True)


def least_error_1d(values, weights, n_clusters):
    """The dynamic programme in its cubic form."""
    count = len(values)
    cost = np.full((count + 1, count + 1), np.inf)
    for start in range(count):
        x, w = values[start:] - values[start], weights[start:]
        cost[start, start + 1 :] = np.cumsum(w * x * x) - np.cumsum(w * x) ** 2 / np.cumsum(w)
    best = cost[0]
    for _ in range(n_clusters - 1):
        best = (best[:, None] + cost).min(axis=0)
    return best[-1]


def bands(rng, levels=(1000, 2000, 3000), noise=40, shape=(120, 150)):
    """Vertical bands of noisy levels, and their true labels."""
    truth = np.broadcast_to(np.arange(shape[-1]) * len(levels) // shape[-1], shape)
    image = np.array(levels, float)[truth]
    return image + rng.normal(0, noise, image.shape), truth + 1


def costs(points, model):
    """(points, clusters), by the formula that docs/api.md gives for a model's distance."""
    if model.distance is None:
        return squared_distances(points, model.centers)
    power, transforms, offsets = model.distance
    differences = points[:, None] - model.centers
    if transforms.shape[1] == 1:
        return (np.abs(differences * transforms[:, 0]) ** power).sum(axis=2) + offsets
    return (np.abs(np.einsum("caf,pcf->pca", transforms, differences)) ** power).sum(axis=2) + offsets
