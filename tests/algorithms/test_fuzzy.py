"""What sets each fuzzy and possibilistic method apart from FCM."""

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import pdist
from skimage import data
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score

import napari_pixelclust as pc
from napari_pixelclust.algorithms.fuzzy.subtractive_fcm import peaks
from napari_pixelclust.runtime.elementary import exponentiate, raise_to


def fit(points, *arguments, **options):
    return pc.segment(points, *arguments, channel_axis=-1, outliers="keep", **options)


@given(st.floats(0.01, 50))
def test_the_series_are_numpys(power):
    values = np.append(np.geomspace(1e-6, 1e6, 999), [0, 1])
    powers, exponentials = values.copy(), np.linspace(-699, 699, 1001) * power / 50
    expected = np.exp(exponentials)
    raise_to(powers, power)
    exponentiate(exponentials)
    np.testing.assert_allclose(powers, values**power, rtol=1e-12)
    np.testing.assert_allclose(exponentials, expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "options", "centers"),
    [
        ("sfcm", {}, [25.41, 114.29, 155.31, 205.42]),
        ("rcfcm", {}, [25.44, 119.74, 155.97, 205.34]),
        ("pcm", {"distinct": False}, [26.52, 155.46, 156.06, 203.60]),
        ("sfcm", {"alpha": 0}, [25.79, 109.74, 154.20, 205.24]),  # k-means
        ("lp_fcm", {"p": 2}, [25.20, 121.17, 156.63, 205.33]),  # FCM
    ],
)
def test_centres_of_an_independent_implementation(name, options, centers):
    found = pc.segment(data.camera(), name, 4, init="spread", **options).centers
    assert np.sort(found[:, 0]) == pytest.approx(centers, abs=0.011)


def test_fmkm_against_an_independent_implementation():
    found = [pc.segment(data.cell(), "fmkm", k, init="spread", refine=False).metrics("mse")["mse"] for k in (3, 5)]
    assert found == pytest.approx([133.04, 30.01], abs=0.01)


@pytest.mark.parametrize("name", ["sfcm", "rcfcm"])
def test_memberships_are_the_altered_ones(rng, name):
    points = rng.normal(size=(300, 2))
    result = fit(points, name, 4, alpha=0.3)
    plain = np.sort(naive.fcm_memberships(points, result.centers, 2), axis=1)
    plain[:, slice(0, 3) if name == "sfcm" else slice(2, 3)] *= 0.3
    plain[:, 3] = 1 - plain[:, :3].sum(axis=1)
    np.testing.assert_allclose(np.sort(result.memberships().T, axis=1), np.sort(plain, axis=1), atol=1e-6)


def test_learnt_weights_pick_the_petals_of_iris():
    flowers, species = load_iris(return_X_y=True)
    plain, weighted = (fit(flowers, name) for name in ("fcm", "wfcm"))
    assert weighted.model.distance.transforms[0, 0].argmax() == 2
    assert adjusted_rand_score(species, weighted.labels) > adjusted_rand_score(species, plain.labels) + 0.05


def test_bootstrap_weights_see_past_a_noisy_feature(rng):
    truth = rng.integers(2, size=4000)
    points = np.column_stack([10 + 40 * truth + rng.normal(0, 2, 4000), rng.normal(300, 28, 4000)])
    assert adjusted_rand_score(truth, fit(points, "fcm", 2).labels) < 0.5
    assert adjusted_rand_score(truth, fit(points, "bootstrap_wfcm", 2).labels) > 0.99


def test_bootstrap_weights_are_coefficients_of_variation(pap):
    points = pap.image.reshape(-1, 3)
    variation = points.std(axis=0) / points.mean(axis=0)
    weights = pc.segment(pap.image, "bootstrap_wfcm").model.distance.transforms[0, 0]
    assert weights == pytest.approx(variation / variation.max(), rel=0.01)


@pytest.mark.parametrize("p", [1, 1.5, 3])
def test_lp_centres_minimise_their_objective(rng, p):
    points = rng.exponential(size=(400, 2)) + 6 * rng.integers(2, size=(400, 1))
    result = fit(points, "lp_fcm", 2, p=p, tol=1e-8)
    inverse = 1 / (np.abs(points[:, None] - result.centers) ** p).sum(axis=2).clip(1e-200)
    degrees = inverse / inverse.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(result.memberships().T, degrees, atol=1e-6)
    best = minimize_scalar(lambda c: degrees[:, 0] ** 2 @ np.abs(points[:, 1] - c) ** p, bounds=(0, 9))
    assert result.centers[0, 1] == pytest.approx(best.x, abs=1e-4)


@pytest.mark.parametrize("name", ["gustafson_kessel", "pso_pcm"])
@pytest.mark.parametrize("seed", range(3))
def test_long_thin_clusters_stay_whole(name, seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=3000)
    points = np.column_stack([rng.normal(0, 20, 3000), 10 * truth + rng.normal(0, 1, 3000)]) @ [[0.8, 0.6], [-0.6, 0.8]]
    assert adjusted_rand_score(truth, fit(points, "fcm", 2).labels) < 0.1
    assert adjusted_rand_score(truth, fit(points, name, 2).labels) > 0.98


