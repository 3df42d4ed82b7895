"""Generated Pap smears. They have what the labelled fields lack: outlined leukocytes, and cells with two nuclei."""

import numpy as np

from napari_pixelclust.sample_data.slide import Blob, Slide
from training.cervical.data import Mask, Nucleus, Scene, pyramid_of

SHAPE, USUAL_DIAMETER = (400, 400), 20
CYTOPLASMS = np.array([(0.04, 0.23, 0.17), (0.25, 0.13, 0.09), (0.03, 0.16, 0.34), (0.15, 0.15, 0.11)])
HAEMATOXYLIN = np.array((0.5, 0.56, 0.34))


def _mask_of(blob: Blob) -> Mask:
    return Mask.of(blob.inside, (blob.window[0].start, blob.window[1].start))


class PaintedSmear(Slide):
    """A slide that keeps the outline of each nucleus that is painted on it."""

    def __init__(self, seed: int) -> None:
        super().__init__(SHAPE, seed)
        self.nuclei: list[Nucleus] = []

    def between(self, low: float, high: float) -> float:
        return self.random.uniform(low, high)

    def cell(self, place: np.ndarray, radius: float, nuclear_radius: float, grade: str) -> None:
        cell = self.blob(place, radius, self.between(0.03, 0.2), self.random.choice([0, 0, 5, 6, 7]) * (radius > 45))
        folds = np.exp(-((self.texture(cell, 22) / 0.1) ** 2)) * max(self.between(-0.3, 0.7), 0)
        granules = (self.texture(cell, 1) > 2.6) * self.between(0, 1.5) * (self.random.random() < 0.3)
        relief = 0.1 - 0.3 * cell.radius**2 + 0.07 * self.texture(cell, 1.2) + 0.1 * self.texture(cell, 9)
        stain = self.random.choice(CYTOPLASMS) * self.between(0.4, 1.3) * (1.5 if radius < 45 else 1)
        self.stain(cell, stain, 1 + self.between(0, 1.2) * relief + folds + granules, 1)
        middle = self.near(place, self.between(0, 0.3) * (radius - nuclear_radius))
        self.nucleus(middle, nuclear_radius, cell, grade)
        if radius > 4 * nuclear_radius and self.random.random() < 0.15:
            self.nucleus(self.near(middle, self.between(1.7, 2.6) * nuclear_radius), nuclear_radius, cell, grade)

    def nucleus(self, middle: np.ndarray, radius: float, cell: Blob, grade: str) -> None:
        """Paint a nucleus. Larger ones have coarser chromatin."""
        nucleus = self.blob(middle, radius, self.between(0.05, 0.25))
        chromatin = self.between(0.03, 0.02 * radius) * self.texture(nucleus, self.between(0.7, 1.6))
        rim = self.between(0, 0.5) * (nucleus.radius > 1 - 1.8 / radius)
        self.stain(nucleus, HAEMATOXYLIN, self.between(0.6, 1.4) * (8 / radius) ** 0.3 * (1 + chromatin + rim), 2)
        if nucleus.inside.any():
            self.nuclei.append(Nucleus.outlined(_mask_of(nucleus), grade=grade, cell=_mask_of(cell)))

    def leukocyte(self, place: np.ndarray) -> None:
        rim = self.blob(place, self.between(8, 13), 0.15)
        self.stain(rim, self.random.choice(CYTOPLASMS[1::2]), self.between(-0.7, 1.2), 0)
        lobes, amount, mask = self.random.integers(1, 5), self.between(0.6, 2.2), np.zeros(SHAPE, bool)
        size = self.between(0.75, 1.1)
        apart = size * self.between(2, 5.5) * (lobes > 1)
        for _ in range(lobes):
            lobe = self.blob(self.near(place, apart), size * self.between(3, 5) * (1.5 if lobes == 1 else 1), 0.2)
            mask[lobe.window] |= lobe.inside
        self.density[mask] += amount * self.random.lognormal(0, 0.25, (mask.sum(), 1)) * HAEMATOXYLIN
        self.nuclei.append(Nucleus.outlined(Mask.of(mask), is_epithelial=0))


def painted_scene(seed: int) -> Scene:
    """Paint a small field. It belongs to no fold."""
    slide = PaintedSmear(seed)
    random = slide.random
    for place in slide.places(random.integers(2, 6), apart=random.choice([70, 140]), margin=40):
        if random.random() < 0.7:
            radius = slide.between(50, 95)
            slide.cell(place, radius, slide.between(6, 12), "NILM")
            if random.random() < 0.5:  # where two cells overlap, they are dark and have the shape of a large nucleus
                beside = slide.near(place, radius * slide.between(1.25, 1.8)).clip(15, np.subtract(SHAPE, 15))
                slide.cell(beside, radius * slide.between(0.85, 1.1), slide.between(6, 12), "NILM")
        else:
            radius = slide.between(14, 26)
            slide.cell(place, radius * slide.between(1.25, 3), radius, "HSIL")
    for place in slide.places(random.choice([4, 12, 30]), apart=20, margin=10):
        if all(np.hypot(*(place - other.centre)) > other.diameter / 2 + 10 for other in slide.nuclei):
            slide.leukocyte(place)
    image = slide.photograph((240, 240, 236), slide.between(0.5, 1.1)).image
    return Scene("painted", str(seed), -1, pyramid_of(image), USUAL_DIAMETER, slide.nuclei)
