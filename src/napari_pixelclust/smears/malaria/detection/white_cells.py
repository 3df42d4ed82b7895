"""White cells and platelets."""

from typing import NamedTuple

import numpy as np

from ....core.arrays import Array, Floats
from ...imaging.objects import MEAN, dilate, erode, fill_holes, gaussian_blur, label_components, regionprops
from .field import CELL_AREA, DIAMETER, Field
from .stain import Stain


class Nuclei(NamedTuple):
    """Dense, stained masses: their labels, and for each its area in red cells and its mean stain."""

    labels: Array
    areas: Floats
    stains: Floats

    @property
    def too_large_for_a_parasite(self) -> Array:
        """Late vivax stages are as large, but paler."""
        return np.asarray((self.areas >= 1.15) & (self.stains >= 1.5) | (self.areas >= 2) & (self.stains >= 0.8))

    @property
    def could_be_white(self) -> Array:
        """Such as small lymphocytes, which only the scorer can tell from schizonts."""
        return np.asarray(self.too_large_for_a_parasite | (self.areas >= 0.55) & (self.stains >= 1.3))


def find_nuclei(field: Field, stain: Stain) -> Nuclei:
    dense = (gaussian_blur(stain.amount, 2) > 0.45) & (gaussian_blur(field.density, 2) > 1.1)
    labels, sizes = label_components(erode(dilate(dense, 4), 4))  # joins a neutrophil's lobes
    sizes[0] = 0
    return Nuclei(labels, sizes / CELL_AREA, regionprops(labels, stain.amount, len(sizes) - 1)[MEAN])


def white_cell_bodies(nuclei: Array, stain: Stain) -> Array:
    """The mask of these nuclei, with the stained cytoplasm around them."""
    if not nuclei.any():
        return nuclei
    pieces, _ = label_components(nuclei | dilate(nuclei, 0.25 * DIAMETER) & (stain.amount > 0.3))
    return fill_holes(np.isin(pieces, np.unique(pieces[nuclei]), kind="table"))


def platelets(field: Field, stain: Stain, free: Array) -> Array:
    """The mask of small, tinted bodies among the `free` pixels."""
    tinted = (np.maximum(stain.blue, stain.purple) > 0.25) & (field.density > 0.3) & free
    labels, sizes = label_components(erode(dilate(tinted, 1), 1) & free)
    sizes[0] = 0
    return ((sizes > 0.015 * CELL_AREA) & (sizes < 0.6 * CELL_AREA)).take(labels)
