"""A generated thin blood film."""

import numpy as np

from ..core.arrays import Floats
from .slide import Slide, SyntheticSmear

RED_CELL, PARASITE, WHITE_CELL_OR_PLATELET = 1, 2, 3
_HAEMOGLOBIN, _CHROMATIN, _AZURE = (0.09, 0.22, 0.17), (0.3, 0.62, 0.2), (0.3, 0.27, 0.03)
_RADIUS = 27


def synthetic_thin_film(shape: tuple[int, int] = (768, 1024), seed: int = 0) -> SyntheticSmear:
    """Generate Giemsa-stained red cells, one in twelve with a ring-stage parasite, a white cell and platelets.

    Its classes are 0 background, 1 red cell, 2 parasite and 3 white cell or platelet. Only the red cells are numbered.
    """
    slide, area = Slide(shape, seed), shape[0] * shape[1]
    white_cell = slide.random.uniform(0.3, 0.7, 2) * shape
    places = slide.places(area // 5200, apart=1.85 * _RADIUS)
    for number, place in enumerate(places[np.hypot(*(places - white_cell).T) > 2.5 * _RADIUS], 1):
        cell = slide.blob(place, _RADIUS * slide.random.uniform(0.9, 1.08), 0.06)
        pallor = slide.random.uniform(0.2, 0.55) * np.exp(-((cell.radius / 0.42) ** 2))
        amount = slide.random.uniform(0.92, 1.08) * (1 - pallor - 0.3 * cell.radius**8)
        slide.stain(cell, _HAEMOGLOBIN, amount + 0.025 * slide.texture(cell, 2), RED_CELL, number)
        if number % 12 == 0:
            _add_ring(slide, slide.near(place, 0.4 * _RADIUS))
    _add_neutrophil(slide, white_cell)
    for place in slide.places(area // 30_000, apart=60):
        platelet = slide.blob(place, slide.random.uniform(4, 6.5), 0.2)
        if not slide.classes[platelet.window].any():
            slide.stain(platelet, _CHROMATIN, 0.5 + 0.15 * slide.texture(platelet, 1), WHITE_CELL_OR_PLATELET)
    return slide.photograph(lamp=(232, 228, 226), blur=1.0)


def _add_ring(slide: Slide, place: Floats) -> None:
    ring = slide.blob(place, 7.5, 0.1)
    slide.stain(ring, _AZURE, 0.15 + np.exp(-(((ring.radius - 0.8) / 0.25) ** 2)), PARASITE)
    slide.stain(slide.blob(slide.near(place, 5.5), 3.2, 0.1), _CHROMATIN, 1.1, PARASITE)


def _add_neutrophil(slide: Slide, place: Floats) -> None:
    body = slide.blob(place, 1.5 * _RADIUS, 0.06)
    slide.stain(body, _CHROMATIN, 0.24 + 0.05 * slide.texture(body, 1), WHITE_CELL_OR_PLATELET)
    for angle in slide.random.uniform(0, 2 * np.pi) + np.array([0, 1.3, 2.5, 3.8]):
        lobe = slide.blob(place + 0.72 * _RADIUS * np.array([np.sin(angle), np.cos(angle)]), 0.48 * _RADIUS, 0.2)
        slide.stain(lobe, _CHROMATIN, 1 + 0.15 * slide.texture(lobe, 2), WHITE_CELL_OR_PLATELET)
