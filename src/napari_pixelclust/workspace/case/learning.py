"""Fit a lesson to a reader's verdicts, by logistic regression on top of the automatic log odds."""

import numpy as np
from scipy.special import expit

from ...core.arrays import Array, Floats, Indices
from ..lesson import Lesson

_MIN_VERDICTS = 3
_SCALED_BY = 4000  # cells
_ANCHORS, _ANCHOR_WEIGHT = 1000, 0.01
_RIDGE = 10.0
_NEWTON_STEPS, _MAX_STEP = 25, 2.0


def fit_lesson(
    features: Array, log_odds: Floats, taught: Indices, answers: Array, others: Indices, version: str
) -> Lesson | None:
    """Fit a lesson, or return None if there are too few verdicts.

    Parameters
    ----------
    features, log_odds
        (rows, features) and (rows,) of the automatic judge.
    taught, answers
        The rows that have a verdict, and whether each is positive.
    others
        The rows that have none. Some of them anchor the fit at their automatic calls, so that a few verdicts on odd
        cells do not turn the ordinary ones.
    """
    if len(taught) < _MIN_VERDICTS:
        return None
    sample = features[_spread_over(np.union1d(taught, others), _SCALED_BY)].astype(float)
    mean, scale = sample.mean(axis=0), sample.std(axis=0)
    scale = scale + 0.1 * scale.mean() + 1e-9  # a feature that hardly varies here must not be magnified
    anchors = _spread_over(others, _ANCHORS)
    rows = np.concatenate([taught, anchors])
    design = np.column_stack([(features[rows] - mean) / scale, np.ones(len(rows))])
    targets = np.concatenate([answers, expit(log_odds[anchors])])
    weights = np.repeat([1, _ANCHOR_WEIGHT], [len(taught), len(anchors)])
    *slopes, bias = _logistic_fit(design, log_odds[rows], targets, weights)
    slopes = (slopes / scale).astype(np.float32)
    rounded = [float(f"{slope:.6g}") for slope in slopes]
    return Lesson(features=version, weights=rounded, bias=float(bias - slopes @ mean), verdicts=len(taught))


def _spread_over(rows: Indices, count: int) -> Indices:
    return rows[:: -(-len(rows) // count) or 1]


def _logistic_fit(design: Floats, offsets: Floats, targets: Floats, weights: Floats) -> Floats:
    """Minimise the weighted cross-entropy plus a ridge penalty, by Newton's method with bounded steps."""
    fitted, ridge = np.zeros(design.shape[1]), _RIDGE * np.eye(design.shape[1])
    for _ in range(_NEWTON_STEPS):
        chances = expit(offsets + design @ fitted)
        gradient = design.T @ (weights * (chances - targets)) + ridge @ fitted
        step = np.linalg.solve((design.T * (weights * chances * (1 - chances))) @ design + ridge, gradient)
        fitted -= step / max(1, (longest := np.abs(design @ step).max()) / _MAX_STEP)
        if longest < 1e-3:
            break
    return fitted
