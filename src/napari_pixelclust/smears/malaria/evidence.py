"""Candidate parasites, and what is measured on each to judge it."""

from typing import NamedTuple

import cv2
import numpy as np

from ...core.arrays import Array, Floats, Indices
from ..objects import COUNT, LEAST, MEAN, MOST, SPREAD, WHERE, blurred, components, depth, describe, spaced_out
from .field import CELL_AREA, DIAMETER, Field
from .stain import Stain

_ALSO_ABSOLUTE = ("stain", "dot", "small tint", "wide tint", "darkness")  # a lone cell has no field to compare with


class Candidates(NamedTuple):
    """Their flat positions, the label of the cell that each lies in, and a column for each measure."""

    places: Indices
    hosts: Indices
    measures: dict[str, Floats]

    def where(self, keep: Array) -> "Candidates":
        return Candidates(self.places[keep], self.hosts[keep], {name: column[keep] for name, column in self.measures.items()})


def find_candidates(field: Field, cells: Array, stain: Stain) -> Candidates:
    """The most stained spot of every cell, and any other peak of stain that stands out in this field."""
    count, depths = int(cells.max()), depth(cells > 0)
    core, body = cells * (depths > 4.5), cells * (depths > 1.5)

    def of(labels: Array, values: Array) -> Floats:
        return describe(labels, values, count)

    strength = blurred(stain.amount, 1.5)
    strongest = of(body, strength)
    usual = np.median(strongest[MOST, 1:])
    peaks = np.flatnonzero(
        (strength == cv2.dilate(strength, np.ones((7, 7), np.uint8))) & (strength > 1.6 * usual) & (body > 0)
    )
    firsts = np.column_stack(np.divmod(strongest[WHERE, strongest[COUNT] > 0].astype(np.int64), cells.shape[1]))
    others = np.column_stack(np.divmod(peaks[np.argsort(-strength.take(peaks))], cells.shape[1]))
    rows, columns = spaced_out(others, firsts, 0.25 * DIAMETER).T
    places = rows * cells.shape[1] + columns
    hosts = cells.take(places).astype(np.int64)
    measures: dict[str, Floats] = {}

    def add_contrast(name: str, values: Floats, reference: Floats) -> None:
        """Against the same measure of the field's median cell: as a ratio, and in units of the cells' spread."""
        floor = 0.001 / field.typical + 0.01
        logs, (low, middle) = (
            np.log(np.maximum(values, 0) + floor),
            np.percentile(np.log(np.maximum(reference, 0) + floor), [15, 50]),
        )
        if name in _ALSO_ABSOLUTE:
            measures[name] = logs + np.log(field.typical)
        measures[f"{name}, relative"] = logs - middle
        measures[f"{name}, score"] = np.arcsinh((logs - middle) / (middle - low + 0.1) / 3)

    def near(values: Array, reach: int) -> Floats:
        """The greatest within `reach` of each candidate."""
        return np.asarray(cv2.dilate(values, np.ones((2 * reach + 1,) * 2, np.uint8)).take(places), float)

    fine, medium, coarse = (blurred(field.density, sigma) for sigma in (0.8, 2.2, 5))
    blue, purple = ((tint, blurred(tint, 2.2), blurred(tint, 6)) for tint in (stain.blue, stain.purple))
    small, wide = (
        cv2.magnitude(np.maximum(blue[i] - blue[2], 0), np.maximum(purple[i] - purple[2], 0)) for i in (0, 1)
    )
    spots = {
        "stain": near(strength, 0),
        "dot": near(stain.dots, 3),
        "hole beside": near(stain.holes * (depths > 3), 7),
        "small tint": near(small, 2),
        "wide tint": near(wide, 2),
        "darkness": near(medium - coarse, 2),
    }
    for name, values in spots.items():
        add_contrast(name, values, values[: len(firsts)])
    texture = of(core, fine - medium)[SPREAD]
    whole_cells = {
        "cell's stain": of(body, stain.amount)[MEAN],
        "cell's dots": of(core, stain.dots)[MEAN],
        "cell's texture": texture,
        "cell's tint": of(body, small)[SPREAD],
        "cell's blue spread": of(core, stain.blue)[SPREAD],
        "cell's holes": of(core, stain.holes)[MEAN],
    }
    for name, values in whole_cells.items():
        add_contrast(name, values[hosts], values[1:])

    own = spots["stain"] + 0.02
    for name, (tint, _, around) in (("blue", blue), ("purple", purple)):
        measures[f"{name} share"] = np.clip(tint.take(places) / own, -1, 1.5)
        measures[f"{name} around"] = np.clip(around.take(places) / own, -1, 1.5)
        measures[f"cell's {name}"] = np.arcsinh(of(body, tint)[MEAN, hosts] / (usual + 0.02))

    # A parasite is smaller than its cell, a white cell's nucleus spreads over several, and a platelet lies on glass.
    strong = (stain.amount > np.append(np.inf, 0.5 * strongest[MOST, 1:]).astype(np.float32).take(cells)) & (cells > 0)
    patches, sizes = components(strong)
    sizes[0] = 0
    shape, density = of(cells, depths), of(core, fine)
    smooth = blurred(stain.amount, 3)
    masses, areas = components(
        (smooth > np.maximum(0.3 * of(cells, smooth)[MOST], usual).astype(np.float32).take(cells)) & (cells > 0)
    )
    areas[0] = 0
    mass = areas[masses.take(places)] / CELL_AREA
    measures |= {
        "mass": np.log(mass.clip(max=3) + 0.01),
        "large mass": mass.clip(0.7, 2.5),
        "dense mass": mass.clip(0.3, 2)
        * (describe(masses, field.density, len(areas))[MEAN, masses.take(places)] - 1).clip(0, 1),
        "share of the cell's strongest": spots["stain"] / (strongest[MOST, hosts] + 1e-6),
        "patch": np.log(sizes[patches.take(places)].clip(max=3 * CELL_AREA) / CELL_AREA + 0.003),
        "large patch": (sizes[patches.take(places)] / CELL_AREA).clip(0.3, 1.5),
        "stained share": np.log(np.bincount(cells[strong], minlength=count + 1) / (shape[COUNT] + 1) + 0.003)[hosts],
        "stain nearby": np.log(cv2.blur(stain.amount, (DIAMETER + 1,) * 2).take(places) / own + 0.02),
        "stain far around": np.log(cv2.blur(stain.amount, (2 * DIAMETER + 1,) * 2).take(places) / own + 0.02),
        "depth": np.minimum(depths.take(places), 10) / 10,
        "density around": np.arcsinh(coarse.take(places)),
        "cell's area": np.log(shape[COUNT, hosts] / CELL_AREA + 0.1),
        "cell's depth": np.minimum(shape[MEAN, hosts] / DIAMETER, 0.5),
        "cell's density": np.arcsinh(density[MEAN, hosts]),
        "cell's palest": np.arcsinh(density[LEAST, hosts]),
    }
    return Candidates(places, hosts, measures)
