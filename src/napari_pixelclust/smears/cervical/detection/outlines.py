"""Closed outlines, as arrays (outlines, RAYS, 2) of y and x: snap them to edges, measure and draw them."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ....core.arrays import Array, Floats
from ....runtime.kernel import kernel, kernel_with_sums
from .seeds import ellipse_of

RAYS = 32
_RADII = 20  # tried along each ray
_NEAREST, _FARTHEST = 0.55, 1.7  # times the seed's radius
_BENDING = 0.09
_MAX_MOVE, _STAY = 3, 0.6
_EDGE_HEIGHT = 0.38  # darkness is a logarithm, so half of the light lies below half of its height


class Shapes(NamedTuple):
    """Each outline's centre, and its ellipse, in the order of a seed's columns."""

    y: Floats
    x: Floats
    major: Floats
    minor: Floats
    angle: Floats
    area: Floats

    @property
    def diameter(self) -> Floats:
        return 2 * np.sqrt(self.area / np.pi)


def shapes_of(outlines: Array) -> Shapes:
    area, y, x, yy, xx, xy = _moments(outlines).T
    return Shapes(y, x, *ellipse_of(yy, xx, xy), area)


@kernel
def _moments(outlines: Array) -> Floats:
    """Area, centre and central second moments, by Green's theorem."""
    table = np.zeros((len(outlines), 6))
    for i, points in enumerate(outlines):
        area = y = x = yy = xx = xy = 0.0
        for ray in range(RAYS):
            y0, x0 = points[ray - 1, 0] - points[0, 0], points[ray - 1, 1] - points[0, 1]
            y1, x1 = points[ray, 0] - points[0, 0], points[ray, 1] - points[0, 1]
            cross = x0 * y1 - x1 * y0
            area += cross / 2
            y, x = y + cross * (y0 + y1) / 6, x + cross * (x0 + x1) / 6
            yy, xx = yy + cross * (y0 * y0 + y0 * y1 + y1 * y1) / 12, xx + cross * (x0 * x0 + x0 * x1 + x1 * x1) / 12
            xy += cross * (x0 * y1 + 2 * x0 * y0 + 2 * x1 * y1 + x1 * y0) / 24
        y, x = y / area, x / area
        row = area, y + points[0, 0], x + points[0, 1], yy / area - y * y, xx / area - x * x, xy / area - x * y
        for column in range(6):
            table[i, column] = row[column]
    return table


@kernel
def value_at(plane: Array, y: float, x: float) -> float:
    """Between pixels, and as at the edge beyond it."""
    y, x = min(max(y, 0.0), plane.shape[0] - 1.001), min(max(x, 0.0), plane.shape[1] - 1.001)
    row, column, one = np.uint64(y), np.uint64(x), np.uint64(1)
    down, right = y - row, x - column
    upper = plane[row, column] + right * (plane[row, column + one] - plane[row, column])
    lower = plane[row + one, column] + right * (plane[row + one, column + one] - plane[row + one, column])
    return float(upper + down * (lower - upper))


@kernel_with_sums
def snapped(plane: Array, seeds: Floats) -> Array:
    """For each ellipse, the smooth closed path near it along which darkness falls most, by dynamic programming."""
    outlines, ratio = np.empty((len(seeds), RAYS, 2), np.float32), (_FARTHEST / _NEAREST) ** (1 / (_RADII - 1))
    factors, turn = _NEAREST * ratio ** np.arange(-1.0, _RADII + 1), np.arange(RAYS) * (2 * np.pi / RAYS)
    cosines, sines, steps = np.cos(turn), np.sin(turn), np.empty((RAYS, 2))
    values, gains = np.empty(_RADII + 2, np.float32), np.empty((RAYS, _RADII), np.float32)
    lead = RAYS // 4  # the path runs on at both ends, so that it closes
    totals, path = np.full((RAYS + 2 * lead + 1, _RADII + 2), -1e9, np.float32), np.empty(RAYS)
    totals[0] = 0
    for i in range(len(seeds)):
        y, x, major, minor = seeds[i, 0], seeds[i, 1], seeds[i, 2], seeds[i, 3]
        sine, cosine, usual = np.sin(seeds[i, 4]), np.cos(seeds[i, 4]), 0.0
        for ray in range(RAYS):
            along, across = major * cosines[ray], minor * sines[ray]
            steps[ray, 0], steps[ray, 1] = along * sine + across * cosine, along * cosine - across * sine
            for r in range(_RADII + 2):
                values[r] = value_at(plane, y + factors[r] * steps[ray, 0], x + factors[r] * steps[ray, 1])
            for r in range(_RADII):  # the root keeps one strong edge from outweighing a weak but complete one
                fall = (values[r] - values[r + 2]) / factors[r + 1]
                gains[ray, r] = fall / np.sqrt(abs(fall) + 1e-3)
                usual += abs(gains[ray, r])
        bending = np.float32(_BENDING * 4 * usual / gains.size)
        for t in range(RAYS + 2 * lead):
            before, now, gain = totals[t], totals[t + 1], gains[(t - lead) % RAYS]
            for r in range(_RADII):
                now[r + 1] = gain[r] + max(before[r + 1], max(before[r], before[r + 2]) - bending)
        at = totals[-1].argmax()
        for t in range(RAYS + 2 * lead - 1, lead - 1, -1):
            path[(t - lead) % RAYS], before = factors[at], totals[t]
            if max(before[at - 1], before[at + 1]) - bending > before[at]:
                at += 1 if before[at + 1] > before[at - 1] else -1
        for ray in range(RAYS):
            factor = (path[ray - 1] + 2 * path[ray] + path[(ray + 1) % RAYS]) / 4
            outlines[i, ray, 0], outlines[i, ray, 1] = y + factor * steps[ray, 0], x + factor * steps[ray, 1]
    return outlines


