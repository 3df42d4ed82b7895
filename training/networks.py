"""Fit a `Classifier` to chances instead of classes, which scikit-learn's networks do not take."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from threadpoolctl import threadpool_limits

from napari_pixelclust.smears.imaging.classifier import Classifier


def standardised(rows, names):
    values = rows[names].to_numpy()
    mean, spread = values.mean(axis=0), values.std(axis=0) + 1e-6
    return (values - mean) / spread, mean, spread


def as_scorer(names, mean, spread, weights, biases, outputs):
    weights = weights / spread[:, None]
    return Classifier(names, weights, biases - mean @ weights, outputs)


def fit_network(rows, names, hidden, decay, steps=200, seed=0):
    """Minimise the cross-entropy with the column `truth`, from 0 to 1, weighted by the column `weight`."""
    values, mean, spread = standardised(rows, names)
    values = np.column_stack([values, np.ones(len(values))]).astype(np.float32)
    truth, weights = rows["truth"].to_numpy(np.float32), (rows["weight"] / rows["weight"].sum()).to_numpy(np.float32)
    size = values.shape[1] * (1 + hidden)

    def loss_and_slope(flat):
        inner, outer = (
            flat[:size].reshape(-1, 1 + hidden).astype(np.float32),
            np.append(1, flat[size:]).astype(np.float32),
        )
        sums = values @ inner
        active = sums > 0
        active[:, 0] = True
        sums *= active
        scores = sums @ outer
        errors = weights * (expit(scores) - truth)
        slope = np.append(values.T @ (active * errors[:, None]) * outer, (errors @ sums)[1:])
        loss = np.sum(weights * (np.logaddexp(0, scores) - truth * scores), dtype=float)
        return loss + decay / 2 * flat @ flat, slope + decay * flat

    start = np.random.default_rng(seed).normal(0, 0.15, size + hidden)
    with threadpool_limits(1):
        flat = minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", options={"maxiter": steps}).x
    inner = flat[:size].reshape(-1, 1 + hidden)
    return as_scorer(names, mean, spread, inner[:-1], inner[-1], flat[size:])
