"""A result in the viewer as a recipe, and a recipe as a result in the viewer."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from napari.layers import Image

from ...smears.analysis import ANALYSES
from ...workspace.recipe import Recipe
from ..inputs.image_source import ImageSource
from .clustering_layers import Run
from .smear_runs import SmearRun, smear_work


def recipe_of(run: Run | SmearRun) -> Recipe:
    """A pixel size belongs to the image, so it is left out."""
    if isinstance(run, SmearRun):
        return Recipe(run.analysis.name, {**run.settings, "pixel_size": None})
    recipe = Recipe.of(run.result, run.names)
    if run.source.channel_axis is None:  # that says only that this layer is grey; the next file may have colours
        return replace(recipe, options={**recipe.options, "channel_axis": "auto"})
    return recipe


def recipe_work(
    recipe: Recipe, layer: Image, source: ImageSource, mask: Callable[[], Any]
) -> Callable[[], Run | SmearRun]:
    if recipe.task in ANALYSES:
        return smear_work(ANALYSES[recipe.task], layer, recipe.options)

    def work() -> Run:
        inputs = {} if (painted := mask()) is None else {"mask": painted}
        result = recipe.apply(source.read(), channel_axis=source.channel_axis, spacing=source.spacing, **inputs)
        return Run(source, result, names=recipe.class_names, inputs=inputs, recipe=recipe).counted()

    return work
