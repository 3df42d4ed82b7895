"""Give each epithelial nucleus its whole cell, and say how far its ratio can be trusted."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ....core.arrays import Array, Floats
from ...imaging.objects import dilate
from ...imaging.outlines import Box, CellOutlines, area_of, box_of, rasterize
from .calibration import Evidence, calibrated, reliability_evidence
from .cell_shapes import outline_cells
from .resampled import Resampled
from .shapes import Shape, places_of

VIEWS = 2
MAX_CUT = 0.6  # the length along which a cell may meet the image's edge, in its diameters; a disk then lacks 5 %
MIN_CELL_SIZE = 1.4  # in diameters of a usual nucleus; anything smaller may be a leukocyte or a bare nucleus
# Two nuclei share a cell if they are alike and close, and each is given the same outline.
TWIN_DICE, TWIN_DOUBT, TWIN_DISTANCE, TWIN_SIZES = 0.88, 0.15, 1.6, 1.35


class Cells(NamedTuple):
    """The shapes of cells, and for each the Dice overlap (n,) with a first, wider look at it."""

    shapes: list[Shape]
    agreement: Floats

    def evidence(self, nuclei: Sequence[Shape], confidence: Floats) -> Evidence:
        """Collect what tells whether each ratio is right, given the nuclei and the confidence (n,) in them."""
        cell_doubt, nucleus_doubt = (np.array([shape.doubt for shape in shapes]) for shapes in (self.shapes, nuclei))
        return reliability_evidence(self.agreement, cell_doubt, nucleus_doubt, confidence)


def cells_of(resampled: Resampled, nuclei: Floats, chosen: Sequence[int] | None = None) -> Cells:
    """Outline the cells of a field's epithelial nuclei (n, 3) of y, x and diameter, or of the `chosen` rows."""
    assert resampled.diameter
    first, closer = outline_cells(resampled.pyramid, nuclei, resampled.diameter, resampled.weights, VIEWS, chosen)
    return Cells(closer, np.array([shape.dice(other) for shape, other in zip(closer, first, strict=True)]))


def reliability_of(resampled: Resampled, evidence: Evidence, outlines: Sequence[Floats], single_cell: bool) -> Floats:
    """Return the chance that each ratio is right. In a field it is 0 for a cell that is cut off or tiny."""
    chances = calibrated("reliability", evidence, resampled.weights)
    if single_cell:  # a crop is cut along its cell
        return chances
    outside = resampled.field.outside()
    boxes = (box_of(outline, outside.shape, 1) for outline in outlines)
    cuts = [_cut_length(outline, outside[box], box) for outline, box in zip(outlines, boxes, strict=True)]
    diameters = 2 * np.sqrt(np.array([area_of(outline) for outline in outlines]) / np.pi)
    is_large = diameters >= MIN_CELL_SIZE * (resampled.diameter or 0)
    return np.where(is_large & (np.array(cuts) <= MAX_CUT * diameters), chances, 0)


def _cut_length(outline: Floats, outside: Array, box: Box) -> int:
    """Count a cell's pixels on the edge of the field. `outside` masks that edge and beyond, in the cell's box."""
    return int(np.count_nonzero(outside & dilate(~outside, 1) & rasterize(outline, box))) if outside.any() else 0


def twins_among(nuclei: Sequence[Shape], cells: Sequence[Shape]) -> dict[int, int]:
    """Find the cells with two nuclei. Returns the row of each second nucleus, with that of the first."""
    places, twins = places_of(nuclei), dict[int, int]()
    reach = TWIN_DISTANCE * places[:, 2].max(initial=0)
    for first, second in sorted(KDTree(places[:, :2]).query_pairs(reach)):
        small, large = sorted(places[[first, second], 2])
        is_close = np.hypot(*(places[first, :2] - places[second, :2])) < TWIN_DISTANCE * (small + large) / 2
        is_free = not {first, second} & {*twins, *twins.values()}
        is_seen = max(cells[first].doubt, cells[second].doubt) < TWIN_DOUBT
        if (
            is_close
            and is_free
            and is_seen
            and large < TWIN_SIZES * small
            and cells[first].dice(cells[second]) > TWIN_DICE
        ):
            twins[second] = first
    return twins


def flattened(nuclei: Array, outlines: CellOutlines, centres: Mapping[int, Floats]) -> Array:
    """Return one label image of cells. A shared pixel goes to the cell whose nucleus is nearest, for its size."""
    cells, nearest = np.zeros_like(nuclei), np.full(nuclei.shape, np.inf, np.float32)
    for label, outline in outlines.items():
        box, (y, x) = box_of(outline, nuclei.shape), centres[label]
        rows, columns = (np.arange(part.start, part.stop, dtype=np.float32) for part in box)
        distances = (np.square(rows - np.float32(y))[:, None] + np.square(columns - np.float32(x))) / np.float32(
            area_of(outline) + 1
        )
        own = rasterize(outline, box) & (distances < nearest[box])
        np.copyto(cells[box], label, casting="unsafe", where=own)
        np.copyto(nearest[box], distances, where=own)
    np.copyto(cells, nuclei, where=nuclei > 0)
    return cells
