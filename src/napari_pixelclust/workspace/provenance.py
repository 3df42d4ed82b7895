"""The versions that a result was made with."""

import platform
from contextlib import suppress
from importlib.metadata import version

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
