"""PNG, JPEG and BMP."""

import io
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image, JpegImagePlugin, PngImagePlugin

from ...core.image_file import ImageFile
from ...core.limits import require_decodable
from .conventions import ORIENTATION_TAG, upright


def read(path: Path) -> ImageFile:
    content = path.read_bytes()
    is_png, is_jpeg = imagecodecs.png_check(content), content.startswith(b"\xff\xd8")
    # Image.open has a limit of its own, which is below what some cameras take.
    opener = PngImagePlugin.PngImageFile if is_png else JpegImagePlugin.JpegImageFile if is_jpeg else Image.open
    with opener(io.BytesIO(content) if is_png else path) as picture:
        require_decodable(picture.width * picture.height, 8)
        orientation = Image.Image.getexif(picture).get(ORIENTATION_TAG)  # a PNG's own method would decode it
        if is_png:  # Pillow would cut 16-bit colour to 8 bits
            data = imagecodecs.png_decode(content)
        else:
            mode = {"1": "L", "L": "L", "RGBA": "RGBA"}.get(picture.mode, "RGB")
            data = np.array(picture if mode == picture.mode else picture.convert(mode))
    return upright(ImageFile(data, "YXS"[: data.ndim]), orientation)
