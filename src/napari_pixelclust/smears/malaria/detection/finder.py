"""Find the cells of a field with a network that marks their centres and points each pixel at its own."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ....core.arrays import Array
from ...imaging.network import run_network
from ...imaging.objects import gaussian_blur, non_max_suppression, relabel
from .field import CELL_AREA, DIAMETER, Field

FINDER = Path(__file__).with_name("weights") / "finder.onnx"
CENTRE, COVER, PLATELET, DOWN, ACROSS = range(5)  # the network's maps: three log odds, and a step in cell radii
INPUT_STEP, MAP_STEP = 2, 4  # standard pixels to one of the network's input, and of its maps
ALIGNMENT = 16  # standard pixels to one of its coarsest layer

_MIN_CENTRE = -0.7  # log odds
_MIN_SPACING = 0.36 * DIAMETER
_MAX_MISS = 0.45 * DIAMETER  # between where a pixel points and the nearest centre
_MIN_AREA = 0.04 * CELL_AREA  # a sliver at the edge
_CLUSTERING_WEIGHT = 3.0  # in log odds: the clusters draw the outline wherever the network is less sure than this


class Objects(NamedTuple):
    """Labels (h, w) of everything as large as a cell, red or not, and the mask (h, w) of platelets between them."""

    labels: Array
    platelets: Array


def finder_input(colour: Array) -> Array:
    """Compress relative densities (h, w, 3), so that a nucleus does not dwarf pale cells. Returns (3, h, w)."""
    return np.asarray(np.arcsinh(colour).transpose(2, 0, 1))


def find_objects(field: Field, network: Path = FINDER) -> Objects:
    """Label the cells of a field at the standard size."""
    height, width = field.lit.shape
    padded = cv2.copyMakeBorder(field.colour, 0, -height % ALIGNMENT, 0, -width % ALIGNMENT, cv2.BORDER_CONSTANT)
    small = cv2.resize(padded, None, fx=1 / INPUT_STEP, fy=1 / INPUT_STEP, interpolation=cv2.INTER_AREA)
    maps = run_network(network, finder_input(small)[None], "Finding cells")[0][0]

    def enlarged(plane: Array) -> Array:
        return cv2.resize(plane, None, fx=MAP_STEP, fy=MAP_STEP, interpolation=cv2.INTER_LINEAR)[:height, :width]

    stained = (gaussian_blur(field.density, 1) * np.float32(2 / field.threshold) - 2).clip(-1, 1)
    covered = (cv2.scaleAdd(stained, _CLUSTERING_WEIGHT, enlarged(maps[COVER])) > 0) & field.lit
    owners = _owners(maps[CENTRE])
    rows, columns = np.indices(maps.shape[1:], np.float32)
    reach = np.float32(DIAMETER / 2 / MAP_STEP)
    y, x = enlarged(rows + reach * maps[DOWN]), enlarged(columns + reach * maps[ACROSS])
    labels = (cv2.remap(owners, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE) * covered).astype(np.int32)
    labels = relabel(labels, np.bincount(labels.reshape(-1)) >= _MIN_AREA)
    return Objects(labels, (enlarged(maps[PLATELET]) > 0) & (labels == 0) & field.lit)


def _owners(centres: Array) -> Array:
    """Number the peaks of a map, and give each of its pixels the nearest one's number, or 0 if none is near."""
    peaks = np.flatnonzero((centres > _MIN_CENTRE) & (centres == cv2.dilate(centres, np.ones((3, 3), np.uint8))))
    peaks = peaks[np.argsort(-centres.take(peaks), kind="stable")]
    peaks = non_max_suppression(peaks, peaks[:0], centres.shape[1], _MIN_SPACING / MAP_STEP)
    elsewhere = np.ones(centres.shape, np.uint8)
    elsewhere.put(peaks, 0)
    distances, nearest = cv2.distanceTransformWithLabels(elsewhere, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    return np.asarray(nearest * (distances <= _MAX_MISS / MAP_STEP), np.float32)