def at_half_height(plane: Array, outlines: Array) -> Array:
    """Move each point along its ray to where darkness is about midway. Snapping is too stiff to follow a notch."""
    shapes, steps = shapes_of(outlines), np.linspace(-1, 1, 31)
    middles, reach = np.stack(shapes[:2], axis=1)[:, None], np.minimum(0.5, 2 * _MAX_MOVE / shapes.diameter)[:, None]
    places = middles[:, :, None] + (outlines - middles)[:, :, None] * (1 + reach * steps)[:, None, :, None]
    values = ndimage.map_coordinates(plane, np.moveaxis(places, -1, 0), order=1, mode="nearest")
    inside, outside = (values[..., part].mean(axis=(1, 2), keepdims=True) for part in (slice(9), slice(21, None)))
    heights = ((values - outside) / (inside - outside).clip(1e-3)).clip(-0.2, 1.2)
    best = steps[np.cumsum(heights - _EDGE_HEIGHT - _STAY * steps, axis=2).argmax(axis=2)] + 1 / 30
    best = 1 + reach * ndimage.convolve1d(best, [0.25, 0.5, 0.25], axis=1, mode="wrap")
    return np.asarray(middles + (outlines - middles) * best[..., None], np.float32)


@kernel
def pixels_in(outline: Array, shape: tuple[int, ...]) -> Array:
    """The flat positions of the pixels whose centres it encloses."""
    top, left, bottom, right = np.inf, np.inf, -np.inf, -np.inf
    for ray in range(RAYS):
        top, bottom = min(top, outline[ray, 0]), max(bottom, outline[ray, 0])
        left, right = min(left, outline[ray, 1]), max(right, outline[ray, 1])
    places, count = np.empty(int(bottom - top + 2) * int(right - left + 2), np.int64), 0
    flips = np.zeros(int(right - left) + 3, np.bool_)
    start = int(np.ceil(left))
    for y in range(max(int(np.ceil(top)), 0), min(int(np.floor(bottom)) + 1, shape[0])):
        for ray in range(RAYS):
            y0, x0, y1, x1 = outline[ray - 1, 0], outline[ray - 1, 1], outline[ray, 0], outline[ray, 1]
            if (y0 <= y) != (y1 <= y):
                flips[max(int(np.ceil(x0 + (y - y0) / (y1 - y0) * (x1 - x0))) - start, 0)] ^= True
        inside = False
        for step in range(len(flips)):
            inside, flips[step] = inside != flips[step], False
            if inside and 0 <= start + step < shape[1]:
                places[count], count = y * shape[1] + start + step, count + 1
    return places[:count]


@kernel
def drawn(outlines: Array, shape: tuple[int, ...], most_shared: float) -> Array:
    """Labels, from 1. An outline gets the pixels that no earlier one has, or none if it would share too many."""
    labels, sizes = np.zeros(shape[0] * shape[1], np.int32), np.zeros(len(outlines) + 1)
    for i in range(len(outlines)):
        places, shared = pixels_in(outlines[i], shape), 0.0
        for place in places:
            if labels[place]:
                shared += 1 / min(len(places), sizes[labels[place]])
        if shared <= most_shared:
            sizes[i + 1] = len(places)
            for place in places:
                labels[place] = labels[place] or i + 1
    return labels.reshape(shape)


def rescaled(outlines: Array, factors: Floats | float, origin: Floats | float = 0) -> Array:
    """In an image that is `factors` times as large, and there moved to `origin`."""
    return np.asarray((outlines + 0.5) * factors - 0.5 + origin, np.float32)
