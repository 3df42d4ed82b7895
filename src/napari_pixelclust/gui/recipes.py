"""A result in the viewer as a recipe, and a recipe as a result in the viewer."""

from collections.abc import Callable
from typing import Any

from napari.layers import Image

from ..recipe import Recipe
from ..smears.analyses import ANALYSES
from .image_source import ImageSource
from .runs import Run
from .smear_runs import SmearRun, smear_work


def recipe_of(run: Run | SmearRun) -> Recipe:
    """A pixel size belongs to the image, so it is left out."""
    if isinstance(run, SmearRun):
        return Recipe(run.analysis.name, {**run.settings, "pixel_size": None})
    return Recipe.of(run.result, run.names)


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
