import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.draw import polygon2mask

from napari_pixelclust.smears.imaging.outlines import area_of, box_of, changed_outlines, rasterize, trace

SHAPE = (25, 28)


def drawn(outline):
    mask, box = np.zeros(SHAPE, bool), box_of(outline, SHAPE)
    mask[box] = rasterize(outline, box)
    return mask


@given(st.integers(0, 999))
def test_any_polygon_is_filled_as_scikit_image_fills_it(seed):
    outline = np.random.default_rng(seed).uniform(-10, 40, (3 + seed % 9, 2))
    np.testing.assert_array_equal(drawn(outline), polygon2mask(SHAPE, outline))


@given(st.integers(0, 999))
def test_a_traced_mask_keeps_its_pixels(seed):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=SHAPE), 1.5)
    pieces = ndimage.label(noise > 0)[0]
    mask = ndimage.binary_fill_holes(pieces == 1 + np.bincount(pieces.ravel())[1:].argmax())
    np.testing.assert_array_equal(drawn(trace(mask)), mask)


def test_a_circle_is_traced_between_the_pixels():
    y, x = np.indices(SHAPE)
    outline = trace((7.3 - np.hypot(y - 12.4, x - 13.1)).astype(np.float32))
    np.testing.assert_allclose(np.hypot(*(outline - (12.4, 13.1)).T), 7.3, atol=0.3)
    assert area_of(outline) == pytest.approx(np.pi * 7.3**2, rel=0.02)


def test_changed_outlines():
    square = np.array([(0, 0), (0, 5), (5, 5), (5, 0)], float)
    assert changed_outlines({1: square, 2: square, 3: square}, {1: square.copy(), 2: square + 1, 4: square}) == [
        2,
        3,
        4,
    ]
