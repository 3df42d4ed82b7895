"""A ZIP file of one JSON document and the arrays that it names, each a TIFF."""

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any

import tifffile

from ..core.arrays import Array
from ..core.memory import require_memory
from ..storage.atomic import replacing
from ..storage.stored import MAX_BYTES, parsed, refusing

DOCUMENT = "analysis.json"
_MAX_DOCUMENT_BYTES = 8 * MAX_BYTES


class Archive:
    """An open archive. Its document refers to an array by the name that `add` returns."""

    def __init__(self, file: zipfile.ZipFile) -> None:
        self._file = file

    def add(self, stem: str, array: Array, rgb: bool = False) -> str:
        """Store an array of any shape, and return its name. With `rgb`, its last axis holds colour samples."""
        name, buffer = f"{len(self._file.namelist())}-{stem}.tif", io.BytesIO()
        photometric = "rgb" if rgb else "minisblack"
        tifffile.imwrite(buffer, array, photometric=photometric, compression="zlib", compressionargs={"level": 1})
        self._file.writestr(name, buffer.getbuffer(), zipfile.ZIP_STORED)
        return name

    def array(self, name: str) -> Array:
        require_memory(self._size(name), name, "Close other programs.")
        with tifffile.TiffFile(io.BytesIO(self._file.read(name))) as tiff:
            require_memory(tiff.series[0].nbytes, name, "Close other programs.")
            return tiff.asarray()

    def set_document(self, content: Any) -> None:
        self._file.writestr(DOCUMENT, json.dumps(content, indent=1), zipfile.ZIP_DEFLATED)

    def document(self) -> Any:
        if self._size(DOCUMENT) > _MAX_DOCUMENT_BYTES:
            raise ValueError(f"its {DOCUMENT} is larger than {_MAX_DOCUMENT_BYTES >> 20} MB")
        return parsed(self._file.read(DOCUMENT))

    def _size(self, name: str) -> int:
        if name not in self._file.namelist():
            raise ValueError(f"it holds no file {name!r}")
        return self._file.getinfo(name).file_size


@contextmanager
def writing(path: str | PathLike[str]) -> Iterator[Archive]:
    """Open an archive for writing. The file appears whole, or not at all."""
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as file:
        yield Archive(file)


@contextmanager
def reading(path: str | PathLike[str]) -> Iterator[Archive]:
    """Open an archive for reading. Any damage is raised as an `InputError`."""
    # A damaged member makes its decoder, or whatever is built from it, raise any kind of error.
    with refusing("analysis", path, Exception), zipfile.ZipFile(path) as file:
        yield Archive(file)
