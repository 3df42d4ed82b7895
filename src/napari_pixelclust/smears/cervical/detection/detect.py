"""From a photograph of a Pap smear to its labels, outlines and calls."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ....core.arrays import Array, Floats
from ....core.errors import FieldTooLargeError
from ....core.progress import report
from ...imaging.objects import dilate
from ...result import CELLS, CLASSES, TABLE, Detections, Findings
from ..classes import ATYPIA, DIAMETER_FIGURE, EPITHELIAL, GUESSED, INFLAMMATORY, NUCLEI, NUCLEUS, RELIABILITY
from .calibration import MIN_RELIABILITY, Evidence, atypia_evidence, calibrated
from .cell_shapes import outline_crop
from .cells import Cells, cells_of, flattened, reliability_of, twins_among
from .field import Field
from .networks import SHIPPED
from .nuclei import FEATURES, Nuclei, nuclei_of_field, nucleus_of_crop, painted
from .resampled import MAX_NUCLEUS_SQUARES, Resampled, density_at, standard_zoom
from .scale import find_diameter
from .shapes import Shape, places_of
from .stain import bounded, darkest_channel, stain_levels, stain_threshold, stained_area

MIN_CROP_CONTRAST = 0.02  # the density by which a crop's nucleus must exceed what lies around it


class Found(NamedTuple):
    """What the networks found. The epithelial nuclei come first, and `cells` has a row for each.

    Attributes
    ----------
    labels
        The pixels of each nucleus, numbered by its row + 1.
    stained
        The pixels that clustering parts from the glass.
    """

    nuclei: Nuclei
    labels: Array
    cells: Cells
    stained: Array

    def evidence(self) -> Evidence:
        count = len(self.cells.shapes)
        return self.cells.evidence(self.nuclei.shapes[:count], self.nuclei.confidence[:count])


def detect(image: Any, settings: Mapping[str, Any], weights: Path = SHIPPED) -> Detections:
    """Find the cells in one field or crop, with the shipped networks unless cross-validation brings its own."""
    single_cell, diameter, method = (settings[name] for name in ("single_cell", "nucleus_diameter", "method"))
    field = Field.of(image, single_cell)
    if single_cell:
        resampled = Resampled.of(field, diameter, weights)
        return detections_of(resampled, cell_of_crop(resampled, method), single_cell)
    report("Finding the size of nuclei", 0.1)
    if not (diameter := diameter or find_diameter(field, weights)):
        return _empty(field, single_cell)
    if math.prod(field.photograph.shape) > MAX_NUCLEUS_SQUARES * diameter**2:
        raise FieldTooLargeError(
            f"With nuclei of {diameter:.0f} pixels, the image has room for over {MAX_NUCLEUS_SQUARES:,} of them. "
            "Analyse it in parts, with tiled=True or as a batch, or set nucleus_diameter if that size is wrong."
        )
    resampled = Resampled.of(field, diameter, weights)
    return detections_of(resampled, cells_of_field(resampled, method), single_cell)


def cells_of_field(resampled: Resampled, method: str, threshold: float | None = None) -> Found | None:
    """Find every cell. A tile is given its region's `threshold` between glass and stain."""
    assert resampled.diameter
    zoom = standard_zoom(resampled.diameter)
    density = density_at(resampled.field, zoom)
    nuclei = nuclei_of_field(resampled, density, zoom, method)
    labels, kept = painted(nuclei.shapes, resampled.shape)
    if not len(kept):
        return None
    nuclei, darkest = nuclei.where(kept), darkest_channel(density)
    stained = stained_area(darkest, stain_threshold(darkest, method) if threshold is None else threshold)
    cells, limits = cells_of(resampled, places_of(nuclei.shapes)[nuclei.epithelial > 0]), stain_levels(darkest, stained)
    cells = cells._replace(shapes=[bounded(shape, limits, zoom, resampled.pyramid.corner) for shape in cells.shapes])
    return Found(nuclei, labels, cells, resampled.field.photograph.full_size(stained.view(np.uint8), zoom))


