"""The other files that belong to an image: a slide's data folder, or the rest of its DICOM series."""

import configparser
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from xml.etree import ElementTree

import tifffile

DICOM = ".dcm"


def files_of(image: Path) -> list[Path]:
    """List every file that holds some of an image, in a fixed order."""
    kind, found = image.suffix.lower(), [image]
    if image.is_dir():
        found = files_in(image)
    elif kind == ".mrxs":
        found += files_in(image.with_suffix(""))
    elif kind == DICOM and (series := _dicom_series(image)):
        found = [path for path in image.parent.iterdir() if path.is_file() and _dicom_series(path) == series]
    elif kind in (".vms", ".vmu"):
        found += _named_beside(image, _index_values(image))
    elif kind in (".tif", ".tiff", ".btf", ".tf8") and image.is_file():
        found += _named_beside(image, _ome_file_names(image))
    return sorted(set(found))


def files_in(folder: Path) -> list[Path]:
    return [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]


def without_companions(paths: Iterable[Path]) -> list[Path]:
    """Keep one file of each DICOM series, the first by name, and drop the JPEGs of Hamamatsu's slides.

    Each of the others would be counted as an image of its own.
    """
    paths, seen, dropped = list(paths), set[tuple[Path, str]](), set[Path]()
    for path in sorted(paths):
        if path.suffix.lower() in (".vms", ".vmu"):
            dropped |= set(files_of(path)) - {path}
        elif path.suffix.lower() == DICOM and (series := _dicom_series(path)):
            dropped |= {path} if (path.parent, series) in seen else set()
            seen.add((path.parent, series))
    return [path for path in paths if path not in dropped]


def _named_beside(image: Path, names: Iterable[str]) -> list[Path]:
    return [image.parent / name for name in set(names) if os.path.isfile(image.parent / name)]


def _index_values(index: Path) -> list[str]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    with suppress(configparser.Error):  # the reader will name the damage
        parser.read(index, encoding="latin-1")
    return [value for section in parser.values() for value in section.values()]


def _ome_file_names(path: Path) -> list[str]:
    with suppress(Exception), tifffile.TiffFile(path) as file:  # the reader will name the damage
        if file.is_ome:
            return [
                one.get("FileName", "")
                for one in ElementTree.fromstring(file.ome_metadata or "").iterfind(".//{*}UUID")
            ]
    return []


def _dicom_series(path: Path) -> str | None:
    with suppress(OSError):
        state = path.stat()
        return _series_in(path, state.st_size, state.st_mtime_ns) if path.is_file() else None
    return None


@lru_cache(maxsize=1 << 16)  # each slide of a folder looks at all its files
def _series_in(path: Path, *_: int) -> str | None:
    import pydicom  # slow to import

    with suppress(Exception):  # it is no DICOM file, or the reader will name the damage
        return str(
            pydicom.dcmread(path, stop_before_pixels=True, specific_tags=["SeriesInstanceUID"]).SeriesInstanceUID
        )
    return None
