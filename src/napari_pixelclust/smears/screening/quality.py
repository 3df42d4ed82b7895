"""Measure how well a field was photographed. Both measures use green, which the stains absorb most."""

import math

import cv2
import numpy as np

from ...core.arrays import Array
from .views import Pyramid

BLUR_WINDOW, BLUR_WINDOWS = 112, 3
FINE_SIGMA, COARSE_SIGMA = 1.0, 2.5
EDGE_SHARE = 0.005  # the steepest part of a window; the rim of a red cell is soft even in focus
MEASURABLE_SIGMA = 4.2  # a wider blur is measured on a smaller level

CLIPPED = 0.985  # of white; compression scatters the values
CLIPPING_WINDOWS = 4  # several, since light is uneven
CLIPPING_WINDOW, CLIPPING_DIAMETER = 200, 35  # in pixels of the level that is measured
MIN_OUTLINE_SLOPE = 0.4  # of the window's steep ones


def blur_sigma(pyramid: Pyramid, expected: float) -> float:
    """Estimate, in pixels, the Gaussian blur of an image's best-focused part. It is most exact near `expected`.

    A step that is blurred by sigma has a slope in proportion to 1 / sigma, and blurs add in their squares. So the
    slopes that are left after two known blurs give the unknown one.
    """
    halvings = pyramid.nearest(math.ceil(math.log2(expected / MEASURABLE_SIGMA)))
    ratios = []
    for window in pyramid.richest_windows(halvings, BLUR_WINDOW, BLUR_WINDOWS):
        green = window[..., 1].astype(np.float32)
        fine, coarse = (_steepest(cv2.GaussianBlur(green, (0, 0), sigma)) for sigma in (FINE_SIGMA, COARSE_SIGMA))
        ratios.append(fine / coarse if coarse else 1)
    squared = max(max(ratios) ** 2, 1.01)
    return float(2**halvings * math.sqrt(max(0, (COARSE_SIGMA**2 - squared * FINE_SIGMA**2) / (squared - 1))))


def _steepest(grey: Array) -> float:
    slopes = cv2.magnitude(
        cv2.Sobel(grey, cv2.CV_32F, 1, 0, ksize=1), cv2.Sobel(grey, cv2.CV_32F, 0, 1, ksize=1)
    ).ravel()
    first = int((1 - EDGE_SHARE) * len(slopes))
    return float(np.partition(slopes, first)[first:].mean())


def clipped_share(pyramid: Pyramid, white: float) -> float:
    """Measure the share of an image that is clipped at the value `white`."""
    level = pyramid.levels[max(0, len(pyramid.levels) - 2)]
    return float(np.mean(level[::4, ::4, 1] >= CLIPPED * white))


def outline_cut(pyramid: Pyramid, white: float, diameter: float) -> float:
    """Measure the slope at which outlines run into what is clipped at `white`, over their steepest slope.

    It is near 0 where the glass merely touches white, and about 0.3 where the outer part of each outline is lost.
    """
    halvings = pyramid.nearest(math.log2(diameter / CLIPPING_DIAMETER))
    windows = pyramid.richest_windows(halvings, CLIPPING_WINDOW, CLIPPING_WINDOWS)
    cuts = np.concatenate([_rim_slopes(window[..., 1] / np.float32(white)) for window in windows])
    return float(np.median(cuts)) if len(cuts) else 0


def _rim_slopes(green: Array) -> Array:
    square = np.ones((3, 3), np.uint8)
    slopes = cv2.morphologyEx(green, cv2.MORPH_GRADIENT, square)
    steepest, clipped = cv2.dilate(slopes, square, iterations=4), (green >= CLIPPED).view(np.uint8)
    rim = (clipped > cv2.erode(clipped, square)) & (steepest > MIN_OUTLINE_SLOPE * np.percentile(slopes[::3, ::3], 98))
    return np.asarray(slopes[rim] / steepest[rim])
