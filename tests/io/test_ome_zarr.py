import dask.array
import numpy as np
import pytest
import yaozarrs
import zarr

import napari_pixelclust as pc
from napari_pixelclust.core.image_file import Placement
from napari_pixelclust.io.label_pyramid import write_pyramid
from napari_pixelclust.io.outputs import write_labels


def write(path, data, axes, steps, version="0.5", **more):
    image = {"multiscales": [{"axes": axes, "datasets": [{"path": "s0", "coordinateTransformations": steps}], **more}]}
    attributes, form = (image, 2) if version == "0.4" else ({"ome": image | {"version": version}}, 3)
    (group := zarr.create_group(path, attributes=attributes, zarr_format=form)).create_array("s0", data=data)
    return group


def space(unit):
    return [{"name": name, "type": "space"} | ({"unit": unit} if unit else {}) for name in "yx"]


def step(kind, *values):
    return {"type": kind, kind: values}


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_channels_and_pixel_size(tmp_path, rgb, read, version):
    planes, axes = np.moveaxis(rgb, -1, 0).copy(), [{"name": "c", "type": "channel"}, *space("nanometer")]
    write(tmp_path / "a.zarr", planes, axes, [step("scale", 1, 500, 250)], version)
    np.testing.assert_equal(read(tmp_path / "a.zarr"), ("CYX", planes, {"Y": 0.5, "X": 0.25}))


@pytest.mark.parametrize(("unit", "factor", "kept"), [("millimeter", 1000, "micrometer"), (None, 1, None)])
def test_transformations_apply_in_order(tmp_path, unit, factor, kept):
    axes = [{"name": "t", "type": "time", "unit": "minute"}, *space(unit)]
    own = [step("scale", 1, 2, 3), {"type": "translation", "path": "shift"}]
    shared = [{"type": "identity"}, step("scale", 5, 10, 10), step("translation", 1, 1, -1)]
    group = write(tmp_path / "a.zarr", np.ones((2, 4, 4)), axes, own, coordinateTransformations=shared)
    group.create_array("shift", data=np.array([0, 7, 8]))
    file = pc.read_image(tmp_path / "a.zarr")
    expected = [(5, 1, "minute"), (20 * factor, 71 * factor, kept), (30 * factor, 79 * factor, kept)]
    assert [file.placement(axis) for axis in "TYX"] == expected

    write_labels(np.ones((2, 4, 4), np.uint8), tmp_path / "a.tif", "TYX", file)
    assert [pc.read_image(tmp_path / "a.tif").placement(axis) for axis in "TYX"] == expected


@pytest.mark.parametrize(("bad", "cause"), [(step("affine", 1, 2), "unknown type"), (step("scale", 2), "for 2 axes")])
def test_a_transformation_is_never_passed_over(tmp_path, bad, cause):
    write(tmp_path / "a.zarr", np.ones((4, 4)), space(None), [bad])
    with pytest.raises(pc.InputError, match=cause):
        pc.read_image(tmp_path / "a.zarr")


@pytest.mark.parametrize(
    ("axes", "order"),
    [("YX", [0, 1]), ("ZTYX", [1, 0, 2, 3]), ("IIYX", [0, 1, 2, 3]), ("ZITYX", [2, 1, 0, 3, 4]), ("IIIYX", range(5))],
)
def test_written_labels_pass_a_validator(tmp_path, rng, axes, order):
    labels = rng.integers(0, 9, (*(2, 3, 4)[: len(axes) - 2], 9, 4200), np.uint8)
    placements = {"X": Placement(0.5, 30, "micrometer"), "T": Placement(2, 0, "second")}
    image = pc.ImageFile(labels, axes, {"Y": 0.25, "X": 0.5}, placements=placements)
    like = dask.array.from_array(labels, (*(1, 2, 2)[: len(axes) - 2], 8, 2048))
    write_pyramid(path := tmp_path / "a.ome.zarr", like, lambda tile: (labels[tile.where], None), axes, image)
    yaozarrs.validate_zarr_store(path)
    file = pc.read_image(path)
    np.testing.assert_array_equal(file.data, labels.transpose(order))
    np.testing.assert_array_equal(zarr.open(path / "2"), labels.transpose(order)[..., ::16, ::16])
    assert (file.placement("X"), file.pixel_size) == (placements["X"], image.pixel_size)
    assert "T" not in axes or file.placement("T") == placements["T"]
