"""PNG, JPEG, BMP, WebP and HEIC, each known by its content."""

import io
import re
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image, ImageSequence, JpegImagePlugin, PngImagePlugin

from ...core.arrays import Array
from ...core.image_file import ImageFile
from ...core.limits import require_decodable
from .conventions import ORIENTATION_TAG, images_not_read, upright

_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_JPEG_SCAN = re.compile(rb"\xff\xda\x00[\x08\x0a\x0c\x0e]([\x01-\x04])")
_JPEG_RESTART = re.compile(rb"\xff[\xd0-\xd7]")
_FILLER = bytes(range(0xFE, 0, -3))  # it starts with ones, where libjpeg would make up zeros
_MIN_ZERO_PADDING = 1024  # bytes


def read(path: Path) -> ImageFile:
    content = path.read_bytes()
    if content[4:8] == b"ftyp":
        return _read_heif(content)
    is_png, is_jpeg = imagecodecs.png_check(content), content.startswith(_JPEG_START)
    # Image.open has a limit of its own, which is below what some cameras take.
    opener = PngImagePlugin.PngImageFile if is_png else JpegImagePlugin.JpegImageFile if is_jpeg else Image.open
    with opener(io.BytesIO(content) if is_png else path) as picture:
        frames = getattr(picture, "n_frames", 1)
        require_decodable(frames * picture.width * picture.height, 8)
        orientation = Image.Image.getexif(picture).get(ORIENTATION_TAG)  # a PNG's own method would decode it
        if frames > 1:
            data = np.stack([_pixels(frame) for frame in ImageSequence.Iterator(picture)])
        elif is_png:  # Pillow would cut 16-bit colour to 8 bits
            data = imagecodecs.png_decode(content)
        elif is_jpeg and _JPEG_END not in content[(header := picture.fp.tell()) :]:  # type: ignore[union-attr]
            data = _jpeg_without_end(content, header, len(picture.getbands()))
        else:
            data = _pixels(picture)
    return upright(ImageFile(data, "IYXS"[frames == 1 :][: data.ndim]), orientation)


def _pixels(picture: Image.Image) -> Array:
    """Decode a picture as uint8: (rows, columns) if grey, and otherwise (rows, columns, 3 or 4)."""
    mode = {"1": "L", "L": "L", "RGBA": "RGBA"}.get(picture.mode, "RGB")
    return np.array(picture if mode == picture.mode else picture.convert(mode))


def _read_heif(content: bytes) -> ImageFile:
    """Read the main image. libheif turns it upright by the file's own boxes, which EXIF only repeats."""
    import pillow_heif  # few users need it

    file = pillow_heif.open_heif(io.BytesIO(content), convert_hdr_to_8bit=False)
    require_decodable(file.size[0] * file.size[1], 8)
    data = np.array(file)
    return ImageFile(data, "YXS"[: data.ndim], notes=images_not_read(len(file), "main one"))


def _jpeg_without_end(content: bytes, header: int, components: int) -> Array:
    """Decode a JPEG that lacks only its end marker. `header` is where its first scan's data start.

    Given the marker, libjpeg makes up whatever else is missing. So the file is decoded twice, once with filler before
    the marker: only if the decoder ran out of data can the two differ.
    """
    finished = 0  # coefficients that have their last bit: a progressive file may end between two scans
    for scan in _JPEG_SCAN.finditer(content, header - 16):
        first, last, bits = content[scan.end() + 2 * scan[1][0] :][:3].ljust(3, b"\1")
        finished += scan[1][0] * (last - first + 1) * (bits & 15 == 0)
    is_padded = content.endswith(bytes(_MIN_ZERO_PADDING))  # a copy that was interrupted after its space was set aside
    if finished >= 64 * components and not is_padded:
        start = content.rstrip(b"\xff")
        restarts = len(_JPEG_RESTART.findall(content, scan.end()))
        filler = _FILLER + bytes([0xFF, 0xD0 + restarts % 8]) + _FILLER  # the decoder may be waiting for that marker
        one, other = (JpegImagePlugin.JpegImageFile(io.BytesIO(start + end + _JPEG_END)) for end in (b"", filler))
        if np.array_equal(data := _pixels(one), _pixels(other)):
            return data
    raise ValueError("it is cut short")
