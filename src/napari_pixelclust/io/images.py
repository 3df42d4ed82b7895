"""Read an image file of any supported format."""

import math
import os
import pkgutil
from os import PathLike
from pathlib import Path

from ..core.errors import ForeignFormatError
from ..core.image_file import ImageFile
from ..core.limits import require_within_limits
from .readers.stored_array import unreadable

ZARR = ".zarr"
_READERS = {
    suffix: f"{__package__}.readers.{module}:read"
    for module, suffixes in {
        "pictures": ".png .jpg .jpeg .bmp .webp .heic .heif",
        "tiff": ".tif .tiff .btf .tf8 .svs",
        "ome_zarr": ZARR,
        "scanners": ".ndpi .mrxs .scn .bif .vms .vmu .svslide .avs .czi .dcm",
    }.items()
    for suffix in suffixes.split()
}
SUFFIXES = tuple(_READERS)


def read_image(path: str | PathLike[str]) -> ImageFile:
    """Read a PNG, JPEG, BMP, WebP, HEIC, TIFF or OME-Zarr image, or a scanner's slide. See docs/formats.md.

    Palettes are expanded, CMYK becomes RGB, 16 bits stay 16 bits, colour samples come last, and the image is turned
    upright. The data of a large file is a Dask array.
    """
    path = Path(path).expanduser()
    with unreadable(path):
        path.stat()
        if path.is_dir():
            os.scandir(path).close()  # for the reason, if it cannot be read
        elif not path.is_file():  # a pipe would be waited for without end
            raise ValueError("it is not an ordinary file")
        if (reader := _READERS.get(ZARR if is_zarr(path) else "" if path.is_dir() else path.suffix.lower())) is None:
            raise ForeignFormatError(f"give a file that ends in {', '.join(SUFFIXES)}")
        file: ImageFile = pkgutil.resolve_name(reader)(path.absolute())
        channels = math.prod(side for side, axis in zip(file.data.shape, file.axes, strict=True) if axis in "CS")
        require_within_limits(math.prod(file.data.shape) // max(channels, 1), channels)
        return file


def is_zarr(path: Path) -> bool:
    return any(os.path.isfile(path / name) for name in ("zarr.json", ".zgroup", ".zarray"))
