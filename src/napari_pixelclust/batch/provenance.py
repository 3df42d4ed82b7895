"""What made a batch's results: the versions of the libraries, and this package's own code and weights."""

import platform
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from ..io.companions import files_in
from .output.records import checksum, digest

_LIBRARIES = (
    "napari-pixelclust",
    "numpy",
    "numba",
    "scipy",
    "opencv-python-headless",
    "onnxruntime",
    "openslide-bin",
    "tifffile",
    "imagecodecs",
    "pillow",
)


def library_versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(ImportError):  # conda names some otherwise
            found[name] = version(name)
    return found


def folder_digest(folder: Path) -> str:
    """Digest the names and contents of a package's files, without what Python and numba cache in it."""
    files = (path for path in files_in(folder) if "__pycache__" not in path.relative_to(folder).parts)
    return digest({path.relative_to(folder).as_posix(): checksum(path) for path in files if path.name[0] != "."})


# Of all code and weights, so that no change can be overlooked. It is taken at import, since an upgrade may change the
# files under a running program.
PACKAGE_DIGEST = folder_digest(Path(__file__).parents[1])
