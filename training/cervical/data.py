"""Read the labelled Pap smears. docs/cervical.md describes their layout, and credits them."""

import json
import math
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from scipy import ndimage

import napari_pixelclust as pc
from napari_pixelclust.smears.cervical.detection.field import Field
from napari_pixelclust.smears.cervical.detection.windows import Pyramid, Window, density_of

FOLDS = 2
# The diameter of an intermediate cell's nucleus, in each set's pixels.
USUAL_DIAMETERS = {"herlev": 39, "isbi2014": 20, "bttfa": 10, "cric": 30, "cric_more": 21}
NORMAL_GRADES = ("NILM", "normal")
CRIC_RUN = 40  # neighbouring image numbers often show one slide, so this many go to the same fold


@dataclass(frozen=True, eq=False)
class Mask:
    """A shape: float32 pixels of its box, and that box's corner (y, x) in the image."""

    pixels: np.ndarray
    corner: tuple[int, int]

    @classmethod
    def of(cls, mask: np.ndarray, corner: tuple[int, int] = (0, 0)) -> "Mask":
        left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
        pixels = mask[top : top + height, left : left + width].astype(np.float32)
        return cls(pixels, (top + corner[0], left + corner[1]))

    @cached_property
    def centre(self) -> np.ndarray:
        return np.add(ndimage.center_of_mass(self.pixels), self.corner)

    @cached_property
    def diameter(self) -> float:
        return 2 * math.sqrt(self.pixels.sum() / math.pi)

    def cut(self, window: Window) -> np.ndarray:
        return window.cut(self.pixels, corner=self.corner)


@dataclass(eq=False)
class Nucleus:
    """What is known of a nucleus, in the image's pixels. A call is 1 for yes, 0 for no and NaN for unknown."""

    centre: np.ndarray
    diameter: float
    is_nucleus: float = 1
    is_epithelial: float = 1
    grade: str = ""
    mask: Mask | None = None
    cell: Mask | None = None

    @classmethod
    def outlined(cls, mask: Mask, **known) -> "Nucleus":
        return cls(mask.centre, mask.diameter, mask=mask, **known)


@dataclass(eq=False)
class Scene:
    """One image with its labels. `diameter` is that of a usual nucleus, in pixels."""

    set: str
    name: str
    fold: int
    pyramid: Pyramid
    diameter: float
    nuclei: list[Nucleus] = field(default_factory=list)

    @cached_property
    def table(self) -> np.ndarray:
        """(nuclei, 5): y, x, diameter and the two calls."""
        return np.reshape([(*n.centre, n.diameter, n.is_nucleus, n.is_epithelial) for n in self.nuclei], (-1, 5))


def pyramid_of(image: np.ndarray, single_cell: bool = False) -> Pyramid:
    return Pyramid.of(density_of(Field.of(image, single_cell).transmitted(1)), 1, image.shape)


def read_index(folder: Path) -> pd.DataFrame:
    """Return a set's index, with each image's `file` and `fold`. A group stays in one fold."""
    index = pd.read_csv(folder / "index.csv", dtype={"name": str})
    if "file" not in index:
        index["file"] = "images/" + index["name"] + ".png"
    if folder.name.startswith("cric"):
        return index.assign(fold=(index["name"].str[-3:].astype(int) - 1) // CRIC_RUN % FOLDS)
    if folder.name.startswith("isbi"):  # both sets have the same fields, numbered in twos
        return index.assign(fold=index["name"].str[-3:].astype(int) // 2 % FOLDS)
    groups = index.get("group", index["name"])
    return index.assign(fold=groups.map({name: rank % FOLDS for rank, name in enumerate(groups.value_counts().index)}))


def read_scenes(data: Path) -> list[Scene]:
    """Read every set that may be trained on."""
    scenes = []
    for name, diameter in USUAL_DIAMETERS.items():
        for row in read_index(data / name).to_dict("records"):
            pyramid = pyramid_of(pc.read_image(data / name / row["file"]).data, name == "herlev")
            scenes.append(Scene(name, row["name"], row["fold"], pyramid, diameter, _labels(data, name, row)))
    return scenes


def _labels(data: Path, name: str, row: dict) -> list[Nucleus]:
    truth = data / name / "truth" / row["name"]
    if name.startswith("cric"):
        marks = pd.read_csv(f"{truth}.csv")
        points = zip(marks[["y", "x"]].to_numpy(float), marks["class"], strict=True)
        return [Nucleus(centre, USUAL_DIAMETERS[name], grade=grade) for centre, grade in points]
    classes = pc.read_image(f"{truth}.png").data
    if name == "herlev":
        return [Nucleus.outlined(Mask.of(classes == 2), grade=row["bethesda"], cell=Mask.of(np.isin(classes, (1, 2))))]
    outlines = data / "isbi2015" / "truth" / f"{row['name']}.json"
    if outlines.exists():
        return [_outlined_cell(cell, classes.shape) for cell in json.loads(outlines.read_bytes())["cells"]]
    labels, count = ndimage.label(classes == 2)
    kind = np.nan if name == "bttfa" else 1  # BTTFA marks leukocytes too, and names no kinds
    return [Nucleus.outlined(Mask.of(labels == label), is_epithelial=kind) for label in range(1, count + 1)]


def _outlined_cell(cell: dict, shape: tuple[int, int]) -> Nucleus:
    nucleus, whole = (
        Mask.of(cv2.fillPoly(np.zeros(shape, np.uint8), [np.array(cell[part], np.int32)[:, ::-1].copy()], 1))
        for part in ("nucleus", "cytoplasm")
    )
    return Nucleus.outlined(nucleus, cell=None if cell["nucleus_shared"] else whole)
