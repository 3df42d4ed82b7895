"""Find, outline and judge the nuclei of a field."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from ....core.arrays import Array, Floats
from ...imaging.illumination import grey_of
from ...imaging.objects import erode, gaussian_blur
from .finder import FINDER_FEATURES, find_nuclei
from .judge import FINDER_SHARE, JUDGE_FEATURES, judge_nuclei
from .networks import ALL_VIEWS
from .nucleus_shapes import outline_nuclei, refine_nuclei
from .resampled import Resampled
from .shapes import Shape, places_of
from .stain import snapped_to_stain

# The chances that a call needs. The first is low, since a lost abnormal cell costs more than a spare row, and since
# the training fields leave many epithelial nuclei unmarked.
MIN_EPITHELIAL, MIN_NUCLEUS = 0.2, 0.75
MIN_EPITHELIAL_NUCLEUS = 0.65  # that what passes as epithelial is a nucleus at all, and not a fold
MIN_EDGE_DISTANCE = 0.35  # of a nucleus's centre, in its diameters; nearer, too little of it is in view
BENEFIT_OF_DOUBT = 0.6  # the share of its log odds of being abnormal, from -1 to 2, by which a nucleus is kept
# Where most epithelial nuclei are plain to see, the bar rises to this far short of their log odds, up to a limit. A
# nucleus is spared that if its log odds of being abnormal are high, or the doubt in its outline is low.
MAX_SHORTFALL, MAX_BAR, CLEARLY_ABNORMAL, CLEAR_OUTLINE = 2.5, 1.0, 1.0, 0.08
WORTH_A_SECOND_LOOK = 0.05  # the finder's chance of an epithelial nucleus
MAX_SHARED = 0.5  # of a nucleus's pixels; with more of them in a surer one, it is that one again
CROP_STARTS = (0.12, 0.4)  # the diameters of a small and of a large nucleus, over that of its cell
FEATURES = JUDGE_FEATURES + FINDER_FEATURES + 3
_SUREST = 1e-4


class Nuclei(NamedTuple):
    """Outlined nuclei and the calls on them.

    Attributes
    ----------
    epithelial, nucleus
        (n,): the log odds by which each passes as epithelial, and as a nucleus of any kind.
    abnormal
        (n,): the judge's log odds.
    features
        (n, features): what the networks saw.
    """

    shapes: list[Shape]
    epithelial: Floats
    nucleus: Floats
    abnormal: Floats
    features: Array

    def where(self, rows: Array) -> "Nuclei":
        """Take these rows, given as numbers."""
        return Nuclei([self.shapes[row] for row in rows], *(column[rows] for column in self[1:]))

    @property
    def confidence(self) -> Floats:
        """From 0.5 to 1, in the weaker of the two calls."""
        return np.asarray(expit(np.minimum(np.abs(self.epithelial), self.nucleus)))


def nuclei_of_field(resampled: Resampled, density: Array, zoom: float, method: str) -> Nuclei:
    """Return the nuclei, surest first. `density` is the lit part's, resized by `zoom` to the standard size."""
    pyramid, weights, peaks = resampled.pyramid, resampled.weights, find_nuclei(density, resampled.weights)
    centres, diameters = (peaks.centres + 0.5) / zoom - 0.5 + pyramid.corner, peaks.diameters / zoom
    shapes = outline_nuclei(pyramid, centres, diameters, weights)
    # The finder's size holds the second window back, or an outline could grow from the nucleus to a dark cell.
    again, first = np.flatnonzero(peaks.epithelial > WORTH_A_SECOND_LOOK), places_of(shapes)
    second = outline_nuclei(pyramid, first[again, :2], np.sqrt(first[:, 2] * diameters)[again], weights, 2)
    for row, shape in zip(again, second, strict=True):
        shapes[row] = shape
    places = places_of(shapes)
    judged = judge_nuclei(pyramid, places, resampled.diameter, weights, 2)
    nucleus, epithelial = FINDER_SHARE * logit(np.clip([peaks.nucleus, peaks.epithelial], _SUREST, 1 - _SUREST))
    nucleus, epithelial = nucleus + judged.nucleus, epithelial + judged.epithelial
    features = np.column_stack([judged.features, peaks.features, nucleus, epithelial, np.log(places[:, 2] * zoom)])
    epithelial = epithelial + BENEFIT_OF_DOUBT * (judged.abnormal + 1).clip(0, 3) - logit(MIN_EPITHELIAL)
    nucleus = nucleus - logit(np.where(epithelial > 0, MIN_EPITHELIAL_NUCLEUS, MIN_NUCLEUS))
    if (passed := epithelial[(epithelial > 0) & (nucleus > 0)]).size:
        bar = np.clip(np.quantile(passed, 0.6) - MAX_SHORTFALL, 0, MAX_BAR)
        is_spared = (judged.abnormal > CLEARLY_ABNORMAL) | (np.array([shape.doubt for shape in shapes]) < CLEAR_OUTLINE)
        epithelial = np.where((epithelial < bar) & ~is_spared, epithelial - bar, epithelial)
    in_box = places[:, :2] - pyramid.corner + 0.5
    is_in_view = np.minimum(in_box, pyramid.shape - in_box).min(axis=1) > MIN_EDGE_DISTANCE * places[:, 2]
    order = np.argsort(-epithelial, kind="stable")
    found = Nuclei(shapes, epithelial, nucleus, judged.abnormal, features).where(
        order[((nucleus > 0) & is_in_view)[order]]
    )
    count = np.count_nonzero(found.epithelial > 0)
    return found._replace(shapes=snapped_to_stain(resampled, found.shapes[:count], method) + found.shapes[count:])


