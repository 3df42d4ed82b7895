"""Masks and labelled objects in the plane.

Masks are boolean and labels are integers, both (rows, columns). Lengths are in pixels. The ratios beside the kernels
are of CPU time, over the calls that the analyses make on real fields.
"""

import cv2
import numpy as np
from scipy import ndimage

from ...core.arrays import Array, Floats
from ...runtime.kernel import kernel

COUNT, MEAN, SPREAD, MIN, MAX, WHERE = range(6)  # the rows of `regionprops`


def disk(radius: float) -> Array:
    """Return a disk-shaped footprint, as uint8."""
    y, x = np.ogrid[-int(radius) : int(radius) + 1, -int(radius) : int(radius) + 1]
    return np.asarray(y * y + x * x <= radius * radius + 0.5).astype(np.uint8)


def gaussian_blur(image: Array, sigma: float) -> Array:
    """Blur an image (rows, columns[, channels]) by a Gaussian that is cut off at three sigma."""
    width = 2 * int(3 * sigma) + 1
    return cv2.GaussianBlur(image, (width, width), sigma, borderType=cv2.BORDER_REPLICATE)


def dilate(mask: Array, radius: float) -> Array:
    """Dilate a mask by a disk."""
    return cv2.dilate(mask.view(np.uint8), disk(radius)).view(bool)


def erode(mask: Array, radius: float) -> Array:
    """Erode a mask by a disk."""
    return cv2.erode(mask.view(np.uint8), disk(radius)).view(bool)


def distance_transform(mask: Array) -> Array:
    """Return each pixel's distance from the outside of the mask, as float32. The image's edge does not count."""
    return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 5)


def label_components(mask: Array) -> tuple[Array, Array]:
    """Label the 4-connected components of a mask, and count the pixels of each label, 0 included."""
    count, labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)
    return labels, np.bincount(labels.reshape(-1), minlength=count)  # twice as fast as OpenCV's statistics


@kernel
def _end_of_run(labels: Array, start: int) -> int:
    """Return where the run of equal labels that begins at `start` ends, in a flat array."""
    label, stop, eight = labels[start], np.uint64(start), np.uint64(8)
    while stop + eight <= len(labels):
        differs = False
        for step in range(8):
            differs |= labels[stop + np.uint64(step)] != label
        if differs:
            break
        stop += eight
    while stop < len(labels) and labels[stop] == label:
        stop += np.uint64(1)
    return int(np.int64(stop))


# SciPy and scikit-image take 17 to 27 times as long on a thin film, which doubles its analysis.
@kernel
def regionprops(labels: Array, values: Array, count: int) -> Floats:
    """Measure `values`, of the labels' shape, within each label from 1 to `count`.

    Returns (6, count + 1), indexed by label. The rows are the `COUNT`, `MEAN`, standard deviation (`SPREAD`), `MIN` and
    `MAX`, and the flat position `WHERE` the maximum lies. Label 0 is not measured.
    """
    table, labels, values, start = np.zeros((6, count + 1)), labels.reshape(-1), values.reshape(-1), 0
    while start < len(labels):
        label, stop = labels[start], _end_of_run(labels, start)
        if label:
            if table[COUNT, label] == 0:
                table[MIN, label], table[MAX, label], table[WHERE, label] = values[start], values[start], start
            total, squares, least, most = (
                table[MEAN, label],
                table[SPREAD, label],
                table[MIN, label],
                table[MAX, label],
            )
            for i in range(start, stop):
                value = values[np.uint64(i)]
                total, squares, least = total + value, squares + value * value, value if value < least else least
                if value > most:
                    most, table[WHERE, label] = value, i
            table[MEAN, label], table[SPREAD, label], table[MIN, label], table[MAX, label] = (
                total,
                squares,
                least,
                most,
            )
            table[COUNT, label] += stop - start
        start = stop
    for label in range(count + 1):
        size = max(table[COUNT, label], 1)
        table[MEAN, label] /= size
        table[SPREAD, label] = np.sqrt(max(table[SPREAD, label] / size - table[MEAN, label] ** 2, 0))
    return table


# scikit-image's watershed takes 16 to 25 times as long, a quarter of a thin film's analysis, and ignores the radii.
@kernel
def non_max_suppression(places: Array, taken: Array, width: int, distance: float) -> Array:
    """Go through `places` in order, and add to `taken` each that is at least `distance` from all taken so far.

    Both hold flat positions in an image of this `width`, as does the new array that is returned.
    """
    kept, found = np.concatenate((taken, places)), len(taken)
    rows, columns = kept // width, kept % width
    for place in range(len(taken), len(kept)):
        y, x, free = rows[place], columns[place], True
        for other in range(found):
            free &= (rows[other] - y) ** 2 + (columns[other] - x) ** 2 >= distance * distance
        if free:
            kept[found], rows[found], columns[found], found = kept[place], y, x, found + 1
    return kept[:found]


def fill_holes(mask: Array) -> Array:
    """Fill the holes of a mask."""
    return np.asarray(ndimage.binary_fill_holes(mask))


def relabel(labels: Array, keep: Array) -> Array:
    """Keep the labels at which `keep` is true, and number them from 1 again. Its first entry, for 0, is ignored."""
    keep = np.append(False, keep[1:])
    return np.asarray((np.cumsum(keep) * keep).astype(np.int32).take(labels))


# scikit-image takes 6 to 9 times as long, which adds 13 to 20 % to a thin film's analysis.
@kernel
def sizes_and_centres(labels: Array, count: int) -> Floats:
    """Return each label's number of pixels and its mean y and x, as (3, count + 1). Label 0 is not measured."""
    table = np.zeros((3, count + 1))
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = labels[y, x]
            if label:
                table[0, label] += 1
                table[1, label] += y
                table[2, label] += x
    for label in range(count + 1):
        size = max(table[0, label], 1)
        table[1, label], table[2, label] = table[1, label] / size, table[2, label] / size
    return table
