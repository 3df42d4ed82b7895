"""A recipe applied to one image, with a person's corrections."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

import numpy as np

from ..core.arrays import Array
from ..pixels.inputs import data_of
from ..smears.analysis import Analysis
from ..smears.imaging.focal_planes import as_one_plane
from ..smears.review import CellReview
from .clustering_review import ClusteringReview
from .recipe import Recipe

Review = TypeVar("Review", ClusteringReview, CellReview)


@dataclass(eq=False)
class Run(Generic[Review]):
    """A clustering or an analysis of one image.

    Attributes
    ----------
    recipe
        What was run. It has a model only if that labelled the image without a fit.
    image, name
        The pixels, and what the user calls them.
    review
        Holds the automatic result and the label images that a person corrects.
    inputs
        The arguments that are arrays, such as the mask and the scribbles.
    """

    recipe: Recipe
    image: Any = field(repr=False)
    name: str
    review: Review = field(repr=False)
    inputs: Mapping[str, Array] = field(default_factory=dict, repr=False)

    @property
    def analysis(self) -> Analysis | None:
        return self.recipe.analysis

    @property
    def automatic(self) -> Any:
        """The `Result` or `AnalysisResult` before any correction."""
        return self.review.automatic

    def result(self) -> Any:
        """Measure the `Result` or `AnalysisResult` with the corrections made."""
        return self.review.result()

    def recipe_for_next_image(self) -> Recipe:
        """Make the recipe that treats other images alike: with the corrected model, and without this image's own."""
        if self.analysis:
            options = {name: value for name, value in self.recipe.settings().items() if name != "pixel_size"}
            return replace(self.recipe, options=options)
        recipe = Recipe.of(self.result(), self.recipe.class_names)
        if recipe.options["channel_axis"] is None:  # that says only that this image is grey; the next may have colours
            return replace(recipe, options={**recipe.options, "channel_axis": "auto"})
        return recipe


def run_recipe(recipe: Recipe, image: Any, name: str, inputs: Mapping[str, Any], **where: Any) -> "Run[Any]":
    """Apply a recipe to an image in memory.

    `inputs` are the arguments that are arrays, or None where they are not given. `where` are the others that belong
    to this image, such as `channel_axis` and `spacing`.
    """
    arrays = {argument: np.array(array) for argument, array in inputs.items() if array is not None}
    if recipe.analysis:
        image = as_one_plane(image, recipe.options.get("plane"))
    result = recipe.apply(image, **where, **arrays)
    if analysis := recipe.analysis:
        image = np.asarray(data_of(image))
        return Run(recipe, image, name, analysis.review(analysis, result, image, recipe.options.get("pixel_size")))
    return Run(recipe, image, name, ClusteringReview(result), arrays)
