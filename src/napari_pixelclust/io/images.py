"""Read an image file. Each format is a call to its library."""

from os import PathLike
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from PIL import Image, ImageOps

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.image_file import ImageFile

_PHOTOMETRIC = tifffile.PHOTOMETRIC


def read_image(path: str | PathLike[str]) -> ImageFile:
    """Read a PNG, JPEG, BMP or TIFF file.

    Palettes are expanded, 16 bits stay 16 bits, colour samples come last, and a JPEG is turned upright and to RGB.
    """
    path = Path(path)
    reader = _READERS.get(path.suffix.lower())
    if path.is_dir() or reader is None:
        raise InputError(f"Cannot read {path}: give a file that ends in {', '.join(_READERS)}.")
    try:
        return reader(path)
    except Exception as error:  # decoders raise all kinds of error on a damaged file
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def _picture(data: Array) -> ImageFile:
    return ImageFile(data, "YXS"[: data.ndim])


def _read_picture(path: Path) -> ImageFile:
    content = path.read_bytes()
    if imagecodecs.png_check(content):  # Pillow would cut 16-bit colour to 8 bits
        return _picture(imagecodecs.png_decode(content))
    with Image.open(path) as picture:
        upright = ImageOps.exif_transpose(picture)
        return _picture(np.array(upright.convert({"1": "L", "L": "L", "RGBA": "RGBA"}.get(upright.mode, "RGB"))))


def _read_tiff(path: Path) -> ImageFile:
    with tifffile.TiffFile(path) as file:
        series = file.series[0]
        data, axes, page = series.asarray(), series.axes.replace("Q", "I"), series.keyframe
        if (
            len(file.series) > 1 and file.is_shaped and all(other.shape == series.shape for other in file.series)
        ):  # planes that were written one by one
            data, axes = np.stack([other.asarray() for other in file.series]), "I" + axes
        if page.photometric == _PHOTOMETRIC.YCBCR and page.compression not in (6, 7):  # only JPEG converts it
            raise ValueError("it holds YCbCr samples; save it as RGB")
        if page.photometric == _PHOTOMETRIC.PALETTE and page.colormap is not None and not file.is_imagej:
            data, axes = (page.colormap.T >> 8).astype(np.uint8)[data.astype(np.uint16)], axes + "S"
        elif page.photometric == _PHOTOMETRIC.MINISWHITE and data.dtype.kind in "bu" and not file.is_imagej:
            data = ~data if data.dtype == bool else (1 << page.bitspersample) - 1 - data
        elif "S" in axes:
            data, axes = np.moveaxis(data, axes.index("S"), -1), axes.replace("S", "")
            is_color = page.photometric in (_PHOTOMETRIC.RGB, _PHOTOMETRIC.YCBCR)
            alpha = tuple(page.extrasamples) in ((1,), (2,))  # other extra samples are data
            axes += "S" if data.shape[-1] == (3 if is_color else 1) + alpha else "C"
        return ImageFile(data, axes)


_READERS = dict.fromkeys([".png", ".jpg", ".jpeg", ".bmp"], _read_picture) | dict.fromkeys(
    [".tif", ".tiff"], _read_tiff
)
