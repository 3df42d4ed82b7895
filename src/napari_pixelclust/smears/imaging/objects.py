"""Masks and labelled objects in the plane."""

import cv2
import numpy as np

from ...core.arrays import Array, Floats
from ...runtime.kernel import kernel

COUNT, MEAN, SPREAD, MIN, MAX, WHERE = range(6)  # the rows of `regionprops`


def disk(radius: float) -> Array:
    y, x = np.ogrid[-int(radius) : int(radius) + 1, -int(radius) : int(radius) + 1]
    return np.asarray(y * y + x * x <= radius * radius + 0.5).astype(np.uint8)


def gaussian_blur(image: Array, sigma: float) -> Array:
    width = 2 * int(3 * sigma) + 1
    return cv2.GaussianBlur(image, (width, width), sigma, borderType=cv2.BORDER_REPLICATE)


def dilate(mask: Array, radius: float) -> Array:
    return cv2.dilate(mask.view(np.uint8), disk(radius)).view(bool)


def erode(mask: Array, radius: float) -> Array:
    return cv2.erode(mask.view(np.uint8), disk(radius)).view(bool)


def distance_transform(mask: Array) -> Array:
    """Each pixel's distance from the outside of the mask. The image's edge does not count."""
    return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 5)


def label_components(mask: Array) -> tuple[Array, Array]:
    """Labels of the areas that are connected by sides, and the size of each label, 0 included."""
    count, labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)
    return labels, _sizes(labels.reshape(-1), count)  # several times faster than OpenCV's statistics


@kernel
def _sizes(labels: Array, count: int) -> Array:
    sizes, start = np.zeros(count, np.int32), 0
    while start < len(labels):
        stop = _end_of_run(labels, start)
        sizes[labels[start]] += stop - start
        start = stop
    return sizes


@kernel
def _end_of_run(labels: Array, start: int) -> int:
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


@kernel
def regionprops(labels: Array, values: Array, count: int) -> Floats:
    """For labels 0 to `count`: the number, mean, deviation, least and greatest of their values, and where that is."""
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
        size = max(table[0, label], 1)
        table[1, label] /= size
        table[2, label] = np.sqrt(max(table[2, label] / size - table[1, label] ** 2, 0))
    return table


@kernel
def share_out(islands: Array, seeds: Array, radii: Floats, reach: float) -> Array:
    """Give each pixel to the seed (y, x) on its island whose circle is nearest, up to `reach` outside that circle."""
    labels, least = np.zeros(islands.shape, np.int32), np.full(islands.shape, reach, np.float32)
    for seed in range(len(seeds)):
        row, column, span = seeds[seed, 0], seeds[seed, 1], int(radii[seed] + reach) + 1
        for y in range(max(row - span, 0), min(row + span + 1, islands.shape[0])):
            for x in range(max(column - span, 0), min(column + span + 1, islands.shape[1])):
                if islands[y, x] == islands[row, column]:
                    gap = np.sqrt((y - row) ** 2 + (x - column) ** 2) - radii[seed]
                    if gap < least[y, x]:
                        least[y, x], labels[y, x] = gap, seed + 1
    return labels


@kernel
def non_max_suppression(places: Array, taken: Array, width: int, distance: float) -> Array:
    """Go through flat positions in order, and add to `taken` each that is `distance` from all taken so far."""
    kept, found = np.concatenate((taken, places)), len(taken)
    rows, columns = kept // width, kept % width
    for place in range(len(taken), len(kept)):
        y, x, free = rows[place], columns[place], True
        for other in range(found):
            free &= (rows[other] - y) ** 2 + (columns[other] - x) ** 2 >= distance * distance
        if free:
            kept[found], rows[found], columns[found], found = kept[place], y, x, found + 1
    return kept[:found]


def label_maximum(labels: Array, values: Floats, count: int) -> Floats:
    """For labels 0 to `count`, the greatest of their values, or minus infinity."""
    found = np.full(count + 1, -np.inf)
    np.maximum.at(found, labels, values)
    return found


def fill_holes(mask: Array) -> Array:
    """With its holes closed."""
    gaps, _ = label_components(np.pad(~mask, 1, constant_values=True))
    return np.asarray(gaps[1:-1, 1:-1] != gaps[0, 0])


def relabel(labels: Array, keep: Array) -> Array:
    """Only the labels where `keep` is true, counted from 1 again. Its first entry, for 0, is ignored."""
    keep = np.append(False, keep[1:])
    return np.asarray((np.cumsum(keep) * keep).astype(np.int32).take(labels))


@kernel
def sizes_and_centres(labels: Array, count: int) -> Floats:
    """For labels 0 to `count`: the number of pixels, and their mean y and x. Label 0 is not measured."""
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
