"""Split what is not glass into cells."""

import cv2
import numpy as np

from ...core.arrays import Array
from ..objects import blurred, components, depth, describe, share_out, shrunk, spaced_out
from .circles import centre_votes, edges_of
from .field import CELL_AREA, DIAMETER, Field

P = dict(thr=0.9, hole=0.15, lam=1, gap=0.55, gap2=0.85, dmin=0.15, smin=0.4, d2=0.3)


def find_cells(field: Field) -> Array:
    """Labels from 1, for white cells too. Platelets and specks have none."""
    height, width = field.lit.shape
    half = max(1, width // 2), max(1, height // 2)
    lit = cv2.resize(field.lit.view(np.uint8), half, interpolation=cv2.INTER_NEAREST_EXACT).view(bool)
    edges = edges_of(cv2.resize(field.density, half, interpolation=cv2.INTER_AREA), shrunk(lit, 1))
    votes = cv2.resize(centre_votes(edges, lit.shape, DIAMETER / 4), (width, height))

    mask = _with_pale_centres(blurred(field.density, 1) > P["thr"] * field.threshold, votes) & field.lit
    depths = depth(mask)
    seeds = _seeds(votes, depths)
    radii = depths[seeds[:, 0], seeds[:, 1]].clip(0.35 * DIAMETER, 0.65 * DIAMETER).astype(float)
    return share_out(components(mask)[0], seeds, radii, 0.45 * DIAMETER)


def _with_pale_centres(mask: Array, votes: Array) -> Array:
    """A small hole is a cell's pale middle if edges point at it, and otherwise a gap between cells."""
    holes, areas = components(~mask)
    small = areas < 0.55 * CELL_AREA
    best = describe(holes * small[holes], votes, len(areas) - 1)[4]
    return np.asarray(mask | (small & ((best > P["hole"]) | (areas < 0.01 * CELL_AREA))).take(holes))


def _seeds(votes: Array, depths: Array) -> Array:
    """Peaks of votes and depth, and then points that are deep in a clump but far from any peak."""
    score = blurred(votes + np.float32(2 * P["lam"] / DIAMETER) * np.minimum(depths, np.float32(0.6 * DIAMETER)), 1.5)
    peaks = (
        (score == cv2.dilate(score, np.ones((5, 5), np.uint8))) & (depths > P["dmin"] * DIAMETER) & (score > P["smin"])
    )
    deep = np.zeros(depths.shape, bool)
    deep[::3, ::3] = depths[::3, ::3] > P["d2"] * DIAMETER
    seeds = np.empty((0, 2), np.int64)
    for candidates, spacing in ((peaks, P["gap"]), (deep, P["gap2"])):
        ids = np.flatnonzero(candidates)
        places = np.column_stack(np.divmod(ids[np.argsort(-score.take(ids))], score.shape[1]))
        seeds = spaced_out(places, seeds, spacing * DIAMETER)
    return seeds
