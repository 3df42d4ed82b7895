"""Kernels on a tile of interleaved pixels, shared by labelling and sampling."""

from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array, Floats
from ..core.kernel import kernel

TILE = 512


def unrolled(per_feature: Floats) -> Any:
    """A tuple where features are few: its length is known to the compiler, which then vectorises across pixels."""
    return tuple(per_feature.tolist()) if len(per_feature) <= 8 else per_feature


class Scorer(NamedTuple):
    """Centres as linear scores: ``|x - c|^2 = |x - origin|^2 + offset + slopes . (x - origin)``.

    That takes half the arithmetic of a distance, and still ranks the centres for an enormous value.
    """

    origin: Any
    slopes: Floats
    offsets: Floats
    classes: Array

    @classmethod
    def of(cls, centers: Floats, classes: Array) -> "Scorer":
        origin = np.sort(centers, axis=0)[len(centers) // 2]  # near most centres, so that little precision is lost
        shifted = centers - origin
        return cls(unrolled(origin), -2 * shifted, (shifted * shifted).sum(axis=1), classes)


@kernel
def score_tile(values: Array, scorer: Scorer, planes: Floats, best: Floats, winners: Array) -> None:
    """Fill `planes` with x - origin, `best` with each pixel's least score and `winners` with that centre's class.

    A pixel that is not finite scores NaN and has class 0.
    """
    origin, slopes, offsets, classes = scorer
    count, n_features = len(winners), len(origin)
    for i in range(count):
        probe = 0.0
        for feature in range(n_features):
            value = np.float64(values[i * n_features + feature]) - origin[feature]
            planes[feature * TILE + i] = value
            probe += value * 0.0
        best[i], winners[i] = np.inf + probe, 0
    for cluster in range(len(offsets)):
        slope, offset, own = slopes[cluster], offsets[cluster], classes[cluster]
        for i in range(count):
            score = offset
            for feature in range(n_features):
                score += slope[feature] * planes[feature * TILE + i]
            better = score < best[i]
            winners[i] = own if better else winners[i]
            best[i] = score if better else best[i]
