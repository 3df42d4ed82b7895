from functools import partial

import numpy as np
import openslide
import pytest
import slides
import tifffile
from PIL import Image

import napari_pixelclust as pc
from napari_pixelclust.core import limits
from napari_pixelclust.io.companions import files_of, without_companions


def ycbcr(path, rgb):
    stored = np.array(Image.fromarray(rgb).convert("YCbCr"))
    tifffile.imwrite(path, stored, tile=(32, 32), photometric="ycbcr", subsampling=(1, 1))


def premultiplied(path, rgb):
    tifffile.imwrite(path, np.dstack([rgb // 2, np.full_like(rgb[..., 0], 128)]), tile=(32, 32), extrasamples=[1])


@pytest.mark.parametrize(
    ("name", "vendor", "write"),
    [
        ("a.svs", "aperio", slides.aperio_jpeg),
        ("a.svs", "aperio", slides.aperio_jpeg_2000),
        ("a.tif", "aperio", slides.aperio_jpeg_2000),
        ("a.svs", "aperio", partial(slides.aperio_jpeg_2000, compression=33005)),
        ("a.svs", "aperio", partial(slides.with_a_gap, **slides.APERIO)),
        ("a.tiff", "philips", slides.philips),
        ("a.tif", "trestle", slides.trestle),
        ("a.scn", "leica", slides.leica),
        ("a.tif", "leica", slides.leica),
        ("a.dcm", "dicom", slides.dicom),
        ("a.tif", "generic-tiff", slides.with_a_gap),
        ("a.bif", "generic-tiff", slides.with_a_gap),
        ("a.tif", "generic-tiff", ycbcr),
        ("a.tif", "generic-tiff", premultiplied),
    ],
)
def test_a_slide_is_what_openslide_shows(tmp_path, rgb, read, name, vendor, write):
    write(tmp_path / name, rgb)
    axes, data, size = read(tmp_path / name)
    with openslide.OpenSlide(tmp_path / name) as slide:
        stated = dict(slide.properties)
        usual = {"x": 0, "y": 0, "width": slide.dimensions[0], "height": slide.dimensions[1]}
        box = [int(stated.get(f"openslide.bounds-{key}", value)) for key, value in usual.items()]
        shown = np.array(slide.read_region(box[:2], 0, box[2:]))
    assert (stated["openslide.vendor"], axes) == (vendor, "YXS")
    np.testing.assert_allclose(np.array(Image.fromarray(data).convert("RGBA")), shown, atol=1)
    if vendor != "generic-tiff":  # there OpenSlide takes 72 dpi for a calibration
        assert (size or {}).get("X", 0) == float(stated.get("openslide.mpp-x", 0))


def test_ycbcr_in_jpeg_2000_gets_its_colours_back(tmp_path, rgb):
    slides.aperio_jpeg_2000(tmp_path / "a.svs", rgb)
    np.testing.assert_allclose(pc.read_image(tmp_path / "a.svs").data[..., :3], rgb, atol=3)


def test_a_slide_is_cut_to_its_bounds_and_keeps_its_place(tmp_path, rgb):
    slides.leica(tmp_path / "a.scn", rgb)
    file = pc.read_image(tmp_path / "a.scn")
    np.testing.assert_array_equal(file.data[..., :3], rgb)
    assert [file.placement(axis) for axis in "YX"] == [(0.25, 125, "micrometer"), (0.25, 175, "micrometer")]


@pytest.mark.parametrize("has_thumbnail", [True, False])
@pytest.mark.parametrize("coarse_planes", [1, 3])
def test_aperio_s_focal_planes(tmp_path, rgb, monkeypatch, has_thumbnail, coarse_planes):
    monkeypatch.setattr(limits, "LARGE_VALUES", 1)
    planes = np.stack([rgb, rgb // 2, rgb // 3])
    with tifffile.TiffWriter(tmp_path / "a.svs") as writer:
        for number, plane in enumerate([*planes, *planes[:coarse_planes, ::4, ::4], *planes[:coarse_planes, ::8, ::8]]):
            writer.write(plane, tile=(16, 16), **slides.APERIO)
            if number == 0 and has_thumbnail:
                writer.write(rgb[::2, ::2], **slides.APERIO)
    file = pc.read_image(tmp_path / "a.svs")
    np.testing.assert_equal((file.axes, np.array(file.data), file.notes), ("ZYXS", planes, ()))
    expected = [planes[:, ::4, ::4], planes[:, ::8, ::8]] if coarse_planes == 3 else []
    np.testing.assert_equal([np.array(level) for level in file.coarser], expected)


def test_planes_that_openslide_drops_get_a_note(tmp_path, rgb):
    for _ in range(3):
        slides.aperio_jpeg_2000(tmp_path / "a.svs", rgb)
    (note,) = pc.read_image(tmp_path / "a.svs").notes
    assert (note.code, note.level) == ("planes_not_read", "warning")
    assert "3 focal planes" in note


def test_a_dicom_slide_with_focal_planes_is_refused(tmp_path, rgb):
    slides.dicom(tmp_path / "a.dcm", rgb, rgb // 2)
    with pytest.raises(pc.InputError, match="FocalPlanes"):
        pc.read_image(tmp_path / "a.dcm")


def test_the_files_of_a_dicom_series_are_one_slide(tmp_path, rgb):
    a, b, c = (tmp_path / f"{name}.dcm" for name in "abc")
    slides.dicom(a, rgb[::2, ::2])
    slides.dicom(b, rgb[::-1], series="2.25.3")
    slides.dicom(c, rgb)
    assert (without_companions([a, b, c]), files_of(a), files_of(b)) == ([a, b], [a, c], [b])
    np.testing.assert_array_equal(pc.read_image(a).data[..., :3], rgb)


def test_the_jpegs_of_a_hamamatsu_slide_are_no_images_of_their_own(tmp_path):
    (tmp_path / "a.vms").write_text("[Virtual Microscope Specimen]\nNoLayers=1\nImageFile=a0.jpg\nMapFile=map.jpg\n")
    for name in ("a0.jpg", "map.jpg", "other.jpg"):
        (tmp_path / name).touch()
    assert [path.name for path in without_companions(sorted(tmp_path.iterdir()))] == ["a.vms", "other.jpg"]
