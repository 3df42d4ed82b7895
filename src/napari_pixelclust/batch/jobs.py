"""What is done to one image, and written for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.arrays import Array
from ..core.errors import FieldTooLargeError
from ..core.image_file import ImageFile
from ..core.notes import Note, note_columns, warning
from ..io.outputs import Preview, PreviewPart, overlay_of, thumbnail_of, write_labels, write_overlay
from ..io.palette import label_colors
from ..io.tables import run_row, summary_row, write_csv
from ..metrics.moments import Moments
from ..pixels.chunked import Tile, Windows, is_lazy
from ..pixels.inputs import as_chunked, as_pixels
from ..runtime.cluster import using_client
from ..segmentation.result import Result
from ..segmentation.slides import SlideResult
from ..storage.atomic import temporary_beside
from ..workspace.recipe import Recipe

if TYPE_CHECKING:
    from PIL.Image import Image

    from ..smears.analysis import Analysis


@dataclass(frozen=True)
class Job:
    """A recipe, and what is written besides its labels. See `run_batch`."""

    recipe: Recipe
    metrics: bool
    objects: bool
    outlines: bool

    @property
    def picture_endings(self) -> list[str]:
        """The endings of the images that it may write."""
        names = self.recipe.analysis.label_images if self.recipe.analysis else ["labels"]
        return [".overlay.png", *(f".{name}{kind}" for name in names for kind in (".tif", ".ome.zarr"))]


@dataclass
class Outputs:
    """The files of one image. Each will be named by an ending after `stem`, once all are written."""

    stem: Path
    staged: dict[str, Path] = field(default_factory=dict)
    thumbnail: bytes = b""

    def path(self, ending: str) -> Path:
        """Return the temporary path at which to write the file with this ending."""
        self.stem.parent.mkdir(parents=True, exist_ok=True)
        return self.staged.setdefault(ending, temporary_beside(Path(f"{self.stem}{ending}")))

    def add_overlay(self, overlay: "Image") -> None:
        write_overlay(overlay, self.path(".overlay.png"))
        self.thumbnail = thumbnail_of(overlay)


def process(job: Job, image: ImageFile, outputs: Outputs) -> dict[str, Any]:
    """Write the image's results, and return its part of the summary's row."""
    analysis = job.recipe.analysis
    return (
        _analyze(job, analysis, image, outputs) if analysis else _with_notes(_segment(job, image, outputs), image.notes)
    )


def share_column(recipe: Recipe, label: int) -> str:
    """Name the summary's column for a label's share of the pixels. Labels of one name share a column."""
    return f"{recipe.class_names.get(label) or f'label_{label}'}_percent"


def _with_notes(row: dict[str, Any], notes: Sequence[Note]) -> dict[str, Any]:
    return row | {column: f"{text} {row[column]}".strip() for column, text in note_columns(notes).items()}


def _segment(job: Job, image: ImageFile, outputs: Outputs) -> dict[str, Any]:
    result: Result = job.recipe.apply(image)
    letters = list(image.axes)
    if result.pixels.channel_axis is not None:
        del letters[result.pixels.channel_axis]
    axes = "".join(letter if letter in "TZYX" else "I" for letter in letters)
    if isinstance(result, SlideResult):
        _write_slide(result, axes, image, outputs)
    else:
        write_labels(result.labels, outputs.path(".labels.tif"), axes, image)
        outputs.add_overlay(overlay_of(result.pixels, result.labels))
    result.model.save(outputs.path(".model.json"))
    columns, names = result.cluster_columns(), job.recipe.class_names
    clusters = [
        dict(zip(columns, values, strict=True)) for values in zip(*(c.tolist() for c in columns.values()), strict=True)
    ]
    named = [{"label": row["label"], "class": names.get(row["label"], "")} | row for row in clusters]
    write_csv(named, outputs.path(".clusters.csv"))

    row = run_row(result, job.metrics) | ({"steered_by": "strokes"} if job.recipe.is_steered else {})
    for cluster in clusters:
        column = share_column(job.recipe, cluster["label"])
        row[column] = row.get(column, 0) + cluster["share_percent"]
    if (job.objects or job.outlines) and (problem := _write_regions(job, result, axes, image, outputs)):
        return _with_notes(row, [warning("not_written", problem)])
    return row


def _write_slide(result: SlideResult, axes: str, image: ImageFile, outputs: Outputs) -> None:
    """Write a slide's labels and overlay, and gather the sums for the metrics, all in one pass."""
    from ..io.label_pyramid import write_pyramid  # zarr is slow to import

    work, preview = result.tile_work(), Preview(result.labels.shape)

    def make(tile: Tile) -> tuple[Array, tuple[Moments, PreviewPart | None]]:
        pixels, labels, sums = work(tile)
        return labels, (sums, preview.part_in(tile.where, pixels, labels))

    extras = write_pyramid(outputs.path(".labels.ome.zarr"), result.labels, make, axes, image)
    result.remember([sums for sums, _ in extras])
    outputs.add_overlay(preview.overlay([part_in for _, part_in in extras]))


