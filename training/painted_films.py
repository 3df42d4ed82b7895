"""Generated films for fitting. The labelled sets have few slides, so these add other stains and stages."""

import numpy as np

from napari_pixelclust.sample_data.slide import Slide

RADIUS = 26


def red_cells(slide):
    """Paints them, and returns their places."""
    random = slide.random
    haemoglobin = np.array([random.uniform(0.2, 0.8), 1, random.uniform(0.6, 1)]) * random.uniform(0.07, 0.3)
    places, pallor = slide.places(random.integers(70, 140), random.uniform(1.8, 2.3) * RADIUS), random.uniform(0, 0.7)
    for place in places:
        cell = slide.blob(place, RADIUS * random.uniform(0.92, 1.08), 0.04)
        amount = random.uniform(0.92, 1.08) * (
            1 - pallor * random.uniform(0.5, 1) * np.exp(-((cell.radius / 0.45) ** 2))
        )
        slide.stain(cell, haemoglobin, amount, 1)
    return places


def box_around(place, radius):
    return [*(place - radius), *(place + radius)]


def painted_film(seed):
    """Rings, dots and later stages in red cells; platelets and white cells of the same stains between them.

    Returns the image, and a box (y0, x0, y1, x1) around each parasite.
    """
    slide = Slide((760, 1000), seed)
    random, boxes = slide.random, []
    chromatin = np.array([random.uniform(0.3, 1), 1, random.uniform(0.1, 0.5)]) * random.uniform(0.25, 0.7)
    azure = np.array([1, random.uniform(0.6, 1), random.uniform(0, 0.3)]) * random.uniform(0.12, 0.35)
    for host in red_cells(slide)[:: random.integers(7, 16)]:
        stage = random.choice(["ring", "dot", "late"])
        radius = RADIUS * random.uniform(*{"ring": (0.2, 0.38), "dot": (0.13, 0.3), "late": (0.35, 0.75)}[stage])
        place = slide.near(host, random.uniform(0, 0.9) * (RADIUS - radius))
        body = slide.blob(place, radius, 0.12)
        if stage == "ring":
            slide.stain(body, azure, np.exp(-(((body.radius - 0.8) / 0.25) ** 2)), 2)
            slide.stain(slide.blob(slide.near(place, 0.75 * radius), 0.11 * RADIUS, 0.1), chromatin, 1, 2)
        else:
            alignment = (stage == "late") * random.uniform(0, 0.4) * slide.texture(body, 1.5)
            slide.stain(body, chromatin + random.uniform(0, 1) * azure, 1 + alignment, 2)
        boxes.append(box_around(place, radius + 2))
    for place in random.uniform(0, slide.shape, (150, 2)):
        radius = RADIUS * (random.uniform(0.12, 0.35) if random.random() < 0.6 else random.uniform(0.95, 1.5))
        body = slide.blob(place, radius, 0.1)
        if not (slide.classes[body.window] * (body.radius < 0.8)).any():
            slide.stain(body, chromatin, random.uniform(0.4, 1.2) + random.uniform(0, 0.15) * slide.texture(body, 1), 3)
    blur, noise = (random.uniform(0.3, 1.2), 1.5) if seed % 3 else (0, 0)  # some are as clean as a drawing
    return slide.photograph(tuple(random.uniform(200, 245, 3)), blur, noise).image, boxes
