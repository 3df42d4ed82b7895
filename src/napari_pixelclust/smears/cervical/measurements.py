"""The table of a Pap smear, from its labels and outlines."""

import cv2
import numpy as np
import pandas as pd
from scipy import ndimage

from ...core.arrays import Array, Floats
from ..imaging.objects import MEAN, SPREAD, dilate, regionprops
from ..imaging.outlines import box_of, rasterize
from ..imaging.units import AreaUnit
from ..presentation import with_unit
from ..result import CELLS, CLASSES, TABLE, Detections
from ..verdicts import is_rejected
from .classes import ATYPIA, EPITHELIAL, FRACTION, GUESSED, NUCLEI, RATIO, RELIABILITY

MAX_SHARED_BORDER = 0.15  # the share of its border that a cell outside a clump may have on other cells
_BESIDE = 2  # pixels


def measure(detections: Detections, unit: AreaUnit) -> dict[str, pd.DataFrame]:
    """Make a row for each nucleus that has pixels. The detections' context is their `Field`."""
    nuclei, field = detections.labels[NUCLEI], detections.context
    count = int(nuclei.max())
    places = np.flatnonzero(nuclei > 0)
    owners, (y, x) = nuclei.take(places), np.divmod(places, nuclei.shape[1])
    sizes = np.bincount(owners, minlength=count + 1)
    labels = np.flatnonzero(sizes)
    density = regionprops(owners.astype(np.int32), field.optical_density_at(y, x), count)[:, labels]

    boxes = ndimage.find_objects(nuclei)
    shapes = [_shape_of(nuclei[boxes[label - 1]] == label, boxes[label - 1], unit) for label in labels]
    middle_y, middle_x, main_size, eccentricity, solidities = np.reshape(shapes, (-1, 5)).T
    cytoplasm, at_edge, in_clump = _whole_cells(detections, labels)
    area, cytoplasm = sizes[labels] * unit.pixel_area, cytoplasm * unit.pixel_area
    calls = detections.calls[TABLE].reindex(labels)
    table = pd.DataFrame(
        {
            "label": labels,
            "kind": calls["kind"].to_numpy(),
            "y": middle_y,
            "x": middle_x,
            f"nucleus_area_{unit.suffix}": area,
            f"cytoplasm_area_{unit.suffix}": cytoplasm,
            RATIO: area / np.where(cytoplasm > 0, cytoplasm, np.nan),
            FRACTION: area / (area + cytoplasm),
            f"nucleus_diameter_{unit.length_suffix}": 2 * np.sqrt(main_size * unit.pixel_area / np.pi),
            "eccentricity": eccentricity,
            "solidity": solidities,
            "mean_optical_density": density[MEAN],
            f"integrated_optical_density_{unit.suffix}": density[MEAN] * area,
            "chromatin_variation": density[SPREAD] / density[MEAN].clip(1e-3),
            ATYPIA: calls[ATYPIA].to_numpy(float),
            "confidence": calls["confidence"].to_numpy(float),
            "touches_border": at_edge,
            "in_clump": in_clump,
            RELIABILITY: calls[RELIABILITY].to_numpy(float),
            GUESSED: calls[GUESSED].to_numpy(bool),
        }
    )
    return {TABLE: table}


def complete(table: pd.DataFrame) -> pd.DataFrame:
    """Rank the cells for review: the epithelial by atypia, then the others, then the rejected.

    Integrated density orders those that have no atypia.
    """
    content = table[with_unit(table, "integrated_optical_density")].to_numpy(float)
    atypia, is_other = np.nan_to_num(table[ATYPIA].to_numpy(float), nan=-1), (table["kind"] != EPITHELIAL).to_numpy()
    order = np.lexsort([-content, -atypia, is_other, is_rejected(table)])
    return table.assign(review_rank=np.argsort(order) + 1)


def _shape_of(mask: Array, box: tuple[slice, ...], unit: AreaUnit) -> Floats:
    """Return the y, x, size, eccentricity and solidity of a nucleus, or of the larger if its cell has two."""
    count, pieces = cv2.connectedComponents(mask.view(np.uint8))
    if count > 2:
        mask = pieces == 1 + np.bincount(pieces[mask] - 1).argmax()
    moments, (height, width) = cv2.moments(mask.view(np.uint8), binaryImage=True), unit.sides
    size = moments["m00"]
    yy, xx = (moments["mu02"] / size + 1 / 12) * height**2, (moments["mu20"] / size + 1 / 12) * width**2
    spread = np.hypot((xx - yy) / 2, moments["mu11"] / size * height * width)
    y, x = box[0].start + moments["m01"] / size, box[1].start + moments["m10"] / size
    return np.array([y, x, size, np.sqrt(2 * spread / ((yy + xx) / 2 + spread)), solidity(mask)])


def _whole_cells(detections: Detections, labels: Array) -> tuple[Array, Array, Array]:
    """For each label, count the pixels of its cytoplasm, and tell whether it is at the edge and whether in a clump.

    A cell has its pixels in "cells", and whatever else within its outline is not glass.
    """
    classes, nuclei, cells = (detections.labels[name] for name in (CLASSES, NUCLEI, CELLS))
    boxes, rows, outside = ndimage.find_objects(cells), np.zeros((len(labels), 3), int), detections.context.outside()
    for row, label in zip(rows, labels.tolist(), strict=True):
        outline, own = detections.outlines.get(label), boxes[label - 1]
        corners = np.array([[part.start for part in own], [part.stop - 1 for part in own]], float)
        box = box_of(corners if outline is None else np.vstack([corners, outline]), cells.shape, _BESIDE)
        cell = cells[box] == label
        if outline is not None:
            cell |= rasterize(outline, box) & (classes[box] > 0)
        row[:2] = np.count_nonzero(cell & (nuclei[box] != label)), (outside[box] & cell).any()
        if row[0]:
            beside = dilate(cell, _BESIDE) & ~cell
            row[2] = np.count_nonzero(cells[box][beside]) > MAX_SHARED_BORDER * np.count_nonzero(beside)
    return rows[:, 0], rows[:, 1] > 0, rows[:, 2] > 0


def solidity(mask: Array) -> float:
    """Return a mask's share of the pixel centres in its convex hull, which Pick's theorem counts."""
    # scikit-image takes 17 times as long, up to a fifth of an analysis, and its wider hull changes values by up to 0.1.
    outlines = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    hull = cv2.convexHull(np.concatenate(outlines))[:, 0]
    on_sides = np.gcd(*(hull - hull[np.arange(len(hull)) - 1]).T).sum()
    return float(np.count_nonzero(mask) / (cv2.contourArea(hull) + on_sides / 2 + 1))
