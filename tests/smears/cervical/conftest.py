from typing import NamedTuple

import numpy as np
import pytest

from napari_pixelclust.sample_data.slide import Slide

BLUE, PINK, HAEMATOXYLIN = (0.22, 0.13, 0.09), (0.04, 0.2, 0.15), (0.5, 0.55, 0.32)


class Painted(NamedTuple):
    """An image, and the true mask of each whole cell and of its nuclei."""

    image: np.ndarray
    cells: list
    nuclei: list


def _painted(shape, cells, leukocytes=()):
    """Each cell is a place, its radius, and the places and radii of its nuclei. They are blue and pink in turn."""
    slide, wholes, cores = Slide(shape, 0), np.zeros((len(cells), *shape), bool), np.zeros((len(cells), *shape), bool)
    for index, (place, radius, nuclei) in enumerate(cells):
        blob = slide.blob(np.array(place), radius, 0.05)
        slide.stain(blob, PINK if index % 2 else BLUE, 1 + 0.07 * slide.texture(blob, 1.2), 1)
        wholes[index][blob.window] = blob.inside
        for middle, nuclear_radius in nuclei:
            blob = slide.blob(np.array(middle), nuclear_radius, 0.04)
            slide.stain(blob, HAEMATOXYLIN, 1 + 0.1 * slide.texture(blob, 1.3), 2)
            cores[index][blob.window] |= blob.inside
    for place in leukocytes:
        for offset in ((-4, 0), (3, -4), (3, 4)):
            slide.stain(slide.blob(np.add(place, offset), 3.8, 0.1), HAEMATOXYLIN, 1.6, 2)
    return Painted(slide.photograph((240, 240, 236), 1.0).image, list(wholes), list(cores))


@pytest.fixture(scope="session")
def painted():
    return _painted


@pytest.fixture(scope="session")
def overlapping():
    """A free cell with a leukocyte on it, two that overlap, and one that the edge cuts."""
    places = (100, 100), (300, 200), (300, 290), (25, 400)
    return _painted((420, 520), [(place, 68, [(place, 10)]) for place in places], [(125, 135), (200, 420)])
