"""Split what is not glass into cells."""

import cv2
import numpy as np

from ....core.arrays import Array
from ...imaging.objects import (
    MAX,
    distance_transform,
    erode,
    gaussian_blur,
    label_components,
    non_max_suppression,
    regionprops,
    share_out,
)
from .circles import centre_votes, edges_of
from .field import CELL_AREA, DIAMETER, Field

_PALE_EDGE = 0.8  # of the threshold: infected cells are often paler than the rest
_VOTES_FOR_A_HOLE, _VOTES_FOR_A_CELL = 0.15, 0.21


def find_cells(field: Field) -> Array:
    """Labels from 1, for white cells too. Platelets and specks have none."""
    height, width = field.lit.shape
    half = max(1, width // 2), max(1, height // 2)
    lit = cv2.resize(field.lit.view(np.uint8), half, interpolation=cv2.INTER_NEAREST_EXACT).view(bool)
    edges = edges_of(cv2.resize(field.density, half, interpolation=cv2.INTER_AREA), erode(lit, 1))
    votes = cv2.resize(centre_votes(edges, lit.shape, DIAMETER / 4), (width, height))

    mask = _with_pale_centres(gaussian_blur(field.density, 1) > _PALE_EDGE * field.threshold, votes) & field.lit
    depths = distance_transform(mask)
    seeds = _seeds(votes, depths, field.lit)
    radii = depths[seeds[:, 0], seeds[:, 1]].clip(0.35 * DIAMETER, 0.65 * DIAMETER).astype(float)
    return share_out(label_components(mask)[0], seeds, radii, 0.45 * DIAMETER)


def _with_pale_centres(mask: Array, votes: Array) -> Array:
    """A small hole is a cell's pale middle if edges point at it, and otherwise a gap between cells."""
    holes, areas = label_components(~mask)
    small = areas < 0.55 * CELL_AREA
    best = regionprops(holes * small[holes], votes, len(areas) - 1)[MAX]
    return np.asarray(mask | (small & ((best > _VOTES_FOR_A_HOLE) | (areas < 0.01 * CELL_AREA))).take(holes))


def _seeds(votes: Array, depths: Array, lit: Array) -> Array:
    """Places (y, x), each kind kept clear of those before it."""
    score = gaussian_blur(votes + np.minimum(depths, np.float32(0.6 * DIAMETER)) * np.float32(3 / DIAMETER), 1.5)
    is_peak = score == cv2.dilate(score, np.ones((5, 5), np.uint8))
    round_cells = is_peak & (depths > 0.15 * DIAMETER) & (votes > _VOTES_FOR_A_CELL)
    odd_or_hidden = np.zeros(depths.shape, bool)
    odd_or_hidden[::3, ::3] = depths[::3, ::3] > 0.28 * DIAMETER
    at_the_edge = (depths > 0.12 * DIAMETER) & ~erode(np.pad(lit, 1), 1)[1:-1, 1:-1]
    seeds = np.empty(0, np.int64)
    for candidates, spacing in ((round_cells, 0.45), (odd_or_hidden, 1.15), (at_the_edge, 0.85)):
        ids = np.flatnonzero(candidates)
        seeds = non_max_suppression(ids[np.argsort(-score.take(ids))], seeds, score.shape[1], spacing * DIAMETER)
        if not len(seeds):  # nothing is round, so the rest is noise or dirt
            break
    return np.column_stack(np.divmod(seeds, score.shape[1]))
