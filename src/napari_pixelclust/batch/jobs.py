"""What is done to one file, and written for it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..algorithms.registry import find_method
from ..core.image_file import ImageFile
from ..io.outputs import write_labels, write_overlay
from ..io.tables import film_row, run_row, write_csv
from ..pipeline import checked_settings, segment
from ..pixels.inputs import ChannelAxis, as_pixels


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


def malaria_job(method: str, options: Mapping[str, Any]) -> FileJob:
    from ..smears.malaria.analysis import analyze_malaria  # OpenCV and pandas are slow to import

    find_method(method)

    def process(image: ImageFile, classes: Path, cells: Path, overlay: Path, *tables: Path) -> dict[str, Any]:
        film = analyze_malaria(image, method=method, **options)
        write_labels(film.classes, classes)
        write_labels(film.cells, cells)
        write_overlay(as_pixels(image), film.classes, overlay)
        for table, path in zip((film.table, film.parasite_table), tables, strict=True):
            write_csv(table.to_dict("records"), path, list(table.columns))
        return film_row(film.summary)

    return FileJob((".classes.tif", ".cells.tif", ".overlay.png", ".cells.csv", ".parasites.csv"), process)
