import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from napari_pixelclust.smears.imaging.objects import label_components, regionprops


@given(st.integers(0, 2**32), st.integers(1, 60), st.integers(1, 60), st.floats(0, 3))
def test_components_are_measured_as_scipy_does(seed, height, width, smoothness):
    values = np.random.default_rng(seed).normal(size=(height, width))
    mask = ndimage.gaussian_filter(values, smoothness) > 0
    (labels, sizes), (expected, count) = label_components(mask), ndimage.label(mask)
    np.testing.assert_array_equal(labels, expected)
    np.testing.assert_array_equal(sizes, np.bincount(expected.ravel()))
    features = np.size, np.mean, np.std, np.min, np.max, lambda own: np.flatnonzero(values == own.max())[0]
    table = [[measure(values[labels == label]) for label in range(1, count + 1)] for measure in features]
    np.testing.assert_allclose(regionprops(labels, values, count)[:, 1:], table, atol=1e-7)
