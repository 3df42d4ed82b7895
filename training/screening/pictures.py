"""The pictures that screening learns from: real ones by collection, and painted ones of the kinds that are scarce."""

import json
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
import skimage.data
import tifffile
from PIL import Image
from sklearn.datasets import load_sample_images

from napari_pixelclust import synthetic_pap_smear, synthetic_thin_film
from napari_pixelclust.smears.screening.specimen import Specimen
from napari_pixelclust.smears.screening.views import Pyramid

FILMS = ("abbas", "bccd", "chula", "iml", "mpidb", "nih_fields", "txl")
NUCLEUS_DIAMETERS = {"bttfa": 10, "cric": 31, "cric_more": 22, "isbi2014": 19, "isbi_synthetic": 17}  # pixels
PHOTOGRAPHS = (
    *("brick", "camera", "cat", "cell", "clock", "coins", "grass", "gravel"),
    *("hubble_deep_field", "microaneurysms", "moon", "page", "retina", "rocket", "text"),
)
MAX_PER_SET = 110
NO_POINTS = np.empty((0, 3))


class Picture(NamedTuple):
    """The pyramid of an RGB image, its cells' diameter, and (n, 3) rows of y, x and side of crops around one cell."""

    levels: list
    diameter: float = np.nan
    crops: np.ndarray = NO_POINTS


class Collection(NamedTuple):
    """Pictures of one kind, and how often they are drawn beside the others of their specimen."""

    name: str
    specimen: Specimen
    pictures: list
    weight: float = 1.0
    single_cells: bool = False


def read(path):
    return np.array(Image.open(path).convert("RGB"))


def pyramid(image):
    return Pyramid(image).levels


def spread(items, count=MAX_PER_SET):
    return [items[i] for i in np.unique(np.linspace(0, len(items) - 1, count).astype(int))]


def image_paths(folder):
    return sorted((folder / "images").iterdir())


def films(folder):
    index = pd.read_csv(folder / "index.csv", dtype={"name": str})
    boxes = pd.read_csv(folder / "cells.csv", dtype={"name": str}).query("`class` in ('infected', 'uninfected')")
    for row in spread(list(index.itertuples())):
        image, own, diameter = read(folder / row.file), boxes[boxes["name"] == row.name], row.rbc_diameter_px
        crops = np.column_stack([(own.y0 + own.y1) / 2, (own.x0 + own.x1) / 2, np.full(len(own), 1.15 * diameter)])
        if folder.name == "nih_fields":  # the square inside the eyepiece
            y, x = np.mean(np.nonzero(image[::16, ::16].max(axis=2) > 100), axis=1).astype(int) * 16
            image, crops = image[y - 900 : y + 900, x - 900 : x + 900].copy(), NO_POINTS
        yield Picture(pyramid(image), diameter, crops)


def smears(folder):
    diameter = NUCLEUS_DIAMETERS[folder.name]
    for path in image_paths(folder):
        truth, crops = folder / "truth" / path.stem, NO_POINTS
        if truth.with_suffix(".csv").exists():
            marks = pd.read_csv(truth.with_suffix(".csv"))
            sides = np.where(marks["class"].isin(["NILM", "ASC-US", "LSIL"]), 4.6, 2.6) * diameter
            crops = np.column_stack([marks.y, marks.x, sides])
        elif truth.with_suffix(".json").exists():
            outlines = [np.array(c["cytoplasm"]) for c in json.loads(truth.with_suffix(".json").read_bytes())["cells"]]
            crops = np.array([[*(o.min(0) + o.max(0)) / 2, 0.9 * np.ptp(o, axis=0).max()] for o in outlines])
        yield Picture(pyramid(read(path)), diameter, crops)


def sheet_crops(folder, side, query):
    """Yield the crops of a set that is stored as sheets."""
    for sheet, rows in pd.read_csv(folder / "crops.csv").query(query).groupby("sheet"):
        image = read(folder / sheet)
        for row, column in zip(rows.row, rows.col, strict=True):
            yield image[row * side : (row + 1) * side, column * side : (column + 1) * side]


def clouds(rng, shape, grain):
    """Return smooth noise of unit spread."""
    small = rng.standard_normal((int(shape[0] / grain) + 2, int(shape[1] / grain) + 2), np.float32)
    return cv2.resize(small, shape[::-1], interpolation=cv2.INTER_CUBIC)


def from_density(density):
    return (235 * 10 ** -np.maximum(density, -0.03)).astype(np.uint8)


