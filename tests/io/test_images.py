import re

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageOps

import napari_pixelclust as pc


@pytest.mark.parametrize("name", ["a.png", "a.bmp", "é b.TIF"])
@pytest.mark.parametrize("mode", ["RGB", "L", "P"])
def test_lossless_files(tmp_path, rgb, name, mode):
    picture = Image.fromarray(rgb).convert(mode)
    picture.save(tmp_path / name)
    file = pc.read_image(tmp_path / name)
    assert file.axes == ("YX" if mode == "L" else "YXS")
    np.testing.assert_array_equal(file.data, picture.convert("L" if mode == "L" else "RGB"))


def test_sixteen_bits_stay(tmp_path, rgb):
    deep = rgb.astype(np.uint16) * 251
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(deep))
    np.testing.assert_array_equal(pc.read_image(tmp_path / "a.png").data, deep)


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
def test_a_jpeg_is_upright_rgb(tmp_path, rgb, mode):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(rgb).convert(mode).save(tmp_path / "a.jpg", quality=98, exif=exif)
    assert np.abs(pc.read_image(tmp_path / "a.jpg").data - np.rot90(rgb, -1).astype(int)).mean() < 3


def test_tiff_layouts(tmp_path, rgb):
    def stored(data, **options):
        tifffile.imwrite(tmp_path / "a.tif", data, **options)
        file = pc.read_image(tmp_path / "a.tif")
        return file.axes, file.data

    planes, four = np.moveaxis(rgb, -1, 0), np.dstack([rgb, rgb[..., 0]])
    np.testing.assert_equal(stored(planes, photometric="rgb", planarconfig="separate"), ("YXS", rgb))
    np.testing.assert_equal(stored(planes, photometric="minisblack"), ("IYX", planes))
    np.testing.assert_equal(stored(planes, imagej=True, metadata={"axes": "CYX"}), ("CYX", planes))
    np.testing.assert_equal(stored(planes[0], photometric="miniswhite"), ("YX", 255 - planes[0]))
    assert stored(four, photometric="rgb", extrasamples=["unassalpha"])[0] == "YXS"
    assert stored(four, photometric="minisblack", planarconfig="contig")[0] == "YXC"


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif", "a.bmp", "a.webp", "a.txt"])
@pytest.mark.parametrize("damage", ["missing", "empty", "cut"])
def test_a_bad_file_is_named(tmp_path, rgb, name, damage):
    path = tmp_path / name
    if damage != "missing":
        Image.fromarray(rgb).save(path, format="png" if name == "a.txt" else None)
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 if damage == "cut" else 0])
    with pytest.raises(pc.InputError, match=f"Cannot read .*{name}"):
        pc.read_image(path)


def test_planes_written_one_by_one_are_a_stack(tmp_path, rgb):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        for plane in np.moveaxis(rgb, -1, 0):
            writer.write(plane)
    np.testing.assert_array_equal(pc.read_image(tmp_path / "a.tif").data, np.moveaxis(rgb, -1, 0))


def test_ycbcr_is_not_taken_for_rgb(tmp_path, rgb):
    Image.fromarray(rgb).convert("YCbCr").save(tmp_path / "a.tif")
    with pytest.raises(pc.InputError, match="YCbCr"):
        pc.read_image(tmp_path / "a.tif")


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_phone_s_picture_is_turned_once(tmp_path, rgb, orientation):
    picture = Image.fromarray(rgb)
    picture.getexif()[274] = orientation
    picture.save(tmp_path / "a.webp", lossless=True, exif=picture.getexif())
    heif = pillow_heif.from_bytes("RGB", picture.size, picture.tobytes())
    heif.save(tmp_path / "a.HEIC", quality=-1, chroma=444, exif=picture.getexif().tobytes())
    expected = np.array(ImageOps.exif_transpose(picture))
    np.testing.assert_array_equal(pc.read_image(tmp_path / "a.webp").data, expected)
    np.testing.assert_allclose(pc.read_image(tmp_path / "a.HEIC").data, expected, atol=2)


@pytest.mark.parametrize("name", ["a.png", "a.webp"])
def test_an_animation_is_a_stack(tmp_path, rgb, name):
    first, *others = map(Image.fromarray, frames := [rgb, rgb[::-1], 255 - rgb])
    first.save(tmp_path / name, save_all=True, append_images=others, lossless=True)
    file = pc.read_image(tmp_path / name)
    np.testing.assert_equal((file.axes, file.data[..., :3]), ("IYXS", np.stack(frames)))


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"optimize": True, "restart_marker_rows": 1}], ids=str)
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_a_jpeg_may_lack_its_end_marker_but_no_pixels(tmp_path, rgb, mode, options):
    Image.fromarray(rgb[:72]).convert(mode).save(path := tmp_path / "a.jpg", quality=95, **options)
    whole, content = pc.read_image(path).data, path.read_bytes()
    for start in (content[:-1], content[:-2]):
        path.write_bytes(start)
        np.testing.assert_array_equal(pc.read_image(path).data, whole)
    between_scans = [content[: content.rindex(marker)] for marker in (b"\xff\xda", b"\xff\xc4")]
    between_scans += [content[: found.start()] for found in re.finditer(rb"\xff[\xd0-\xd7]", content)]
    for start in (*(content[:-n] for n in range(4, len(content), 53)), *between_scans, content[:900] + bytes(9000)):
        path.write_bytes(start)
        with pytest.raises(pc.InputError):
            pc.read_image(path)
