"""Generated Pap smears for the fit. They have what the labelled fields lack: outlined abnormal cells and leukocytes."""

import cv2
import numpy as np

from napari_pixelclust.sample_data.slide import Slide
from training.cervical_data import Labelled

SHAPE = (480, 560)
CYTOPLASMS = np.array([(0.04, 0.23, 0.17), (0.25, 0.13, 0.09), (0.03, 0.16, 0.34), (0.15, 0.15, 0.11)])
HAEMATOXYLIN = np.array((0.5, 0.56, 0.34))


class PaintedSmear(Slide):
    """A usual nucleus is about 18 pixels across."""

    def __init__(self, seed):
        super().__init__(SHAPE, seed)
        self.nuclei, self.epithelial = np.zeros(SHAPE, np.int32), [False]

    def between(self, low, high):
        return self.random.uniform(low, high)

    def number(self, window, mask, epithelial):
        self.nuclei[window][mask] = len(self.epithelial)
        self.epithelial.append(epithelial)

    def cell(self, place, radius, nuclear_radius, twin=False, stain=None):
        cell = self.blob(place, radius, self.between(0.03, 0.2), self.random.choice([0, 0, 5, 6, 7]) * (radius > 45))
        folds = np.exp(-((self.texture(cell, 22) / 0.1) ** 2)) * max(self.between(-0.3, 0.7), 0)
        granules = (self.texture(cell, 1) > 2.6) * self.between(0, 1.5) * (self.random.random() < 0.3)
        thickness = 1 + self.between(0, 1.2) * (
            0.1 - 0.3 * cell.radius**2 + 0.07 * self.texture(cell, 1.2) + 0.1 * self.texture(cell, 9)
        )
        if stain is None:
            stain = self.random.choice(CYTOPLASMS) * self.between(0.4, 1.3) * (1.5 if radius < 45 else 1)
        self.stain(cell, stain, thickness + folds + granules, 1, len(self.epithelial))
        middle = self.near(place, self.between(0, 0.3) * (radius - nuclear_radius))
        self.nucleus(middle, nuclear_radius)
        if twin:
            self.nucleus(self.near(middle, self.between(1.6, 2.1) * nuclear_radius), nuclear_radius)
        return cell

    def nucleus(self, middle, nuclear_radius):
        """Larger ones are paler, with coarser chromatin."""
        nucleus = self.blob(middle, nuclear_radius, self.between(0.05, 0.25))
        alignment = self.between(0.03, 0.02 * nuclear_radius) * self.texture(nucleus, self.between(0.7, 1.6))
        rim = self.between(0, 0.5) * (nucleus.radius > 1 - 1.8 / nuclear_radius)
        amount = self.between(0.6, 1.4) * (8 / nuclear_radius) ** 0.4
        self.stain(nucleus, HAEMATOXYLIN, amount * (1 + alignment + rim), 2, len(self.epithelial))
        self.number(nucleus.window, nucleus.inside, True)

    def leukocyte(self, place):
        self.stain(
            self.blob(place, self.between(8, 13), 0.15),
            self.random.choice(CYTOPLASMS[1::2]),
            self.between(-0.5, 1.2),
            0,
        )
        lobes, amount, mask = self.random.integers(1, 5), self.between(0.6, 1.8), np.zeros(SHAPE, bool)
        size = self.between(0.75, 1.1)
        apart = size * self.between(2, 5)
        for _ in range(lobes):
            lobe = self.blob(
                self.near(place, apart * (lobes > 1)), size * self.between(3, 5) * (1.5 if lobes == 1 else 1), 0.2
            )
            mask[lobe.window] |= lobe.inside
        self.density[mask] += amount * self.random.lognormal(0, 0.25, (mask.sum(), 1)) * HAEMATOXYLIN
        self.number(np.s_[:], mask, False)

    def paste(self, labelled, place):
        """A real cell, cut out along its outline."""
        zoom, strength = self.between(0.3, 0.5), self.between(1, 1.8)
        light = cv2.resize(
            labelled.image[..., :3] + np.float32(2), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA
        )
        classes = cv2.resize(labelled.classes, light.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        top, left = np.maximum(place - np.array(classes.shape) / 2, 0).astype(int)
        window = np.s_[top : top + classes.shape[0], left : left + classes.shape[1]]
        fits = tuple(map(slice, self.nuclei[window].shape))
        density = strength * (np.log10(np.percentile(light, 99, axis=(0, 1)) / light) + self.between(0.01, 0.06))
        self.density[window] += (density * np.isin(classes, (1, 2))[..., None])[fits]
        self.number(window, classes[fits] == 2, True)
        return window, np.isin(classes[fits], (1, 2))


def painted_smear(seed, fold, real_cells):
    slide = PaintedSmear(seed)
    random, abnormal = slide.random, slide.random.choice([0.1, 0.3, 0.6])
    for place in slide.places(random.integers(3, 18), apart=60, margin=5):
        if random.random() > abnormal:
            radius, stain = slide.between(45, 85), random.choice(CYTOPLASMS) * slide.between(0.4, 1.3)
            slide.cell(place, radius, slide.between(5.5, 11), random.random() < 0.12, stain)
            if random.random() < 0.4:  # the overlap of two cells is dark, and can have the shape of a nucleus
                slide.cell(
                    slide.near(place, radius * slide.between(1.4, 1.9)), radius, slide.between(6, 11), stain=stain
                )
        elif real_cells and random.random() < 0.7:
            slide.paste(real_cells[random.integers(len(real_cells))], place)
        else:
            radius = slide.between(10, 26)
            slide.cell(place, radius * slide.between(1.25, 3), radius, twin=random.random() < 0.1)
            if random.random() < 0.3:
                slide.cell(
                    slide.near(place, 1.9 * radius), radius * slide.between(1.25, 2), radius * slide.between(0.8, 1)
                )
    for place in slide.places(random.choice([0, 15, 50]), apart=20, margin=8):
        if not slide.nuclei[int(place[0]) - 8 : int(place[0]) + 8, int(place[1]) - 8 : int(place[1]) + 8].any():
            slide.leukocyte(place)
    image = slide.photograph((240, 240, 236), slide.between(0.5, 1.1)).image
    return Labelled("painted", fold, "", image, nuclei=slide.nuclei, epithelial=np.array(slide.epithelial))


def painted_crop(seed, fold, real_cells):
    """One cell with room around it, and at times with neighbours: Herlev's crops are nearly all tight."""
    slide, middle = PaintedSmear(seed), np.array(SHAPE) / 2
    random, radius = slide.random, slide.between(30, 85)
    for _ in range(random.integers(0, 3)):
        slide.cell(slide.near(middle, radius + slide.between(55, 100)), slide.between(50, 75), 8)
    if real_cells and random.random() < 0.6:
        window, inside = slide.paste(real_cells[random.integers(len(real_cells))], middle)
    else:
        cell = slide.cell(middle, radius, slide.between(7, 24))
        window, inside = cell.window, cell.inside
    classes = np.zeros(SHAPE, np.uint8)
    classes[window] = inside
    classes[slide.nuclei == len(slide.epithelial) - 1] = 2
    left, top, width, height = cv2.boundingRect(classes)
    before, after = (random.uniform(0.3, 1, (2, 2)) * slide.between(0.05, 0.6) * (height, width)).astype(int)
    crop = np.s_[max(top - before[0], 0) : top + height + after[0], max(left - before[1], 0) : left + width + after[1]]
    image = slide.photograph((240, 240, 236), slide.between(0.5, 1.1)).image
    return Labelled("painted", fold, "", image[crop], classes[crop], (classes[crop] == 2).astype(int))
