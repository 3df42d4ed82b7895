"""The table of a Pap smear, from its labels."""

import cv2
import numpy as np
import pandas as pd
from scipy import ndimage

from ...core.arrays import Array, Floats
from ..imaging.objects import MEAN, SPREAD, dilate, regionprops
from ..imaging.units import AreaUnit
from ..presentation import with_unit
from ..result import CELLS, CLASSES, TABLE, Detections
from ..verdicts import is_rejected
from .classes import EPITHELIAL, FRACTION, NUCLEI, RATIO
from .detection.field import Field
from .detection.seeds import ellipse_of

_MAX_SHARED_BORDER = 0.15
_MIN_CELL_SOLIDITY = 0.8  # below it, a neighbour whose nucleus was not found is likely to be included


def measure(detections: Detections, unit: AreaUnit) -> dict[str, pd.DataFrame]:
    """Make a row for each nucleus that has pixels. The detections' context is their `Field`."""
    classes, nuclei, cells = (detections.labels[name] for name in (CLASSES, NUCLEI, CELLS))
    field, calls, single_cell = detections.context, detections.calls[TABLE], detections.findings.single_cell
    count = int(max(nuclei.max(), cells.max()))
    places = np.flatnonzero(nuclei > 0)
    owners, (y, x) = nuclei.take(places), np.divmod(places, nuclei.shape[1])
    sizes = np.bincount(owners, minlength=count + 1)
    labels = np.flatnonzero(sizes)

    def mean_of(values: Array) -> Floats:
        return np.asarray(np.bincount(owners, values, count + 1) / sizes.clip(1))

    middle_y, middle_x = mean_of(y), mean_of(x)
    down, across = (y - middle_y[owners]) * unit.sides[0], (x - middle_x[owners]) * unit.sides[1]
    yy, xx = (mean_of(offsets**2) + side**2 / 12 for offsets, side in zip((down, across), unit.sides, strict=True))
    major, minor, _ = ellipse_of(yy[labels], xx[labels], mean_of(down * across)[labels])
    density = regionprops(owners.astype(np.int32), field.optical_density_at(y, x), count)[:, labels]

    cell_sizes, solidities, at_edge, in_clump = _borders(field, classes, nuclei, cells, labels)
    area, cytoplasm = sizes[labels] * unit.pixel_area, (cell_sizes - sizes[labels]).clip(0) * unit.pixel_area
    table = pd.DataFrame(
        {
            "label": labels,
            "kind": calls["kind"].reindex(labels).to_numpy(),
            "y": middle_y[labels],
            "x": middle_x[labels],
            f"nucleus_area_{unit.suffix}": area,
            f"cytoplasm_area_{unit.suffix}": cytoplasm,
            RATIO: area / np.where(cytoplasm > 0, cytoplasm, np.nan),
            FRACTION: area / (area + cytoplasm),
            f"nucleus_diameter_{unit.length_suffix}": 2 * np.sqrt(area / np.pi),
            "eccentricity": np.sqrt((1 - (minor / major) ** 2).clip(0)),
            "solidity": solidities,
            "mean_optical_density": density[MEAN],
            f"integrated_optical_density_{unit.suffix}": density[MEAN] * area,
            "chromatin_variation": density[SPREAD] / density[MEAN].clip(1e-3),
            "confidence": calls["confidence"].reindex(labels).to_numpy(float),
            "touches_border": at_edge,
            "in_clump": in_clump & (not single_cell),
            "border_guessed": (at_edge | in_clump) & (not single_cell),
        }
    )
    return {TABLE: table}


def complete(table: pd.DataFrame) -> pd.DataFrame:
    """Rank the cells for review: epithelial nuclei by their integrated density, then the others, then the rejected."""
    content = table[with_unit(table, "integrated_optical_density")].where(table["kind"] == EPITHELIAL, -np.inf)
    order = np.lexsort([-content.to_numpy(float), is_rejected(table)])
    return table.assign(review_rank=np.argsort(order) + 1)


def _borders(field: Field, classes: Array, nuclei: Array, cells: Array, labels: Array) -> tuple[Array, ...]:
    """For each label: the cell's size, the nucleus's solidity, and whether the cell is at the edge, or in a clump."""
    boxes, rows = ndimage.find_objects(cells), np.zeros((len(labels), 4))
    outside = field.outside()
    for row, label in zip(rows, labels, strict=True):
        window = tuple(slice(max(part.start - 1, 0), part.stop + 1) for part in boxes[label - 1])
        cell = cells[window] == label
        body = np.zeros(cell.shape, np.uint8)  # with any leukocytes that lie on it
        cv2.drawContours(
            body,
            cv2.findContours(cell.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0],
            -1,
            [1],
            cv2.FILLED,
        )
        beside = dilate(body.view(bool), 1) & (body == 0)
        shared = np.count_nonzero(classes[window][beside]) > _MAX_SHARED_BORDER * np.count_nonzero(beside)
        in_clump = shared or solidity(body.view(bool)) < _MIN_CELL_SOLIDITY
        row[:] = np.count_nonzero(cell), solidity(nuclei[window] == label), (outside[window] & cell).any(), in_clump
    return rows[:, 0].astype(int), rows[:, 1], rows[:, 2] > 0, rows[:, 3] > 0


def solidity(mask: Array) -> float:
    """Return a mask's share of the pixel centres in its convex hull, which Pick's theorem counts."""
    # scikit-image takes 17 times as long, up to a fifth of an analysis, and its wider hull changes values by up to 0.1.
    outlines = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    hull = cv2.convexHull(np.concatenate(outlines))[:, 0]
    on_sides = np.gcd(*(hull - hull[np.arange(len(hull)) - 1]).T).sum()
    return float(np.count_nonzero(mask) / (cv2.contourArea(hull) + on_sides / 2 + 1))
