"""Find captions, scale bars, boxes and arrows, and paint them over. docs/usable-fields.md has the network's card."""

import math
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ...core.arrays import Array
from ..imaging.network import run_network
from ..imaging.objects import dilate, erode
from ..imaging.photograph import Box
from .views import Pyramid

MARKS_NETWORK = Path(__file__).with_name("marks.onnx")
MAX_SEARCHED_PIXELS = 420_000
CELL, STRIDE = 2, 8  # the network gives a logit for each 2 x 2 pixels, and needs sides that 8 divides
SURE_LOGIT, LIKELY_LOGIT, EDGE_LOGIT, NEAR_LOGIT = 2.7, 0.7, 0.0, -2.5
MIN_CELLS = 8
RIM = 3  # cells; the image's own edge is often a dark line
WORD_GAP = 3  # in cells; what lies this close is one mark
FRINGE = 1.5  # pixels beside the ink that smoothing and compression tint

# Colours are in shares of the glass's brightness.
SAME_INK, MIN_INK_CONTRAST = 0.05, 0.15
TINTED = 0.65  # of the usual distance from the ink's colour: a thin stroke is blended with what lies under it
MIN_INK_SHARE = 0.1  # of a likely mark's pixels
MAX_INPAINTED_DEPTH = 16  # pixels; nothing can be guessed of what lies deeper under a label, so it becomes glass
MIN_LABEL_SHARE = 0.3  # of its box. A mark with so much that deep becomes glass up to its edge


class Mark(NamedTuple):
    """A part of the image, and the mask (height, width) of the ink in it."""

    box: Box
    ink: Array


def find_marks(pyramid: Pyramid, glass: float) -> list[Mark]:
    """Find what is drawn on the first image of a `Pyramid`, whose glass has this brightness.

    A likely mark counts only if it has the colour of a sure one, since fibres and granules can be as likely.
    """
    halvings = pyramid.nearest(math.ceil(math.log(pyramid.image[..., 0].size / MAX_SEARCHED_PIXELS, 4)))
    logits, zoom = _ink_logits(pyramid.levels[halvings], glass), CELL * 2**halvings
    sure, likely = (np.pad(logits[RIM:-RIM, RIM:-RIM] > least, RIM) for least in (SURE_LOGIT, LIKELY_LOGIT))
    if np.count_nonzero(sure) < MIN_CELLS:
        return []
    count, groups, boxes, _ = cv2.connectedComponentsWithStats(dilate(logits > NEAR_LOGIT, WORD_GAP).view(np.uint8))
    is_sure, is_likely = (np.bincount(groups[own], minlength=count) >= MIN_CELLS for own in (sure, likely))
    marks, inks, glass_colour = [], list[Array](), _glass_colour(pyramid.thumbnail)
    for group in [*np.flatnonzero(is_sure), *np.flatnonzero(is_likely & ~is_sure)]:
        left, top, width, height = boxes[group, :4].tolist()
        cells = np.s_[top : top + height, left : left + width]
        box = np.s_[top * zoom : (top + height) * zoom, left * zoom : (left + width) * zoom]
        patch = pyramid.image[box].astype(np.float32) / np.float32(glass)
        own = np.where(groups[cells] == group, logits[cells].clip(2 * NEAR_LOGIT), 2 * NEAR_LOGIT)
        own = cv2.resize(own, None, fx=zoom, fy=zoom)[: len(patch), : patch.shape[1]]
        if not len(inked := patch[own > EDGE_LOGIT]):
            continue
        if is_sure[group]:
            inks.append(colour := _ink_colour(inked, patch))
        else:
            shares = [np.mean(np.abs(inked - ink).mean(axis=1) < 2 * SAME_INK) for ink in inks]
            if max(shares, default=0) < MIN_INK_SHARE:
                continue
            colour = inks[np.argmax(shares)]
        stands_out = np.abs(colour - glass_colour / glass).max() > MIN_INK_CONTRAST
        marks.append(Mark(box, dilate(_ink_mask(patch, own, colour, stands_out), FRINGE)))
    return marks


def paint_over(rgb: Array, marks: list[Mark], small: Array) -> None:
    """Fill the marks of an image (height, width, 3) from their surroundings, in place. `small` is a thumbnail of it."""
    to_bytes, glass_colour = 255 / float(small.max()), _glass_colour(small)
    for box, ink in marks:
        patch, deep = rgb[box], erode(ink, MAX_INPAINTED_DEPTH)
        deep = dilate(deep, MAX_INPAINTED_DEPTH + 2) & ink if deep.mean() > MIN_LABEL_SHARE else deep
        patch[deep] = glass_colour
        filled = cv2.inpaint(
            cv2.convertScaleAbs(patch, alpha=to_bytes), (ink & ~deep).view(np.uint8), 1, cv2.INPAINT_NS
        )
        patch[ink] = filled[ink] / to_bytes


def _glass_colour(small: Array) -> Array:
    return np.asarray(np.percentile(small[::6, ::6].reshape(-1, 3), 90, axis=0))


def _ink_logits(rgb: Array, glass: float) -> Array:
    height, width = (max(side + -side % STRIDE, 2 * STRIDE) for side in rgb.shape[:2])
    padded = cv2.copyMakeBorder(rgb, 0, height - len(rgb), 0, width - rgb.shape[1], cv2.BORDER_REPLICATE)
    light = np.multiply(cv2.split(padded), np.float32(1 / glass), dtype=np.float32)
    return np.asarray(run_network(MARKS_NETWORK, light[None], "Screening")[0][0, 0])


def _ink_colour(inked: Array, patch: Array) -> Array:
    """Take the pixels (n, 3) least like the patch as a whole: the rest are blends, or lie beside a thin stroke."""
    unusual = np.abs(inked - np.median(patch[::3, ::3], axis=(0, 1))).sum(axis=1)
    return np.asarray(np.median(inked[unusual >= np.percentile(unusual, 75)], axis=0))


def _ink_mask(patch: Array, logits: Array, colour: Array, stands_out: bool) -> Array:
    """Complete the network's mask by colour: it loses hairlines, and the inside of a wide mark looks like no stroke."""
    distances = cv2.transform(np.abs(patch - colour), np.full((1, 3), 1 / 3))
    tinted = distances < TINTED * np.median(distances[::2, ::2])
    ink = (logits > EDGE_LOGIT) | (dilate(logits > NEAR_LOGIT, FRINGE) & tinted)
    if not stands_out:
        return np.asarray(ink)
    count, parts = cv2.connectedComponents((distances < SAME_INK).view(np.uint8))
    adjoins = np.bincount(parts[ink], minlength=count) > 0
    adjoins[0] = False
    return np.asarray(ink | adjoins[np.asarray(parts, np.int32)])
