import cv2
import dask.array
import numpy as np
import pytest
import slides
import tifffile

import napari_pixelclust as pc
from napari_pixelclust.core import limits
from napari_pixelclust.smears.imaging.focal_planes import as_one_plane


def tilted(image, count=3):
    """Each plane is sharp in one band of columns. All have the same amount of noise."""
    bands = np.arange(image.shape[1])[:, None] * count // image.shape[1]
    blurred = cv2.GaussianBlur(image, (0, 0), 5) + np.random.default_rng(0).normal(0, 1.5, image.shape)
    return np.stack([np.where(bands == n, image, blurred.round().clip(0, 255).astype(np.uint8)) for n in range(count)])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_fusing_gives_back_the_sharp_picture(film, dtype):
    stack, unit = tilted(film.image), {np.uint8: 1, np.uint16: 257, np.float32: 1 / 255}[dtype]
    fused = as_one_plane(stack.astype(dtype) * unit).data
    errors = [np.abs(one - film.image.astype(float))[film.classes > 0].mean() for one in (fused / unit, *stack)]
    assert fused.dtype == dtype
    assert errors[0] < 0.03 * min(errors[1:])


def test_a_lazy_stack_is_fused_alike_in_any_window(film):
    stack = tilted(film.image[:300, :400])
    lazy = as_one_plane(pc.ImageFile(dask.array.from_array(stack, (1, 100, 100, 3)), "ZYXS")).data
    for window in (np.s_[:, :], np.s_[57:190, 120:281]):
        np.testing.assert_array_equal(lazy[window], as_one_plane(stack).data[window])


@pytest.mark.parametrize("axes", ["ZYXS", "CZYX", "ZCYX", "TCZYX", "XYZC"])
def test_any_order_of_axes(film, axes):
    stack = tilted(film.image[:200, :300], 4)
    data = stack[None].transpose(["TZYXS".index(axis) for axis in ("T" + axes.removeprefix("T")).replace("C", "S")])
    file = pc.ImageFile(data if "T" in axes else data[0], axes, {"Z": 1, "Y": 0.5, "X": 0.25})
    np.testing.assert_array_equal(as_one_plane(file).data, as_one_plane(stack).data)
    one = as_one_plane(file, 2)
    np.testing.assert_equal((one.data, one.axes, one.pixel_size), (stack[2], "YXS", {"Y": 0.5, "X": 0.25}))


def test_different_fields_and_times_are_not_fused(film):
    fields = np.stack([film.image[:300, :400], film.image[400:700, 500:900]])
    for image in (fields, pc.ImageFile(fields, "ZYXS"), pc.ImageFile(fields[[0, 0]], "TYXS")):
        with pytest.raises(pc.InputError, match="choose one with plane"):
            as_one_plane(image)
        assert as_one_plane(image, 1).data.shape == (300, 400, 3)
    for image, plane in ((fields, 2), (fields[0], 1)):
        with pytest.raises(pc.InputError, match=f"plane is {plane}"):
            as_one_plane(image, plane)


@pytest.mark.parametrize(("task", "sample"), [("malaria", "film"), ("cervical", "pap")])
def test_an_analysis_finds_the_cells_of_every_plane(request, task, sample):
    image, recipe = request.getfixturevalue(sample).image, pc.Recipe(task)
    fused, sharp = recipe.apply(tilted(image)), recipe.apply(image)
    assert len(fused.table) == pytest.approx(len(sharp.table), abs=1)
    assert (fused.classes == sharp.classes).mean() > 0.98
    assert "focal_planes" in [note.code for note in fused.notes]
    chosen = recipe.apply(np.stack([image // 2, image]), plane=1)
    np.testing.assert_array_equal(chosen.classes, sharp.classes)


@pytest.mark.parametrize(("is_slide", "plane"), [(False, None), (True, None), (False, 1)])
def test_a_batch_of_a_scan_with_focal_planes(tmp_path, film, monkeypatch, is_slide, plane):
    stack = tilted(film.image) if plane is None else [film.image // 2, film.image]
    for one in stack:
        tifffile.imwrite(tmp_path / "a.svs", one, tile=(256, 256), append=True, **slides.APERIO)
    expected = pc.analyze_malaria(film.image).summary["red_cells"]
    monkeypatch.setattr(limits, "LARGE_VALUES", 1 if is_slide else limits.LARGE_VALUES)
    row = pc.run_batch(tmp_path / "a.svs", pc.Recipe("malaria", {"plane": plane}), tmp_path / "out").iloc[0]
    assert row.get("red_cells") == pytest.approx(expected, abs=2), row["reason"]
    assert row["notes"].count("planes") == 1


@pytest.mark.parametrize("task", ["malaria", "cervical"])
def test_a_wholly_transparent_image_is_named(film, task):
    with pytest.raises(pc.InputError, match="wholly transparent"):
        pc.Recipe(task).apply(np.dstack([film.image, np.zeros_like(film.image[..., 0])]))
