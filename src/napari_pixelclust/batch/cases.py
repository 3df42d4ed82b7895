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
from .output.records import STATE, Record, content_key, identity_of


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
    listed, taken = {}, Counter[str]()
    for (_, task), records in groups.items():
        taken.update([name := _name_of(records[0])])
        listed[name if taken[name] == 1 else f"{name} ({taken[name]})"] = task, [_source(each, out) for each in records]
    keys = {name: {key for source in sources for key in source.keys} for name, (_, sources) in listed.items()}
    return {
        name: Case(name, ANALYSES[task], sources, out / REVIEW, keys)
        for name, (task, sources) in listed.items()
        if with_files is None or with_files & {source.file for source in sources}
    }


def _is_slide(record: Record) -> bool:
    return ".classes.ome.zarr" in record.files


def _name_of(record: Record) -> str:
    if _is_slide(record):
        return record.name
    return record.name.rpartition("/")[0] or PurePosixPath(record.input).parent.name


def _content_of(image: Path) -> str:
    return content_key(identity_of(image))


def _source(record: Record, out: Path) -> FieldSource:
    return FieldSource(
        file=record.name,
        image=record.find_input(out),
        content=content_key(record.identity),
        content_of=_content_of,
        stem=out / record.name,
        recipe={"format": "napari-pixelclust recipe", "version": 1, "task": record.task, "options": record.options},
        row=record.row,
        checksums=tuple(record.files.values()),
        is_slide=_is_slide(record),
    )
