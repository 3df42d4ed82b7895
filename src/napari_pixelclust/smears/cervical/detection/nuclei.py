"""Choose a field's nuclei among its candidates, and judge each beside the others."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from ....core.arrays import Array, Floats
from ....core.errors import FieldTooLargeError
from ...imaging.classifier import Classifier
from ...imaging.illumination import grey_of
from ...imaging.objects import distance_transform, gaussian_blur
from .candidates import Candidates, best_apart, find_candidates
from .classifiers import Classifiers
from .features import GLASS_DARKNESS
from .field import Field, darkness_of
from .outlines import at_half_height, shapes_of

DIAMETER = 12
TILE_ALIGNMENT = 4 * DIAMETER
MAX_NUCLEUS_SQUARES = 400**2  # the field's area over a nucleus's diameter squared; memory grows with it
_BENEFIT_OF_DOUBT = 1.0  # in log odds: an abnormal cell that is lost, or taken for a leukocyte, costs most
_LARGEST_LEUKOCYTE = 1.5  # its nucleus, in usual diameters
_RELATIVE = ("darkness", "contrast", "steepness", "grain", "red inside", "blue inside")
_SPANS = ((4, 20), (8, 20), (8, 20), (8, 13))


class Examination(NamedTuple):
    """A field's darkness where a usual nucleus is `DIAMETER` pixels across, before any fitted weight is used."""

    colour: Array
    candidates: Candidates


def standard_zoom(diameter: float) -> float:
    """The diameter is rounded by under 2 %, so that the two grids meet every `TILE_ALIGNMENT` resized pixels."""
    precision = 2.0 ** max(-2, math.floor(math.log2(diameter)) - 5)
    return DIAMETER / (round(diameter / precision) * precision)


def standard_colour(field: Field, diameter: float) -> Array:
    return darkness_of(field.passing(field.photograph.light_on_grid(standard_zoom(diameter))))


def examine(field: Field, diameter: float, method: str, levels: Sequence[Array] = ()) -> Examination:
    """A tile is given the `levels` of its region."""
    if not levels and math.prod(field.photograph.shape) > MAX_NUCLEUS_SQUARES * diameter**2:
        raise FieldTooLargeError(
            f"With nuclei of {diameter:.0f} pixels, the image has room for over {MAX_NUCLEUS_SQUARES:,} of them. "
            "Analyse it in parts, with tiled=True or as a batch, or set nucleus_diameter if that size is wrong."
        )
    colour = standard_colour(field, diameter)
    return Examination(colour, find_candidates(colour, method, _SPANS, levels))


def judged_nuclei(colour: Array, shortlist: Candidates, classifiers: Classifiers) -> tuple[Array, Array, Floats]:
    """Outlines from the top of the image down, whether each is epithelial, and the confidence in that call."""
    outlines, features = shortlist
    if not len(outlines):
        return outlines, np.empty(0, bool), np.empty(0)
    nucleus, epithelial = classifiers.nucleus(features) + _BENEFIT_OF_DOUBT / 2, classifiers.epithelial(features)
    epithelial += _BENEFIT_OF_DOUBT * np.where(features["size"] > 0, 1, 1 - features["glass around"])
    epithelial += 6 * (features["size"] - math.log(_LARGEST_LEUKOCYTE)).clip(0)
    kept = np.flatnonzero(nucleus > 0)
    kept = kept[np.argsort(outlines[kept, :, 0].mean(axis=1), kind="stable")]
    return (
        at_half_height(grey_of(colour), outlines[kept]),
        epithelial[kept] > 0,
        expit(np.minimum(nucleus, np.abs(epithelial))[kept]),
    )


def best_outlines(found: Examination, classifier: Classifier) -> Candidates:
    """Those that do not overlap, with their score, and the support of the others in the same place."""
    scores, every = classifier(found.candidates.features), shapes_of(found.candidates.outlines)
    kept, places = best_apart(found.candidates.outlines, scores, found.colour.shape), np.column_stack(every[:2])
    outlines, features = found.candidates.where(kept)
    distances, others = KDTree(places).query(places[kept], 12)
    agreeing = (distances < 0.2 * every.diameter[kept, None]) * np.append(expit(scores), 0)[others]
    return Candidates(outlines, features | {"score": scores[kept], "support": np.log(agreeing.sum(axis=1))})


def usual_nucleus(best: Candidates) -> dict[str, float]:
    """The diameter and the stain of the convincing outlines."""
    weights = expit(best.features["score"]) ** 2
    diameter = _middle(np.append(shapes_of(best.outlines).diameter, DIAMETER), np.append(weights, 1))
    stain = {name: _middle(best.features[name], weights) if len(weights) else 0.0 for name in _RELATIVE}
    return stain | {"diameter": diameter}


def _middle(values: Floats, weights: Floats) -> float:
    """The mean of the middle fifth. A median would jump between two kinds of cell that are about as many."""
    order = np.argsort(values)
    shares = np.diff((np.cumsum(weights[order]) / weights.sum()).clip(0.4, 0.6), prepend=0.4)
    return float(np.average(values[order], weights=shares))


def in_context(colour: Array, best: Candidates, usual_ones: Mapping[str, float]) -> Candidates:
    """With measures that compare each outline with the usual nucleus, and with its neighbours."""
    outlines, features = best
    if not len(outlines):
        return Candidates(outlines, {})
    shapes, chances, (height, width) = shapes_of(outlines), expit(features["score"]), colour.shape[:2]
    places, sizes, usual = np.column_stack(shapes[:2]), shapes.diameter, usual_ones["diameter"]
    context = {"size": np.log(sizes / usual), "odd size": np.abs(np.log(sizes / usual))}
    context |= {f"{name}, relative": features[name] - usual_ones[name] for name in _RELATIVE}

    distances, others = KDTree(places).query(places, range(2, 14))
    distances, rivals = distances / usual, np.append(chances, 0)[others]
    for reach in (1.3, 2.5, 5):
        context[f"nuclei within {reach}"] = np.log1p((rivals * np.exp(-((distances / reach) ** 2))).sum(axis=1))
    context["better nearby"] = ((rivals - chances[:, None]).clip(0) * np.exp(-((distances / 3) ** 2))).max(axis=1)
    rows, columns = (
        middle.round().astype(int).clip(0, side - 1) for middle, side in zip(shapes[:2], (height, width), strict=True)
    )
    from_glass = distance_transform(gaussian_blur(grey_of(colour), 1) > GLASS_DARKNESS)
    context["depth"] = np.log(from_glass[rows, columns].clip(1, 5 * usual) / usual)
    context["from the edge"] = (np.minimum(places + 0.5, [height, width] - places - 0.5).min(axis=1) / sizes).clip(
        0, 1.5
    )
    return Candidates(outlines, features | context)
