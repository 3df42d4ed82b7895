"""Read the labelled cervical sets. docs/cervical.md describes their layout, and credits them."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
import pandas as pd
from scipy import ndimage

import napari_pixelclust as pc

CELL_SET, FIELD_SETS = "herlev", ("isbi2014", "bttfa", "cric")
FOLDS = 5


@dataclass(frozen=True, eq=False)
class Labelled:
    """One image and its truth: masks of `classes` and numbered `nuclei`, or else `marks` on its epithelial nuclei."""

    set: str
    fold: int
    grade: str
    image: np.ndarray
    classes: np.ndarray | None = None
    nuclei: np.ndarray | None = None
    marks: pd.DataFrame | None = None
    epithelial: np.ndarray | None = None  # for each nucleus from 0, where that is known


def read_sets(folder, names):
    """Herlev's folds keep each `group` together; fields are dealt out in turn."""
    images = []
    for name in names:
        index = pd.read_csv(folder / name / "index.csv", dtype={"name": str})
        groups = index.get("group", index["name"])
        folds = {group: rank % FOLDS for rank, group in enumerate(groups.value_counts().index)}
        for file, grade, group in zip(index["name"], index["class"], groups, strict=True):
            image, truth = pc.read_image(folder / name / "images" / f"{file}.png").data, folder / name / "truth" / file
            if name == "cric":
                found = {"marks": pd.read_csv(f"{truth}.csv")}
            else:
                classes = pc.read_image(f"{truth}.png").data
                found = {
                    "classes": classes,
                    "nuclei": (classes == 2).astype(int) if name == CELL_SET else ndimage.label(classes == 2)[0],
                }
            images.append(Labelled(name, folds[group], grade, image, **found))
    return images


def another_laboratory(labelled, random, nucleus_diameter):
    """The same smear with other strengths of stain, focus and noise, and at times in grey."""
    image = np.atleast_3d(labelled.image)[..., :3].astype(np.float32) + 2
    white = np.percentile(image[::4, ::4], 98, axis=(0, 1)).astype(np.float32)
    density = -np.log(image / white)
    if density.shape[2] == 3:
        mixing = np.diag(random.lognormal(0, 0.12, 3)) + random.normal(0, 0.07, (3, 3))
        density = cv2.transform(density, mixing)
    light = np.exp(-density * np.float32(random.lognormal(0, 0.25)))
    if light.shape[2] == 3 and random.random() < 0.25:
        light = cv2.cvtColor(light, cv2.COLOR_RGB2GRAY)
    focus = random.uniform(-1, 1)
    soft = cv2.GaussianBlur(light, (0, 0), 0.3 + 0.05 * nucleus_diameter * abs(focus)).reshape(light.shape)
    light = soft if focus > 0 else light + 0.6 * (light - soft)
    light = light * 230 + random.standard_normal(light.shape, np.float32) * random.uniform(0, 4)
    return replace(labelled, image=light.clip(0, 255).astype(np.uint8).squeeze())
