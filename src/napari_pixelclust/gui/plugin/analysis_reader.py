"""Read a saved analysis back into layers that can be corrected further."""

from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer, Shapes

from ...core.arrays import Array
from ...core.errors import require_known
from ...core.notes import info
from ...io.archive import Archive, reading
from ...segmentation.corrections import result_of
from ...segmentation.select_k import Sweep
from ...smears.analysis import ANALYSES
from ...smears.review import REJECTED, State
from ...workspace.recipe import Recipe
from ...workspace.saved_format import LabelsEntry, Look, RunEntry, SavedAnalysis, ShapesEntry, SmearEntry, with_nan
from ..controls.class_list import as_scribbles_of, set_class_names
from ..dock.panel import show_dock_soon
from ..inputs.image_source import image_source
from ..results.clustering_layers import USED_WITH_KEY, Run
from ..results.run_editing import RunEditing
from ..results.smear_editing import smear_layers
from ..results.smear_runs import ROLE_KEY, SmearRun

_HIGHEST_LABEL = 10_000_000  # tables have a row for each label up to the highest


def read_layers(path: str | PathLike[str]) -> list[Layer]:
    with reading(path) as archive:
        saved = SavedAnalysis.checked(archive.document())
        images = [
            _styled(Image(archive.array(entry.data), rgb=entry.rgb, contrast_limits=entry.contrast_limits), entry)
            for entry in saved.images
        ]
        readers: dict[str, Callable[..., list[Layer]]] = {
            "labels": _labels,
            "shapes": _shapes,
            "clustering": _run,
            "smear": _smear,
        }
        return [*images, *(layer for entry in saved.layers for layer in readers[entry.kind](archive, entry, images))]


def napari_reader(path: Any) -> Callable[[str], list[Layer]] | None:
    """For napari, which adds the layers itself; so the metrics dock is brought up once it has."""

    def read(path: str) -> list[Layer]:
        layers = read_layers(path)
        show_dock_soon(layers[-1])
        return layers

    return read if isinstance(path, str) else None


def _styled(layer: Layer, look: Look) -> Layer:
    layer.name, layer.visible, layer.opacity = look.name, look.visible, look.opacity
    for name, value in look.placement:
        setattr(layer, name, value)
    return layer


def _labels(archive: Archive, entry: LabelsEntry, images: list[Image]) -> list[Layer]:
    layer = Labels(archive.array(entry.data))
    if entry.class_names:
        set_class_names(layer, entry.class_names)
    if entry.scribbles_of is not None:
        as_scribbles_of(layer, image_source(images[entry.scribbles_of], 0, entry.channel_axis))
    return [_used(layer, entry, images)]


def _shapes(archive: Archive, entry: ShapesEntry, images: list[Image]) -> list[Layer]:
    vertices, ndim = [np.array(each) for each in entry.vertices], len(entry.placement.scale)
    return [_used(Shapes(vertices, ndim=ndim, shape_type=entry.shape_types or "polygon"), entry, images)]


def _used(layer: Layer, entry: LabelsEntry | ShapesEntry, images: list[Image]) -> Layer:
    """It goes along when any of these images is saved again."""
    layer.metadata[USED_WITH_KEY] = {image.unique_id for image in images}
    return _styled(layer, entry)


def _run(archive: Archive, entry: RunEntry, images: list[Image]) -> list[Layer]:
    recipe = Recipe.from_content(entry.recipe)
    if not (model := recipe.model):
        raise ValueError("a clustering has no model")
    settings = {"method": recipe.task, **recipe.settings(), **recipe.options}
    source = image_source(images[entry.image], 0, settings["channel_axis"])
    inputs = {name: archive.array(file) for name, file in entry.inputs.items()}
    where = {"channel_axis": source.channel_axis, "spacing": source.spacing, "stack": settings["stack"]}
    scene = model.scene_of(source.data, mask=inputs.get("mask"), **where)
    clusters = _label_image(archive, entry.clusters, scene.pixels.shape, len(model.centers))

    result = replace(
        result_of(model, scene, settings, clusters),
        notes=tuple(info("stored", text) for text in entry.notes),
        seconds=entry.seconds,
    )
    if entry.sweep:
        criterion, scores, best = entry.sweep
        result = replace(result, sweep=Sweep(criterion, {k: with_nan(score) for k, score in scores.items()}, best))
    run = Run(source, result, names=recipe.class_names, inputs=inputs, recipe=recipe if entry.from_recipe else None)
    layer = run.labels_layer()
    layer.data = _label_image(archive, entry.labels, source.label_shape)
    RunEditing(run, layer).measure_now()
    return [_styled(layer, entry)]


def _smear(archive: Archive, entry: SmearEntry, images: list[Image]) -> list[Layer]:
    require_known(entry.analysis, ANALYSES, "analysis")
    analysis, source = ANALYSES[entry.analysis], image_source(images[entry.image], 0, "auto")
    settings, review_type = analysis.checked(entry.settings), analysis.review_type
    for verdict in entry.verdicts.values():
        require_known(verdict, (*review_type.VERDICTS, REJECTED), "verdict")

    def label_images(files: dict[str, str]) -> dict[str, Array]:
        return {name: _label_image(archive, file, source.label_shape) for name, file in files.items()}

    tables = {name: table.frame() for name, table in entry.tables.items()}
    summary = {name: with_nan(value) for name, value in entry.summary.items()}
    automatic = review_type.RESULT(**label_images(entry.automatic), **tables, summary=summary)
    review = review_type(automatic, source.data, settings, State(label_images(entry.corrected), entry.verdicts))
    layers = smear_layers(SmearRun(analysis, source, settings, review, entry.colour_by))
    return [_styled(layer, look) if (look := entry.looks.get(layer.metadata[ROLE_KEY])) else layer for layer in layers]


def _label_image(archive: Archive, file: str, shape: tuple[int, ...], highest: int = _HIGHEST_LABEL) -> Array:
    labels = archive.array(file)
    if labels.shape != shape or labels.dtype.kind not in "iu" or labels.min() < 0:
        raise ValueError(f"{file} does not hold labels of shape {shape}")
    if labels.max() > highest:
        raise ValueError(f"{file} has label {labels.max():,}, and the highest possible is {highest:,}")
    return labels
