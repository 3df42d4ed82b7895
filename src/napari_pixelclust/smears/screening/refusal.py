"""Decide whether a picture can support an analysis's figures, and say why not."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.notes import Note, warning
from ..result import Detections
from .quality import blur_sigma, clipped_share, outline_cut
from .specimen import Recognition, Specimen
from .views import Pyramid

MIN_GLASS_LEVELS = 24  # in a darker image, one grey level is as much as a faint stain
MIN_PROBABILITY = 0.25  # of the right specimen. It is below a half, since a new stain should get the benefit of a doubt
MIN_CROP_PROBABILITY = 0.07  # one cell says little: a dark red cell is much like a bare nucleus
MIN_CROP_SIDE = 12
MAX_CLIPPED_SHARE = 0.3
LOST_SHARE = 0.7  # with more of it burnt out, the specks that are left may look like anything
NOTED_BLUR = 0.8  # of the most that is accepted
MAX_SIZE_ERROR = 1.5  # a factor, on the diameter that `recognize` gives

_NAMES = {Specimen.THIN_FILM: "a thin blood film", Specimen.PAP_SMEAR: "a Pap smear"}

DARK = warning("dark", "The image is too dark. Check the lamp and the exposure.")
BLANK = warning("blank", "The image is blank: it shows no cells.")
OVEREXPOSED = warning("overexposed", "The image is burnt out, and its pale parts are lost. Shorten the exposure.")
BLURRED = warning("blurred", "The image is blurred, so small details may be missed.")
OUT_OF_FOCUS = warning("out_of_focus", "The image is too blurred to judge. Focus, and take it again.")


class Requirements(NamedTuple):
    """What an analysis needs of a picture.

    Attributes
    ----------
    objects
        What it measures, in the plural. The diameter is theirs.
    diameter_option
        The option with which a user can give the diameter.
    no_cells
        Makes the detections of a blank image of some shape, which give empty tables their columns.
    min_diameter
        In pixels.
    max_blur
        The sigma of a Gaussian blur, in diameters.
    max_cut
        Where the glass is burnt out, the most that `outline_cut` may be.
    """

    specimen: Specimen
    objects: str
    diameter_option: str
    no_cells: Callable[[tuple[int, ...]], Detections]
    min_diameter: float
    max_blur: float
    max_cut: float
    needs_colour: bool = False


class Resolution(NamedTuple):
    """A refusal for the cells' size or focus, or else any notes on them."""

    refusal: Note | None = None
    notes: tuple[Note, ...] = ()


def find_refusal(
    pyramid: Pyramid, seen: Recognition, needs: Requirements, min_probability: float = MIN_PROBABILITY
) -> Note | None:
    """Give the reason not to analyse an image, or None. Its cells are taken to be as large as they may be."""
    brightest, dtype = float(pyramid.thumbnail.max()), pyramid.image.dtype
    if brightest <= 0 or (dtype.kind == "u" and brightest < MIN_GLASS_LEVELS):
        return DARK
    white = 255 if dtype == np.uint8 else brightest  # other types seldom fill their range
    clipped = clipped_share(pyramid, white)
    is_burnt = clipped > MAX_CLIPPED_SHARE and outline_cut(pyramid, white, seen.diameter) > needs.max_cut
    likeliest = Specimen(int(seen.probabilities.argmax()))
    if seen.single_cell:
        is_unlikely = seen.probabilities[needs.specimen] < MIN_CROP_PROBABILITY
    else:
        is_unlikely = seen.probabilities[needs.specimen] < min_probability or likeliest == Specimen.OTHER
    if is_unlikely and likeliest != needs.specimen:
        is_lost = is_burnt and clipped > LOST_SHARE
        return OVEREXPOSED if is_lost else _wrong_specimen(likeliest, needs.specimen)
    if seen.single_cell:
        return _too_small(needs) if min(pyramid.image.shape[:2]) < MIN_CROP_SIDE else None
    return OVEREXPOSED if is_burnt else _judge_resolution(pyramid, MAX_SIZE_ERROR * seen.diameter, needs).refusal


def judge_again(pyramid: Pyramid, seen: Recognition, needs: Requirements, diameter: float) -> Resolution:
    """Judge size and focus by the diameter that the analysis found, as far as it agrees with what was seen."""
    if seen.single_cell or math.isnan(diameter):
        return Resolution()
    bounds = seen.diameter / MAX_SIZE_ERROR, seen.diameter * MAX_SIZE_ERROR
    return _judge_resolution(pyramid, float(np.clip(diameter, *bounds)), needs)


def _judge_resolution(pyramid: Pyramid, diameter: float, needs: Requirements) -> Resolution:
    if diameter < needs.min_diameter:
        return Resolution(_too_small(needs))
    max_sigma = needs.max_blur * diameter
    if (sigma := blur_sigma(pyramid, max_sigma)) > max_sigma:
        return Resolution(OUT_OF_FOCUS)
    return Resolution(notes=(BLURRED,) if sigma > NOTED_BLUR * max_sigma else ())


def _wrong_specimen(found: Specimen, wanted: Specimen) -> Note:
    if found == Specimen.BLANK:
        return BLANK
    if found == Specimen.THICK_FILM:
        return warning("thick_film", f"This looks like a thick film, not {_NAMES[wanted]}.")
    if found in _NAMES:
        return warning("wrong_specimen", f"This looks like {_NAMES[found]}, not {_NAMES[wanted]}.")
    return warning("wrong_specimen", f"This does not look like {_NAMES[wanted]}.")


def _too_small(needs: Requirements) -> Note:
    size = f"under {needs.min_diameter:g} pixels across"
    return warning("too_small", f"The {needs.objects} are too small to judge: {size}. Use a higher magnification.")
