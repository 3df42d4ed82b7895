"""Outline the whole cell of each nucleus, through whatever lies over or under it."""

import functools
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import KDTree

from ....core.arrays import Array, Floats
from ...imaging.objects import gaussian_blur
from .networks import ALL_VIEWS, in_batches, run_views
from .shapes import CERTAINLY_NOT, Shape
from .windows import Pyramid, Window

CELL_SIDE, CELL_CHANNELS = 96, 8
FIRST_SPAN = 12  # the width of the first window, around the nucleus, in usual diameters
CELL_SPAN = 1.55  # that of the second, around the first outline, in that outline's lengths
CROP_SPAN = 1.08  # that of a crop's window, in the crop's longer sides
SMOOTHING = 1.0  # of the log odds, in the window's pixels; a hidden border is ragged without it
_STAGE = "Outlining cells"


def cell_input(density: Array, outside: Array, own: Floats | None, others: Floats, is_crop: bool) -> Array:
    """Stack what the network is told, as (side, side, `CELL_CHANNELS`).

    `own` is the cell's nucleus and `others` (n, 3) are the other epithelial ones, as y, x and diameter in the window's
    pixels. Without `own`, the network looks for the cell that a crop was cut around.
    """
    y, x, diameter = ((CELL_SIDE - 1) / 2, (CELL_SIDE - 1) / 2, 0) if own is None else own
    rows, columns = _grid()
    distances = np.sqrt((rows - np.float32(y)) ** 2 + (columns - np.float32(x)) ** 2)
    rivals = np.zeros_like(outside)
    near = others[(np.abs(others[:, :2] - CELL_SIDE / 2) < CELL_SIDE / 2 + others[:, 2:] / 2).all(axis=1)]
    for row, column, size in (4 * near).round().astype(int).tolist():
        cv2.circle(rivals, (column, row), max(size // 2, 6), [2], cv2.FILLED, shift=2)
    disk = 2 * (np.float32(diameter / 2) - distances).clip(0, 1)
    nearness = 2 - distances * np.float32(4 / CELL_SIDE)
    planes = [*cv2.split(density), disk, nearness, rivals, outside, np.full_like(outside, is_crop)]
    return np.array(planes).transpose(1, 2, 0)


@functools.cache
def _grid() -> tuple[Array, Array]:
    steps = np.arange(CELL_SIDE, dtype=np.float32)
    return steps[:, None], steps[None]


def in_window(window: Window, nuclei: Floats) -> Floats:
    """Convert nuclei (n, 3) of y, x and diameter from the image's pixels to the window's."""
    return np.column_stack([window.from_image(nuclei[:, :2]), nuclei[:, 2] / window.step])


def outline_cells(
    pyramid: Pyramid,
    nuclei: Floats,
    diameter: float,
    weights: Path,
    views: int = 1,
    chosen: Sequence[int] | None = None,
) -> tuple[list[Shape], list[Shape]]:
    """Outline the cell of each epithelial nucleus (n, 3) of y, x and diameter, at a first look and at a closer one.

    `diameter` is that of a usual nucleus. The closer look is the answer; how far the first agrees tells its worth.
    With `chosen`, only the nuclei in those rows get an answer.
    """
    tree = KDTree(nuclei[:, :2])

    def look(rows: Sequence[int], windows: list[Window], views: int) -> list[Shape]:
        inputs, beyond = [], [window.outside(pyramid.shape, pyramid.corner) for window in windows]
        for row, window, outside in zip(rows, windows, beyond, strict=True):
            near = sorted(set(tree.query_ball_point(nuclei[row, :2], 1.5 * window.step * CELL_SIDE)) - {row})
            seen = in_window(window, nuclei[[row, *near]])
            inputs.append(cell_input(pyramid.cut(window), outside, seen[0], seen[1:], False))
        log_odds = run_views(weights / "cell.onnx", inputs, views, _STAGE, 4)[0].mean(axis=0)[:, 0]
        log_odds = np.array([gaussian_blur(each, SMOOTHING) for each in log_odds])
        log_odds[np.array(beyond) > 0] = CERTAINLY_NOT
        return list(map(Shape.of, windows, log_odds, nuclei[list(rows), :2]))

    def look_twice(rows: Sequence[int]) -> Iterable[tuple[Shape, Shape]]:
        first = look(rows, [Window.around(nuclei[row, :2], FIRST_SPAN * diameter, CELL_SIDE) for row in rows], 1)
        closer = []
        for shape, row in zip(first, rows, strict=True):
            bounds = shape.bounds()
            width = CELL_SPAN * max(np.ptp(bounds, axis=0).max(), 1.5 * nuclei[row, 2])
            closer.append(Window.around(bounds.mean(axis=0), width, CELL_SIDE, np.pi / 2, mirrored=True))
        return zip(first, look(rows, closer, views), strict=True)

    pairs = in_batches(look_twice, range(len(nuclei)) if chosen is None else chosen, _STAGE)
    return [first for first, _ in pairs], [closer for _, closer in pairs]


def outline_crop(pyramid: Pyramid, nucleus: Shape | None, weights: Path) -> tuple[Shape, Shape]:
    """Return the cell that a crop was cut around, and roughly its nucleus. Give that nucleus once it is known."""
    window = Window.around(
        pyramid.corner + (np.array(pyramid.shape) - 1) / 2, CROP_SPAN * max(pyramid.shape), CELL_SIDE
    )
    own = None if nucleus is None else in_window(window, np.array([[*nucleus.centre, nucleus.diameter]]))[0]
    outside = window.outside(pyramid.shape, pyramid.corner)
    inputs = cell_input(pyramid.cut(window), outside, own, np.empty((0, 3)), True)
    log_odds = run_views(weights / "cell.onnx", [inputs], ALL_VIEWS, _STAGE, 4)[0].mean(axis=0)[0]
    cell, core = np.where(outside > 0, np.float32(CERTAINLY_NOT), log_odds)
    surest = window.to_image(np.array(np.unravel_index(core.argmax(), core.shape), float))
    return Shape.of(window, cell, surest if nucleus is None else nucleus.centre), Shape.of(window, core, surest)
