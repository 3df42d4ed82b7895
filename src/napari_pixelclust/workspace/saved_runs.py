"""Write runs into a saved analysis, and read them back."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.image_file import ImageFile
from ..io.archive import Archive, reading
from ..segmentation.corrections import result_of
from ..segmentation.select_k import Sweep
from ..smears.history import State
from ..smears.imaging.focal_planes import as_one_plane, axes_of
from ..smears.registry import find_analysis
from ..smears.result import TABLE
from ..smears.review import CellReview
from ..smears.verdicts import checked_annotations
from ..storage.stored import plain
from .axes import spacing_of
from .clustering_review import LABELS, ClusteringReview
from .recipe import Recipe
from .run import Run
from .saved_format import (
    ClusteringEntry,
    ImageEntry,
    Look,
    SmearEntry,
    StoredFindings,
    StoredNote,
    Table,
    read_document,
    with_nan,
    without_nan,
)

_MAX_LABEL = 10_000_000  # tables have a row for each label up to the highest


def open_runs(path: str | PathLike[str]) -> list[Run[Any]]:
    """Read the clusterings and analyses in a saved analysis, with their corrections. It needs no viewer."""
    with reading(path) as archive:
        saved = read_document(archive)
        images = [archive.array(entry.data) for entry in saved.images]
        entries = (entry for entry in saved.layers if isinstance(entry, ClusteringEntry | SmearEntry))
        return [read_run(archive, entry, saved.images[entry.image], images[entry.image]) for entry in entries]


def read_run(archive: Archive, entry: ClusteringEntry | SmearEntry, about: ImageEntry, image: Array) -> Run[Any]:
    if isinstance(entry, SmearEntry):
        return _read_smear(archive, entry, about, image)
    return _read_clustering(archive, entry, about, image)


def clustering_entry(archive: Archive, run: Run[ClusteringReview], image: int, look: Look) -> ClusteringEntry:
    """Add a clustering's arrays to the archive. `image` is the number of its image there."""
    result, sweep = run.automatic, run.automatic.sweep
    return ClusteringEntry(
        **dict(look),
        image=image,
        recipe=Recipe.of(result, run.recipe.class_names).content(),
        from_recipe=run.recipe.model is not None,
        clusters=archive.add("clusters", result.cluster_labels()),
        labels=archive.add("labels", run.review.labels[LABELS]),
        inputs={name: archive.add(name, array) for name, array in run.inputs.items()},
        notes=[StoredNote.of(note) for note in result.notes],
        seconds=result.seconds,
        sweep=sweep and (sweep.criterion, {k: without_nan(score) for k, score in sweep.scores.items()}, sweep.best),
    )


def smear_entry(archive: Archive, run: Run[CellReview], image: int, colour_by: str | None) -> SmearEntry:
    """Add an analysis's arrays to the archive. `image` is the number of its image there."""
    run.review.notice()
    automatic, (labels, verdicts, outlines) = run.review.automatic, run.review.state()
    return SmearEntry(
        image=image,
        analysis=run.recipe.task,
        settings=plain(run.recipe.settings()),
        automatic={name: archive.add(f"automatic-{name}", automatic.labels[name]) for name in labels},
        tables={name: Table.of(table) for name, table in automatic.tables.items()},
        findings=StoredFindings.of(automatic.findings),
        features=None if automatic.features is None else archive.add("features", automatic.features),
        corrected={name: archive.add(name, values) for name, values in labels.items()},
        verdicts={label: dict(annotations) for label, annotations in verdicts.items()},
        outlines={label: outline.tolist() for label, outline in automatic.outlines.items()},
        corrected_outlines={label: outline.tolist() for label, outline in outlines.items()},
        colour_by=colour_by,
        looks={},
    )


def _read_clustering(
    archive: Archive, entry: ClusteringEntry, about: ImageEntry, image: Array
) -> Run[ClusteringReview]:
    recipe = Recipe.from_content(entry.recipe)
    if not (model := recipe.model):
        raise ValueError("a clustering has no model")
    settings = {"method": recipe.task, **recipe.settings(), **recipe.options}
    spacing = spacing_of(about.placement.scale, about.placement.units, about.placement.axis_labels)
    channel_axis = settings["channel_axis"]
    if isinstance(channel_axis, int):
        del spacing[channel_axis]
    inputs = {name: archive.array(file) for name, file in entry.inputs.items()}
    scene = model.scene_of(
        image, channel_axis=channel_axis, mask=inputs.get("mask"), spacing=spacing, stack=settings["stack"]
    )
    clusters = _label_image(archive, entry.clusters, scene.pixels.shape, len(model.centers))
    notes = tuple(note.note() for note in entry.notes)
    result = replace(result_of(model, scene, settings, clusters), notes=notes, seconds=entry.seconds)
    if entry.sweep:
        criterion, scores, best = entry.sweep
        result = replace(result, sweep=Sweep(criterion, {k: with_nan(score) for k, score in scores.items()}, best))
    review = ClusteringReview(result, _label_image(archive, entry.labels, scene.pixels.shape))
    return Run(recipe if entry.from_recipe else replace(recipe, model=None), image, about.name, review, inputs)


def _read_smear(archive: Archive, entry: SmearEntry, about: ImageEntry, image: Array) -> Run[CellReview]:
    analysis = find_analysis(entry.analysis)
    recipe = Recipe(analysis.name, analysis.checked(entry.settings))
    axes = axes_of(image.shape, about.rgb, about.placement.axis_labels)
    image = as_one_plane(ImageFile(image, axes), recipe.options.get("plane")).data
    for annotations in entry.verdicts.values():
        for column, value in annotations.items():
            checked_annotations({column: value}, analysis.verdicts)

    def label_images(files: dict[str, str]) -> dict[str, Array]:
        return {name: _label_image(archive, files[name], image.shape[:2]) for name in analysis.label_images}

    tables = {name: entry.tables[name].frame() for name in analysis.table_titles}
    tables[TABLE] = analysis.with_every_call(tables[TABLE])
    features = archive.array(entry.features) if entry.features else None
    outlines, corrected = (
        {label: np.array(corners) for label, corners in stored.items()}
        for stored in (entry.outlines, entry.corrected_outlines)
    )
    automatic = analysis.conclude(label_images(entry.automatic), tables, entry.findings.findings(), features, outlines)
    state = State(label_images(entry.corrected), dict(entry.verdicts), corrected)
    review = analysis.review(analysis, automatic, image, recipe.options.get("pixel_size"), state)
    return Run(recipe, image, about.name, review)


def _label_image(archive: Archive, file: str, shape: tuple[int, ...], highest: int = _MAX_LABEL) -> Array:
    """Read labels of this shape. They may have been saved with a further axis of length 1, in place of channels."""
    labels = archive.array(file)
    fits = np.squeeze(labels).shape == tuple(side for side in shape if side > 1)
    if not fits or labels.dtype.kind not in "iu" or labels.min() < 0:
        raise ValueError(f"{file} does not hold labels of shape {shape}")
    if labels.max() > highest:
        raise ValueError(f"{file} has label {labels.max():,}, and the highest possible is {highest:,}")
    return labels.reshape(shape)
