"""Candidate nuclei of every size, from an image and its halvings."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ....core.arrays import Array, Floats, Indices
from ....runtime.threads import map_items
from ...imaging.classifier import Features
from ...imaging.illumination import grey_of
from ...imaging.objects import gaussian_blur
from ...imaging.photograph import halved
from .features import measures_of
from .outlines import drawn, rescaled, shapes_of, snapped
from .seeds import darkness_levels, find_seeds

_SMALLEST_SEED = 3.8  # below it, most are noise
_HOPELESS = -3.0
_MAX_SHARED = 0.25  # of the smaller of two nuclei


class Candidates(NamedTuple):
    """Their outlines, and a column for each measure."""

    outlines: Array
    features: Features

    def where(self, keep: Array) -> "Candidates":
        return Candidates(self.outlines[keep], {name: column[keep] for name, column in self.features.items()})

    @staticmethod
    def joined(parts: Sequence["Candidates"]) -> "Candidates":
        features = {name: np.concatenate([part.features[name] for part in parts]) for name in parts[0].features}
        return Candidates(np.concatenate([part.outlines for part in parts]), features)


def planes_of(colour: Array) -> list[Array]:
    """The mean darkness and, unless the image is grey, the least: only nuclei absorb all three colours."""
    red, green, blue = cv2.split(colour)
    grey, least = grey_of(colour), cv2.min(cv2.min(red, green), blue)
    return [grey, least] if cv2.norm(grey, least, cv2.NORM_INF) > 0.02 else [grey]


def find_candidates(
    colour: Array, method: str, spans: Sequence[tuple[float, float]], levels: Sequence[Array] = ()
) -> Candidates:
    """`spans` are the least and greatest diameter to seek in the image, in its half, and so on, in their own pixels.

    By default the `levels` of darkness are the image's own.
    """
    images = [colour]
    for _ in spans[1:]:
        images.append(halved(images[-1]) if min(images[-1].shape[:2]) > 3 else images[-1][:2, :2].copy())
    planes = [planes_of(image) for image in images]
    levels = levels or [darkness_levels(plane, method) for plane in planes[0]]

    def search(task: tuple[int, int]) -> Candidates:
        kind, octave = task
        image, grey, plane = images[octave], planes[octave][0], planes[octave][: kind + 1][-1]
        found = _candidates_in(image, grey, plane, levels[kind], *spans[octave])
        return Candidates(rescaled(found.outlines, 2**octave), found.features)

    tasks = [(kind, octave) for kind in range(len(levels)) for octave in range(len(spans))]
    return Candidates.joined(map_items(search, tasks, "Finding nuclei"))


def _candidates_in(colour: Array, grey: Array, plane: Array, levels: Array, least: float, most: float) -> Candidates:
    smooth = gaussian_blur(plane, 0.7)
    seeds = find_seeds(smooth, levels, max(0.8 * least, _SMALLEST_SEED), most)
    first = shapes_of(snapped(smooth, seeds))
    # Nested seeds end on the same edge, so one of each place and size goes on.
    size = np.round(3 * np.log2(first.area))
    cell = 0.25 * 2 ** (size / 6)
    keys = (size * 2**20 + np.round(first.y / cell)) * 2**20 + np.round(first.x / cell)
    kept = np.unique(keys, return_index=True)[1]
    kept = kept[first.diameter[kept] > 0.8 * least]
    outlines = snapped(smooth, np.column_stack(first)[kept])
    shapes = shapes_of(outlines)
    features = measures_of(colour, grey, plane, outlines, shapes)
    features["pixels across"] = np.log(shapes.diameter)
    features["settled"] = np.sqrt(np.abs(np.log(shapes.area / first.area[kept])))
    return Candidates(outlines, features).where(shapes.diameter >= least)


def best_apart(outlines: Array, scores: Floats, shape: tuple[int, ...]) -> Indices:
    """The best outline, the best of those that keep clear of it, and so on, while they stand any chance."""
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > _HOPELESS)]
    labels = drawn(outlines[order], shape[:2], _MAX_SHARED)
    return order[np.bincount(labels.reshape(-1), minlength=len(order) + 1)[1:] > 0]