def test_gustafson_kessel_is_at_rest_under_its_own_equations(rng):
    points = naive.blobs(rng, [[0, 0], [5, 5]], 300)[0] * [3, 1]
    result = fit(points, "gustafson_kessel", 2, tol=1e-10)
    shares, squares = result.memberships().astype(float) ** 2, []
    for center, share in zip(result.centers, shares, strict=True):
        assert center == pytest.approx(np.average(points, 0, share), abs=1e-5)
        shape = np.cov(points.T, aweights=share, ddof=0)
        squares.append(
            np.linalg.det(shape) ** 0.5 * ((points - center) @ np.linalg.inv(shape) * (points - center)).sum(1)
        )
    np.testing.assert_allclose(result.memberships()[0], squares[1] / (squares[0] + squares[1]), atol=1e-5)


def test_too_many_features_for_covariances(rng):
    with pytest.raises(pc.InputError, match="up to 32 features"):
        fit(rng.random((50, 33)), "gustafson_kessel")


@pytest.mark.parametrize("name", ["pcm", "pso_pcm"])
def test_an_outlier_is_typical_of_nothing(rng, name):
    points = np.vstack([naive.blobs(rng, [[0, 0], [20, 0]], 500)[0], [[0, 0], [np.nan, 0], [10, 15]]])
    assert fit(points, "fcm", 2).memberships()[:, -1] == pytest.approx(0.5, abs=0.05)
    central, missing, outlier = fit(points, name, 2).typicality()[-3:]
    assert (central > 0.9, np.isnan(missing), outlier < 0.02) == (True, True, True)
    with pytest.raises(pc.InputError, match="'pcm' or 'pso_pcm'"):
        fit(points, "fcm").typicality()


@pytest.mark.parametrize("name", ["pcm", "pso_pcm"])
@pytest.mark.parametrize("k", [4, 6])
def test_possibilistic_clusters_stay_distinct(name, k):
    apart, free = (pc.segment(data.camera(), name, k, distinct=distinct) for distinct in (True, False))
    assert pdist(free.centers).min() < 2.55 < pdist(apart.centers).min()
    assert len(np.unique(apart.labels)) == k
    assert ("held at their start" in apart.notes[0], "not distinct" in free.notes[0]) == (True, True)


@pytest.mark.parametrize(("radius", "expected"), [(0.5, [175, 21]), (0.15, [203, 152, 25])])
def test_chius_peaks_against_an_independent_implementation(radius, expected):
    levels = np.arange(256) / 255
    assert peaks((levels[:, None] - levels) ** 2, np.bincount(data.camera().ravel()) * 1.0, radius, 0.15) == expected


def test_subtractive_fcm_tunes_its_fuzzifier():
    values = data.cell()[::4, ::4].reshape(-1, 1).astype(float)
    result = fit(values, "subtractive_fcm")

    def error(m):
        centers = fit(values, "fcm", init=result.centers, m=m).centers
        shares = naive.fcm_memberships(values, centers, m) ** m
        return ((values - shares @ centers / shares.sum(axis=1, keepdims=True)) ** 2).sum()

    m = result.model.fuzziness.m
    assert f"m = {m:g}" in result.notes[0]
    assert error(m) <= 1.001 * min(error(other) for other in (1.1, 1.5, 2, 2.5, 3))


def test_thresholds_part_a_narrow_class_from_a_wide_one_and_need_a_valley(rng):
    wide = rng.normal(100, 20, 200_000).round()
    found = pc.segment(np.append(wide, rng.normal(190, 2, 4000)), "threshold_fcm")
    assert found.centers[:, 0] == pytest.approx([100, 190], abs=1)
    assert pc.segment(np.append(wide, rng.normal(190, 2, 4000)), "fcm", 2).centers.max() < 130
    assert "no valley" in pc.segment(wide // 8, "threshold_fcm").notes[0]


def test_momentum_rests_where_plain_fcm_does_but_sooner(rng):
    points, start = rng.lognormal(0, 0.5, (3000, 2)), rng.uniform(0.5, 2, (9, 2))
    plain, steps = start, 0
    while True:
        pulls = naive.fcm_memberships(points, plain, 2).T ** 2
        before, plain, steps = plain, pulls @ points / pulls.sum(axis=1, keepdims=True), steps + 1
        if np.abs(plain - before).max() < 1e-9:
            break
    result = pc.segment(points[None], "fcm", init=start, channel_axis=-1, exact=True, tol=1e-9, max_iter=steps // 2)
    assert result.notes == ()
    np.testing.assert_allclose(np.sort(result.centers, axis=0), np.sort(plain, axis=0), atol=1e-5)


def test_fcm_with_many_clusters_is_within_a_thousandth_of_the_exact_fit(film):
    image = film.image[:400, :500] + np.random.default_rng(0).random((400, 500, 3), np.float32)

    def objective(centers):
        return (1 / (1 / naive.squared_distances(image.reshape(-1, 3).astype(float), centers)).sum(axis=1)).sum()

    quick = pc.segment(image, "fcm", 16)
    assert objective(quick.centers) < 1.001 * objective(
        pc.segment(image, "fcm", init=quick.centers, exact=True).centers
    )


def test_rcfcm_rests_although_samples_keep_changing_their_rival(pap):
    assert pc.segment(pap.image, "rcfcm", 16).notes == ()
