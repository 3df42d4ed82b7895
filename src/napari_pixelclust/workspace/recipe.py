"""What to do to an image, in a form that can be saved and applied to the next. docs/annotation.md has the format."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from ..algorithms.registry import DEFAULT_METHOD, find_method, registry
from ..core.errors import InputError, require_known
from ..core.image_file import ImageFile
from ..pixels.inputs import as_chunked, is_slide
from ..segmentation.corrections import result_of
from ..segmentation.model import Model
from ..segmentation.pipeline import checked_settings, segment
from ..segmentation.result import Result
from ..segmentation.slides import require_whole, slide_of, why_not_in_tiles
from ..smears.registry import ANALYSES
from ..storage.stored import Label, Stored, plain, read_stored, refusing, write_stored
from .lesson import Lesson

if TYPE_CHECKING:
    from ..smears.analysis import Analysis


class _RecipeFile(Stored):
    KIND: ClassVar[str] = "recipe"
    VERSION: ClassVar[int] = 2

    made_with: str = ""
    versions: dict[str, str] | None = Field(None, exclude=True)  # of the libraries, which a batch adds
    task: str
    options: dict[str, Any] = Field(default_factory=dict)
    model: dict[str, Any] | None = None
    class_names: dict[Label, str] = Field(default_factory=dict)
    lesson: Lesson | None = None  # not in version 1


@dataclass(frozen=True, eq=False)
class Recipe:
    """A method or an analysis, with its options.

    Attributes
    ----------
    task
        A name from `methods`, or that of an analysis, such as "malaria".
    options
        The keyword arguments of `segment` or of the analysis, without those that belong to one image.
    model
        If there is one, images are labelled by it. Otherwise each gets a fit of its own.
    class_names
        By label.
    lesson
        What a reader's verdicts on another slide have taught an analysis. `Case.recipe` gives one.
    """

    task: str = DEFAULT_METHOD
    options: Mapping[str, Any] = field(default_factory=dict)
    model: Model | None = None
    class_names: Mapping[int, str] = field(default_factory=dict)
    lesson: Lesson | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        require_known(self.task, [*registry(), *ANALYSES], "task")
        if self.analysis and self.model:
            raise InputError(f"The {self.task} analysis takes no model.")
        if self.lesson and not self.analysis:
            raise InputError(f"A lesson belongs to an analysis, and {self.task} is a clustering.")
        self.settings()

    @classmethod
    def of(cls, result: Result, class_names: Mapping[int, str] | None = None) -> "Recipe":
        """Make the recipe that labels other images by this result's model."""
        method = find_method(result.settings["method"])
        own = ("method", *(name for name, option in method.options.items() if option.is_array))
        options = {name: value for name, value in result.settings.items() if name not in own}
        return cls(method.name, options, result.model, dict(class_names or {}))

    @property
    def analysis(self) -> "Analysis | None":
        """The analysis that it runs, or None if it clusters."""
        return ANALYSES.get(self.task)

    @property
    def is_steered(self) -> bool:
        """Whether painted strokes made its model. In a recipe of 0.1.0, only an open number of clusters shows that."""
        if not self.model:
            return False
        is_open = self.options.get("n_clusters", 0) is None and not find_method(self.task).sets_own_count
        return self.model.steered or is_open

    def settings(self) -> dict[str, Any]:
        """Check every option, and fill in the defaults."""
        if self.analysis:
            return self.analysis.checked(self.options)
        options = dict(self.options)
        channel_axis = options.pop("channel_axis", "auto")
        return checked_settings(find_method(self.task), options) | {"channel_axis": channel_axis}

    def apply(self, image: Any, **of_this_image: Any) -> Any:
        """Make a `Result` or an `AnalysisResult`. Further arguments, such as `mask`, go before the recipe's own."""
        if self.analysis:
            result = self.analysis.analyze(image, **{**self.options, **of_this_image})
            return self.lesson.applied_to(result, self.analysis) if self.lesson else result
        if not self.model:
            return segment(image, self.task, **{**self.options, **of_this_image})
        settings = {"method": self.task, **self.settings(), "features": self.model.features}
        if settings["channel_axis"] is None and isinstance(image, ImageFile) and image.axes.endswith("S"):
            settings["channel_axis"] = "auto"  # or a grey model would take a photograph for a volume
        where = {name: settings[name] for name in ("channel_axis", "stack")} | of_this_image
        settings["channel_axis"] = where["channel_axis"]
        if is_slide(image):
            if not (reason := why_not_in_tiles(find_method(self.model.method), self.model.steps, {})):
                return slide_of(self.model, self.model.scene_of(image, **where, in_tiles=True), settings)
            require_whole(as_chunked(image, **where), reason)
        return result_of(self.model, self.model.scene_of(image, **where), settings)

    def content(self) -> dict[str, Any]:
        """Give the JSON document in which it is stored."""
        model, made_with = self.model and self.model.content(), version("napari-pixelclust")
        return _RecipeFile.content(
            made_with=made_with,
            task=self.task,
            options=plain(self.options),
            model=model,
            class_names=self.class_names,
            lesson=self.lesson,
        )

    @classmethod
    def from_content(cls, content: Any) -> "Recipe":
        """Check a JSON document of this or an earlier version, and make its recipe."""
        stored = _RecipeFile.checked(content)
        model = None if stored.model is None else Model.from_content(stored.model)
        options = stored.options
        if stored.version == 1 and stored.task in ANALYSES:  # an image was then a field, unless the recipe said not
            options = {"single_cell": False} | options
        return cls(stored.task, options, model, stored.class_names, stored.lesson)

    def save(self, path: str | PathLike[str]) -> None:
        """Write it as JSON, for `load_recipe`."""
        write_stored(self.content(), path)


def load_recipe(path: str | PathLike[str]) -> Recipe:
    """Read a recipe that `Recipe.save` wrote."""
    with refusing("recipe", path):
        return Recipe.from_content(read_stored(path))
