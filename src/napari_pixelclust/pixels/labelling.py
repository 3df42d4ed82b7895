"""Give every pixel the class of the centre nearest to its true value."""

from collections.abc import Callable

import numpy as np

from ..core.arrays import Array, Floats, Indices
from ..core.kernel import kernel
from ..core.threads import map_items
from .blocks import Block
from .source import Pixels
from .tiles import TILE, Scorer, score_tile

_RUN = 4096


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


def _by_thresholds(pixels: Pixels, centers: Floats, classes: Array) -> Callable[[Array, Array], None]:
    midpoints = centers[:-1, 0] / 2 + centers[1:, 0] / 2
    if pixels.whole_numbers:  # compared in their own dtype, many more pixels fit a vector
        limits = np.iinfo(pixels.channel_dtype)
        classes, midpoints = classes[(midpoints < limits.min).sum() :], midpoints[midpoints >= limits.min]
        midpoints = np.floor(np.minimum(midpoints, limits.max)).astype(pixels.channel_dtype)
    return lambda values, out: _label_by_thresholds(values, midpoints, classes, out)


def _by_scores(pixels: Pixels, centers: Floats, classes: Array) -> Callable[[Array, Array], None]:
    scorer = Scorer.of(centers, classes)
    return lambda values, out: _label_by_scores(values, scorer, out)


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


@kernel
def _label_by_scores(values: Array, scorer: Scorer, out: Array) -> None:
    n_features = len(scorer.origin)
    planes, best = np.empty(n_features * TILE), np.empty(TILE)
    for start in range(0, len(out), TILE):
        score_tile(values[start * n_features :], scorer, planes, best, out[start : start + TILE])
