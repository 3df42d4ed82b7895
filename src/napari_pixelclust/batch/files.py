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
from .output.records import STATE

Inputs = str | PathLike[str] | Iterable[str | PathLike[str]]

SUMMARY, REPORT, RECIPE = "summary.csv", "report.html", "recipe.json"
REVIEW = "review"  # a folder for people's verdicts, which a batch leaves alone
SET_ASIDE = "set-aside_"  # and the date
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
    """Tell whether its name is that of an image that a batch writes."""
    if not (match := _RESULT.fullmatch(path.name)):
        return False
    name = (match["labels"] or "labels").lower()
    return name == "labels" or any(name in analysis.label_images for analysis in ANALYSES.values())


def find_images(inputs: Inputs, out: Path) -> Found:
    """Find the images among files, folders and patterns, and name their results.

    Names keep their extension, and their folders below the common one, so that no two inputs share an output. A file
    that is named but missing is kept, so that it gets a row, unless there is no image at all.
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
        images = [file for file in found if _may_be_image(file)]
        if not images and _absolute(path) != _absolute(out):
            raise InputError(f"There is no image in {path}. Images end in {', '.join(SUFFIXES)}.")
        others += sorted(set(found) - set(images)) if _absolute(root) != _absolute(out) else []
        roots += [_absolute(root)] * bool(images)
        for file in images:
            if not is_result(file):
                files.setdefault(_absolute(file), file)
    files = {place: files[place] for place in without_companions(files)}
    if not any(os.path.lexists(file) and _may_be_image(file) for file in files):
        first = next(iter(files.values()), None)
        cause = f": {first} {'is of another kind' if os.path.lexists(first) else 'does not exist'}" if first else ""
        raise InputError(f"There is no image among the inputs{cause}.")
    if len({root.drive for root in roots}) > 1:
        raise InputError("The inputs are on several drives. Run a batch for each.")
    common = os.path.commonpath([*roots, *(place.parent for place in files)])
    return Found({file: _outside_review(place.relative_to(common)) for place, file in files.items()}, others)


def images_in(folder: Path) -> list[Path]:
    """List the images directly in a folder, in reading order."""
    paths = (path for path in sorted(folder.iterdir(), key=in_reading_order) if not _CLUTTER.fullmatch(path.name))
    return without_companions(path for path in paths if path.suffix.lower() in SUFFIXES and path.is_file())


def refuse_to_overwrite(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    places = set(map(_real, inputs))
    for path in outputs:
        if _real(path) in places:
            raise InputError(f"{path} is an input, and would be overwritten. Choose another output folder.")


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - links keep the name the user gave


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a link that leads to itself


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path) and path.suffix.lower() != ZARR and not is_zarr(path)


def _may_be_image(path: Path) -> bool:
    """Tell whether a path gets a row. A broken link with no ending may have led to a folder of images."""
    return path.suffix.lower() in SUFFIXES or os.path.isdir(path) or not (path.suffix or os.path.exists(path))


def _is_reserved(folder: Path, out: Path) -> bool:
    """Tell whether it holds the verdicts, or what was set aside, of this output folder or another."""
    has_name = folder.name.lower() == REVIEW or folder.name.startswith(SET_ASIDE)
    return has_name and (_real(folder.parent) == _real(out) or os.path.isdir(folder.parent / STATE))


def _outside_review(name: Path) -> Path:
    first, *rest = name.parts
    return Path(f"{first} (images)", *rest) if first.lower() == REVIEW else name


def in_reading_order(path: Path) -> list[tuple[int, str]]:
    """Make the key for a natural sort, so that field 2 comes before field 10."""
    return [(len(part), part) if part.isdecimal() else (0, part) for part in re.split(r"(\d+)", str(path).lower())]


def _walk(folder: Path, out: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Yield the files below a folder. Links are followed, but not in a circle."""
    above |= {_real(folder)}
    try:
        paths = sorted(folder.iterdir(), key=in_reading_order)
    except OSError:
        yield folder  # it gets a row with the reason
        return
    for path in paths:
        if _CLUTTER.fullmatch(path.name) or _is_reserved(path, out):
            continue
        if not _is_folder(path):
            yield path
        elif _real(path) not in {*above, _real(out)} and not os.path.exists(f"{path}.mrxs"):
            yield from _walk(path, out, above)


def _matches(pattern: Path, out: Path) -> Iterator[Path]:
    """Yield the files that match a pattern, with its ending in any case."""
    ending = "".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else c for c in pattern.suffix)
    text = str(pattern if "[" in pattern.suffix else pattern.with_name(pattern.stem + ending))
    holds_inputs = pattern.absolute().is_relative_to(out.absolute())
    for path in sorted(map(Path, glob.glob(text, recursive=True)), key=in_reading_order):  # noqa: PTH207
        is_inside = any(up.suffix.lower() == ZARR for up in path.parents) or any(
            _is_reserved(up, out) for up in (path, *path.parents) if up not in pattern.parents
        )
        if not (
            is_inside or _CLUTTER.fullmatch(path.name) or (_real(path).is_relative_to(_real(out)) and not holds_inputs)
        ):
            yield from _walk(path, out) if _is_folder(path) else [path]
