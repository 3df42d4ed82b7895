"""Do from a script what the widgets do."""

from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from typing import Any

from napari import Viewer
from napari.layers import Image, Labels, Layer

from ...algorithms.registry import DEFAULT_METHOD, find_method
from ...pixels.inputs import ChannelAxis
from ...smears.registry import find_analysis
from ...workspace.recipe import Recipe
from ..controls.class_list import class_names
from ..dock.panel import show_dock
from ..inputs.image_source import image_source
from ..inputs.layer_mask import mask_reader
from ..results.clustering_layers import ClusteringLayers
from ..results.delivery import deliver, run_on
from .analysis_reader import read_layers
from .analysis_writer import write_layers


def segment_layer(
    image_layer: Image,
    method: str = DEFAULT_METHOD,
    viewer: Viewer | None = None,
    *,
    level: int | None = None,
    channel_axis: ChannelAxis = "auto",
    mask: Any = None,
    scribbles: Any = None,
    **options: Any,
) -> Labels:
    """Segment an Image layer, and return a Labels layer that sits exactly on it.

    Parameters
    ----------
    image_layer : napari.layers.Image
        Its `rgb` flag says whether the last axis is colour.
    method : str
        A name from `methods`.
    viewer : napari.Viewer, optional
        If given, the layer is added to it and the run appears in the metrics dock.
    level : int, optional
        The level of a multiscale layer. By default the finest that fits in memory.
    channel_axis, mask, scribbles, **options
        As for `segment`. The mask may also be a Labels or Shapes layer, and the scribbles a Labels layer.
    """
    source = image_source(image_layer, level, channel_axis)
    painted = mask_reader(scribbles, image_layer, source, keep_values=True)()
    names = class_names(scribbles) if isinstance(scribbles, Labels) else {}
    arrays = {"mask": mask_reader(mask, image_layer, source)(), "scribbles": painted}
    arrays |= {name: options.pop(name, None) for name, option in find_method(method).options.items() if option.is_array}
    if (spacing := options.pop("spacing", None)) is not None:
        source = replace(source, spacing=spacing)
    clustering = run_on(source, Recipe(method, options, None, names), arrays)
    assert isinstance(clustering, ClusteringLayers)
    if viewer is None:
        (layer,) = clustering.make_layers()
        clustering.leave_unmeasured("Not measured: the layer was made without a viewer.")
    else:
        (layer,) = deliver(viewer, clustering)
        clustering.measure_now()
    return layer


def analyze_layer(image_layer: Image, analysis: str, viewer: Viewer | None = None, **options: Any) -> list[Layer]:
    """Analyse a smear, and return layers that sit exactly on it.

    They are its classes, nuclei and cells ("cervical"), or its classes, cells and the infected ones ("malaria").

    Parameters
    ----------
    image_layer : napari.layers.Image
        One field. If it has units of length, areas are in µm².
    analysis : {"cervical", "malaria"}
    viewer : napari.Viewer, optional
        If given, the layers are added to it, and the summary and tables appear in the metrics dock.
    **options
        As for `analyze_cervical` or `analyze_malaria`.
    """
    shown = run_on(image_source(image_layer, None, "auto"), Recipe(find_analysis(analysis).name, options))
    return shown.make_layers() if viewer is None else deliver(viewer, shown)


def save_analysis(layers: Iterable[Layer], path: str | PathLike[str]) -> None:
    """Write images, strokes and results, with their corrections, to one file. End its name in ".pixelclust.zip"."""
    write_layers(path, [layer.as_layer_data_tuple() for layer in layers])


def open_analysis(path: str | PathLike[str], viewer: Viewer | None = None) -> list[Layer]:
    """Read the layers of a saved analysis, its images first, and add them to the viewer if one is given."""
    layers = read_layers(path)
    if viewer is not None:
        for layer in layers:
            viewer.add_layer(layer)
        show_dock(viewer)
    return layers
