"""Read a saved analysis back into layers that can be corrected further."""

from collections.abc import Callable
from os import PathLike
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer, Shapes

from ...io.archive import Archive, reading
from ...workspace.run import Run
from ...workspace.saved_format import ClusteringEntry, LabelsEntry, Look, ShapesEntry, SmearEntry, read_document
from ...workspace.saved_runs import read_run
from ..controls.class_list import as_scribbles_of, set_class_names
from ..dock.panel import show_dock_soon
from ..inputs.image_source import image_source
from ..results.analysis_layers import AnalysisLayers
from ..results.clustering_layers import ClusteringLayers
from ..results.link import link_of, mark_as_used


def read_layers(path: str | PathLike[str]) -> list[Layer]:
    """Read a saved analysis as layers, its images first."""
    with reading(path) as archive:
        saved = read_document(archive)
        images = [
            _styled(Image(archive.array(entry.data), rgb=entry.rgb, contrast_limits=entry.contrast_limits), entry)
            for entry in saved.images
        ]
        layers = list(images)
        for entry in saved.layers:
            if isinstance(entry, LabelsEntry | ShapesEntry):
                layer = _labels(archive, entry, images) if isinstance(entry, LabelsEntry) else _shapes(entry)
                mark_as_used(layer, [image.unique_id for image in images])  # so it goes along when any is saved again
                layers.append(_styled(layer, entry))
            else:
                image = images[entry.image]
                layers += _run_layers(read_run(archive, entry, saved.images[entry.image], image.data), entry, image)
        return layers


def napari_reader(path: Any) -> Callable[[str], list[Layer]] | None:
    """Give napari the reader of an analysis. napari adds the layers itself, and the metrics dock follows then."""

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


def _labels(archive: Archive, entry: LabelsEntry, images: list[Image]) -> Labels:
    layer = Labels(archive.array(entry.data))
    if entry.class_names:
        set_class_names(layer, entry.class_names)
    if entry.scribbles_of is not None:
        as_scribbles_of(layer, image_source(images[entry.scribbles_of], 0, entry.channel_axis))
    return layer


def _shapes(entry: ShapesEntry) -> Shapes:
    vertices = [np.array(each) for each in entry.vertices]
    return Shapes(vertices, ndim=len(entry.placement.scale), shape_type=entry.shape_types or "polygon")


def _run_layers(run: Run[Any], entry: ClusteringEntry | SmearEntry, image: Image) -> list[Layer]:
    if isinstance(entry, SmearEntry):
        layers = AnalysisLayers(run, image_source(image, 0, "auto"), entry.colour_by).make_layers()
        return [_styled(layer, look) if (look := entry.looks.get(link_of(layer).role)) else layer for layer in layers]
    clustering = ClusteringLayers(run, image_source(image, 0, run.automatic.settings["channel_axis"]))
    (layer,) = clustering.make_layers()
    clustering.measure_now()
    return [_styled(layer, entry)]
