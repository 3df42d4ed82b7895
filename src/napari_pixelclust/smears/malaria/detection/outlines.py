"""Outline the parasites of the cells that were judged infected, by clustering those cells' pixels."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage
from scipy.special import expit

from ....core.arrays import Array, Indices
from ....segmentation.pipeline import segment
from ...imaging.objects import dilate, erode, fill_holes, gaussian_blur, label_components
from .field import DIAMETER
from .judge import WINDOW, Judgement

_MARGIN = 16  # around the judge's window, which a crescent or an enlarged cell outgrows
_OVERHANG = 4  # pixels by which a parasite may stand out of its host
_MIN_OVERHANG_DENSITY = 0.3  # of a red cell's
_CORE_LOG_ODDS = 1.0  # the core is what the network finds likely, or else within this of its likeliest place
_STAIN_LOG_ODDS, _CLEAR_CONTRAST = 5.0, 1.0  # what a clear stain adds to the network's map; a faint one adds less
_MIN_SHARE_OF_LARGEST = 0.2  # a smaller piece is a grain of the same parasite, or dirt
_MAX_SHARE_TAKEN = 0.5
_MIN_CRESCENT_LENGTH, _MIN_CRESCENT_ASPECT = 1.1 * DIAMETER, 2.3


class _Candidate(NamedTuple):
    """A window of the field, and in it: a cell, where its parasite may lie, and how like one each pixel is (0 to 1)."""

    window: tuple[slice, ...]
    own: Array
    allowed: Array
    likeness: Array


def outline_parasites(
    planes: Array, cells: Array, judgement: Judgement, infected: Indices, method: str
) -> tuple[Array, Indices]:
    """Return labels (h, w) of the parasites, and each one's host.

    `planes` is the `judge_input`, and `infected` lists labels of `cells`, the surest first. A parasite that lies across
    two cells goes to the surer, and the other may be left with none.
    """
    parasites, hosts = np.zeros(cells.shape, np.int32), []
    if not len(infected):
        return parasites, np.empty(0, np.intp)
    candidates = [_candidate(planes, cells, judgement, host) for host in infected]
    likeness = np.concatenate([each.likeness[each.allowed] for each in candidates])
    threshold = segment(likeness[None], method, 2, outliers="keep").centers.mean()
    for host, (window, own, allowed, likeness) in zip(infected, candidates, strict=True):
        mask = allowed & (likeness >= min(threshold, likeness[own].max()))
        for piece in _pieces(fill_holes(mask | erode(dilate(mask, 2), 2) & allowed), own):
            if (taken := parasites[window] > 0)[piece].mean() < _MAX_SHARE_TAKEN:
                hosts.append(host)
                parasites[window][piece & ~taken] = len(hosts)
    return parasites, np.array(hosts, np.intp)


def _candidate(planes: Array, cells: Array, judgement: Judgement, host: int) -> _Candidate:
    """Rate a cell's pixels by the network's map, and by the colour that sets the map's core apart from the rest."""
    corner = judgement.corners[host - 1] - _MARGIN
    window = tuple(slice(max(start, 0), start + WINDOW + 2 * _MARGIN) for start in corner)
    planes, own, (top, left) = planes[window], cells[window] == host, np.maximum(-corner, 0)
    odds = cv2.resize(judgement.parasite_maps[host - 1], (WINDOW, WINDOW), interpolation=cv2.INTER_LINEAR)
    odds = np.pad(odds, _MARGIN, "edge")[top:, left:][: own.shape[0], : own.shape[1]]
    odds = odds - min(0, odds[own].max() - _CORE_LOG_ODDS)
    core = own & (odds > 0)
    rest = own & ~dilate(core, 2)
    host_level = np.median(planes[rest, 0]) if rest.sum() > core.sum() / 10 else 0
    departure = planes - np.array([host_level, 0, 0], np.float32)  # red cells have no tint
    axis = departure[core].mean(axis=0)
    contrast = max(float(np.linalg.norm(axis)), 1e-3)
    stain = gaussian_blur(departure @ axis, 0.8).clip(0, contrast**2) / contrast**2
    likeness = expit(odds + _STAIN_LOG_ODDS * min(1, contrast / _CLEAR_CONTRAST) * (stain - 0.5))
    return _Candidate(window, own, own | dilate(own, _OVERHANG) & (planes[..., 0] > _MIN_OVERHANG_DENSITY), likeness)


def _pieces(mask: Array, own: Array) -> list[Array]:
    labels, sizes = label_components(mask)
    within = np.bincount(labels[own], minlength=len(sizes))[1:]
    return [labels == label for label in np.flatnonzero(within >= max(1, _MIN_SHARE_OF_LARGEST * within.max())) + 1]


def crescents(parasites: Array) -> Array:
    """Tell which parasites, labelled from 1 in (h, w), are slender and longer than a red cell.

    That is the gametocyte of P. falciparum. The judge finds it, but had no real one to learn its stage from.
    """
    found = np.zeros(int(parasites.max()), bool)
    for index, box in enumerate(ndimage.find_objects(parasites)):
        if box and len(places := np.argwhere(parasites[box] == index + 1)) > DIAMETER:
            width, length = 4 * np.sqrt(np.abs(np.linalg.eigvalsh(np.cov(places.T))))  # of the equivalent ellipse
            found[index] = length > max(_MIN_CRESCENT_LENGTH, _MIN_CRESCENT_ASPECT * width)
    return found
