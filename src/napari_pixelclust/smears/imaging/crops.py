"""Small pictures of single cells, for galleries and reports."""

import math
from typing import Any

import cv2
import numpy as np

from ...core.arrays import Array

_WHITE_SAMPLES = 20_000
_SHOWN_WHITE = 245
_OUTLINE_GAP = 2  # pixels of the picture between a cell and its outline, so that its edge can be judged


def white_of(image: Array) -> float:
    """Find the value of the glass in a (rows, columns[, channels]) image."""
    step = max(1, math.isqrt(image.shape[0] * image.shape[1] // _WHITE_SAMPLES))
    return float(np.nanpercentile(np.atleast_3d(image[::step, ::step])[..., :3], 99)) or 1.0


def square_around(image: Any, y: float, x: float, span: float) -> Array:
    """Cut a square of `span` pixels from a (rows, columns, ...) image, which may be lazy. It is 0 beyond the edges."""
    side = max(1, round(span))
    top, left = round(y - side / 2 + 0.5), round(x - side / 2 + 0.5)
    part = np.asarray(image[max(top, 0) : max(top + side, 0), max(left, 0) : max(left + side, 0)])
    square = np.zeros((side, side, *part.shape[2:]), part.dtype)
    square[max(-top, 0) :, max(-left, 0) :][: part.shape[0], : part.shape[1]] = part
    return square


def as_rgb8(image: Array, white: float) -> Array:
    """Make (rows, columns, 3) uint8 of a grey or colour image. `white` becomes nearly white, unless it has 8 bits."""
    planes = np.atleast_3d(image)
    planes = planes[..., :3] if planes.shape[2] >= 3 else planes[..., [0, 0, 0]]
    if image.dtype == np.uint8:
        return np.ascontiguousarray(planes)
    return np.asarray(np.nan_to_num(planes * np.float32(_SHOWN_WHITE / white)).clip(0, 255), np.uint8)


def cell_picture(square: Array, white: float, side: int) -> Array:
    """Make (side, side, 3) uint8 of a grey or colour square, as `as_rgb8` does."""
    kind = cv2.INTER_AREA if side < len(square) else cv2.INTER_CUBIC
    return cv2.resize(as_rgb8(square, white), (side, side), interpolation=kind)


def draw_outline(picture: Array, mask: Array, color: tuple[int, ...]) -> None:
    """Draw just outside a square boolean mask, which covers the picture at any resolution."""
    inside = cv2.resize(mask.astype(np.float32), picture.shape[1::-1]) > 0.5
    around = cv2.dilate(
        inside.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)), iterations=_OUTLINE_GAP
    )
    cv2.drawContours(picture, cv2.findContours(around, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], -1, color)
