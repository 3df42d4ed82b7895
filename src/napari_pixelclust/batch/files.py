"""Run a job on files, into a folder."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..io.images import read_image
from ..io.tables import write_csv
from .jobs import FileJob

SUMMARY = "summary.csv"


def process_files(files: Sequence[Path], out: Path, job: FileJob) -> Iterator[dict[str, Any]]:
    """Yield each file's row of the summary, which is written when the run ends or is stopped.

    A file that fails does not stop the others.
    """
    outputs = output_paths(files, out, job.endings)
    out.mkdir(parents=True, exist_ok=True)
    rows = []
    try:
        for file, paths in outputs.items():
            row: dict[str, Any] = {"file": str(file), "status": "ok", "reason": ""}
            try:
                image = read_image(file)
                paths[0].parent.mkdir(parents=True, exist_ok=True)
                row |= job.process(image, *paths)
            except (InputError, OSError, MemoryError) as error:
                row |= {"status": "failed", "reason": str(error) or "Not enough memory."}
            rows.append(row)
            yield row
    finally:
        if rows:
            write_csv(rows, out / SUMMARY)


def output_paths(files: Sequence[Path], out: Path, endings: Sequence[str]) -> dict[Path, list[Path]]:
    """Names keep their extension, and their folders below the common one, so that no two inputs share an output."""
    places = {file: Path(os.path.abspath(file)) for file in files}  # noqa: PTH100 - links keep the name the user gave
    common = os.path.commonpath([place.parent for place in places.values()])
    outputs = {
        file: [out / f"{place.relative_to(common)}{ending}" for ending in endings] for file, place in places.items()
    }
    refuse_to_overwrite(files, [out / SUMMARY, *(path for paths in outputs.values() for path in paths)])
    return outputs


def refuse_to_overwrite(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    places = {file.resolve() for file in inputs}
    for path in outputs:
        if path.resolve() in places:
            raise InputError(f"{path} is an input, and would be overwritten. Choose another output folder.")
