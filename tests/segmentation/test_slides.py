import dask.array
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

import napari_pixelclust as pc
from napari_pixelclust.core import limits
from napari_pixelclust.pixels import chunked


@pytest.fixture(autouse=True)
def small_slides(monkeypatch):
    monkeypatch.setattr(limits, "LARGE_VALUES", 1 << 16)
    monkeypatch.setattr(chunked, "_TILE_VALUES", 1 << 16)


def forms(image):
    rng = np.random.default_rng(0)
    noisy = image + rng.random(image.shape, np.float32)
    holes, hot, sparse = noisy[..., 1].copy(), image[..., 1].astype(np.uint16), np.full_like(image, 240)
    holes[::7, ::5], hot[[3, 200, 390], [499, 128, 7]], sparse[:140, 200:370] = (
        np.nan,
        60000,
        rng.integers(0, 99, (140, 170, 3)),
    )
    return {
        "rgb": (image, {}),
        "grey": (image[..., 1], {}),
        "lab": (image, {"features": "lab"}),
        "float": (noisy, {}),
        "holes": (holes, {}),
        "hot": (hot, {}),
        "sparse": (sparse, {}),
        "alpha": (np.dstack([image, image[..., 0] > 150]).astype(np.uint8), {}),
        "mask": (image, {"mask": image[..., 1] < 200}),
        "channels": (np.moveaxis(np.dstack([noisy, noisy[..., ::-1] ** 0.9]), -1, 0), {"channel_axis": 0}),
        "volume": (image[..., 1].reshape(8, 50, 500), {"n_clusters": "auto"}),
    }


@pytest.fixture(scope="module")
def image(film):
    return film.image[:400, :500]


@pytest.mark.parametrize("form", list(forms(np.zeros((400, 500, 3), np.uint8))))
def test_any_chunking_gives_what_memory_gives(image, form):
    data, options = forms(image)[form]
    whole = pc.segment(data, **options)

    @settings(max_examples=3)
    @given(st.tuples(*[st.integers(70, 300)] * data.ndim))
    def check(chunks):
        lazy = pc.segment(dask.array.from_array(data, chunks), **options)
        assert isinstance(lazy.labels, dask.array.Array)
        np.testing.assert_array_equal(lazy.centers, whole.centers)
        np.testing.assert_array_equal(lazy.labels, whole.labels)
        assert lazy.notes == whole.notes
        names = "mse", "psnr", "inter", "vxb", "structural_content", "dead_centroids"
        assert lazy.metrics(*names) == pytest.approx(whole.metrics(*names))
        assert lazy.clusters()["pixels"].tolist() == np.bincount(whole.labels.ravel())[1:].tolist()

    check()


def test_every_method_gives_what_memory_gives(image, method):
    data = image[:160, :160]
    lazy = pc.segment(dask.array.from_array(data, (160, 50, 3)), method)
    np.testing.assert_array_equal(lazy.labels, pc.segment(data, method).labels)


def test_what_needs_the_whole_image_is_refused_with_the_reason():
    slide = dask.array.zeros((10**5, 10**5), np.uint8, chunks=10**4)
    for options, reason in [({"method": "hmrf_em"}, "hmrf_em looks at neighbours"), ({"smoothing": 1}, "smoothing")]:
        with pytest.raises(pc.InputError, match=reason):
            pc.segment(slide, **options)


@pytest.mark.parametrize(
    "layout",
    [{"tile": (64, 64), "compression": "zlib"}, {"rowsperstrip": 7, "compression": "lzw"}, {"byteorder": ">"}],
)
def test_a_slide_becomes_a_pyramid_of_labels(film, tmp_path, layout):
    data = np.tile(film.image[:101], (1, 5, 1))[:, :4203].astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", data, resolution=(4e4, 4e4), resolutionunit="centimeter", **layout)
    row = pc.run_batch(tmp_path / "a.tif", pc.Recipe(), tmp_path / "out").iloc[0]
    labels, whole = pc.read_image(tmp_path / "out/a.tif.labels.ome.zarr"), pc.segment(data)
    assert (labels.axes, labels.pixel_size) == ("YX", {"Y": 0.25, "X": 0.25})
    for level, step in zip((labels.data, *labels.coarser), (1, 4, 16), strict=True):
        np.testing.assert_array_equal(level, whole.labels[::step, ::step])
    assert row["mse"] == pytest.approx(whole.metrics("mse")["mse"])
    assert np.isnan(row["ssim"])


def test_a_stored_model_labels_a_slide(rare):
    image, _, strokes = rare
    recipe = pc.Recipe.of(result := pc.segment(image, scribbles=strokes))
    labels = recipe.apply(dask.array.from_array(image, 64)).labels
    np.testing.assert_array_equal(labels.compute(), result.model.predict(image))
