"""Find round cells, and their size, by letting each edge vote for the place one radius towards its dark side."""

from typing import NamedTuple

import cv2
import numpy as np

from ....core.arrays import Array, Floats
from ....runtime.kernel import kernel
from ...imaging.objects import gaussian_blur


class Edges(NamedTuple):
    """Places (2, n), unit steps (2, n) towards higher density, and strengths that add up to 1 across a cell's edge."""

    places: Array
    steps: Array
    strengths: Array


def edges_of(density: Array, usable: Array) -> Edges:
    """`density` is relative to a typical cell's."""
    smooth = gaussian_blur(density.clip(0, 1.6), 0.8)
    down, across = (cv2.Sobel(smooth, cv2.CV_32F, dx, 1 - dx, scale=1 / 8) for dx in (0, 1))
    steepness = cv2.magnitude(down, across)
    ids = np.flatnonzero((steepness > 0.04) & usable)
    strengths = steepness.take(ids)
    places = np.array(np.divmod(ids, density.shape[1]), np.float32)
    return Edges(places, np.array([down.take(ids), across.take(ids)]) / strengths, strengths)


@kernel
def _votes(places: Array, steps: Array, strengths: Array, radius: float, side: float, shape: tuple[int, int]) -> Array:
    """On a grid of cells of this `side`. A vote is shared among the four nearest, so that size has no steps."""
    votes = np.zeros((int(shape[0] / side) + 1, int(shape[1] / side) + 1), np.float32)
    for i in range(len(strengths)):
        y, x = (places[0, i] + radius * steps[0, i]) / side, (places[1, i] + radius * steps[1, i]) / side
        if 0 <= y < votes.shape[0] - 1 and 0 <= x < votes.shape[1] - 1:
            row, column = int(y), int(x)
            low, right, strength = y - row, x - column, strengths[i]
            votes[row, column] += strength * (1 - low) * (1 - right)
            votes[row, column + 1] += strength * (1 - low) * right
            votes[row + 1, column] += strength * low * (1 - right)
            votes[row + 1, column + 1] += strength * low * right
    return votes


def common_radius(edges: Edges, shape: tuple[int, int], least: float, most: float) -> float:
    """The radius at which the votes gather most sharply."""
    radii: Floats = np.geomspace(least, most, 3 + int(5 * np.log2(most / least)))
    sharpness = np.zeros(len(radii))
    for index, radius in enumerate(radii):
        votes = _votes(*edges, radius, radius / 4, shape)
        peaks = np.maximum(gaussian_blur(votes, 0.7) - gaussian_blur(votes, 1.6), 0)
        sharpness[index] = np.sum(peaks * peaks) / radius
    best = int(sharpness[1:-1].argmax()) + 1
    before, at, after = sharpness[best - 1 : best + 2]
    shift = np.clip((before - after) / (2 * (before - 2 * at + after) or 1), -1, 1)
    return float(radii[best] * (radii[1] / radii[0]) ** shift)


def centre_votes(edges: Edges, shape: tuple[int, int], radius: float) -> Array:
    """About 1 in the middle of a lone, round cell."""
    sigma = 0.2 * radius
    votes = sum(_votes(*edges, radius * factor, 1.0, shape) for factor in (0.8, 1.0, 1.2))
    return gaussian_blur(np.asarray(votes)[: shape[0], : shape[1]] * np.float32(sigma**2 / radius / 1.5), sigma)
