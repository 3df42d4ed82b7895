import struct
import zlib

import dask.array
import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image, ImageOps

import napari_pixelclust as pc
from napari_pixelclust.core import limits
from napari_pixelclust.io.readers.tiff_levels import open_level


@pytest.fixture
def rgb(film):
    return film.image[:96, :128].copy()


@pytest.fixture(params=["in memory", "lazy"])
def read(request, monkeypatch):
    if request.param == "lazy":
        monkeypatch.setattr(limits, "LARGE_VALUES", 1)

    def checked(path):
        file = pc.read_image(path)
        assert isinstance(file.data, dask.array.Array) == (request.param == "lazy")
        return file.axes, np.asarray(file.data), file.pixel_size

    return checked


@pytest.mark.parametrize(
    ("described", "size"),
    [
        ({"resolution": (72, 72), "resolutionunit": "inch"}, None),
        ({"resolution": (300, 300), "imagej": True, "metadata": {"unit": "inch"}}, None),
        ({"resolution": (2, 2), "imagej": True, "metadata": {"unit": "pixel"}}, None),
        ({"resolution": (2e4, 4e4), "resolutionunit": "centimeter"}, {"Y": 0.25, "X": 0.5}),
        ({"resolution": (0.5, 0.5), "imagej": True, "metadata": {"unit": "\\u00B5m"}}, {"Y": 2, "X": 2}),
        (
            {"ome": True, "metadata": {"PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 2}},
            {"Y": 2, "X": 0.25},
        ),
        (
            {"description": "Aperio Image Library\n128x96|MPP = 0.499", "metadata": None, "tile": (32, 32)},
            {"Y": 0.499, "X": 0.499},
        ),
    ],
)
def test_pixel_sizes(tmp_path, rgb, read, described, size):
    tifffile.imwrite(tmp_path / "a.tif", rgb, **described)
    np.testing.assert_equal(read(tmp_path / "a.tif"), ("YXS", rgb, size))


@pytest.mark.parametrize("mode", ["P", "CMYK"])
def test_palettes_and_inks_become_rgb(tmp_path, rgb, read, mode):
    picture = Image.fromarray(rgb).convert(mode)
    picture.save(tmp_path / "a.tif", compression="tiff_lzw")
    np.testing.assert_equal(read(tmp_path / "a.tif"), ("YXS", np.array(picture.convert("RGB")), None))


def test_planar_colour_and_hyperstacks(tmp_path, rgb, read):
    planes = np.moveaxis(rgb, -1, 0)
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate", compression="zlib")
    np.testing.assert_equal(read(tmp_path / "a.tif"), ("YXS", rgb, None))
    stack, metadata = planes.reshape(2, 3, 2, 32, 96), {"axes": "TZCYX", "unit": "micron", "spacing": 3}
    tifffile.imwrite(tmp_path / "b.tif", stack, imagej=True, resolution=(2, 2), metadata=metadata)
    np.testing.assert_equal(read(tmp_path / "b.tif"), ("TZCYX", stack, {"Z": 3, "Y": 0.5, "X": 0.5}))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_orientation(tmp_path, rgb, name, orientation):
    picture = Image.fromarray(rgb)
    picture.getexif()[274] = orientation
    picture.save(tmp_path / name, exif=picture.getexif())
    np.testing.assert_array_equal(pc.read_image(tmp_path / name).data, ImageOps.exif_transpose(picture))


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_ome_zarr(tmp_path, rgb, read, version):
    axes = [{"name": "c", "type": "channel"}, *({"name": name, "type": "space", "unit": "nanometer"} for name in "yx")]
    steps = [{"type": "scale", "scale": [1, 500, 250]}]
    image = {"multiscales": [{"axes": axes, "datasets": [{"path": "s0", "coordinateTransformations": steps}]}]}
    attributes, form = (image, 2) if version == "0.4" else ({"ome": image | {"version": version}}, 3)
    planes = np.moveaxis(rgb, -1, 0).copy()
    zarr.create_group(tmp_path / "a.zarr", attributes=attributes, zarr_format=form).create_array("s0", data=planes)
    np.testing.assert_equal(read(tmp_path / "a.zarr"), ("CYX", planes, {"Y": 0.5, "X": 0.25}))


def test_other_scanners_go_through_openslide(tmp_path, rgb, read):
    tifffile.imwrite(tmp_path / "a.bif", rgb, tile=(32, 32), compression="zlib")  # OpenSlide goes by content
    np.testing.assert_equal(read(tmp_path / "a.bif")[:2], ("YXS", np.dstack([rgb, np.full(rgb.shape[:2], 255)])))


def test_limits_are_checked_in_the_header(tmp_path, rgb):
    Image.fromarray(rgb).save(tmp_path / "a.png")
    content = bytearray((tmp_path / "a.png").read_bytes())
    content[16:24] = struct.pack(">II", 10**5, 10**5)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    tifffile.imwrite(tmp_path / "a.tif", rgb, compression="zlib", metadata=None)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            file.pages[0].tags[tag].overwrite(60000)
    for name in ("a.png", "a.tif"):
        with pytest.raises(pc.InputError, match="at once, and the limit"):
            pc.read_image(tmp_path / name)
    with pytest.raises(pc.InputError, match="5,000 channels"):
        pc.segment(np.zeros((2, 2, 5000)), channel_axis=-1)


def test_tiles_that_were_never_written_are_black(tmp_path, rng):
    image = rng.integers(1, 256, (70, 100, 3), np.uint8)
    image[32:64, 32:64] = image[64:, 96:] = 0
    tiles = (image[y : y + 32, x : x + 32] for y in range(0, 70, 32) for x in range(0, 100, 32))
    layout = {"shape": image.shape, "dtype": image.dtype, "tile": (32, 32), "compression": "zlib"}
    tifffile.imwrite(path := tmp_path / "gaps.tif", (tile if tile.any() else None for tile in tiles), **layout)
    level = open_level(path, (0, 0))
    for window in (np.s_[:, :], np.s_[5:69, 31:97], np.s_[40:50, 60:70]):
        np.testing.assert_array_equal(level[window], image[window])
