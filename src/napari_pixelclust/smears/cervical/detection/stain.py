"""Part cytoplasm from glass, and nuclei from cytoplasm, by clustering."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from ....core.arrays import Array, Indices
from ....segmentation.pipeline import segment
from ...imaging.illumination import FAINTEST_STAIN, greatest_channel, grey_of, split_from_glass
from ...imaging.objects import dilate, disk, erode, gaussian_blur, label_components
from .finder import DIAMETER
from .resampled import Resampled
from .shapes import Shape

_PALE_CELL = 0.18  # darker cytoplasm counts as this dark, so that it does not lift the threshold above pale cells
_TO_DECADIC = 1 / np.log(10)
_SAMPLED_PIXELS = 30_000
MIN_STAINED_SHARE = 0.95  # with less of it stained, a cell is paler than the field's clusters can tell from glass
EDGE_PULL = 5.0  # the log odds between a pixel as dark as its nucleus and one as pale as what lies around that
_SHARPNESS = 16  # log odds for a whole step of the levels
_EDGE_SHARE = 0.02  # of a cell, which the two grids alone can put on the glass
_RIM = disk(3)
_MIN_CONTRAST = 0.05


def darkest_channel(density: Array) -> Array:
    return gaussian_blur(greatest_channel(density), 0.8)


def stain_lattice(shape: Sequence[int]) -> list[Indices]:
    """Choose the rows and columns that are clustered."""
    step = max(1, round(np.sqrt(shape[0] * shape[1] / _SAMPLED_PIXELS)))
    return [np.arange(0, side, step) for side in shape[:2]]


def stain_threshold(darkest: Array, method: str) -> float:
    """Return the density between two clusters of the darkest channel, which are glass and cells."""
    sample = np.minimum(darkest[np.ix_(*stain_lattice(darkest.shape))], _PALE_CELL)
    return float(split_from_glass(sample * np.float32(_TO_DECADIC), method)[0] / _TO_DECADIC)


def stained_area(darkest: Array, threshold: float) -> Array:
    """Mask what is above the threshold, without specks, threads and small holes. Both are at the standard size."""
    stained = darkest > threshold
    # Near the glass, an edge lies at half its height, or a dark cell would gain a halo.
    stained &= erode(stained, 2) | (darkest > 0.45 * cv2.dilate(darkest, disk(2)))
    holes, sizes = label_components(~stained)
    stained |= (sizes < DIAMETER**2).take(holes)
    return dilate(erode(stained, 2), 2)


def stain_levels(darkest: Array, stained: Array) -> Array:
    """Return float32: 1 where clustering found stain, 0.5 where there is a trace of it, and 0 on bare glass."""
    has_trace = gaussian_blur(darkest, 1.5) > FAINTEST_STAIN / _TO_DECADIC
    return np.asarray(np.maximum(stained, np.float32(0.5) * has_trace))


def bounded(cell: Shape, levels: Array, zoom: float, corner: tuple[int, int]) -> Shape:
    """Cut the glass away from a cell. `levels` are `stain_levels`, from `corner` of the image and resized by `zoom`."""
    seen, inside = cell.window.cut(levels, zoom, corner, extend=True), cell.log_odds > 0
    is_pale = np.count_nonzero(inside & (seen > 0.6)) < MIN_STAINED_SHARE * np.count_nonzero(inside)
    limit = _SHARPNESS * (seen - np.float32(0.2 if is_pale else 0.6))
    on_glass = float(np.mean(limit[inside] <= 0))
    cut = cell if on_glass == 1 else cell.with_log_odds(np.minimum(cell.log_odds, limit))
    return replace(cut, doubt=cell.doubt + max(0, on_glass - _EDGE_SHARE))  # one of the two is wrong about those pixels


def snapped_to_stain(resampled: Resampled, nuclei: Sequence[Shape], method: str) -> list[Shape]:
    """Move each nucleus's edge towards the border between two clusters of darkness, nucleus and cytoplasm.

    Darkness is scaled from 0 just outside each nucleus to 1 inside it, so that all can be clustered together.
    """
    if not nuclei:
        return []
    greys = np.array([grey_of(resampled.pyramid.cut(nucleus.window, extend=True)) for nucleus in nuclei])
    inside = np.array([nucleus.log_odds > 0 for nucleus in nuclei])
    near = np.array([cv2.dilate(mask.view(np.uint8), _RIM).view(bool) for mask in inside])
    dark, pale = (
        (greys * mask).sum(axis=(1, 2), keepdims=True) / mask.sum(axis=(1, 2), keepdims=True).clip(1)
        for mask in (inside, near & ~inside)
    )
    darkness = ((greys - pale) / (dark - pale).clip(_MIN_CONTRAST)).clip(0, 1).astype(np.float32)
    sample = darkness[near]
    middle = segment(sample[None, :: 1 + len(sample) // _SAMPLED_PIXELS], method, 2, outliers="keep").centers.mean()
    pulls = np.float32(EDGE_PULL) * (darkness - np.float32(middle)) * near
    return [nucleus.with_log_odds(nucleus.log_odds + pull) for nucleus, pull in zip(nuclei, pulls, strict=True)]