def cell_of_crop(resampled: Resampled, method: str) -> Found | None:
    """Find the one cell that a crop was cut around."""
    pyramid, weights = resampled.pyramid, resampled.weights
    first, rough = outline_crop(pyramid, None, weights)
    nuclei = nucleus_of_crop(resampled, first, rough, method)
    (nucleus,), (labels, kept) = nuclei.shapes, painted(nuclei.shapes, resampled.shape)
    if not len(kept) or not _stands_out(resampled, nucleus):
        return None
    cell = outline_crop(pyramid, nucleus, weights)[0]
    return Found(nuclei, labels, Cells([cell], np.array([cell.dice(first)])), np.zeros(resampled.shape, np.uint8))


def _stands_out(resampled: Resampled, nucleus: Shape) -> bool:
    """Tell a nucleus from bare glass, on which the networks outline something too."""
    density, inside = resampled.pyramid.cut(nucleus.window, extend=True), nucleus.log_odds > 0
    around = dilate(inside, 4) & ~inside
    return bool(around.any() and density[inside].mean() - density[around].mean() > MIN_CROP_CONTRAST)


def detections_of(resampled: Resampled, found: Found | None, single_cell: bool) -> Detections:
    """Number the cells from the top of the image down, and make their label images and calls."""
    if found is None:
        return _empty(resampled.field, single_cell)
    report("Measuring", 0.9)
    places, count = places_of(found.nuclei.shapes), len(found.cells.shapes)
    twins = twins_among(found.nuclei.shapes[:count], found.cells.shapes)
    rows = np.array([row for row in np.argsort(places[:, 0], kind="stable") if row not in twins])
    numbers = np.zeros(len(places) + 1, np.min_scalar_type(len(rows)))
    numbers[rows + 1] = np.arange(1, len(rows) + 1)
    for second, first in twins.items():
        numbers[second + 1] = numbers[first + 1]

    drawn = [shape.outline() for shape in found.cells.shapes]
    reliability, atypia = np.zeros(len(places)), np.full(len(places), np.nan)
    reliability[:count] = reliability_of(resampled, found.evidence(), drawn, single_cell)
    fractions = np.square(places[:count, 2] / places_of(found.cells.shapes)[:, 2])
    name, evidence = atypia_evidence(found.nuclei.abnormal[:count], fractions, places[:count, 2], resampled.diameter)
    atypia[:count] = calibrated(name, evidence, resampled.weights)
    for second, first in twins.items():
        atypia[first] = max(atypia[first], atypia[second])
    calls = _calls(found.nuclei.epithelial > 0, found.nuclei.confidence, atypia, reliability, single_cell).iloc[rows]

    owners = {int(numbers[row + 1]): row for row in rows if row < count}
    outlines, nuclei = {label: drawn[row] for label, row in owners.items()}, numbers.take(found.labels)
    cells = flattened(nuclei, outlines, {label: places[row, :2] for label, row in owners.items()})
    classes = found.stained | (cells > 0)
    classes[nuclei > 0] = NUCLEUS
    diameter = places[0, 2] if single_cell else resampled.diameter
    return Detections(
        labels={CLASSES: classes, NUCLEI: nuclei, CELLS: cells},
        calls={TABLE: calls.set_axis(range(1, len(rows) + 1))},
        findings=Findings({DIAMETER_FIGURE: diameter}, (), single_cell),
        features=found.nuclei.features[rows].astype(np.float16),
        context=resampled.field,
        outlines=outlines,
    )


def no_cells(shape: tuple[int, ...]) -> Detections:
    """Return the detections of a blank image of this shape."""
    return _empty(Field.of(np.ones(shape, np.uint8)), False)


def _empty(field: Field, single_cell: bool) -> Detections:
    nothing = np.empty(0)
    return Detections(
        labels={name: np.zeros(field.photograph.rgb.shape[:2], np.uint8) for name in (CLASSES, NUCLEI, CELLS)},
        calls={TABLE: _calls(nothing > 0, nothing, nothing, nothing, single_cell)},
        findings=Findings({DIAMETER_FIGURE: math.nan}, (), single_cell),
        features=np.empty((0, FEATURES), np.float16),
        context=field,
    )


def _calls(
    is_epithelial: Array, confidence: Floats, atypia: Floats, reliability: Floats, single_cell: bool
) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "kind": np.where(is_epithelial, EPITHELIAL, INFLAMMATORY),
            "confidence": confidence,
            ATYPIA: atypia,
            RELIABILITY: reliability,
            GUESSED: (reliability < MIN_RELIABILITY) & (not single_cell),
        }
    )