def nucleus_of_crop(resampled: Resampled, cell: Shape, rough: Shape, method: str) -> Nuclei:
    """Outline and judge the nucleus of a crop's cell, which is taken as epithelial.

    The search starts from a `rough` outline, and from the darkest spot of the cell. The clearest outline wins.
    """
    pyramid, weights = resampled.pyramid, resampled.weights
    darkness = gaussian_blur(grey_of(pyramid.cut(cell.window)), 1.5) * erode(cell.log_odds > 0, 4)
    darkest = cell.window.to_image(np.array(np.unravel_index(darkness.argmax(), darkness.shape), float))
    starts = np.array([(*rough.centre, rough.diameter), *((*darkest, share * cell.diameter) for share in CROP_STARTS)])
    shapes = refine_nuclei(pyramid, outline_nuclei(pyramid, starts[:, :2], starts[:, 2], weights), weights, 2)
    shapes = refine_nuclei(pyramid, [min(shapes, key=lambda shape: shape.doubt)], weights, ALL_VIEWS)
    judged = judge_nuclei(pyramid, places_of(shapes), resampled.diameter, weights, ALL_VIEWS)
    sureness = -logit(np.clip([shapes[0].doubt], _SUREST, 0.49))
    features = np.zeros((1, FEATURES), np.float32)  # the finder has not seen it
    features[:, :JUDGE_FEATURES] = judged.features
    return Nuclei(snapped_to_stain(resampled, shapes, method), sureness, sureness, judged.abnormal, features)


def painted(shapes: list[Shape], image_shape: tuple[int, ...]) -> tuple[Array, Array]:
    """Label the pixels of nuclei, which come surest first, from 1. Also returns the rows that got a label."""
    labels, kept = np.zeros(image_shape, np.min_scalar_type(len(shapes))), []
    for row, shape in enumerate(shapes):
        box, log_odds = shape.in_image(image_shape)
        free = (log_odds > 0) & (labels[box] == 0)
        if np.count_nonzero(free) > (1 - MAX_SHARED) * np.count_nonzero(log_odds > 0):
            kept.append(row)
            labels[box][free] = len(kept)
    return labels, np.array(kept, int)
