"""Values from an independent NumPy implementation of the formulas. They are not published figures."""

import functools

import numpy as np
import pytest
from skimage import data

import napari_pixelclust as pc
from napari_pixelclust.algorithms.registry import registry
from napari_pixelclust.numerics.memberships import memberships

CASES = [(name, k) for name in ("camera", "cell", "microaneurysms") for k in (3, 4, 5, 6)]
MSE = {
    "auto": [235.74, 151.37, 109.75, 87.97, 60.72, 44.69, 28.89, 19.41, 18.74, 11.85, 7.99, 5.86],
    "kmeans": [235.74, 151.66, 110.03, 89.86, 135.42, 44.69, 41.47, 39.63, 34.95, 20.32, 18.76, 12.74],
    "fcm": [236.34, 152.84, 111.02, 91.35, 61.18, 44.78, 41.53, 26.49, 18.77, 12.20, 8.11, 6.73],
    "mkm": [235.83, 152.16, 120.40, 102.73, 135.42, 45.12, 30.26, 20.83, 18.91, 12.04, 8.62, 7.67],
    "amkm": [235.83, 152.16, 129.88, 91.62, 80.91, 59.97, 56.80, 54.95, 18.91, 15.13, 9.15, 8.84],
    "afmkm": [237.13, 152.83, 136.75, 90.38, 87.91, 66.20, 64.42, 36.88, 19.62, 14.42, 14.99, 7.50],
    "emkm1": [235.83, 152.16, 115.39, 91.06, 61.70, 45.14, 41.69, 26.88, 18.91, 12.96, 10.37, 6.03],
    "emkm2": [235.83, 152.16, 112.71, 92.70, 135.42, 45.14, 41.47, 26.68, 18.91, 13.62, 10.96, 6.23],
    "afkm": [236.38, 152.45, 110.33, 90.37, 61.40, 44.81, 41.60, 26.50, 18.92, 12.21, 8.10, 6.71],
    "okm": [235.76, 151.37, 109.99, 89.93, 135.42, 44.77, 41.56, 39.64, 18.76, 12.04, 9.60, 6.94],
    "orfcm": [235.75, 151.41, 109.84, 89.47, 135.42, 44.72, 41.48, 39.62, 19.06, 12.45, 8.57, 6.59],
    "mkm refined": [235.74, 151.66, 109.98, 89.86, 60.75, 45.02, 29.24, 19.92, 18.91, 12.04, 7.99, 6.49],
    "amkm refined": [235.74, 151.66, 129.72, 90.20, 60.72, 44.69, 41.47, 39.63, 18.91, 14.32, 8.57, 8.57],
    "afmkm refined": [236.34, 152.84, 111.02, 91.35, 61.18, 44.78, 41.53, 26.49, 18.77, 12.20, 8.11, 6.02],
    "emkm1 refined": [235.74, 151.66, 110.03, 89.86, 60.75, 44.69, 41.46, 26.52, 18.91, 12.96, 10.37, 6.03],
    "emkm2 refined": [235.74, 151.66, 109.97, 89.86, 135.42, 44.69, 41.47, 26.56, 18.91, 13.47, 10.96, 6.23],
}
KMEANS_DEAD = {("microaneurysms", 3): 1, ("microaneurysms", 4): 1, ("microaneurysms", 5): 2, ("microaneurysms", 6): 2}


@functools.cache
def image(name):
    return getattr(data, name)()


def options(row):
    method = row.split()[0]
    return {"method": method} | ({"refine": "refined" in row} if "refine" in registry()[method].options else {})


@pytest.mark.parametrize("row", MSE)
def test_mse_and_dead_centroids(row):
    for (name, k), expected in zip(CASES, MSE[row], strict=True):
        init = (2 * np.arange(k) + 1) * 255 / (2 * k) if name == "microaneurysms" else "spread"  # a bad start
        found = pc.segment(image(name), n_clusters=k, init=init, **options(row)).metrics("mse", "dead_centroids")
        dead = KMEANS_DEAD.get((name, k), 0) if row == "kmeans" else 0
        assert found == {"mse": pytest.approx(expected, abs=0.01), "dead_centroids": dead}, (name, k)


@pytest.mark.parametrize(
    ("mse", "centers", "thresholds"),
    [
        (774.5694, [29.905, 175.947], [102]),
        (235.7434, [27.824, 147.741, 204.735], [87, 176]),
        (151.3689, [25.981, 113.715, 155.155, 205.377], [69, 134, 180]),
        (109.7506, [23.446, 69.418, 131.690, 159.275, 205.611], [46, 100, 145, 182]),
        (87.9694, [9.493, 29.886, 80.654, 134.620, 160.194, 205.611], [19, 55, 107, 147, 182]),
    ],
)
def test_exact_optimum_on_camera(mse, centers, thresholds):
    result = pc.segment(image("camera"), n_clusters=len(centers))
    assert result.metrics("mse")["mse"] == pytest.approx(mse, abs=1e-4)
    assert result.centers[:, 0] == pytest.approx(centers, abs=1e-3)
    np.testing.assert_array_equal(result.labels, np.digitize(image("camera"), thresholds, right=True) + 1)


@pytest.mark.parametrize(
    ("name", "centers"),
    [
        ("kmeans", [25.79, 109.74, 154.20, 205.24]),
        ("fcm", [25.20, 121.17, 156.63, 205.33]),
        ("afkm", [25.14, 119.78, 156.49, 205.49]),
        ("okm", [25.98, 113.71, 155.16, 205.38]),
        ("orfcm", [25.93, 112.77, 154.99, 205.38]),
    ],
)
def test_centers_on_camera(name, centers):
    assert pc.segment(image("camera"), name, 4, init="spread").centers[:, 0] == pytest.approx(centers, abs=0.01)


@pytest.mark.parametrize("row", MSE)
@pytest.mark.parametrize(("factor", "dtype"), [(257, np.uint16), (1 / 255, np.float64)])
def test_mse_scales_with_the_image(row, factor, dtype):
    scaled = (image("camera").astype(float) * factor).astype(dtype)
    found = pc.segment(scaled, n_clusters=4, init="spread", **options(row)).metrics("mse")["mse"]
    assert found / factor**2 == pytest.approx(MSE[row][1], abs=0.01)


def test_orfcm_memberships():
    """With base 2 and m = 2, the value 100 belongs to centres 98 and 103 as 0.8 to 0.2."""
    fuzziness = pc.segment(image("camera"), "orfcm").model.fuzziness
    found = memberships(np.array([[100.0]]), np.array([[98.0], [103.0]]), fuzziness, None)
    assert found[:, 0] == pytest.approx([0.8, 0.2])
