"""Fill in what the published labels leave out. All of it is model-labelled, and none of it is used to score."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist

from napari_pixelclust.smears.cervical.detection.cell_shapes import outline_cells
from napari_pixelclust.smears.cervical.detection.nucleus_shapes import outline_nuclei
from napari_pixelclust.smears.cervical.detection.shapes import Shape
from training.cervical.data import Mask, Nucleus, Scene

CLEAR_SPOT, FAINT_SPOT = 0.1, 0.05  # the contrast of a dark spot that is surely a nucleus, and of one that may be
SURE_DICE, SURE_DOUBT = 0.92, 0.13
GLASS = 0.08  # the density below which a nucleus has no cytoplasm around it


def completed(scene: Scene, weights: Path) -> Scene:
    """Return a field with its marked nuclei outlined, its leukocytes marked, and its free cells outlined."""
    if scene.set in ("herlev", "painted"):
        return scene
    nuclei = _outlined(scene, weights) if scene.set.startswith("cric") else [replace(n) for n in scene.nuclei]
    scene = replace(scene, nuclei=nuclei)
    if scene.set == "bttfa":
        _guess_kinds(scene)
    if scene.set != "isbi2014":
        _outline_free_cells(scene)
    return replace(scene, nuclei=nuclei + ([] if scene.set == "bttfa" else _unmarked_spots(scene, weights)))


def mask_of(shape: Shape, scene: Scene) -> Mask:
    (rows, columns), log_odds = shape.in_image(scene.pyramid.shape)
    return Mask((log_odds >= min(0, log_odds.max())).astype(np.float32), (rows.start, columns.start))


def _outlined(scene: Scene, weights: Path) -> list[Nucleus]:
    """Outline the nucleus at each mark. An outline that runs away from its mark is not used."""
    marks = scene.table[:, :2]
    centres, diameters = marks, np.array([1.0 if n.grade == "NILM" else 1.4 for n in scene.nuclei]) * scene.diameter
    for _ in range(2):
        shapes = outline_nuclei(scene.pyramid, centres, diameters, weights, 2)
        diameters = np.clip([shape.diameter for shape in shapes], 0.45 * scene.diameter, 2.6 * scene.diameter)
        centres = np.array([shape.centre for shape in shapes])
        strayed = np.hypot(*(centres - marks).T) > 0.55 * diameters
        centres[strayed] = marks[strayed]
    return [
        replace(nucleus, centre=centre, diameter=diameter, mask=None if lost else mask_of(shape, scene))
        for nucleus, centre, diameter, shape, lost in zip(
            scene.nuclei, centres, diameters, shapes, strayed, strict=True
        )
    ]


def _unmarked_spots(scene: Scene, weights: Path) -> list[Nucleus]:
    """Return the round dark spots that nobody marked. In CRIC the clear ones are taken for leukocytes."""
    darkness = np.log1p(scene.pyramid.levels[0].min(axis=2).clip(0))
    soft = cv2.GaussianBlur(darkness, (0, 0), 0.2 * scene.diameter)
    side = int(1.1 * scene.diameter) | 1
    disk = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    contrast = soft - cv2.GaussianBlur(darkness, (0, 0), 0.6 * scene.diameter)
    peaks = contrast == ndimage.maximum_filter(contrast, int(0.55 * scene.diameter) | 1)
    centres = np.argwhere(peaks & (contrast > FAINT_SPOT) & (cv2.morphologyEx(soft, cv2.MORPH_TOPHAT, disk) > 0.05))
    marked = scene.table
    centres = centres[(cdist(centres, marked[:, :2]) > marked[:, 2] / 2 + 0.2 * scene.diameter).all(axis=1)]
    spots = []
    shapes = outline_nuclei(scene.pyramid, centres, np.full(len(centres), 0.75 * scene.diameter), weights)
    for centre, shape in zip(centres, shapes, strict=True):
        is_round = np.hypot(*(shape.centre - centre)) < 0.2 * scene.diameter and shape.diameter > 0.4 * scene.diameter
        if is_round and contrast[*centre] > CLEAR_SPOT and soft[*centre] > 0.55 and scene.set != "isbi2014":
            spots.append(Nucleus(shape.centre, shape.diameter, 1, 0))
        elif is_round or soft[*centre] > 0.7:
            spots.append(Nucleus(centre.astype(float), 0.7 * scene.diameter, np.nan, 0))
    return spots


def _guess_kinds(scene: Scene) -> None:
    """Call a nucleus a leukocyte if it lies on glass."""
    stain = cv2.GaussianBlur(scene.pyramid.levels[0].max(axis=2), (0, 0), 1)
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    for nucleus in scene.nuclei:
        ring = nucleus.centre[:, None] + (nucleus.diameter / 2 + 0.7 * scene.diameter) * np.array(
            [np.sin(angles), np.cos(angles)]
        )
        on_glass = np.mean(ndimage.map_coordinates(stain, ring, order=0, mode="nearest") < GLASS)
        if on_glass > 0.5 and nucleus.diameter < scene.diameter:
            nucleus.is_epithelial = 0


def _outline_free_cells(scene: Scene) -> None:
    """Outline each cell that lies alone on glass: a compact island of stain with one nucleus and a sharp edge."""
    stain = cv2.GaussianBlur(scene.pyramid.levels[0].max(axis=2), (0, 0), 0.05 * scene.diameter)
    side = int(0.6 * scene.diameter) | 1
    disk = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    nuclei = [nucleus for nucleus in scene.nuclei if nucleus.is_epithelial != 0]
    y, x = np.array([nucleus.centre for nucleus in nuclei]).round().astype(int).clip(0, np.subtract(stain.shape, 1)).T
    for level in (0.09, 0.14, 0.2, 0.3, 0.45):
        stained = cv2.morphologyEx(ndimage.binary_fill_holes(stain > level).view(np.uint8), cv2.MORPH_OPEN, disk)
        islands = ndimage.label(stained)[0]
        boxes, owners = ndimage.find_objects(islands), islands[y, x]
        for nucleus, owner in zip(nuclei, owners, strict=True):
            if not owner or nucleus.cell or np.sum(owners == owner) > 1:
                continue
            box = boxes[owner - 1]
            if any(part.start == 0 or part.stop == side for part, side in zip(box, stain.shape, strict=True)):
                continue
            inside = islands[box] == owner
            cell = Mask.of(inside, (box[0].start, box[1].start))
            hull = cv2.contourArea(cv2.convexHull(cv2.findNonZero(inside.view(np.uint8))))
            is_compact = inside.sum() > 0.9 * hull and np.hypot(*(cell.centre - nucleus.centre)) < 0.25 * cell.diameter
            has_edge = 0.28 < level / np.percentile(stain[box][inside], 20) < 0.7
            if is_compact and has_edge and max(1.7 * nucleus.diameter, 2.3 * scene.diameter) < cell.diameter:
                nucleus.cell, nucleus.is_epithelial = cell, 1


def with_sure_cells(scene: Scene, weights: Path) -> Scene:
    """Return a colour field with the cells outlined on which a half-trained network agrees with itself."""
    nuclei = [replace(nucleus) for nucleus in scene.nuclei]
    epithelial = [nucleus for nucleus in nuclei if nucleus.is_epithelial != 0]
    places = np.array([(*nucleus.centre, nucleus.diameter) for nucleus in epithelial])
    for nucleus, first, shape in zip(
        epithelial, *outline_cells(scene.pyramid, places, scene.diameter, weights), strict=True
    ):
        is_sure = shape.dice(first) > SURE_DICE and shape.doubt < SURE_DOUBT
        if is_sure and not nucleus.cell and shape.diameter > max(1.2 * nucleus.diameter, 1.6 * scene.diameter):
            nucleus.cell = mask_of(shape, scene)
    return replace(scene, nuclei=nuclei)
