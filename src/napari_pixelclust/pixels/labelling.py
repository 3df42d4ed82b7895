"""Give every pixel the class of the centre nearest to its true value."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.arrays import Array, Floats, Indices
from ..core.kernel import kernel, kernel_with_sums, unrolled
from ..core.threads import map_items
from .blocks import Block
from .source import Pixels

_RUN, _TILE = 4096, 1024


def label_pixels(pixels: Pixels, centers: Floats, classes: Indices) -> tuple[Array, int]:
    """The labels, and how many of them are 0. A tie goes to the centre that sorts first by its features."""
    order = np.lexsort(centers.T[::-1])
    labels = np.empty(pixels.size, np.min_scalar_type(classes.max()))
    labeller = _by_thresholds if centers.shape[1] == 1 else _by_scores
    label = labeller(pixels, centers[order], classes[order].astype(labels.dtype))

    def label_block(block: Block) -> int:
        (values, valid), out = pixels.read_block(block), labels[block.flat]
        label(values.reshape(-1), out)
        if valid is not None:
            out *= valid
        return 0 if valid is None and pixels.whole_numbers else len(out) - int(np.count_nonzero(out))

    quick = pixels.whole_numbers and pixels.channels == 1 and len(centers) <= 8
    left_out = sum(map_items(label_block, pixels.blocks, "Labelling", items_per_thread=8 if quick else 1))
    return labels.reshape(pixels.shape), left_out


def label_clusters(pixels: Pixels, centers: Floats) -> Array:
    """Each pixel's cluster, from 1, whatever its class. Measurements use this, since people paint on a result's labels."""
    return label_pixels(pixels, centers, np.arange(1, len(centers) + 1))[0]


def midpoints(centers: Floats) -> Floats:
    """Between ascending centres of one feature: the highest value that goes to each but the last."""
    return centers[:-1, 0] / 2 + centers[1:, 0] / 2


def _by_thresholds(pixels: Pixels, centers: Floats, classes: Array) -> Callable[[Array, Array], None]:
    cuts = midpoints(centers)
    if pixels.whole_numbers:  # compared in their own dtype, many more pixels fit a vector
        limits = np.iinfo(pixels.channel_dtype)
        classes, cuts = classes[(cuts < limits.min).sum() :], cuts[cuts >= limits.min]
        cuts = np.floor(np.minimum(cuts, limits.max)).astype(pixels.channel_dtype)
    return lambda values, out: _label_by_thresholds(values, cuts, classes, out)


def _by_scores(pixels: Pixels, centers: Floats, classes: Array) -> Callable[[Array, Array], None]:
    """Rank centres by ``offset + slopes . x``: half the arithmetic of a distance, and right for enormous values too."""
    origin = np.sort(centers, axis=0)[len(centers) // 2]  # near most centres, so that few digits are lost
    padded = np.arange(-(-len(centers) // 4) * 4).clip(max=len(centers) - 1)
    slopes = origin - centers[padded]
    offsets = (slopes * (slopes / 2 - origin)).sum(axis=1)
    unroll, classes = unrolled(origin), classes[padded]
    return lambda values, out: _label_by_scores(values, unroll, slopes, offsets, classes, out)


@kernel
def _label_by_thresholds(values: Array, thresholds: Array, classes: Array, out: Array) -> None:
    for start in range(0, len(out), _RUN):
        run, label, lowest = values[start : start + _RUN], out[start : start + _RUN], classes[0]
        for i in range(len(label)):
            label[i] = lowest
        for cut in range(len(thresholds)):
            threshold, above = thresholds[cut], classes[cut + 1]
            for i in range(len(label)):
                label[i] = above if run[i] > threshold else label[i]
        for i in range(len(label)):
            if not np.isfinite(run[i]):
                label[i] = 0


@kernel_with_sums
def _label_by_scores(values: Array, unroll: Any, slopes: Floats, offsets: Floats, classes: Array, out: Array) -> None:
    """Four centres at a time, which stay in registers. No score of a pixel that is not finite can win."""
    n_features, best = len(unroll), np.empty(_TILE)
    for start in range(0, len(out), _TILE):
        tile, label = values[start * n_features :], out[start : start + _TILE]
        for i in range(len(label)):
            best[i], label[i] = np.inf, 0
        for j in range(0, len(offsets), 4):
            slope_a, slope_b, slope_c, slope_d = slopes[j], slopes[j + 1], slopes[j + 2], slopes[j + 3]
            class_a, class_b, class_c, class_d = classes[j], classes[j + 1], classes[j + 2], classes[j + 3]
            four_offsets = offsets[j], offsets[j + 1], offsets[j + 2], offsets[j + 3]
            for i in range(len(label)):
                a, b, c, d = four_offsets
                for f in range(n_features):
                    x = np.float64(tile[i * n_features + f])
                    a, b, c, d = a + slope_a[f] * x, b + slope_b[f] * x, c + slope_c[f] * x, d + slope_d[f] * x
                first, first_class = (b, class_b) if b < a else (a, class_a)
                second, second_class = (d, class_d) if d < c else (c, class_c)
                score, winner = (second, second_class) if second < first else (first, first_class)
                better = (score < best[i]) & (score > -np.inf)
                label[i] = winner if better else label[i]
                best[i] = score if better else best[i]
