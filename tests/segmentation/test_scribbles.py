import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import napari_pixelclust as pc
from napari_pixelclust.segmentation.corrections import paler_half, revised


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def test_three_strokes_recover_a_class_that_clustering_misses(rare):
    image, truth, strokes = rare
    plain = pc.segment(image).labels
    assert max(dice(plain == label, truth == 7) for label in (1, 2, 3)) < 0.1
    result = pc.segment(image, scribbles=strokes)
    assert min(dice(result.labels == label, truth == label) for label in (1, 2, 7)) > 0.95
    assert result.model.classes.tolist() == [1, 2, 2, 7]  # pink and blue are one class


def test_every_method_obeys_the_strokes(rare, method):
    image, truth, strokes = rare
    result = pc.segment(image, method, scribbles=strokes, features="native")
    np.testing.assert_array_equal(result.labels[strokes > 0], strokes[strokes > 0])
    assert dice(result.labels == 2, truth == 2) > 0.95
    assert (result.labels == 7)[truth == 7].mean() > 0.8


def test_painted_pixels_keep_a_class_that_they_do_not_look_like(rare):
    image, _, strokes = rare
    strokes = strokes.copy()
    strokes[10:12, 10:14] = 7
    result = pc.segment(image, scribbles=strokes, min_region=30)
    assert (result.labels[10:12, 10:14] == 7).all()
    assert result.clusters().groupby("label")["pixels"].sum()[7] == (result.labels == 7).sum()
    assert (result.model.predict(image)[10:12, 10:14] == 1).all()


def test_the_model_labels_by_its_stated_cost(rare):
    image, _, strokes = rare
    model = pc.segment(image, scribbles=strokes).model
    offsets = np.einsum("kij,yxkj->yxki", model.distance.transforms, image[:, :, None] - model.centers)
    expected = model.classes[((offsets**2).sum(axis=3) + model.distance.offsets).argmin(axis=2)]
    np.testing.assert_array_equal(model.predict(image), expected)


def test_a_number_of_clusters_is_shared_among_the_classes(rare):
    image, _, strokes = rare
    assert [len(pc.segment(image, n_clusters=k, scribbles=strokes).centers) for k in (3, 9)] == [3, 9]


def test_memberships_and_uncertainty(rare):
    image, truth, strokes = rare
    image = image.copy()
    image[0, :80] = np.linspace(image[truth == 1].mean(axis=0), image[truth == 7].mean(axis=0), 80)
    result = pc.segment(image, scribbles=strokes)
    maps = result.class_memberships()
    np.testing.assert_allclose(sum(maps.values()), 1, atol=1e-5)
    np.testing.assert_array_equal(
        np.array(list(maps))[np.argmax(list(maps.values()), axis=0)], result.model.predict(image)
    )
    doubt = result.uncertainty()
    assert np.abs(np.flatnonzero(np.diff(result.labels[0, :80])) - doubt[0, :80].argmax()).min() <= 1
    assert doubt[0].max() > 0.9 > 0.3 > np.median(doubt)


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda strokes: strokes[1:], {}, "shape"),
        (lambda strokes: strokes * 1.0, {}, "integers"),
        (lambda strokes: -strokes.astype(int), {}, "from 1"),
        (lambda strokes: strokes * 0, {}, "no stroke"),
        (lambda strokes: np.arange(strokes.size).reshape(strokes.shape) % 99, {}, "at most 64"),
        (lambda strokes: strokes, {"n_clusters": 2}, "3 classes"),
        (lambda strokes: strokes, {"method": "kmeans", "init": np.eye(3)}, "Leave init out"),
    ],
)
def test_refusals(rare, change, options, words):
    with pytest.raises(pc.InputError, match=words):
        pc.segment(rare[0], scribbles=change(rare[2]), **options)


@given(st.integers(0, 999), st.sampled_from([1, 2, 20]), st.sampled_from([(0, 1), (1e9, 1), (0, 1e-20), (5, 0)]))
def test_any_strokes_are_kept_on_any_image(seed, channels, scale):
    rng = np.random.default_rng(seed)
    image = scale[0] + scale[1] * rng.integers(0, 4, (6, 7, channels)).astype(float)
    image[0, 0], mask = np.nan, rng.random((6, 7)) < 0.9
    strokes = rng.choice([0, 0, 0, 1, 3, 300], (6, 7))
    counts = mask & np.isfinite(image).all(axis=2)
    result = pc.segment(image, channel_axis=-1, scribbles=strokes, mask=mask)
    np.testing.assert_array_equal(result.labels[strokes > 0], (strokes * counts)[strokes > 0])
    assert set(np.unique(result.labels[counts])) == set(np.unique(strokes[counts])) - {0}
    assert result.metrics()["mse"] >= 0


@given(
    st.integers(0, 999),
    st.sampled_from(["auto", "fcm", "gustafson_kessel", "hmrf_em"]),
    st.sampled_from([0.05, 0.6, 1]),
)
def test_revised_figures_describe_the_painted_labels(seed, method, share):
    rng = np.random.default_rng(seed)
    image = rng.normal(size=(12, 13, 2)) + rng.integers(0, 3, (12, 13, 1)) * 5
    image[0, 0] = np.nan
    result = pc.segment(image, method, channel_axis=-1, mask=rng.random((12, 13)) < 0.9)
    labels = np.where(rng.random((12, 13)) < share, rng.choice([0, 1, 9], (12, 13), p=[0.1, 0.6, 0.3]), result.labels)
    after = revised(result, labels.astype(np.uint8))
    labels[0, 0] = 0
    sizes = after.clusters().groupby("label")["pixels"].sum()
    assert sizes[sizes > 0].to_dict() == {label: (labels == label).sum() for label in np.unique(labels[labels > 0])}
    clusters = after.cluster_labels()
    errors = (image - after.centers[clusters.astype(int) - 1])[labels > 0]
    assert after.metrics()["mse"] == pytest.approx((errors**2).sum(axis=1).mean())
    if method == "auto" and 9 in labels and 9 not in after.model.classes[:3]:
        np.testing.assert_allclose(after.centers[-1], image[labels == 9].mean(axis=0))


def test_a_merge_and_a_split_carry_over_to_the_next_image():
    image = np.repeat([10, 20, 100, 200], 25).reshape(10, 10).astype(np.uint8)
    result = pc.segment(image)
    labels = np.where(paler_half(result, result.labels == 1), 4, result.labels.clip(max=2)).astype(np.uint8)
    assert revised(result, labels).model.predict(np.array([[11, 19, 90, 250]], np.uint8)).tolist() == [[1, 4, 2, 2]]
    with pytest.raises(pc.InputError, match="all alike"):
        paler_half(result, image == 200)


def test_the_documented_examples_run(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/annotation.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names := {})
    assert (names["result"].labels == pc.synthetic_thin_film(seed=1).classes + 1).mean() > 0.95
