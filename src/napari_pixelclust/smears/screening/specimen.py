"""Tell what a picture shows, and how large its cells are. docs/usable-fields.md has the network's card."""

from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, softmax

from ...core.arrays import Array, Floats
from ..imaging.network import run_network
from .views import BLACK, Pyramid, choose_views

SPECIMEN_NETWORK = Path(__file__).with_name("specimen.onnx")
MIN_VOTE = 0.01  # no single view can veto a specimen
WHOLE_VIEW_WEIGHT = 2
MIN_VIEWED_DIAMETER = 2  # pixels of a view; smaller cells are a mere texture

EVEN_ODDS_SIDE, CROP_ODDS_PER_HALVING, MAX_CROP_ODDS = 300, 2.0, 4.0  # pixels, and log odds


class Specimen(IntEnum):
    """The network's classes, in the order of its outputs."""

    THIN_FILM = 0
    PAP_SMEAR = 1
    THICK_FILM = 2
    OTHER = 3
    BLANK = 4


class Recognition(NamedTuple):
    """What the views of a picture show.

    Attributes
    ----------
    probabilities
        Of each `Specimen`.
    single_cell
        Whether it is a crop around one cell.
    diameter
        Of a red cell or of a usual nucleus, in pixels. It means nothing for a crop or for another specimen.
    """

    probabilities: Floats
    single_cell: bool
    diameter: float


def network_input(pictures: Array) -> Array:
    """Scale pictures (n, height, width, 3) of any range to a greatest value of 1, as (n, 3, height, width)."""
    scaled = pictures.astype(np.float32)
    scaled /= np.maximum(scaled.max(axis=(1, 2, 3), keepdims=True), np.finfo(np.float32).tiny)
    return scaled.transpose(0, 3, 1, 2)


def recognize(pyramid: Pyramid, single_cell: bool | None = None, diameter: float | None = None) -> Recognition:
    """Pool the network's opinions of views of a `Pyramid`. What is known of the picture overrides them."""
    views = choose_views(pyramid)
    logits, crop_logits, sizes = run_network(SPECIMEN_NETWORK, network_input(views.pictures), "Screening")
    if single_cell is None:
        single_cell = bool(crop_logits[0, 0] + _crop_prior(pyramid) > 0)

    filled = 1 - softmax(logits, axis=1)[:, Specimen.BLANK]  # a view of bare glass has no say, unless all are bare
    weights = filled + 1e-6
    weights[0] *= WHOLE_VIEW_WEIGHT
    log_diameters, precisions = sizes[:, 0] - np.log2(views.zooms), weights * np.exp(-2 * sizes[:, 1])
    is_fine = views.zooms >= views.zooms.max() / 2
    rough = 2 ** np.average(log_diameters, weights=precisions * is_fine)
    counts = np.arange(len(weights)) == 0 if single_cell else is_fine | (rough * views.zooms >= MIN_VIEWED_DIAMETER)

    votes = np.maximum(log_softmax(logits[:, : Specimen.BLANK], axis=1), np.log(MIN_VOTE))
    shares, fullest = softmax(np.average(votes, axis=0, weights=weights * counts)), filled[counts].max()
    diameter = diameter or float(2 ** np.average(log_diameters, weights=precisions * counts))
    return Recognition(np.append(fullest * shares, 1 - fullest), single_cell, diameter)


def _crop_prior(pyramid: Pyramid) -> float:
    """Give the log odds of a crop from the picture's size, which a view does not show.

    A small disc on black is a cut-out cell, though in a view it may look like an eyepiece's field.
    """
    halvings = np.log2(EVEN_ODDS_SIDE / np.sqrt(pyramid.image[..., 0].size))
    is_on_black = pyramid.thumbnail[[0, 0, -1, -1], [0, -1, 0, -1]].max() <= BLACK * pyramid.thumbnail.max()
    return float(np.clip(CROP_ODDS_PER_HALVING * (halvings + is_on_black), -MAX_CROP_ODDS, MAX_CROP_ODDS))
