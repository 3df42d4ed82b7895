"""Run a recipe on an Image layer, and bring the result into the viewer."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from napari.layers import Layer

from ...core.image_file import ImageFile
from ...smears.imaging.focal_planes import axes_of
from ...workspace.recipe import Recipe
from ...workspace.run import run_recipe
from ..dock.panel import show_dock
from ..inputs.image_source import ImageSource, pixel_size_of
from .analysis_layers import AnalysisLayers
from .clustering_layers import ClusteringLayers
from .link import show_alone, show_image_alone
from .run_layers import RunLayers


def run_on(
    source: ImageSource, recipe: Recipe, inputs: Mapping[str, Any] | None = None, pictures: Iterable[str] = ()
) -> RunLayers[Any]:
    """Do the work, off the GUI thread if need be. `inputs` and `pictures` are a clustering's."""
    if not (analysis := recipe.analysis):
        where = {"channel_axis": source.channel_axis, "spacing": source.spacing}
        return ClusteringLayers(run_recipe(recipe, source.read(), source.name, inputs or {}, **where), source, pictures)
    if "pixel_size" in analysis.options and recipe.options.get("pixel_size") is None:
        recipe = replace(recipe, options={**recipe.options, "pixel_size": pixel_size_of(source)})
    axes = axes_of(source.data.shape, source.channel_axis == "auto", source.image_placement["axis_labels"])
    return AnalysisLayers(run_recipe(recipe, ImageFile(source.read(), axes), source.name, {}), source)


def deliver(viewer: Any, shown: RunLayers[Any]) -> list[Layer]:
    """Add a run's layers, and bring up the metrics dock. The labels appear at once; a clustering's metrics follow."""
    for layer in (layers := shown.make_layers()):
        viewer.add_layer(layer)
    show_alone(layers, viewer.layers)
    show_image_alone(shown.source.layer, viewer.layers)
    show_dock(viewer)
    if isinstance(shown, ClusteringLayers):
        shown.measuring.request()
    return layers
