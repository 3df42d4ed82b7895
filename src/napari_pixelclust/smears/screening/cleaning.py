"""Take away from a picture whatever is not the specimen."""

from dataclasses import replace
from typing import Any, NamedTuple

from ...core.notes import Note, info
from ..imaging.photograph import Photograph, colour_pixels
from .frame import find_surround, trim_borders
from .marks import find_marks, paint_over
from .views import BLACK, Pyramid

MIN_MARKED_SIDE = 180  # a smaller picture is a crop, with no room for a caption


class Cleaned(NamedTuple):
    """A photograph without borders and marks, the `Pyramid` of its lit part, and notes on what was taken away."""

    photograph: Photograph
    pyramid: Pyramid
    notes: tuple[Note, ...]


def clean(image: Any, needs_colour: bool = False) -> Cleaned:
    """Cut off flat borders, blacken any other surround, and paint over what is drawn.

    `image` is one field, as the analyses take it. Its pixels are copied before they are changed.
    """
    given = rgb = colour_pixels(image, needs_colour)
    notes, box = [], trim_borders(rgb)
    if rgb[box].shape != rgb.shape:
        height, width = rgb[box].shape[:2]
        notes.append(info("border", f"A flat border was left out. The picture within it is {width} × {height} pixels."))
    photograph = Photograph.within(rgb, box)
    pyramid = Pyramid(rgb[photograph.box])
    is_black = pyramid.thumbnail[0, 0].max() < BLACK * photograph.glass  # which every analysis leaves out as it is
    if not is_black and (surround := find_surround(pyramid.thumbnail, photograph.shape)) is not None:
        rgb = rgb.copy()
        rgb[photograph.box][surround] = 0
        photograph = Photograph.within(rgb, photograph.box)
        pyramid = Pyramid(rgb[photograph.box])
        notes.append(info("surround", "A flat surround was left out."))
    if min(photograph.shape) >= MIN_MARKED_SIDE and (marks := find_marks(pyramid, photograph.glass)):
        rgb = rgb.copy() if rgb is given else rgb
        paint_over(rgb[photograph.box], marks, pyramid.thumbnail)
        photograph, pyramid = replace(photograph, rgb=rgb), Pyramid(rgb[photograph.box])
        notes.append(info("marks", "Drawn marks, such as a caption or a scale bar, were painted over."))
    return Cleaned(photograph, pyramid, tuple(notes))
