"""The versions that a batch writes into its recipe, which also tell that from a person's own."""

import platform
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from ..storage.stored import read_stored

_LIBRARIES = (
    "napari-pixelclust",
    "numpy",
    "numba",
    "scipy",
    "opencv-python-headless",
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


def is_of_a_batch(recipe: Path) -> bool:
    with suppress(OSError, ValueError, TypeError):
        return "versions" in read_stored(recipe)
    return False
