"""Convert between pixels and outlines. An outline is (n, 2) of y, x, and holds the pixels whose centre is inside it."""

import math
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from ...core.arrays import Array, Floats

Box = tuple[slice, slice]
CellOutlines = Mapping[int, Floats]  # by label; they may overlap, and none is ever changed in place

_FINE = 4  # the grid on which an outline is traced, in steps a pixel
_TOLERANCE = 0.2  # pixels by which dropping a corner may move it


def box_of(outline: Floats, shape: Sequence[int], margin: int = 0) -> Box:
    """Return the box around an outline's pixels, widened by `margin`, within an image of this shape."""
    rows, columns = (
        slice(min(max(math.ceil(least) - margin, 0), side), min(max(math.floor(most) + 1 + margin, 0), side))
        for least, most, side in zip(outline.min(axis=0).tolist(), outline.max(axis=0).tolist(), shape, strict=False)
    )
    return rows, columns


def rasterize(outline: Floats, box: Box) -> Array:
    """Return the mask of an outline on a box of the image, by the even-odd rule."""
    height, width = (part.stop - part.start for part in box)
    starts = outline - (box[0].start, box[1].start)
    ends, lines = np.roll(starts, -1, axis=0), np.arange(height)[:, None]
    rows, edges = np.nonzero((starts[:, 0] <= lines) != (ends[:, 0] <= lines))
    (y, x), (down, across) = starts[edges].T, (ends - starts)[edges].T
    crossings = np.sort(rows * width + np.ceil(x + (rows - y) * across / down).clip(0, width).astype(int))
    runs = np.diff(crossings, prepend=0, append=height * width)  # outside and inside in turn
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)


def mask_of(outline: Floats, shape: Sequence[int]) -> Array:
    """Return the mask of an outline on a whole image."""
    mask, box = np.zeros(shape[:2], bool), box_of(outline, shape)
    mask[box] = rasterize(outline, box)
    return mask


def dice_of(first: Floats, second: Floats) -> float:
    """Return the Dice overlap of two outlines' pixels."""
    both = np.vstack([first, second])
    box = box_of(both, np.ceil(both.max(axis=0)).astype(int).clip(0) + 1)
    one, other = rasterize(first, box), rasterize(second, box)
    return 2 * int(np.count_nonzero(one & other)) / max(int(np.count_nonzero(one) + np.count_nonzero(other)), 1)


def trace(heights: Array) -> Floats:
    """Outline the largest area where a plane is above 0, to a fraction of a pixel. There must be one.

    A boolean mask comes back from `rasterize` as it was, but for its holes.
    """
    heights = np.where(heights, np.float32(1), np.float32(-1)) if heights.dtype == bool else heights
    left, top, width, height = cv2.boundingRect((heights > 0).view(np.uint8))
    near = np.pad(heights, 1, constant_values=-1)[top : top + height + 2, left : left + width + 2]
    fine = (cv2.resize(near, None, fx=_FINE, fy=_FINE, interpolation=cv2.INTER_LINEAR) > 0).view(np.uint8)
    fine[_FINE // 2 :: _FINE, _FINE // 2 :: _FINE] |= near > 0  # or a faint pixel among strong ones would vanish
    corners = cv2.dilate(fine, np.ones((2, 2), np.uint8))  # contours run through pixel centres; these are on the edges
    contour = max(cv2.findContours(corners, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=cv2.contourArea)
    simple = cv2.approxPolyDP(contour, _TOLERANCE * _FINE, closed=True)
    return np.asarray((simple if len(simple) > 2 else contour)[:, 0, ::-1] / _FINE + (top - 1.5, left - 1.5))


def area_of(outline: Floats) -> float:
    """Return the area inside an outline, in pixels."""
    return float(cv2.contourArea((outline - outline[0]).astype(np.float32)))


def changed_outlines(first: CellOutlines, second: CellOutlines) -> list[int]:
    """List the labels whose outline differs between the two, or is in only one."""
    pairs = ((label, first.get(label), second.get(label)) for label in sorted({*first, *second}))
    return [label for label, a, b in pairs if a is not b and (a is None or b is None or not np.array_equal(a, b))]
