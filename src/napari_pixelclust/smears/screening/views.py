"""Small views of a picture, at several magnifications."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from ...core.arrays import Array, Floats
from ..imaging.photograph import halved

VIEW_SIDE = 96
MIN_LEVEL_SIDE = 120  # a smaller level would only repeat the view of the whole
VIEWS_BY_LEVEL = (2, 3, 3, 3)  # from the coarsest
REVISITED = 0.25  # what is left of the score around a window that was taken
MAX_ASPECT = 2.5
BLACK = 0.15  # of the glass's brightness


class Views(NamedTuple):
    """Pictures (n, VIEW_SIDE, VIEW_SIDE, 3), the first of the whole, and the zoom (n,) from the image to each."""

    pictures: Array
    zooms: Floats


class Pyramid:
    """An image (height, width, 3) and its halvings, down to a shorter side of `MIN_LEVEL_SIDE`."""

    def __init__(self, rgb: Array) -> None:
        self.levels = [rgb]
        while min(self.levels[-1].shape[:2]) >= 2 * MIN_LEVEL_SIDE:
            self.levels.append(halved(self.levels[-1]))
        self.image, self.thumbnail = rgb, self.levels[-1]

    def nearest(self, halvings: float) -> int:
        """Give the number of the level that is nearest to so many halvings."""
        return min(max(round(halvings), 0), len(self.levels) - 1)

    def richest_windows(self, halvings: int, side: int, count: int) -> list[Array]:
        """Cut from a level the windows of at most this side that have the most detail."""
        level, scale = self.levels[halvings], 2 ** (len(self.levels) - 1 - halvings)
        reach = max(1, round(side / scale))
        apart = max(reach, min(self._detail.shape) // 3)  # or all would show the same heap of cells
        scores: Array = cv2.blur(self._detail, (reach, reach), borderType=cv2.BORDER_CONSTANT)
        windows = []
        for _ in range(count):
            x, y = cv2.minMaxLoc(scores)[3]
            scores[max(0, y - apart) : y + apart, max(0, x - apart) : x + apart] *= REVISITED
            top, left = (
                max(0, min(round(centre * scale - side / 2), length - side))
                for centre, length in zip((y, x), level.shape, strict=False)
            )
            windows.append(level[top : top + side, left : left + side])
        return windows

    @cached_property
    def _detail(self) -> Array:
        """The thumbnail's local contrast. The edge of a black surround has none."""
        green = self.thumbnail[..., 1].astype(np.float32)
        detail = cv2.sqrt(cv2.absdiff(green, cv2.blur(green, (7, 7))))  # many faint edges outweigh one strong one
        black = cv2.erode((green <= BLACK * green.max()).view(np.uint8), np.ones((9, 9), np.uint8))
        return np.asarray(detail * (cv2.dilate(black, np.ones((19, 19), np.uint8)) == 0))


def choose_views(pyramid: Pyramid) -> Views:
    """Take a view of the whole, whatever its aspect, and on each coarse level the windows with the most detail."""
    coarsest, side = len(pyramid.levels) - 1, min(pyramid.thumbnail.shape[:2])
    (whole,) = pyramid.richest_windows(coarsest, int(MAX_ASPECT * side), 1)
    interpolation = cv2.INTER_AREA if side >= VIEW_SIDE else cv2.INTER_LINEAR
    pictures = [cv2.resize(whole, (VIEW_SIDE, VIEW_SIDE), interpolation=interpolation)]
    zooms = [0.5**coarsest * VIEW_SIDE / np.sqrt(whole.shape[0] * whole.shape[1])]
    if side >= MIN_LEVEL_SIDE:
        for halvings, count in zip(range(coarsest, -1, -1), VIEWS_BY_LEVEL, strict=False):
            pictures += pyramid.richest_windows(halvings, VIEW_SIDE, count)
            zooms += [0.5**halvings] * count
    return Views(np.stack(pictures), np.array(zooms))
