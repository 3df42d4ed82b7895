"""Reduce an image to weighted samples, by whichever way suits its features."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.errors import InputError
from ..core.samples import Samples
from .cells import EXACT, MOST_FEATURES, Cells, count_cells, finest_side
from .histogram import histogram
from .hot_pixels import find_hot_pixels
from .sampling import sample_pixels
from .source import Pixels

# Sizes for up to eight clusters; they grow in proportion beyond. benchmarks/summary_error.py measures their effect.
_PILOT = 2048
_PILOT_CELLS = {1: 1536, 2: 1024, 3: 1024}
_CAPACITY = 32767
_SAMPLE = 24576


class Summary(NamedTuple):
    """The samples, and the number of hot pixels that were left out of them."""

    samples: Samples
    hot_pixels: int = 0


def summarise(pixels: Pixels, n_clusters: int, exact: bool = False, keep_outliers: bool = False) -> Summary:
    """Samples that are fine enough for `n_clusters`, or with `exact` every distinct value."""
    detail = max(1.0, n_clusters / 8)
    samples = _samples(pixels, detail, exact)
    if not len(samples):
        raise InputError("Every pixel is masked, transparent, NaN or infinite. Change the image or the mask.")
    if not keep_outliers and len(samples) > n_clusters and len(hot := find_hot_pixels(pixels, samples)):
        rest = _samples(replace(pixels, hot=hot), detail, exact)
        if len(rest) > 1:  # on a perfectly flat image the specks are all there is to find
            return Summary(rest, len(hot))
    return Summary(samples)


def _samples(pixels: Pixels, detail: float, exact: bool) -> Samples:
    n_features, capacity = len(pixels.feature_names), int(_CAPACITY * detail)
    if n_features == 1 and pixels.whole_numbers:
        return histogram(pixels)
    if exact or pixels.size <= capacity // 2:
        while not (cells := count_cells(pixels, EXACT, capacity)).complete:
            capacity *= 8
        return _as_samples(cells, pixels, in_order=True)

    pilot_size = int(_PILOT * detail)
    most_cells = int(_PILOT_CELLS.get(n_features, 1024) * detail)
    pilot = pixels.pilot(pilot_size)
    usable = pixels.size * max(len(pilot), 1) / pilot_size
    side = finest_side(pilot, most_cells, pixels.whole_numbers)
    if side == EXACT:
        if (cells := count_cells(pixels, EXACT, capacity)).complete:
            return _as_samples(cells, pixels, in_order=len(cells.counts) <= 4096)
        # A mask or a flat background hid the variety from the pilot, so judge by the values just found.
        pilot = cells.means[:: max(1, len(cells.means) // pilot_size)]
        side = finest_side(pilot, most_cells, pixels.whole_numbers)
    if n_features > MOST_FEATURES:
        return sample_pixels(pixels, pilot, usable, int(_SAMPLE * detail))
    while not (cells := count_cells(pixels, side, capacity)).complete:
        side *= 2
    return _as_samples(cells, pixels, in_order=False)


def _as_samples(cells: Cells, pixels: Pixels, in_order: bool) -> Samples:
    """Sorting makes a fit independent of where the pixels lie, but for a large grid of colours it costs too much."""
    order: slice | np.ndarray = slice(None)
    if cells.means.shape[1] == 1:
        order = np.argsort(cells.means[:, 0])
    elif in_order:
        order = np.lexsort(cells.means.T[::-1])
    return Samples.from_rows(cells.means[order], cells.counts[order], pixels.eight_bit)
