from dataclasses import replace

import naive
import numpy as np
import pytest
from scipy import ndimage
from skimage import data
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from sklearn.metrics import silhouette_score

import napari_pixelclust as pc
from napari_pixelclust.numerics.memberships import Fuzziness

SMALL = np.array([[0, 2, 10, 12], [2, 0, 12, 10], [11, 11, 1, 1]], np.uint8)

# From an independent NumPy implementation: SMALL, then camera with three and with four clusters.
REFERENCE = {
    "mse": (0.666667, 235.743, 151.369),
    "psnr": (49.8917, 24.4064, 26.3304),
    "inter": (100, 16308.7, 11534.6),
    "vxb": (0.00666667, 0.0725733, 0.0881442),
    "structural_content": (1.01093, 1.01079, 1.00690),
    "silhouette": (0.892525, 0.749852, 0.718682),
    "simplified_silhouette": (0.932660, 0.821878, 0.792861),
    "ssim": (np.nan, 0.755520, 0.809595),
    "regions": (4, 3093, 6966),
    "f": (0.00266667, 1300.28, 1144.26),
    "f_prime": (0.000304247, 4608.30, 5827.06),
    "q": (0.000265165, 2739.11, 4729.01),
}
SQUARED = {
    "f": (0.000666667, 0.684091, 1.15714),
    "f_prime": (7.60617e-5, 2.42448, 5.89267),
    "q": (9.75413e-5, 162.687, 2447.82),
}
FUZZY_VXB = (0.00659869, 0.0562708, 0.0670314)


@pytest.mark.parametrize("case", range(3))
def test_reference_values(case):
    result = pc.segment(data.camera() if case else SMALL, n_clusters=case + 2)
    for table, error in ((REFERENCE, "distance"), (SQUARED, "squared")):
        expected = {name: values[case] for name, values in table.items()}
        assert result.metrics(*table, region_error=error) == pytest.approx(expected, rel=1e-5, nan_ok=True)
    fuzzy = replace(result, model=replace(result.model, fuzziness=Fuzziness(2.0)))
    assert fuzzy.metrics("vxb")["vxb"] == pytest.approx(FUZZY_VXB[case], rel=1e-5)


def test_the_usual_keys():
    names = "dead_centroids seconds mse inter vxb f f_prime q psnr ssim structural_content silhouette"
    assert set(pc.segment(SMALL).metrics()) == set(names.split())


@pytest.mark.parametrize("shape", [(230, 410, 3), (14, 50, 70, 2), (45, 45, 60, 1)])
def test_psnr_and_ssim_are_scikit_images(rng, shape):
    image = ndimage.gaussian_filter(rng.normal(size=shape), 1.5)
    result = pc.segment(image, channel_axis=-1)
    redrawn, peak = result.centers[result.labels - 1], np.ptp(image.reshape(-1, shape[-1]), axis=0).max()
    ssim = structural_similarity(
        image, redrawn, gaussian_weights=True, use_sample_covariance=False, data_range=peak, channel_axis=-1
    )
    expected = {"ssim": ssim, "psnr": peak_signal_noise_ratio(image, redrawn, data_range=peak), "data_range": peak}
    assert result.metrics(*expected) == pytest.approx(expected)
    assert result.metrics("psnr", data_range=10 * peak)["psnr"] == pytest.approx(expected["psnr"] + 20)


def test_a_thin_stack_is_scored_slice_by_slice():
    image = data.camera()
    assert pc.segment(np.stack([image] * 2)).metrics("ssim")["ssim"] == pytest.approx(REFERENCE["ssim"][1], rel=1e-5)


def test_ssim_ignores_what_is_masked(film):
    mask, spoiled = film.classes > 0, film.image.copy()
    spoiled[~mask] = 0
    clean, other = (pc.segment(image, mask=mask).metrics("ssim")["ssim"] for image in (film.image, spoiled))
    assert 0 < clean == other < 1


@pytest.mark.parametrize("shape", [(300_000,), (700, 800), (5, 300, 400), (3, 4, 20, 30), (40, 1)])
def test_regions_are_scipys(rng, shape):
    image = ndimage.gaussian_filter(rng.normal(size=shape), 1.2)
    result = pc.segment(image, mask=rng.random(shape) > 0.05)
    kept = result.labels > 0
    distances = np.abs(image - result.centers[result.labels.astype(int) - 1, 0]) * 255 / np.ptp(image[kept])
    areas, errors = [], []
    for label in (1, 2, 3):
        regions = ndimage.label(result.labels == label)[0].ravel()
        areas += list(np.bincount(regions)[1:])
        errors += list(np.bincount(regions, distances.ravel())[1:])
    f = np.sqrt(len(areas)) * (np.square(errors) / np.sqrt(areas)).sum() / (1000 * kept.sum())
    assert result.metrics("regions", "f") == pytest.approx({"regions": len(areas), "f": f})


@pytest.mark.parametrize(("step", "tolerance"), [(16, 1e-9), (7, 0.005)])
def test_the_silhouette_of_colour_is_scikit_learns(step, tolerance):
    image = data.astronaut()[:: step // 2 + 1, :: step // 2 + 1]
    result = pc.segment(image, n_clusters=4)
    expected = silhouette_score(naive.rows(image, result.labels), result.labels.ravel())
    assert result.metrics("silhouette")["silhouette"] == pytest.approx(expected, abs=tolerance)


def test_metrics_describe_the_real_pixels_whatever_is_painted(film):
    result = pc.segment(film.image, "fcm", m=1.7)
    points = naive.rows(film.image, result.labels)
    distances = naive.squared_distances(points, result.centers)
    gaps = naive.squared_distances(result.centers, result.centers)[np.triu_indices(3, 1)]
    vxb = (naive.fcm_memberships(points, result.centers, 1.7) ** 2 * distances).sum() / len(points) / gaps.min()
    expected = {"mse": distances.min(axis=1).mean(), "inter": gaps.mean(), "vxb": vxb}
    sizes = np.bincount(result.labels.ravel())[1:]
    result.labels[:100] = 200
    assert result.metrics(*expected) == pytest.approx(expected, rel=1e-9)
    assert result.clusters()["pixels"].tolist() == sizes.tolist()


def test_a_dead_centre_comes_last_and_does_not_improve_inter():
    result = pc.segment(SMALL, "kmeans", init=[-500, 1, 11])
    assert result.centers[:, 0].tolist() == [1, 11, -500]
    assert result.metrics("inter", "dead_centroids") == {"inter": 100, "dead_centroids": 1}
    assert "1 cluster(s) ended with no pixels" in result.notes[0]


def test_coincident_centres_and_a_black_image():
    assert pc.segment(SMALL, "fcm", init=[1, 1, 11]).metrics("vxb")["vxb"] == np.inf
    assert np.isnan(pc.segment(SMALL * 0).metrics("structural_content")["structural_content"])


def test_an_unknown_metric():
    with pytest.raises(pc.InputError, match="Did you mean 'ssim'"):
        pc.segment(SMALL).metrics("sim")


@pytest.mark.parametrize("channels", [1, 2, 3])
def test_long_runs_of_white_overflow_no_sum(channels, rng):
    image = rng.integers(256, size=(37, 701, channels), dtype=np.uint8)
    image[5:30] = 255
    result = pc.segment(image, n_clusters=5, channel_axis=-1, mask=(mask := image[..., 0] > 9))
    errors = (image[mask] - result.centers[result.labels[mask] - 1]) ** 2
    assert result.metrics("mse")["mse"] == pytest.approx(errors.sum(axis=1).mean())
