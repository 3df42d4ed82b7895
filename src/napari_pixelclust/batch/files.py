"""Segment files into a folder."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..algorithms.registry import find_method
from ..core.errors import InputError
from ..io.images import read_image
from ..io.outputs import write_labels, write_overlay
from ..io.tables import run_row, write_csv
from ..pipeline import checked_settings, segment
from ..pixels.inputs import ChannelAxis

SUMMARY = "summary.csv"
_ENDINGS = (".labels.tif", ".overlay.png", ".model.json")


def segment_files(
    files: Sequence[Path], out: Path, method: str, channel_axis: ChannelAxis, options: Mapping[str, Any], measured: bool
) -> Iterator[dict[str, Any]]:
    """Yield each file's row of the summary, which is written when the run ends or is stopped.

    A file that fails does not stop the others.
    """
    checked_settings(find_method(method), options)
    outputs = _output_paths(files, out)
    out.mkdir(parents=True, exist_ok=True)
    rows = []
    try:
        for file, (labels_path, overlay_path, model_path) in outputs.items():
            row: dict[str, Any] = {"file": str(file), "status": "ok", "reason": ""}
            try:
                result = segment(read_image(file), method, channel_axis=channel_axis, **options)
                labels_path.parent.mkdir(parents=True, exist_ok=True)
                write_labels(result.labels, labels_path)
                write_overlay(result, overlay_path)
                result.model.save(model_path)
                row |= run_row(result, measured)
            except (InputError, OSError, MemoryError) as error:
                row |= {"status": "failed", "reason": str(error) or "Not enough memory."}
            rows.append(row)
            yield row
    finally:
        if rows:
            write_csv(rows, out / SUMMARY)


def _output_paths(files: Sequence[Path], out: Path) -> dict[Path, list[Path]]:
    """Names keep their extension, and their folders below the common one, so that no two inputs share an output."""
    places = {file: Path(os.path.abspath(file)) for file in files}  # noqa: PTH100 - links keep the name the user gave
    common = os.path.commonpath([place.parent for place in places.values()])
    outputs = {
        file: [out / f"{place.relative_to(common)}{ending}" for ending in _ENDINGS] for file, place in places.items()
    }
    inputs = {file.resolve() for file in files}
    for path in (out / SUMMARY, *(path for paths in outputs.values() for path in paths)):
        if path.resolve() in inputs:
            raise InputError(f"{path} is an input, and would be overwritten. Choose another output folder.")
    return outputs
