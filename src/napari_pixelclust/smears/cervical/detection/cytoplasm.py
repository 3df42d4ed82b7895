"""Give a field's cytoplasm to its nuclei."""

import cv2
import numpy as np

from ....core.arrays import Array
from ...imaging.illumination import greatest_channel, split_from_glass
from ...imaging.objects import (
    MEAN,
    dilate,
    disk,
    distance_transform,
    erode,
    gaussian_blur,
    label_components,
    regionprops,
)
from .nuclei import DIAMETER
from .paths import spread

_PALE_CELL = 0.075  # darker cytoplasm counts as this dark, so that it does not lift the threshold above pale cells
_STEP_COST, _LOYALTY, _FARTHEST = 0.008, 0.12, 1.5
CELL_REACH, _LEUKOCYTE_REACH = 9, 0.5  # from the nucleus, in its usual diameters


def darkest_channel(colour: Array) -> Array:
    return gaussian_blur(greatest_channel(colour), 0.8)


def stain_threshold(darkest: Array, method: str) -> float:
    """Two clusters of the darkest channel part cells from glass."""
    step = max(1, round(np.sqrt(darkest.size / 30_000)))
    return split_from_glass(np.minimum(darkest[::step, ::step], _PALE_CELL), method)[0]


def stained_area(darkest: Array, threshold: float) -> Array:
    """Specks and threads go, and small holes close."""
    stained = darkest > threshold
    # Near the glass, an edge lies at half its height, or a dark cell would gain a halo.
    stained &= erode(stained, 2) | (darkest > 0.45 * cv2.dilate(darkest, disk(2)))
    holes, sizes = label_components(~stained)
    stained |= (sizes < DIAMETER**2).take(holes)
    return dilate(erode(stained, 2), 2)


def share_cytoplasm(colour: Array, stained: Array, nuclei: Array, is_epithelial: Array) -> Array:
    """Labels of cells, at the standard size. `is_epithelial` has an entry for each label from 0.

    A pixel goes to the epithelial nucleus from which the path changes colour least, and is most like
    the cytoplasm around that nucleus. An inflammatory cell gets only a
    rim that none of those claims, since it often lies on top of them.
    """
    halved = np.s_[::2, ::2]  # the paths need no more, and the outer edge keeps the full size
    smooth, seeds = np.ascontiguousarray(gaussian_blur(colour, 1)[halved]), nuclei[halved]
    cells, free = np.zeros(seeds.shape, np.int32), dilate(stained | (nuclei > 0), 1.5)[halved]
    for chosen, reach in ((is_epithelial, CELL_REACH), (~is_epithelial, _LEUKOCYTE_REACH)):
        own_seeds = (chosen * np.arange(len(chosen))).astype(np.float32).take(seeds)
        allowed = free & (cells == 0) & (distance_transform(own_seeds == 0) < reach * DIAMETER / 2)
        # Starting outside the nucleus's edge spares a dark nucleus the cost of its own contrast.
        labels = (np.where(own_seeds > 0, own_seeds, cv2.dilate(own_seeds, disk(1))) * allowed).astype(np.int32)
        collars = (cv2.dilate(own_seeds, disk(3)) * (allowed & ~dilate(seeds > 0, 1.5))).astype(np.int32)
        own = np.column_stack([regionprops(collars, plane, len(chosen) - 1)[MEAN] for plane in cv2.split(smooth)])
        distances = np.where(labels > 0, np.float32(0), np.float32(_FARTHEST))
        spread(labels, distances, smooth, allowed, own.astype(np.float32), _STEP_COST, _LOYALTY)
        cells += labels
    return np.asarray(cells.repeat(2, axis=0).repeat(2, axis=1)[: len(stained), : stained.shape[1]] * stained)
