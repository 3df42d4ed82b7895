"""The connected regions of a clustering, as objects."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import ndimage

from ..core.arrays import Array
from ..segmentation.result import Result


def regions_of(
    result: Result, axes: str, pixel_size: Mapping[str, float] | None, names: Mapping[int, str]
) -> tuple[Array, pd.DataFrame]:
    """Label the connected components of each class from 1, in the labels' shape, and give a row for each.

    They are connected by faces, and never across time. Centroids are in pixels, and `pixel_size` in micrometres.
    """
    labels, linked = result.labels, np.flatnonzero(result.pixels.layout.nearness)
    faces = ndimage.generate_binary_structure(labels.ndim, 1)
    for axis in set(range(labels.ndim)) - set(linked.tolist()):
        np.moveaxis(faces, axis, 0)[[0, 2]] = False
    regions, classes = np.zeros(labels.shape, np.int32), list[int]()
    for label in np.unique(result.model.classes).tolist():
        own, count = ndimage.label(labels == label, faces)
        np.add(own, len(classes), out=regions, where=own > 0)
        classes += [label] * count

    flat = regions.reshape(-1)
    sizes = np.bincount(flat, minlength=len(classes) + 1)[1:]
    table = pd.DataFrame({"object": np.arange(1, len(classes) + 1), "label": classes})
    table["class"] = [names.get(label, "") for label in classes]
    for number, letter in enumerate(axes):
        places = np.arange(labels.shape[number]).reshape(-1, *[1] * (labels.ndim - 1 - number))
        sums = np.bincount(flat, np.broadcast_to(places, labels.shape).reshape(-1), len(classes) + 1)[1:]
        table[letter.lower() if letter != "I" else f"axis_{number}"] = sums / sizes
    table["pixels"] = sizes
    sides = [(pixel_size or {}).get(axes[axis], math.nan) for axis in linked]
    if len(sides) > 1 and math.isfinite(unit := math.prod(sides)):
        table["area_um2" if len(sides) == 2 else "volume_um3"] = sizes * unit
    return regions, table
