"""Images on which clustering tools go silently wrong, with every method in the registry."""

import dask.array
import naive
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data
from sklearn.metrics import adjusted_rand_score

import napari_pixelclust as pc
from napari_pixelclust.algorithms.registry import registry
from napari_pixelclust.core import limits
from napari_pixelclust.pixels import chunked

METHODS = list(pc.methods())
MULTICLASS = [name for name in METHODS if registry()[name].count != 2]
POINTWISE = [name for name in METHODS if not registry()[name].is_spatial]
CONVERTED = ["lab", "ab", "hsv", "saturation", "od"]
COLOURS = np.array([(60, 30, 120, 10, 120), (200, 150, 170, 90, 80), (230, 228, 225, 200, 130)])

FORMS = {  # of values from about 0 to 1
    "1e9": lambda x: 1e9 + x,
    "1e-20": lambda x: (1e-20 * x).astype(np.float32),
    "float16": lambda x: (50_000 + 640 * x).astype(np.float16),
    "int64": lambda x: (1000 * x).astype(np.int64) + 10**12,
    "int64 beyond 2**53": lambda x: (2.0**40 * x).astype(np.int64) + 2**60,
    "negative big-endian": lambda x: (1000 * x - 20_000).astype(">i2"),
    "int8": lambda x: (100 * x - 100).astype(np.int8),
    "12 bits in 16": lambda x: (500 + 3000 * x).astype(np.uint16),
    "ten levels": lambda x: np.rint(121 + 7 * x).astype(np.uint8),
    "ten levels as floats": lambda x: np.rint(121.5 + 6 * x) / 255,
    "fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x[::-1], 2, axis=1)[::-1, ::2],
}


def run(image, name, count, **options):
    """The last axis holds the channels, and three are red, green and blue."""
    count = None if registry()[name].sets_own_count else count
    return pc.segment(image, name, count, channel_axis="auto" if image.shape[-1] == 3 else -1, **options)


def unit_bands(name, rng, channels, shape=(48, 60)):
    levels = np.linspace(0, 1, 2 if registry()[name].count == 2 else 3)
    return naive.bands(rng, np.outer(levels, np.ones(channels)), 0.04, shape)


def spots(rng, channels, background=20, noise=3):
    truth = np.ones((400, 400), int)
    truth[50:54, 60:64] = truth[198:202, 198:202] = 2
    image = rng.normal(background, noise, (*truth.shape, channels)) + 200 * (truth[..., None] - 1)
    return image.clip(0, 255).astype(np.uint8), truth


