"""Find the picture within its borders, or within a surround of any flat colour."""

import cv2
import numpy as np

from ...core.arrays import Array
from ..imaging.photograph import Box

# Colours are in shares of the image's brightest value.
SAME_COLOUR = 0.025
MAX_BORDER_NOISE = 0.03
MIN_STEP = 0.01

PROFILE_COLUMNS = 96
MIN_PICTURE_SIDE = 24
RINGING = 8  # pixels beside an edge that JPEG disturbs
MIN_ABRUPTNESS = 0.7  # a cell that begins in bare glass widens row by row; one that a border cuts is there at once
MIN_SHARPNESS = 0.65  # of a step over five rows, the share that falls on two
# From the first cell that a border cuts to the last: in pixels, within these shares of its length.
MIN_CUT_PIXELS, CUT_SPAN_RANGE = 180, (0.3, 0.9)
MAX_LETTERING, MAX_LETTER_HEIGHT = 0.25, 100  # of a border's area, and in pixels
MIN_PERSISTENCE = 0.1  # beyond a line of text the border's colour returns; beyond the border's end it does not
STRAY_SHARE, MIN_UNLIKE_SHARE, SOFT_STEP = 0.05, 0.6, 0.2

MIN_SURROUNDED_SIDE = 300  # anything smaller may be one round cell on flat glass
MIN_SURROUND_SHARE, MAX_SURROUND_SHARE = 0.03, 0.7
MAX_MISPLACED = 0.04  # of the surround's area: its colour within the picture, and other colours outside


def trim_borders(rgb: Array) -> Box:
    """Return the rows and columns of an image (height, width, 3) that lie within its flat borders.

    Each side may have a width and a colour of its own, or several borders in turn.
    """
    step = max(1, min(rgb.shape[:2]) // 32)
    white = float(rgb[::step, ::step].max())
    edges, trimmed = np.zeros(4, int), white > 0  # top, bottom, left, right
    while True:
        box = np.s_[int(edges[0]) : int(len(rgb) - edges[1]), int(edges[2]) : int(rgb.shape[1] - edges[3])]
        if not trimmed or min(rgb[box].shape[:2]) <= MIN_PICTURE_SIDE:
            return box
        rows, columns = rgb[box], rgb[box].swapaxes(0, 1)
        widths = [_border_width(side, white) for side in (rows, rows[::-1], columns, columns[::-1])]
        if min(len(rows) - sum(widths[:2]), len(columns) - sum(widths[2:])) < MIN_PICTURE_SIDE:
            return box
        edges, trimmed = edges + widths, any(widths)


def _border_width(rgb: Array, white: float) -> int:
    """Count the rows at the top that are of one colour and end all at once."""
    sample = rgb[:, :: max(1, rgb.shape[1] // PROFILE_COLUMNS)]
    outermost = sample[0] / np.float32(white)
    colour = np.sort(outermost, axis=0)[len(outermost) // 2]
    spread = np.sort(np.abs(outermost - colour).max(axis=1))
    noise = spread[len(spread) // 2]
    tolerance = SAME_COLOUR + 2.5 * noise
    if noise > MAX_BORDER_NOISE or spread[int((1 - 2 * STRAY_SHARE) * len(spread))] > tolerance:
        return 0

    red, green, blue = (np.abs(sample[..., c] / np.float32(white) - colour[c]) for c in range(3))
    distances = np.maximum(np.maximum(red, green), blue)
    differs = distances > tolerance
    profile, shares = np.maximum(distances.mean(axis=1) - noise, 0), differs.mean(axis=1)
    jumps = np.diff(profile, prepend=profile[0])
    peaks = (jumps[1:-1] > MIN_STEP / 2) & (jumps[1:-1] >= np.maximum(jumps[:-2], jumps[2:]))
    min_span = np.clip(MIN_CUT_PIXELS / rgb.shape[1], *CUT_SPAN_RANGE)
    reach = max(MIN_PICTURE_SIDE, min(len(rgb) // 10, MAX_LETTER_HEIGHT))
    lettering = np.pad(np.cumsum(shares), (RINGING, 0))[:-RINGING] / np.arange(1, len(shares) + 1)
    for row in np.flatnonzero((peaks & (lettering[:-2] < MAX_LETTERING))[: len(rgb) - MIN_PICTURE_SIDE]) + 1:
        step = profile[row + 2] - profile[max(0, row - 3)]
        near, ahead = profile[row + RINGING : row + MIN_PICTURE_SIDE].mean(), np.s_[row + 1 : row + reach]
        if step < max(MIN_STEP, MIN_ABRUPTNESS * near) or profile[ahead].min() <= MIN_PERSISTENCE * max(near, MIN_STEP):
            continue  # a cell, or a line of text
        if jumps[row] + max(jumps[row - 1], jumps[row + 1]) < MIN_SHARPNESS * step:
            continue  # it came through the lens
        cut = np.flatnonzero(differs[row + 1])
        is_clean = shares[: max(1, row - RINGING)].max() < STRAY_SHARE
        is_unlike_glass = np.median(shares[ahead]) > MIN_UNLIKE_SHARE  # only then can lettering be told from cells
        if len(cut) and np.ptp(cut) > min_span * differs.shape[1] and (is_clean or is_unlike_glass):
            return int(row + (jumps[row + 1] > SOFT_STEP * step))  # resizing blends a row with the border
    return 0


def find_surround(small: Array, shape: tuple[int, ...]) -> Array | None:
    """Return the mask, at `shape`, of one flat colour around a convex picture, such as a disc or a tilted photograph.

    `small` is the image (height, width, 3) at about 200 pixels. None if there is no such surround.
    """
    corners = small[[0, 0, -1, -1], [0, -1, 0, -1]].astype(np.float32)
    colour, tolerance = np.median(corners, axis=0), SAME_COLOUR * float(small.max())
    if min(shape) < MIN_SURROUNDED_SIDE or np.sum(np.abs(corners - colour).max(axis=1) <= tolerance) < 3:
        return None
    flat = cv2.inRange(small.astype(np.float32), colour - tolerance, colour + tolerance)
    outlines = cv2.findContours(cv2.bitwise_not(flat), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not outlines:
        return None
    outline = max(outlines, key=cv2.contourArea)
    picture = cv2.fillConvexPoly(np.zeros_like(flat), cv2.convexHull(outline), 255)
    patches = cv2.morphologyEx(flat, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))  # cells may have specks of the colour
    surround, misplaced = np.mean(picture == 0), np.mean(np.where(picture, patches > 0, flat == 0))
    if not MIN_SURROUND_SHARE < surround < MAX_SURROUND_SHARE or misplaced > MAX_MISPLACED * surround:
        return None
    return np.asarray(cv2.resize(cv2.erode(picture, np.ones((3, 3), np.uint8)), shape[::-1]) < 192)
