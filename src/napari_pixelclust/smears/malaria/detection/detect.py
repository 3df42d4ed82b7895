"""From a photograph of a thin film to its labels and calls."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from ....core.arrays import Array
from ....core.progress import report
from ...imaging.classifier import Classifier, load_classifier
from ...imaging.objects import (
    MEAN,
    MIN,
    dilate,
    distance_transform,
    label_maximum,
    regionprops,
    relabel,
    sizes_and_centres,
)
from ...imaging.photograph import Photograph
from ...result import CELLS, CLASSES, TABLE, Detections, Findings
from ..classes import DIAMETER_FIGURE, PARASITE, PARASITE_TABLE, PARASITES, WHITE
from ..measurements import WHOLE_ENOUGH, hosts_of
from .examination import Examination, examine
from .field import CELL_AREA, DIAMETER, SOFT_EDGE
from .flaws import flaws_of
from .parasites import outline_parasites, with_prevalence
from .white_cells import platelets, white_cell_bodies

FIELD_WEIGHTS, CUT_OUT_WEIGHTS = (Path(__file__).with_name(f"{name}_weights.json") for name in ("field", "cut_out"))


def detect(image: Any, settings: Mapping[str, Any]) -> Detections:
    """Find the cells and parasites in one field."""
    photograph, single_cell, method = Photograph.of(image), settings["single_cell"], settings["method"]
    return detections_of(
        photograph, examine(photograph, single_cell, settings["cell_diameter"], method), single_cell, method
    )


def detections_of(photograph: Photograph, found: Examination | None, single_cell: bool, method: str) -> Detections:
    if found is None:
        return no_cells(photograph.rgb.shape[:2], single_cell)
    return judge(found, load_classifier(CUT_OUT_WEIGHTS if single_cell else FIELD_WEIGHTS), single_cell, method)


def judge(found: Examination, classifier: Classifier, single_cell: bool, method: str) -> Detections:
    """Call each candidate with this classifier, and outline what is found."""
    report("Finding parasites", 0.8)
    cells, candidates, nuclei, n_cells = found.cells, found.candidates, found.nuclei, int(found.cells.max())
    scores = classifier(candidates.features)
    scores = scores if single_cell else with_prevalence(scores, candidates.hosts)
    places = candidates.places[scores > 0]
    parasites = outline_parasites(
        found.stain, places, found.field.lit if found.cut_out else dilate(cells > 0, 3), method
    )
    parasite_scores = label_maximum(parasites.take(places), scores[scores > 0], int(parasites.max()))
    hosts = hosts_of(parasites, cells)
    cells = np.where(parasites > 0, hosts.take(parasites), cells)

    is_white = nuclei.could_be_white & (not single_cell)
    is_white[nuclei.labels.take(places)] = False
    white = white_cell_bodies(is_white.take(nuclei.labels), found.stain) & (parasites == 0)
    is_cut = _cut_by_the_edge(cells, found.field.lit, n_cells)
    is_red = _are_red_cells(cells, white, found, is_cut) | single_cell
    is_red[hosts] = True
    is_red &= np.bincount(cells.reshape(-1), minlength=n_cells + 1) > 0
    is_red[0] = False
    cells = relabel(cells, is_red) * ~white

    classes = (cells > 0).astype(np.uint8)
    classes[white | platelets(found.field, found.stain, (cells == 0) & found.field.lit)] = WHITE
    classes[parasites > 0] = PARASITE
    classes, cells, parasites = (found.photograph.full_size(labels) for labels in (classes, cells, parasites))

    hosts, sureness, count = np.cumsum(is_red)[hosts[1:]], expit(parasite_scores[1:]), int(is_red.sum())
    doubts = label_maximum(candidates.hosts, np.minimum(scores, 0), n_cells)[is_red]
    infected = np.bincount(hosts, minlength=count + 1)[1:] > 0
    confidence = np.where(infected, label_maximum(hosts, sureness, count)[1:], expit(-doubts))
    step, corner = np.divide(found.photograph.shape, nuclei.labels.shape), found.photograph.corner
    return Detections(
        labels={CLASSES: classes, CELLS: cells, PARASITES: parasites},
        calls=_calls(infected, confidence, is_cut[is_red], hosts, sureness),
        findings=Findings({DIAMETER_FIGURE: found.diameter}, () if single_cell else flaws_of(found), single_cell),
        centres={"white_cells": sizes_and_centres(nuclei.labels, len(is_white) - 1)[1:, is_white].T * step + corner},
    )


def no_cells(shape: tuple[int, ...], single_cell: bool = False) -> Detections:
    return Detections(
        labels=dict(zip((CLASSES, CELLS, PARASITES), np.zeros((3, *shape), np.uint8), strict=True)),
        calls=_calls(*(np.empty(0, dtype) for dtype in (bool, float, bool, int, float))),
        findings=Findings({DIAMETER_FIGURE: math.nan}, (), single_cell),
        centres={"white_cells": np.empty((0, 2))},
    )


def _calls(infected: Array, confidence: Array, is_cut: Array, hosts: Array, sureness: Array) -> dict[str, pd.DataFrame]:
    cells = {"infected": infected, "confidence": confidence, "touches_border": is_cut}
    return {
        TABLE: pd.DataFrame(cells, range(1, len(infected) + 1)),
        PARASITE_TABLE: pd.DataFrame({"cell": hosts, "confidence": sureness}, range(1, len(hosts) + 1)),
    }


def _cut_by_the_edge(cells: Array, lit: Array, count: int) -> Array:
    """Of the image or of the eyepiece. A cell that only grazes it, and so is nearly whole, is not cut."""
    inward = distance_transform(np.pad(dilate(lit, SOFT_EDGE), 1))[1:-1, 1:-1].copy()
    _, y, x = sizes_and_centres(cells, count)
    at_centre = inward[y.round().astype(int), x.round().astype(int)]
    return np.asarray(
        (regionprops(cells, inward, count)[MIN] < 1.5 + SOFT_EDGE * (not lit.all()))
        & (at_centre < WHOLE_ENOUGH * DIAMETER)
    )


def _are_red_cells(cells: Array, white: Array, found: Examination, is_cut: Array) -> Array:
    """Not a piece of a white cell, not a large platelet, and not a speck."""
    count = len(is_cut) - 1
    sizes, white_share = regionprops(cells, white.astype(np.float32), count)[:2]
    stains = regionprops(cells, found.stain.amount, count)[MEAN]
    areas = sizes * (1 - white_share) / CELL_AREA
    return np.asarray((white_share < 0.45) & ((areas > 0.3) | is_cut) & ((areas > 0.6) | (stains < 0.7)))
