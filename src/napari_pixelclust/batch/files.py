"""From files, folders and patterns to the images of a batch, each with the name that its results get."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from ..core.errors import InputError
from ..io.companions import without_companions
from ..io.images import SUFFIXES, ZARR, is_zarr
from ..smears.registry import ANALYSES

Inputs = str | PathLike[str] | Iterable[str | PathLike[str]]

SUMMARY = "summary.csv"
_CLUTTER = re.compile(r"\..*|thumbs\.db|desktop\.ini|__macosx|@eadir", re.IGNORECASE)
_RESULT = re.compile(
    rf".*(?:{'|'.join(map(re.escape, SUFFIXES))})\.(?:(?P<labels>\w+)\.(?:tif|ome\.zarr)|(?:overlay|comparison)\.png)",
    re.IGNORECASE,
)


class Found(NamedTuple):
    """Each image with its name below the output folder, and the files of other kinds that were passed over."""

    names: dict[Path, Path]
    others: list[Path]


def is_result(path: Path) -> bool:
    """Whether its name is that of an image that a batch writes."""
    if not (match := _RESULT.fullmatch(path.name)):
        return False
    name = (match["labels"] or "labels").lower()
    return name == "labels" or any(name in analysis.label_images for analysis in ANALYSES.values())


def find_images(inputs: Inputs, out: Path) -> Found:
    """Names keep their extension, and their folders below the common one, so that no two inputs share an output.

    A file that is named but missing is kept, so that it gets a row.
    """
    given = [Path(item).expanduser() for item in ([inputs] if isinstance(inputs, str | PathLike) else inputs)]
    files: dict[Path, Path] = {}
    roots, others = [], []
    for path in given:
        if _is_folder(path):
            found, root = list(_walk(path, out)), path
        elif not os.path.lexists(path) and glob.has_magic(str(path)):
            found, root = (
                list(_matches(path, out)),
                next(up for up in path.parents if not glob.has_magic(str(up)) or up.is_dir()),
            )
        else:
            if not (path.name.startswith("._") or path.name.lower() in ("thumbs.db", "desktop.ini", ".ds_store")):
                files.setdefault(_absolute(path), path)
                roots.append(_absolute(path).parent)
            continue
        images = [file for file in found if file.suffix.lower() in SUFFIXES or file.is_dir()]
        if not images and _absolute(path) != _absolute(out):
            raise InputError(f"There is no image in {path}. Images end in {', '.join(SUFFIXES)}.")
        others += sorted(set(found) - set(images)) if _absolute(root) != _absolute(out) else []
        roots += [_absolute(root)] * bool(images)
        for file in images:
            if not is_result(file):
                files.setdefault(_absolute(file), file)
    if not files:
        raise InputError("There is no image among the inputs.")
    if len({root.drive for root in roots}) > 1:
        raise InputError("The inputs are on several drives. Run a batch for each.")
    common = os.path.commonpath([*roots, *(place.parent for place in files)])
    return Found({file: place.relative_to(common) for place, file in files.items()}, others)


def images_in(folder: Path) -> list[Path]:
    """List the images directly in a folder, in reading order."""
    paths = (path for path in sorted(folder.iterdir(), key=_in_reading_order) if not _CLUTTER.fullmatch(path.name))
    return without_companions(path for path in paths if path.suffix.lower() in SUFFIXES and path.is_file())


def refuse_to_overwrite(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    places = {file.resolve() for file in inputs}
    for path in outputs:
        if path.resolve() in places:
            raise InputError(f"{path} is an input, and would be overwritten. Choose another output folder.")


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - links keep the name the user gave


def _is_folder(path: Path) -> bool:
    return path.is_dir() and path.suffix.lower() != ZARR and not is_zarr(path)


def _in_reading_order(path: Path) -> list[tuple[int, str]]:
    """So that field 2 comes before field 10."""
    return [(len(part), part) if part.isdecimal() else (0, part) for part in re.split(r"(\d+)", str(path).lower())]


def _walk(folder: Path, out: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Links are followed, but not in a circle."""
    above |= {folder.resolve()}
    for path in sorted(folder.iterdir(), key=_in_reading_order):
        if _CLUTTER.fullmatch(path.name):
            continue
        if not _is_folder(path):
            yield path
        elif path.resolve() not in {*above, out.resolve()} and not path.with_name(f"{path.name}.mrxs").exists():
            yield from _walk(path, out, above)


def _matches(pattern: Path, out: Path) -> Iterator[Path]:
    """The ending matches in any case."""
    ending = "".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else c for c in pattern.suffix)
    text = str(pattern if "[" in pattern.suffix else pattern.with_name(pattern.stem + ending))
    holds_inputs = pattern.absolute().is_relative_to(out.absolute())
    for path in sorted(map(Path, glob.glob(text, recursive=True)), key=_in_reading_order):  # noqa: PTH207
        is_inside = any(up.suffix.lower() == ZARR for up in path.parents)
        if not (
            is_inside
            or _CLUTTER.fullmatch(path.name)
            or (path.resolve().is_relative_to(out.resolve()) and not holds_inputs)
        ):
            yield from _walk(path, out) if _is_folder(path) else [path]
