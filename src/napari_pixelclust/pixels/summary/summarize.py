"""Reduce an image to weighted samples, by whichever way suits its features."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Floats, Indices
from ...core.errors import InputError
from ...numerics.samples import Samples
from ..chunked import tiles_of
from ..source import Pixels, kept
from .distinct import ValueCounts, distinct_values
from .grid import MAX_FEATURES, MAX_STRIDE, grid_samples
from .histogram import histogram
from .hot_pixels import find_hot_pixels
from .sampling import sample_pixels
from .window import has_few_values

# Sizes at a detail of 1. benchmarks/summary_error.py measures their effect.
_PILOT_SIZE = 2048
_MAX_SINGLETONS = {1: 640, 2: 352, 3: 352}
_CAPACITY = 16383
_SAMPLE_SIZE = 12288
_MIN_COUNTED = 1 << 18
_MAX_SORTED = 512
_WINDOW_SIDE = 512


class Summary(NamedTuple):
    """The samples, and the flat positions of the hot pixels that were left out of them.

    `has_specks` says that small objects with values as extreme stayed in.
    """

    samples: Samples
    hot: Indices
    has_specks: bool = False


def detail_for(n_clusters: int, from_best_start: bool) -> float:
    """Choose how fine a summary must be. Coarse cells stall k-means on a gentle slope.

    Such slopes come with more clusters, and a fit from an arbitrary start has more of them to cross.
    """
    detail = max(1, n_clusters / 3) ** 1.5 * (1 if from_best_start else 8)
    return float(max(min(detail, 24), n_clusters / 12))


def summarise(pixels: Pixels, n_clusters: int, detail: float, exact: bool, keep_outliers: bool) -> Summary:
    """Reduce pixels to about `detail` times the usual number of samples, or with `exact` to every distinct value.

    Hot pixels are found and left out, unless `keep_outliers` is set.
    """
    samples = samples_of(pixels, detail, exact)
    if not len(samples):
        raise InputError("Every pixel is masked, transparent, NaN or infinite. Change the image or the mask.")
    none = np.empty(0, np.int64)
    hot, specks = (none, 0) if keep_outliers or len(samples) <= n_clusters else find_hot_pixels(pixels, samples)
    if len(hot):
        rest = samples_of(replace(pixels, hot=hot), detail, exact)
        if len(rest) > 1:  # on a perfectly flat image the hot pixels are all there is to find
            return Summary(rest, hot, specks > 0)
    return Summary(samples, none, specks > 0)


def samples_of(pixels: Pixels, detail: float, exact: bool) -> Samples:
    """Summarise every pixel that counts. There may be none."""
    n_features = len(pixels.feature_names)
    if 1 < n_features <= MAX_FEATURES and pixels.array.itemsize > 1:
        detail *= 3  # deeper data can have long tails, which the pilot hardly sees but which decide the fit
    capacity = int(_CAPACITY * detail)
    if n_features == 1 and pixels.whole_numbers:
        return histogram(pixels)
    if exact or pixels.size <= 2 * _PILOT_SIZE * detail:
        while (table := distinct_values(pixels, capacity)).overflowed:
            capacity *= 8
        return _as_samples(*table.counted(), pixels, in_order=exact)

    pilot_size = int(_PILOT_SIZE * detail)
    max_loners = int(_MAX_SINGLETONS.get(n_features, _PILOT_SIZE // 2) * detail)
    pilot = pixels.pilot(pilot_size)
    usable = pixels.size * max(len(pilot), 1) / pilot_size
    if has_few_values(pilot, max_loners):
        table = distinct_values(pixels, capacity)
        values, counts = table.counted()
        if not table.overflowed:
            return _as_samples(values, counts, pixels)
        # A mask or a flat background hid the variety from the pilot, so judge by the values just found as well.
        values = _first_values(pixels, capacity) if pixels.is_large else values
        pilot = np.concatenate([pilot[::2], values[:: 2 * len(values) // pilot_size].astype(pilot.dtype)])
    if n_features > MAX_FEATURES:
        samples = sample_pixels(pixels, pilot, usable, int(_SAMPLE_SIZE * min(detail, 8)))
        return _as_samples(samples.points.T, samples.weights, pixels) if pixels.is_large else samples
    max_strays = max(capacity, 4 * _CAPACITY) if pixels.is_large else capacity  # too many cost another pass
    groups = 1 if pixels.is_large else usable / (_MIN_COUNTED * detail)
    stride = min(MAX_STRIDE, 2 ** int(math.log2(groups))) if groups >= 4 else 1
    return _as_samples(*grid_samples(pixels, pilot, max_loners, max_strays, detail < 4, stride), pixels)


def _first_values(pixels: Pixels, capacity: int) -> Floats:
    """Collect distinct values (n, features), from windows whose order depends on the image's shape alone."""
    table, shaped = ValueCounts(len(pixels.feature_names), capacity), pixels.shaped()
    windows = tiles_of(pixels.shape, (1,) * (len(pixels.shape) - 2) + (_WINDOW_SIDE,) * min(2, len(pixels.shape)))
    for number in np.random.default_rng(0).permutation(len(windows)):
        table.add(kept(*shaped.read(windows[number].where)))
        if table.overflowed:
            break
    return table.counted()[0]


def _as_samples(rows: Floats, counts: Array, pixels: Pixels, in_order: bool = False) -> Samples:
    """Build samples from `rows` (n, features) and their counts, sorted where that is needed or cheap.

    Sorting makes a fit independent of where the pixels lie, but for many colours it costs too much.
    """
    if pixels.is_large:
        order = np.lexsort((counts, *rows.T[::-1]))
        rows, counts = rows.take(order, axis=0), counts[order]
    elif (rows[1:] < rows[:-1]).any() if rows.shape[1] == 1 else in_order or len(rows) <= _MAX_SORTED:
        order = np.lexsort(rows.T[::-1])
        rows, counts = rows.take(order, axis=0), counts[order]
    return Samples.from_rows(rows, counts, pixels.eight_bit)