def painted_thick_film(rng, side=384):
    """Paint a mottled layer of lysed blood with lobed white-cell nuclei, platelets and specks."""
    shape, nucleus = (side, side), rng.uniform(7, 34)
    layer = sum(rng.uniform(0.1, 1) * g**0.4 * clouds(rng, shape, g) for g in (2, 4, 9, 20, 50, 130))
    layer = np.maximum(layer / layer.std() + rng.uniform(0.5, 3), 0) * rng.uniform(0.005, 0.05)
    chromatin = np.zeros(shape, np.float32)
    for place in rng.uniform(0, side, (rng.integers(1, 2 + 5000 / nucleus**2), 2)):
        lobes, darkness = rng.integers(1, 6), rng.uniform(0.4, 1.2)
        for lobe in place + rng.normal(0, nucleus / 5, (lobes, 2)):
            axes = (nucleus / 2 / lobes**0.4 * rng.uniform(0.7, 1.2, 2)).astype(int)
            cv2.ellipse(chromatin, lobe.astype(int), axes, rng.uniform(0, 180), 0, 360, darkness, -1)
    for place in rng.integers(0, side, (rng.integers(10, 30 + 40_000 / nucleus**2), 2)):
        cv2.circle(chromatin, place, int(nucleus * rng.uniform(0.02, 0.11)), rng.uniform(0.1, 0.6), -1)
    chromatin = cv2.GaussianBlur(chromatin * (1 + 0.15 * clouds(rng, shape, 3)), (0, 0), 0.4 + nucleus / 30)
    tint = np.array([rng.uniform(0.3, 1.1), 1, rng.uniform(0.2, 0.8)])
    drift = 1 + 0.15 * np.dstack([clouds(rng, shape, 70) for _ in range(3)])
    return from_density(layer[..., None] * tint * drift + chromatin[..., None] * (0.8, 1, 0.5))


def painted_glass(rng, side=192):
    """Paint bare glass, with at most a little dust out of focus."""
    dust = np.zeros((side, side), np.float32)
    for place in rng.integers(0, side, (rng.integers(0, 4), 2)):
        cv2.circle(dust, place, int(rng.integers(1, 6)), rng.uniform(0.005, 0.04), -1)
    return from_density(
        (cv2.GaussianBlur(dust, (0, 0), 3) + 0.01 * clouds(rng, dust.shape, side))[..., None] * (1, 1, 1)
    )


