import contextlib
import re
import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import napari_pixelclust as pc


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


@pytest.mark.parametrize("layout", ["rgb", "planar", "grey", "focal planes"])
def test_tiles_that_were_never_written_are_transparent(tmp_path, rng, read, layout):
    shown = rng.integers(1, 256, (70, 100, 4), np.uint8) | np.uint8([0, 0, 0, 255])
    shown[32:64, 32:64] = shown[64:, 96:] = 0
    rgb = shown[..., :3]
    planes, expected, options = {
        "rgb": ([rgb], shown, {"shape": rgb.shape}),
        "planar": (rgb.transpose(2, 0, 1), shown, {"shape": (3, 70, 100), "planarconfig": 2, "photometric": "rgb"}),
        "grey": ([rgb[..., 0]], shown[..., [0, 3]], {"shape": (70, 100)}),
        "focal planes": ([rgb] * 2, np.stack([shown] * 2), {"shape": (2, *rgb.shape), "metadata": {"axes": "ZYXS"}}),
    }[layout]
    tiles = (one[y : y + 32, x : x + 32] for one in planes for y in range(0, 70, 32) for x in range(0, 100, 32))
    tiles = (tile if tile.any() else None for tile in tiles)
    tifffile.imwrite(path := tmp_path / "a.tif", tiles, dtype="u1", tile=(32, 32), compression="zlib", **options)
    np.testing.assert_array_equal(read(path)[1], expected)
    for window in (np.s_[..., 5:69, 31:97, :], np.s_[..., 40, ::-3, 1], np.s_[..., 9:9, :, :]):
        np.testing.assert_array_equal(pc.read_image(path).data[window], expected[window])


@pytest.mark.parametrize("extra", [1, 2])
@pytest.mark.parametrize("planar", [False, True])
def test_rgb_with_undeclared_samples_is_rgb(tmp_path, rgb, read, extra, planar):
    data = np.dstack([rgb, np.zeros_like(rgb[..., :extra])])
    options = {"photometric": "rgb", "extrasamples": [0] * extra, "planarconfig": 1 + planar}
    tifffile.imwrite(tmp_path / "a.tif", np.moveaxis(data, -1, 0) if planar else data, **options)
    np.testing.assert_equal(read(tmp_path / "a.tif"), ("YXS", rgb, None))
    assert [note.code for note in pc.read_image(tmp_path / "a.tif").notes] == ["samples_not_read"]


@pytest.mark.parametrize("described", [{"metadata": None}, {}, {"ome": True}], ids=["plain", "shaped", "OME"])
@pytest.mark.parametrize("is_marked", [False, True])
def test_the_image_is_the_largest_series(tmp_path, rgb, read, described, is_marked):
    with tifffile.TiffWriter(tmp_path / "a.tif", ome=described.get("ome")) as writer:
        for image, size in ((rgb[::7, ::7], 3.5), (rgb, 0.5), (rgb[:20, :90], 9)):
            stated = described.get("metadata", {"PhysicalSizeX": size, "PhysicalSizeY": size})
            marks = {"subfiletype": 1} if is_marked and image is not rgb else {}
            writer.write(image, resolution=(1e4 / size,) * 2, resolutionunit="centimeter", metadata=stated, **marks)
    np.testing.assert_equal(read(tmp_path / "a.tif"), ("YXS", rgb, {"Y": 0.5, "X": 0.5}))
    assert [note.code for note in pc.read_image(tmp_path / "a.tif").notes] == ["images_not_read"] * (not is_marked)


def test_the_image_may_lie_below_its_thumbnail(tmp_path, rgb, read):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        writer.write(rgb[::4, ::4], subifds=1, subfiletype=1, metadata=None)
        writer.write(rgb, metadata=None)
    np.testing.assert_equal(read(tmp_path / "a.tif"), ("YXS", rgb, None))


@pytest.mark.parametrize("packing", [{}, {"compression": "zlib"}, {"tile": (16, 16)}], ids=str)
@pytest.mark.parametrize("kind", [{"imagej": True}, {"ome": True}, {}, {"metadata": None}, {"bigtiff": True}], ids=str)
def test_a_stack_that_is_cut_anywhere_is_whole_or_refused(tmp_path, rng, read, kind, packing):
    stack, path = rng.integers(0, 255, (6, 20, 24), np.uint8), tmp_path / "a.tif"
    tifffile.imwrite(path, stack, **{"metadata": {"axes": "ZYX"}} | kind | packing)
    whole, content = read(path), path.read_bytes()
    np.testing.assert_array_equal(whole[1], stack)
    for length in range(3, len(content), 97):
        path.write_bytes(content[:length])
        with contextlib.suppress(pc.InputError):
            np.testing.assert_equal(read(path), whole, err_msg=f"{length} bytes")


def test_a_stack_whose_writer_stopped_or_whose_other_file_is_missing(tmp_path, rgb, read):
    for description in ("ImageJ=1.54\nimages=5\nslices=5", '{"shape": [5, 96, 128]}'):
        tifffile.imwrite(tmp_path / "a.tif", rgb[..., 0], description=description, metadata=None)
        with pytest.raises(pc.InputError, match="cut short"):
            read(tmp_path / "a.tif")
    ome = tifffile.OmeXml()
    ome.addimage("u1", (2, 96, 128), (2, 1, 1, 96, 128, 1), axes="ZYX")
    parts = '<TiffData PlaneCount="1"/><TiffData FirstZ="1"><UUID FileName="c.tif">urn:uuid:2</UUID></TiffData>'
    text = re.sub("<TiffData[^>]*/>", parts, ome.tostring())
    tifffile.imwrite(tmp_path / "b.tif", rgb[..., 0], description=text, metadata=None)
    with pytest.raises(pc.InputError, match="missing"):
        read(tmp_path / "b.tif")


def test_each_file_of_an_ome_set_gives_its_own_image(tmp_path, rgb, read):
    ome = tifffile.OmeXml()
    for _ in range(2):
        ome.addimage("u1", (96, 128), (1, 1, 1, 96, 128, 1), axes="YX")
    places = iter(f'<TiffData><UUID FileName="{n}.tif">urn:uuid:{n}</UUID></TiffData>' for n in range(2))
    text = re.sub("<TiffData[^>]*/>", lambda _: next(places), ome.tostring())
    for n in range(2):
        own = re.sub(' UUID="[^"]*"', f' UUID="urn:uuid:{n}"', text)
        tifffile.imwrite(tmp_path / f"{n}.tif", rgb[..., n], description=own, metadata=None)
    for n in range(2):
        np.testing.assert_array_equal(read(tmp_path / f"{n}.tif")[1], rgb[..., n])
