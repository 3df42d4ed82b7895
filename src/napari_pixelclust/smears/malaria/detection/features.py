"""Candidate parasites, and what is measured on each to judge it. After a change here, refit the weights."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from ....core.arrays import Array, Floats, Indices
from ....runtime.threads import map_items
from ...imaging.classifier import Features
from ...imaging.objects import (
    COUNT,
    MAX,
    MEAN,
    SPREAD,
    WHERE,
    distance_transform,
    gaussian_blur,
    label_components,
    non_max_suppression,
    regionprops,
)
from .field import CELL_AREA, DIAMETER, Field
from .stain import Stain, spots_of


class Candidates(NamedTuple):
    """Their flat positions, the label of the cell that each lies in, and a column for each measure."""

    places: Indices
    hosts: Indices
    features: Features

    def where(self, keep: Array) -> "Candidates":
        features = {name: column[keep] for name, column in self.features.items()}
        return Candidates(self.places[keep], self.hosts[keep], features)


def find_candidates(field: Field, cells: Array, stain: Stain) -> Candidates:
    """The most stained spot of every cell, and any other peak of stain that stands out in this field."""
    survey = _Survey(field, cells, stain)
    halves: list[Callable[[], Features]] = [
        survey.contrasts,
        lambda: survey.hues() | survey.extents() | survey.surroundings(),
    ]
    first, second = map_items(lambda measure: measure(), halves, "Finding stain")
    return Candidates(survey.places, survey.hosts, first | second)


class _Survey:
    """The maps that the measures share. Lengths are in pixels of the standard size."""

    def __init__(self, field: Field, cells: Array, stain: Stain) -> None:
        self.field, self.cells, self.stain, self.count = field, cells, stain, int(cells.max())
        self.depths = distance_transform(cells > 0)
        self.core, self.body = cells * (self.depths > 4.5), cells * (self.depths > 1.5)  # without the dark rim
        self.fine, self.medium, self.coarse = (gaussian_blur(field.density, sigma) for sigma in (0.8, 2.2, 5))
        self.blue_around, self.purple_around = gaussian_blur(stain.blue, 6), gaussian_blur(stain.purple, 6)
        self.small_tint = self._tint(stain.blue, stain.purple)

        strength = gaussian_blur(stain.amount, 1.5)
        by_cell = self.by_cell(self.body, strength)
        self.strongest, self.usual = by_cell[MAX], float(np.median(by_cell[MAX, 1:]))
        firsts = by_cell[WHERE, by_cell[COUNT] > 0].astype(np.int64)
        is_peak = strength == cv2.dilate(strength, np.ones((7, 7), np.uint8))
        peaks = np.flatnonzero(is_peak & (strength > 1.6 * self.usual) & (self.body > 0))
        self.places = non_max_suppression(
            peaks[np.argsort(-strength.take(peaks))], firsts, cells.shape[1], 0.25 * DIAMETER
        )
        self.n_firsts, self.hosts = len(firsts), cells.take(self.places).astype(np.int64)
        self.strengths = self.at(strength)
        self.own = self.strengths + 0.02

    def by_cell(self, labels: Array, values: Array) -> Floats:
        return regionprops(labels, values, self.count)

    def at(self, values: Array) -> Floats:
        return values.take(self.places).astype(float)

    def near(self, values: Array, reach: int) -> Floats:
        """The greatest within `reach` of each candidate."""
        steps, (height, width) = np.arange(-reach, reach + 1), values.shape
        y, x = np.divmod(self.places[:, None, None], width)
        return np.asarray(values[(y + steps[:, None]).clip(0, height - 1), (x + steps).clip(0, width - 1)].max((1, 2)))

    def above(self, values: Array, levels: Floats) -> Array:
        """Where the values exceed their own cell's level."""
        return np.asarray(values > np.append(np.inf, levels[1:]).astype(np.float32).take(self.cells))

    def contrasts(self) -> Features:
        """In optical density, as a ratio to a plain cell of this field, and in units of the spread among its cells."""
        stain, wide_tint = (
            self.stain,
            self._tint(gaussian_blur(self.stain.blue, 2.2), gaussian_blur(self.stain.purple, 2.2)),
        )
        tinted_dot = cv2.sqrt(wide_tint * np.maximum(gaussian_blur(self.field.density, 1.6) - self.coarse, 0))
        absolute = {
            "stain": self.strengths,
            "dot": self.near(stain.dots, 3),
            "small tint": self.near(self.small_tint, 2),
            "wide tint": self.near(wide_tint, 2),
            "darkness": self.near(self.medium - self.coarse, 2),
        }
        spots = absolute | {
            "wide dot": self.near(spots_of(self.medium)[0], 3),
            "tinted dot": self.near(tinted_dot, 2),
            "hole beside": self.near(stain.holes * (self.depths > 3), 7),
        }
        cells = {
            "cell's stain": self.by_cell(self.body, stain.amount)[MEAN],
            "cell's dots": self.by_cell(self.core, stain.dots)[MEAN],
            "cell's holes": self.by_cell(self.core, stain.holes)[MEAN],
            "cell's texture": self.by_cell(self.core, self.fine - self.medium)[SPREAD],
            "cell's tint": self.by_cell(self.body, self.small_tint)[SPREAD],
            "cell's blue spread": self.by_cell(self.core, stain.blue)[SPREAD],
        }
        floor = 0.001 / self.field.typical + 0.01  # about the noise of a clean camera

        features = {name: np.log((values.clip(0) + floor) * self.field.typical) for name, values in absolute.items()}
        compared = {name: (values, values[: self.n_firsts]) for name, values in spots.items()}
        compared |= {name: (values[self.hosts], values[1:]) for name, values in cells.items()}
        for name, (values, one_a_cell) in compared.items():
            logs = np.log(values.clip(0) + floor)
            low, plain, middle = np.log(np.percentile(one_a_cell, [15, 30, 50]).clip(0) + floor)
            features[f"{name}, relative"] = logs - plain
            features[f"{name}, score"] = np.arcsinh((logs - middle) / (middle - low + 0.1) / 3)
        return features

    def hues(self) -> Features:
        features = {}
        tints = {"blue": (self.stain.blue, self.blue_around), "purple": (self.stain.purple, self.purple_around)}
        for name, (tint, around) in tints.items():
            of_host = self.by_cell(self.body, tint)[MEAN, self.hosts]
            features[f"{name} share"] = np.clip(self.at(tint) / self.own, -1, 1.5)
            features[f"{name} around"] = np.clip(self.at(around) / self.own, -1, 1.5)
            features[f"cell's {name}"] = np.arcsinh(of_host / (self.usual + 0.02))
        return features

    def extents(self) -> Features:
        """A parasite is smaller than its cell, and a white cell's nucleus spreads over several."""
        cells, amount, dots = self.cells, self.stain.amount, self.stain.dots
        strong, smooth = self.above(amount, 0.5 * self.strongest), gaussian_blur(amount, 3)
        _, patch = self._pieces(strong)
        masses, mass = self._pieces(self.above(smooth, np.maximum(0.3 * self.by_cell(cells, smooth)[MAX], self.usual)))
        mass_density = regionprops(masses, self.field.density, int(masses.max()))[MEAN, masses.take(self.places)]
        strong_dots = (dots == cv2.dilate(dots, np.ones((3, 3), np.uint8))) & self.above(
            dots, 0.4 * self.by_cell(self.body, dots)[MAX]
        )
        return {
            "share of the cell's strongest": self.strengths / (self.strongest[self.hosts] + 1e-6),
            "patch": np.log(patch.clip(max=3) + 0.003),
            "large patch": patch.clip(0.3, 1.5),
            "mass": np.log(mass.clip(max=3) + 0.01),
            "large mass": mass.clip(0.7, 2.5),
            "dense mass": mass.clip(0.3, 2) * (mass_density - 1).clip(0, 1),
            "stained share": np.log(self.by_cell(cells, strong.view(np.uint8))[MEAN, self.hosts] + 0.003),
            "dots in the cell": np.log1p(np.bincount(cells[strong_dots], minlength=self.count + 1))[self.hosts],
            "ring": np.log(
                (self.at(gaussian_blur(self.small_tint, 4)) - 0.1 * self.at(self.small_tint)).clip(0) / self.own + 0.01
            ),
        }

    def surroundings(self) -> Features:
        """A platelet lies on glass or at a cell's rim, and precipitate is scattered on both."""
        shape = self.by_cell(self.cells, self.depths)[:, self.hosts]

        def mean_within(values: Array, side: int) -> Floats:
            return self.at(cv2.blur(values, (side, side))).clip(0)

        return {
            "stain nearby": np.log(mean_within(self.stain.amount, DIAMETER + 1) / self.own + 0.02),
            "stain far around": np.log(mean_within(self.stain.amount, 2 * DIAMETER + 1) / self.own + 0.02),
            "stain on the glass": np.log((mean_within(self.small_tint * (self.cells == 0), 25) + 0.002) / self.own),
            "depth": np.minimum(self.at(self.depths), 10) / 10,
            "cell's area": np.log(shape[COUNT] / CELL_AREA + 0.1),
            "cell's depth": np.minimum(shape[MEAN] / DIAMETER, 0.5),
        }

    def _tint(self, blue: Array, purple: Array) -> Array:
        """How much bluer or more purple than the surroundings."""
        excess = np.maximum(blue - self.blue_around, 0), np.maximum(purple - self.purple_around, 0)
        return np.asarray(cv2.magnitude(*excess))

    def _pieces(self, mask: Array) -> tuple[Array, Floats]:
        """The mask's components, and the area in red cells of the one at each candidate."""
        labels, sizes = label_components(mask)
        sizes[0] = 0
        return labels, sizes[labels.take(self.places)] / CELL_AREA