def painted_discs(rng, side=480, radius=18):
    """Paint plain red cells, from a regular layer to a sparse one, as in a diagram or a montage."""
    density, spacing = np.zeros((side, side), np.float32), radius * rng.uniform(2, 4)
    jitter, kept, pallor = rng.choice([0, 0.1, 0.3]) * spacing, rng.uniform(0.25, 1.3) ** 2, rng.uniform(0.4, 1.3)
    for place in np.mgrid[0:side:spacing, 0:side:spacing].reshape(2, -1).T:
        if rng.random() < kept:
            place = (place + rng.normal(0, jitter, 2)).astype(int)
            cv2.circle(density, place, radius, 1, -1)
            cv2.circle(density, place, radius // 3, min(pallor, 1), -1)
            if rng.random() < 0.2:
                cv2.circle(density, place + rng.integers(-8, 9, 2), int(rng.integers(2, 8)), 3, -1)
    return Picture(pyramid(from_density(density[..., None] * (0.07, 0.2, 0.17))), 2 * radius)


def painted_other(rng, side=256):
    """Paint a picture that is no smear: a heap of shapes, a page, a chart or a pattern."""
    image, kind = np.full((side, side, 3), rng.uniform(200, 255), np.uint8), rng.integers(5)
    palette = (rng.uniform(0, 255, (6, 1)) + rng.normal(0, rng.uniform(5, 70), (6, 3))).clip(0, 255)
    if kind <= 1:
        for size in np.sort(side * rng.uniform(0.15, 1, rng.integers(15, 200)) ** 3)[::-1]:
            corners = rng.uniform(0, side, 2) + rng.normal(0, size / 2, (rng.integers(3, 6), 2))
            cv2.fillPoly(image, [corners.astype(np.int32)], palette[rng.integers(6)] * rng.uniform(0.6, 1), cv2.LINE_AA)
        texture = 1 + rng.uniform(0, 0.1) * clouds(rng, (side, side), 3) + 0.1 * clouds(rng, (side, side), 40)
        image = (image * texture[..., None]).clip(0, 255).astype(np.uint8)
    elif kind == 2:
        size = rng.uniform(0.25, 1)
        for y in range(10, side, int(size * rng.uniform(28, 50))):
            line = "".join(rng.choice(list("etaoinshrdlu  THE0123"), rng.integers(8, 60)))
            cv2.putText(image, line, (8, y), 0, size, palette[0] / 3, 1, cv2.LINE_AA)
    elif kind == 3:
        cv2.rectangle(image, (20, 15), (side - 15, side - 25), (0, 0, 0), 1)
        for colour in palette[: rng.integers(1, 5)]:
            x = np.linspace(20, side - 15, rng.integers(5, 40))
            points = np.column_stack([x, side / 2 + rng.normal(0, 15, len(x)).cumsum()]).astype(np.int32)
            cv2.polylines(image, [points], False, colour, int(rng.integers(1, 4)), cv2.LINE_AA)
            cv2.rectangle(image, points[rng.integers(len(x))], (int(rng.choice(x)), side - 25), colour, -1)
    else:
        y, x = np.mgrid[:side, :side] * rng.uniform(0.02, 0.5, (2, 1, 1))
        waves = np.sin(x + rng.uniform(0, 2) * clouds(rng, (side, side), 60)) * np.sin(y) ** rng.integers(2)
        image = palette[np.digitize(waves, np.sort(rng.uniform(-0.5, 0.5, rng.integers(1, 4))))].astype(np.uint8)
    return image


def as_pictures(images):
    return [Picture(pyramid(image if image.ndim == 3 else np.dstack([image] * 3))) for image in images]


def load_collections(data: Path, rng, left_out=()):
    """Read every collection that may be trained on, but those named in `left_out`."""
    malaria, cervical = data / "malaria", data / "cervical"
    thin, pap, thick, other, blank = Specimen
    real = [Collection(name, thin, films(malaria / name), 0.4 if name == "nih_fields" else 1) for name in FILMS]
    weights = {"cric": 0.5, "cric_more": 3, "isbi2014": 0.6, "isbi_synthetic": 0.3, "bttfa": 1}
    real += [Collection(name, pap, smears(cervical / name), weight) for name, weight in weights.items()]

    def of_folder(folder):
        return (Picture(pyramid(read(path))) for path in image_paths(folder))

    def of_sheets(name, side, query):
        return (Picture([crop]) for crop in sheet_crops(malaria / name, side, query))

    staged = [name for name in ("abbas", "iml", "mpidb") if name not in left_out]
    real += [
        Collection("herlev", pap, of_folder(cervical / "herlev"), 1.1, True),
        Collection("cdetector", pap, of_folder(cervical / "cdetector"), 0.6, True),
        Collection("nih_crops", thin, of_sheets("nih_crops", 64, "col < 6"), 0.4, True),
        Collection("stage_crops", thin, of_sheets("stage_crops", 96, f"set in {staged}"), 0.3, True),
        Collection("thick", thick, of_folder(malaria / "thick")),
        Collection("makerere_thick", thick, of_folder(malaria / "makerere_thick"), 0.3),
    ]
    real = [own._replace(pictures=list(own.pictures)) for own in real if own.name not in left_out]

    photographs = [getattr(skimage.data, name)() for name in PHOTOGRAPHS] + list(load_sample_images().images)
    photographs.append(skimage.data.stereo_motorcycle()[0])
    section = tifffile.imread(data / "formats/svs/CMU-1-Small-Region.svs")
    sections = [section[y : y + 500, 900:1400].copy() for y in range(800, 2400, 260)]
    fields = [p for own in real if own.specimen in (thin, pap) and not own.single_cells for p in own.pictures[::15]]
    fluorescent = [
        cv2.subtract(np.full_like(p.levels[-1], np.percentile(p.levels[-1], 85)), p.levels[-1]) for p in fields
    ]
    painted_films = [Picture(pyramid(synthetic_thin_film((400, 500), seed).image), 54) for seed in range(100, 104)]
    painted_smears = [Picture(pyramid(synthetic_pap_smear((512, 640), seed).image), 22) for seed in range(100, 106)]
    return [
        *real,
        Collection("painted films", thin, painted_films + [painted_discs(rng) for _ in range(24)], 0.5),
        Collection("painted smears", pap, painted_smears, 0.3),
        Collection("painted thick films", thick, as_pictures(painted_thick_film(rng) for _ in range(90))),
        Collection("photographs", other, as_pictures(photographs), 3),
        Collection("sections", other, as_pictures(sections), 1),
        Collection("fluorescence", other, as_pictures(fluorescent), 0.4),
        Collection("painted others", other, as_pictures(painted_other(rng) for _ in range(300)), 1.6),
        Collection("painted glass", blank, as_pictures(painted_glass(rng) for _ in range(40))),
    ]
