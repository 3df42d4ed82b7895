"""Open a batch's results as cases."""

from collections import Counter, defaultdict
from collections.abc import Set
from os import PathLike
from pathlib import Path, PurePosixPath

from ..core.errors import InputError
from ..smears.registry import ANALYSES
from ..workspace.case.case import Case
from ..workspace.case.fields import FieldSource
from .files import REVIEW
from .output.folder import list_records
from .output.records import STATE, Record


def open_cases(out_dir: str | PathLike[str]) -> dict[str, Case]:
    """Open the results of an analysis as cases, by name: one for each input folder, and for each whole slide.

    A case reads its fields when it is first used. See docs/review.md.
    """
    out = Path(out_dir).expanduser().absolute()
    if not (out / STATE).is_dir():
        raise InputError(f"{out} does not hold a batch's results. Give the folder that run_batch or --out wrote to.")
    if not (cases := cases_in(out)):
        raise InputError(f"{out} holds no finished analysis. A case is made by a batch of {' or '.join(ANALYSES)}.")
    return cases


def cases_in(out: Path, with_files: Set[str] | None = None) -> dict[str, Case]:
    """List the cases of an output folder, of which there may be none yet; or those that have any of these files."""
    groups = defaultdict[tuple[str, str], list[Record]](list)
    for record in list_records(out):
        if record.task in ANALYSES:
            # The folder of the image tells patients apart. Two batches can give their results names alike.
            groups[record.input if _is_slide(record) else record.input.rpartition("/")[0], record.task].append(record)
    names, taken = [], Counter[str]()
    for records in groups.values():
        taken.update([name := _name_of(records[0])])
        names.append(name if taken[name] == 1 else f"{name} ({taken[name]})")
    return {
        name: Case(name, ANALYSES[task], [_source(record, out) for record in records], out / REVIEW, {*names} - {name})
        for name, ((_, task), records) in zip(names, groups.items(), strict=True)
        if with_files is None or with_files & {record.name for record in records}
    }


def _is_slide(record: Record) -> bool:
    return ".classes.ome.zarr" in record.files


def _name_of(record: Record) -> str:
    if _is_slide(record):
        return record.name
    return record.name.rpartition("/")[0] or PurePosixPath(record.input).parent.name


def _source(record: Record, out: Path) -> FieldSource:
    return FieldSource(
        file=record.name,
        image=record.find_input(out),
        identity=record.identity,
        stem=out / record.name,
        recipe={"format": "napari-pixelclust recipe", "version": 1, "task": record.task, "options": record.options},
        row=record.row,
        checksums=tuple(record.files.values()),
        is_slide=_is_slide(record),
    )