def blobs(rng, width):
    truth = np.broadcast_to(np.arange(200) // width % 25, (50, 200))
    return (rng.uniform(0, 100, (25, 8))[truth] + rng.normal(0, 5, (*truth.shape, 8))).astype(np.float32), truth


def agreement(result, truth):
    return adjusted_rand_score(truth.ravel(), result.labels.ravel())


@pytest.fixture
def in_tiles(monkeypatch):
    monkeypatch.setattr(limits, "LARGE_VALUES", 1 << 10)
    monkeypatch.setattr(chunked, "_TILE_VALUES", 1 << 10)


@pytest.mark.parametrize("channels", [1, 3, 6])
def test_any_form_of_values(method, rng, channels):
    values, truth = unit_bands(method, rng, channels)
    for form, convert in FORMS.items():
        (image := convert(values)).setflags(write=False)
        result = run(image, method, 3)
        assert (result.labels == truth).mean() > 0.999, form
        assert (result.model.predict(image, channel_axis=-1) == result.labels).all(), form
        assert (result.memberships().argmax(axis=0) + 1 == truth).mean() > 0.999, form


@pytest.mark.parametrize("channels", [1, 3, 6])
def test_booleans_masked_arrays_and_one_row(method, rng, channels):
    image, truth = unit_bands(method, rng, channels)
    hidden = rng.random(image.shape) < 0.02
    masked = np.ma.array(np.where(hidden, 999, image), mask=hidden)
    np.testing.assert_array_equal(run(image > 0.75, method, 2).labels, 1 + (truth == truth.max()))
    np.testing.assert_array_equal(run(masked, method, 3).labels, truth * ~hidden.any(axis=-1))
    row, truth = unit_bands(method, rng, channels, (1, 300))
    np.testing.assert_array_equal(run(row, method, 3).labels, truth)


@pytest.mark.parametrize("name", METHODS)
@settings(max_examples=settings().max_examples // 8)
@given(
    seed=st.integers(0, 999),
    channels=st.sampled_from([1, 2, 3, 5]),
    exponent=st.integers(-80, 80),
    offset=st.sampled_from([0, -3, 1e3, -1e9]),
)
def test_units_and_a_hot_pixel_change_no_label(name, seed, channels, exponent, offset):
    rng = np.random.default_rng(seed)
    image, truth = unit_bands(name, rng, channels)
    others, place = np.ones(truth.shape, bool), tuple(rng.integers(truth.shape))
    image[(*place, rng.integers(channels))], others[place] = rng.choice([-1, 1]) * 10 ** rng.uniform(1, 9), False
    result = run((image + offset) * 2.0**exponent, name, 3, seed=seed, features="native")
    assert (result.labels == truth)[others].mean() > 0.999


@pytest.mark.parametrize("name", ["auto", "fcm", "pcm", "hmrf_em"])
@pytest.mark.parametrize("channels", [1, 3, 6])
def test_scores_and_memberships_do_not_depend_on_units(rng, name, channels):
    image = np.rint(200 * unit_bands(name, rng, channels)[0]) / 256
    names, plain = ("vxb", "f", "f_prime", "q", "psnr", "silhouette"), run(image, name, 3)
    for other in (image + 1e9, (image * 2.0**-70).astype("f4"), (8192 * image + 40_960).astype("f2")):
        result = run(other, name, 3)
        assert result.metrics(*names) == pytest.approx(plain.metrics(*names), rel=0.02)
        np.testing.assert_allclose(result.memberships(), plain.memberships(), atol=0.02)


@pytest.mark.parametrize("form", FORMS)
def test_any_form_in_tiles_and_in_a_comparison(rng, in_tiles, form):
    values, truth = unit_bands("auto", rng, 3)
    image = FORMS[form](values)
    np.testing.assert_array_equal(pc.segment(dask.array.from_array(image, 20)).labels, truth)
    errors = pc.compare(image, ["kmeans", "fcm", "orfcm"])["mse"]
    assert errors.tolist() == pytest.approx([naive.mse(image, pc.segment(image))] * 3, rel=0.05, abs=0)


@pytest.mark.parametrize("features", ["gray", *CONVERTED])
@pytest.mark.parametrize("form", ["1e-20", "12 bits in 16", "fortran"])
def test_any_form_in_any_features(rng, features, form):
    image, truth = naive.bands(rng, COLOURS[:, :3] / 255, 0.01)
    np.testing.assert_array_equal(pc.segment(FORMS[form](image), features=features).labels, truth)


@pytest.mark.parametrize("features", ["gray", *CONVERTED])
def test_float16_does_not_overflow_in_any_features(rng, features):
    image, truth = naive.bands(rng, 45_000 + 20 * COLOURS[:, :3], 40)
    np.testing.assert_array_equal(pc.segment(image.astype(np.float16), features=features).labels, truth)


@pytest.mark.parametrize("features", ["native", "gray", *CONVERTED])
@pytest.mark.parametrize("lazy", [False, True])
def test_contrast_that_rounding_would_lose_is_refused(rng, in_tiles, features, lazy):
    image = naive.bands(rng, COLOURS[:, :3], 2)[0].astype(np.int64) + 2**62
    with pytest.raises(pc.InputError, match="Subtract the image's minimum"):
        pc.segment(dask.array.from_array(image, 50) if lazy else image, features=features)
    assert (pc.segment(np.full((9, 9, 3), 2**62 + 1), features=features).labels == 1).all()


@pytest.mark.parametrize(
    ("features", "offset"), [*((features, 1e12) for features in CONVERTED), ("od", -999), ("saturation", -999)]
)
def test_contrast_that_a_conversion_would_lose_is_refused(rng, features, offset):
    with pytest.raises(pc.InputError, match="shows no contrast"):
        pc.segment(naive.bands(rng, COLOURS[:, :3], 2)[0] + offset, features=features)


@pytest.mark.parametrize("channels", [1, 3])
def test_a_hot_pixel_that_repeats_through_a_stack(method, rng, channels):
    image, truth = unit_bands(method, rng, channels, (4, 30, 45))
    image = FORMS["12 bits in 16"](image)
    image[:, 20, 5] = 65535
    result = run(image, method, 3)
    np.testing.assert_array_equal(np.delete(result.labels, 20, axis=1), np.delete(truth, 20, axis=1))
    assert "4 hot pixel" in result.notes[0]


@pytest.mark.parametrize("channels", [1, 3, 6])
def test_two_small_spots_keep_their_class(method, rng, channels):
    image, truth = spots(rng, channels)
    np.testing.assert_array_equal(run(image, method, 2).labels, truth)


@pytest.mark.parametrize("name", MULTICLASS)
def test_spots_keep_their_class_when_a_cluster_is_to_spare(name, rng):
    image, truth = spots(rng, 6, background=30, noise=5)
    labels = run(image[:250, :250], name, 3).labels
    np.testing.assert_array_equal(labels == labels.max(), truth[:250, :250] == 2)


@pytest.mark.parametrize("name", POINTWISE)
def test_spots_and_hot_pixels_on_the_borders_of_chunks(name, rng, in_tiles):
    image, truth = spots(rng, 1)
    image = image.astype(np.uint16)
    image[199, 20] = image[200, 300] = 65535
    truth[199, 20] = truth[200, 300] = 0
    result = run(dask.array.from_array(image, (200, 200, 1)), name, 2)
    np.testing.assert_array_equal(np.asarray(result.labels) * (truth > 0), truth)
    assert "2 hot pixel" in result.notes[0]


def test_spots_that_least_squares_passes_over_are_reported(rng):
    image, truth = spots(rng, 1, background=30, noise=6)
    assert "32 pixels lie far from every centre" in run(image, "auto", 2).notes[0]
    result = run(image, "auto", 3)
    np.testing.assert_array_equal(result.labels == 3, truth == 2)
    assert result.notes == ()


@pytest.mark.parametrize("name", MULTICLASS)
@pytest.mark.parametrize("channels", [1, 3, 5])
def test_a_stain_on_a_thousandth_of_the_pixels(name, rng, channels):
    truth = np.full((200, 200), 2)
    truth[:, 100:], truth[40:45, 40:48] = 3, 1
    colours = COLOURS[:, 1:2] if channels == 1 else COLOURS[:, :channels]
    image = rng.normal(colours[truth - 1], 3).clip(0, 255).astype(np.uint8)
    np.testing.assert_array_equal(run(image, name, 3).labels, truth)


@pytest.mark.parametrize("name", [name for name in METHODS if "keep_rare" in registry()[name].options])
def test_rare_groups_can_be_passed_over(name, rng):
    image = naive.bands(rng, [[100], [200]], 3, (400, 400))[0]
    image[:3, :4] = 600
    kept, passed = (run(image, name, 3, keep_rare=keep).centers.max() for keep in (True, False))
    assert passed < 300 < kept


@pytest.mark.parametrize("name", [name for name in MULTICLASS if name != "threshold_fcm"])
def test_25_blobs_in_eight_channels(name, rng):
    image, truth = blobs(rng, 8)
    assert agreement(run(image, name, 25), truth) > 0.99


def test_thresholds_find_blobs_that_no_histogram_shows(rng):
    """Valleys that other blobs make can still cut one in two."""
    image, truth = blobs(rng, 8)
    found, plain = (agreement(run(image, "threshold_fcm", None, keep_rare=keep), truth) for keep in (True, False))
    assert found > 0.9 > plain


@pytest.mark.parametrize("name", sorted(set(MULTICLASS) - set(POINTWISE)))
@pytest.mark.parametrize("width", [1, 2])
def test_25_blobs_in_thin_stripes(name, rng, width):
    image, truth = blobs(rng, width)
    assert agreement(run(image, name, 25), truth) > 0.99


@pytest.mark.parametrize("name", [name for name in METHODS if registry()[name].max_features])
def test_a_photograph_in_grey_stored_as_rgb_under_covariances(name):
    grey = data.camera()[::2, ::2]
    assert agreement(pc.segment(np.dstack([grey] * 3), name), pc.segment(grey, name).labels) > 0.97


def test_only_the_default_fuzzifier_is_lowered_and_only_from_the_default_start(rng):
    points, truth = naive.blobs(rng, 7 * np.eye(40)[:8], 200)
    default, chosen, started = (
        run(points, "fcm", 8, **options) for options in ({}, {"m": 2.5}, {"init": 7 * np.eye(40)[:8]})
    )
    assert agreement(default, truth) > 0.99
    assert f"so m = {default.model.fuzziness.m:g} was used" in default.notes[0]
    assert (chosen.model.fuzziness.m, started.model.fuzziness.m) == (2.5, 2)
    assert "Lower m" in chosen.notes[0]
    assert np.ptp(started.centers, axis=0).max() < 1


@pytest.mark.parametrize("name", MULTICLASS)
def test_a_noisy_black_surround(name, rng):
    image, truth = naive.bands(rng, [(3, 3, 3), *COLOURS[:, :3]], 3)
    np.testing.assert_array_equal(run(image.clip(0, 255).astype(np.uint8), name, 4).labels, truth)


@pytest.mark.parametrize("name", ["mean_shift", "subtractive_fcm", "threshold_fcm"])
def test_clean_levels_are_not_noise(name, rng):
    image, truth = naive.bands(rng, (0, 1, 2, 3, 5), 0)
    np.testing.assert_array_equal(pc.segment(image, name).labels, truth)


@pytest.mark.parametrize("row", [[7, 7, 7, 8, 9], [7, 8, 8, 8, 8, 8, 8, 9], [200] * 50 + [201, 202]])
def test_orfcm_fills_its_clusters_on_a_nearly_flat_row(row):
    assert pc.segment(np.array([row], np.uint8), "orfcm").labels.tolist() == [[value - row[0] + 1 for value in row]]


def test_learnt_weights_see_past_wider_noise(rng):
    truth = rng.integers(2, size=4000)
    points = np.column_stack([rng.normal(10 * truth, 1), rng.normal(0, 15, 4000)])
    assert agreement(run(points, "fcm", 2), truth) < 0.1 < 0.99 < agreement(run(points, "wfcm", 2), truth)


@pytest.mark.parametrize("criterion", ["silhouette", "xie_beni"])
def test_choosing_counts_classes_not_groups_of_them(rng, criterion):
    points, truth = naive.blobs(rng, [[0, 0], [12, 0], [0, 12], [200, 0], [212, 0]], [2000, 2000, 2000, 100, 100])
    result = run(points, "auto", "auto", criterion=criterion)
    assert agreement(result, truth) == 1
    assert "2 clusters had the best" in result.notes[0]
    assert "5 were chosen" in result.notes[0]


def test_choosing_does_not_count_grey_levels(rng):
    image, truth = unit_bands("auto", rng, 1)
    np.testing.assert_array_equal(run(FORMS["ten levels as floats"](image), "auto", "auto").labels, truth)


@pytest.mark.parametrize("seed", [44, 84, 118])
def test_an_ellipsoid_does_not_pierce_the_classes_beside_it(seed):
    image, truth = unit_bands("pso_pcm", np.random.default_rng(seed), 5)
    np.testing.assert_array_equal(run(image, "pso_pcm", 3, seed=seed).labels, truth)
