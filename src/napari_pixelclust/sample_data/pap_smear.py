"""A generated Pap smear."""

import numpy as np

from .slide import Slide, SyntheticSmear

CYTOPLASM, NUCLEUS = 1, 2
_EOSIN, _LIGHT_GREEN, _HAEMATOXYLIN = (0.04, 0.23, 0.17), (0.25, 0.13, 0.09), (0.52, 0.56, 0.32)

# The radii of cell and nucleus, the corners of the outline, and the stain and its amount.
_SUPERFICIAL = (88, 7, 6, _EOSIN, 1.0)
_INTERMEDIATE = (80, 11, 7, _LIGHT_GREEN, 1.0)
_ENLARGED_NUCLEUS = (40, 21, 0, _LIGHT_GREEN, 1.3)


def synthetic_pap_smear(shape: tuple[int, int] = (768, 1024), seed: int = 0) -> SyntheticSmear:
    """Generate pink and blue squamous cells, a few with enlarged nuclei, and some bare inflammatory nuclei.

    Its classes are 0 background, 1 cytoplasm and 2 nucleus. Only the epithelial cells are numbered.
    """
    slide, area = Slide(shape, seed), shape[0] * shape[1]
    kinds = (_SUPERFICIAL, _INTERMEDIATE, _ENLARGED_NUCLEUS, _INTERMEDIATE, _SUPERFICIAL, _INTERMEDIATE)
    for index, place in enumerate(slide.places(max(1, area // 45_000), apart=150, margin=min(50, min(shape) / 2))):
        radius, nuclear_radius, corners, stain, amount = kinds[index % len(kinds)]
        size = slide.random.uniform(0.88, 1.12)
        cell = slide.blob(place, radius * size, 0.1, corners)
        folds = np.exp(-((slide.texture(cell, 28) / 0.1) ** 2))
        thickness = 1.15 - 0.3 * cell.radius**2 + 0.07 * slide.texture(cell, 1.2) + 0.08 * slide.texture(cell, 9)
        slide.stain(cell, stain, amount * (thickness + 0.25 * folds), CYTOPLASM, index + 1)
        nucleus = slide.blob(slide.near(place, radius / 10), nuclear_radius * size, 0.09)
        slide.stain(nucleus, _HAEMATOXYLIN, 1 + 0.14 * slide.texture(nucleus, 1.3), NUCLEUS, index + 1)
    for place in slide.places(area // 30_000, apart=30, margin=8):
        if not slide.cells[int(place[0]), int(place[1])]:
            for _ in range(3):
                slide.stain(slide.blob(slide.near(place, 2.8), 3.6, 0.1), _HAEMATOXYLIN, 0.95, NUCLEUS)
    return slide.photograph(lamp=(244, 243, 238), blur=1.0)
