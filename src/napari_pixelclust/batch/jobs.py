"""What is done to one file, and written for it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..algorithms.registry import find_method
from ..core.image_file import ImageFile
from ..io.outputs import write_labels, write_overlay
from ..io.tables import run_row, summary_row, write_csv
from ..pipeline import checked_settings, segment
from ..pixels.inputs import ChannelAxis, as_pixels
from ..smears.analyses import Analysis


class FileJob(NamedTuple):
    """`process` gets an image and a path for each of the `endings`, and returns its part of the summary's row."""

    endings: tuple[str, ...]
    process: Callable[..., dict[str, Any]]


def segment_job(method: str, channel_axis: ChannelAxis, options: Mapping[str, Any], measured: bool) -> FileJob:
    checked_settings(find_method(method), options)

    def process(image: ImageFile, labels: Path, overlay: Path, model: Path) -> dict[str, Any]:
        result = segment(image, method, channel_axis=channel_axis, **options)
        write_labels(result.labels, labels)
        write_overlay(result.pixels, result.labels, overlay)
        result.model.save(model)
        return run_row(result, measured)

    return FileJob((".labels.tif", ".overlay.png", ".model.json"), process)


def analysis_job(analysis: Analysis, options: Mapping[str, Any]) -> FileJob:
    settings = analysis.checked(options)

    def process(image: ImageFile, overlay: Path, *others: Path) -> dict[str, Any]:
        result, paths = analysis.run(image, settings), iter(others)
        write_overlay(as_pixels(image), result.classes, overlay)
        for name in analysis.label_images:
            write_labels(getattr(result, name), next(paths))
        for name in analysis.tables.values():
            write_csv(getattr(result, name), next(paths))
        return summary_row(result.summary)

    endings = (*(f".{name}.tif" for name in analysis.label_images), *(f".{name}.csv" for name in analysis.tables))
    return FileJob((".overlay.png", *endings), process)
