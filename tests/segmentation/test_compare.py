import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score, f1_score, jaccard_score

import napari_pixelclust as pc
from napari_pixelclust.metrics.agreement import Truth
from napari_pixelclust.pixels import scene
from napari_pixelclust.segmentation.comparison.trials import cluster_counts


@pytest.fixture
def image(pap):
    return pap.image[::6, ::6]


def test_the_ten_of_the_thesis_share_one_summary(image, monkeypatch):
    calls, summarise = [], scene.summarise
    monkeypatch.setattr(scene, "summarise", lambda *given, **more: calls.append(1) or summarise(*given, **more))
    table = pc.compare(image)
    assert " ".join(table["method"]) == "kmeans fcm mkm amkm afmkm afkm okm emkm1 emkm2 orfcm"
    assert len(calls) == 1


def test_each_row_is_what_segment_gives(image):
    table = pc.compare(image, ["mkm", "two_phase", "mean_shift", "pappas"], [2, 4], init="random", refine=False, seed=3)
    assert table["method"].tolist() == ["mkm", "two_phase", "pappas"] * 2 + ["mean_shift"]
    for row in table.to_dict("records"):
        options = {"mkm": {"init": "random", "refine": False}, "mean_shift": {}}.get(row["method"], {"init": "random"})
        expected = pc.segment(image, row["method"], row["n_clusters"], features="native", seed=3, **options).metrics()
        del expected["seconds"]
        assert {name: row[name] for name in expected} == expected


def test_the_best_are_marked_among_their_like(image):
    table = pc.compare(image, ["auto", "kmedians", "fcm", "lp_fcm"], [3, 5])
    for _, rows in table.groupby("n_clusters"):

        def marked(name, rows=rows):
            return [index for index, best in rows["best"].items() if name in best.split()]

        assert marked("mse") == marked("psnr") == [rows["mse"].idxmin()]
        assert marked("structural_content") == [(rows["structural_content"] - 1).abs().idxmin()]
        assert marked("vxb") == sorted(rows.groupby("vxb_kind")["vxb"].idxmin())
        assert marked("dead_centroids") == list(rows.index)


def test_several_images_are_averaged(pap, film):
    images, truths = (
        [part[::6, ::6] for part in parts] for parts in ((pap.image, film.image), (pap.classes, film.classes))
    )
    first, second = (
        pc.compare(image, ["auto", "fcm"], truth=truth) for image, truth in zip(images, truths, strict=True)
    )
    mean = pc.compare(images, ["auto", "fcm"], truth=truths)
    columns = ["mse", "q", "ari", "dice_1"]
    pd.testing.assert_frame_equal(mean[columns], (first[columns] + second[columns]) / 2)
    assert mean["dice_3"].tolist() == second["dice_3"].tolist()  # only the film has that class
    assert (mean["images"].tolist(), mean["n_clusters"].tolist()) == ([2, 2], [3, 3])


@given(st.integers(0, 999), st.integers(1, 4), st.integers(1, 4))
def test_agreement_is_scikit_learns_under_the_best_matching(seed, n_classes, n_clusters):
    rng = np.random.default_rng(seed)
    truth, labels = 5 * rng.integers(n_classes, size=200), rng.integers(n_clusters + 1, size=200)
    scores = Truth.of(truth, (200,)).scores(labels)
    truth, labels, classes = truth[labels > 0], labels[labels > 0], 5 * np.arange(n_classes)
    dice = np.array([[f1_score(truth == c, labels == j) for j in range(1, 5)] for c in classes])
    best = max(itertools.permutations(range(4), n_classes), key=lambda pick: dice[range(n_classes), pick].sum())
    assert scores["ari"] == pytest.approx(adjusted_rand_score(truth, labels), abs=1e-12)
    for c, j, row in zip(classes, best, dice, strict=True):
        assert (scores[f"dice_{c}"], scores[f"iou_{c}"]) == pytest.approx(
            (row[j], jaccard_score(truth == c, labels == j + 1))
        )


def test_a_truth_in_colours(pap, image):
    truth = pap.classes[::6, ::6]
    plain, colored = (
        pc.compare(image, ["auto"], truth=form) for form in (truth, 255 * np.eye(3, dtype=np.uint8)[truth])
    )
    assert colored["dice_#0000ff"][0] == plain["dice_2"][0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["kmens"]}, "Did you mean 'kmeans'"),
        ({"methods": []}, "at least one method"),
        ({"methods": ["kmeans"], "m": 2}, "Unknown option"),
        ({"n_clusters": [3, 0]}, "n_clusters must be"),
        ({"truth": np.eye(3)}, "has shape"),
        ({"truth": np.eye(4) / 2}, "whole numbers"),
        ({"truth": [np.eye(4)] * 2}, "one for each"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(pc.InputError, match=message):
        pc.compare(np.eye(4), **options)


def test_numbers_of_clusters_in_words():
    assert cluster_counts("2, 4 - 6 9,auto") == [2, 4, 5, 6, 9, "auto"]
    for text in ("3.5", "6-3", "0", "-2", "2-9999", "three"):
        with pytest.raises(pc.InputError, match="3-6"):
            cluster_counts(text)