def _write_regions(job: Job, result: Result, axes: str, image: ImageFile, outputs: Outputs) -> str:
    """Write the table and the outlines of the connected regions. Return a note on what could not be written."""
    from ..io.outlines import classification, features_of, write_geojson  # OpenCV and SciPy are slow to import
    from .regions import regions_of

    if isinstance(result, SlideResult):
        return "Objects and outlines of clusters are not written for a slide."
    regions, table = regions_of(result, axes, image.pixel_size, job.recipe.class_names)
    if job.objects:
        write_csv(table, outputs.path(".objects.csv"))
    if job.outlines and regions.ndim != 2:
        return "Outlines are not written for a stack."
    if job.outlines:
        colors, names = label_colors(int(result.model.classes.max())), job.recipe.class_names
        classes = {
            n: classification(names.get(n) or f"label {n}", colors[n - 1]) for n in result.model.classes.tolist()
        }
        rows = {row["object"]: (classes[row["label"]], row) for row in _records(table)}
        write_geojson(features_of(regions, rows), outputs.path(".outlines.geojson"))
    return ""


def _analyze(job: Job, analysis: "Analysis", image: ImageFile, outputs: Outputs) -> dict[str, Any]:
    from ..io.outlines import classification, features_of, write_geojson
    from ..smears.imaging.focal_planes import as_one_plane
    from ..smears.result import CELLS
    from ..smears.verdicts import verdict_names
    from ..workspace.case.result_file import ENDING, write_result

    image = as_one_plane(image, job.recipe.options.get("plane"))
    try:
        result = job.recipe.apply(image)
    except FieldTooLargeError:
        result = job.recipe.apply(image, tiled=True)
    if is_lazy(result.classes):
        _write_analysed_slide(result, analysis, image, outputs)
    else:
        outputs.add_overlay(overlay_of(as_pixels(image), result.classes))
        for name in analysis.label_images:
            write_labels(result.labels[name], outputs.path(f".{name}.tif"), "YX", image)
    for name, title in analysis.table_titles.items():
        write_csv(result.tables[name], outputs.path(f".{title}.csv"))
    write_result(result, job.recipe, analysis.feature_version, outputs.path(ENDING), with_labels=False)

    def features() -> Iterator[dict[str, Any]]:
        verdicts = [verdict for verdict in analysis.verdicts if verdict.qualifies]
        calls = ["", *(verdict.name for verdict in verdicts)]
        colors = iter(label_colors(len(analysis.objects) * len(calls)))  # a class has the same in every file
        for objects in analysis.objects:
            table = result.tables[objects.table]
            classes = {call: classification(f"{call} {objects.noun}", next(colors)) for call in calls}
            named = zip(verdict_names(table, verdicts), _records(table), strict=True)
            rows = {row["label"]: (classes[call], row) for call, row in named}
            yield from features_of(
                result.labels[objects.name], rows, result.outlines if objects.name == CELLS else None
            )

    if job.outlines:
        write_geojson(features(), outputs.path(".outlines.geojson"))
    return summary_row(result.summary)


def _write_analysed_slide(result: Any, analysis: "Analysis", image: ImageFile, outputs: Outputs) -> None:
    from ..io.label_pyramid import write_pyramid

    pixels, preview = as_chunked(image), Preview(result.classes.shape)
    for name in analysis.label_images:
        labels = result.labels[name]

        def make(tile: Tile, windows: Windows = Windows(labels), shown: bool = name == "classes") -> Any:  # noqa: B008
            own = windows[tile.where]
            return own, preview.part_in(tile.where, pixels.window(tile.where), own) if shown else None

        with using_client(None):  # the labels are here already
            parts = write_pyramid(outputs.path(f".{name}.ome.zarr"), labels, make, "YX", image)
        if name == "classes":
            outputs.add_overlay(preview.overlay(parts))


def _records(table: Any) -> list[dict[Any, Any]]:
    return list(table.to_dict("records"))
