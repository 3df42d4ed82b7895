import npe2
import numpy as np
import pytest
import slides
import tifffile
import zarr
from napari.components import ViewerModel
from PIL import Image

import napari_pixelclust as pc


@pytest.fixture(autouse=True)
def plugins():
    npe2.PluginManager.instance().discover()


def opened(path, plugin="napari-pixelclust", **options):
    (layer,) = ViewerModel().open(path, plugin=plugin, **options)
    return layer


@pytest.fixture
def fields(tmp_path, film):
    paths = [tmp_path / f"field{number}.png" for number in (1, 2, 10)]
    for number, path in enumerate(paths):
        Image.fromarray(film.image[50 * number :][:50, :60]).save(path)
    return paths


def test_files_and_folders_stack_as_with_napari_s_reader(fields):
    expected = opened(fields, "napari", stack=True)
    for layer in (opened(fields, stack=True), opened(fields[0].parent)):
        np.testing.assert_array_equal(layer.data, expected.data)
        assert (layer.rgb, layer.ndim) == (True, 3)
    np.testing.assert_array_equal(opened(fields[:1], stack=True).data, expected.data[0])


def test_a_file_that_does_not_fit_a_stack_is_named(fields):
    Image.new("RGB", (9, 9)).save(fields[2])
    with pytest.raises(pc.InputError, match=r"field10\.png differs"):
        np.asarray(opened(fields, stack=True).data)


def test_what_is_not_ours_goes_to_napari_s_reader(tmp_path, rng):
    data = rng.random((2, 40, 50))
    zarr.save_array(tmp_path / "plain.zarr", data)
    (tmp_path / "arrays").mkdir()
    for number, plane in enumerate(data):
        np.save(tmp_path / f"arrays/{number}.npy", plane)
    for name in ("plain.zarr", "arrays"):
        np.testing.assert_array_equal(opened(tmp_path / name).data, data)


def test_labels_lie_on_their_image(tmp_path, film):
    slides.leica(tmp_path / "a.scn", film.image[:96, :128])
    stack = film.image[:48, :64].reshape(3, 2, 32, 48)
    tifffile.imwrite(tmp_path / "b.ome.tif", stack, photometric="minisblack", metadata={"axes": "ZTYX"})
    pc.run_batch(tmp_path, pc.Recipe(), tmp_path / "out", metrics=False)
    for name, extent in (("a.scn", [[125, 175], [148.75, 206.75]]), ("b.ome.tif", [[0] * 4, [1, 2, 31, 47]])):
        for path in (tmp_path / name, tmp_path / f"out/{name}.labels.tif"):
            np.testing.assert_allclose(opened(path).extent.world, extent)
