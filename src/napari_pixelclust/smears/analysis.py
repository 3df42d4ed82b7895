"""The analyses, declared once for their checks, widgets, commands and files. Importing this loads none of them."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from annotated_types import Ge, Gt, Le

from ..algorithms.registry import DEFAULT_METHOD, find_method, registry
from ..core.errors import InputError, require_known
from ..core.options import Option

OneRedCell = Annotated[bool, "The image is one red cell, cut out on black."]
CellDiameter = Annotated[
    float | None, Ge(12), Le(1000), "The diameter of a red cell, in pixels. By default it is found, from 25 to 200."
]
OneCell = Annotated[bool, "The image is a crop around one cell."]
NucleusDiameter = Annotated[
    float | None, Ge(4), Le(1000), "The diameter of a usual nucleus, in pixels. By default it is found, from 8 to 120."
]
PIXEL_SIZE = Option("pixel_size", Annotated[float | None, Gt(0), "Micrometres a pixel, for areas in µm²."], None)


def analysis_methods() -> list[str]:
    """The clustering methods that an analysis can use."""
    return [name for name, method in registry().items() if method.keeps_count and not method.is_spatial]


@dataclass(frozen=True)
class Analysis:
    """One kind of smear.

    Attributes
    ----------
    function, review
        Where it and its corrections are implemented. Besides its own `options`, it takes `pixel_size` and `method`.
    label_images, tables
        The attributes of its result that are written to files; the tables by the name of their file.
    outlined
        The label images of objects, each with the name of such an object and the table that has a row for it.
    """

    name: str
    title: str
    description: str
    function: str
    review: str
    options: tuple[Option, ...]
    label_images: tuple[str, ...]
    tables: Mapping[str, str]
    outlined: Mapping[str, tuple[str, str]]

    def checked(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """A value for every option. `pixel_size` is checked with the image, which may state its own."""
        settings = {option.name: option.default for option in self.options}
        settings |= {"pixel_size": None, "method": DEFAULT_METHOD}
        for name in given:
            require_known(name, settings, "option")
        settings |= given
        if find_method(settings["method"]).name not in analysis_methods():
            problem = "needs whole images or sets its own number of clusters"
            raise InputError(f"{settings['method']} {problem}, so an analysis cannot use it. Choose another method.")
        changed = (option for option in self.options if settings[option.name] is not option.default)
        return settings | {option.name: option.checked(settings[option.name]) for option in changed}

    def run(self, image: Any, settings: Mapping[str, Any]) -> Any:
        return pkgutil.resolve_name(f"{__package__}.{self.function}")(image, **settings)

    @property
    def class_names(self) -> dict[int, str]:
        """By label, from 1."""
        return dict(enumerate(pkgutil.resolve_name(f"{__package__}.{self.name}.classes:CLASS_NAMES")[1:], 1))

    @property
    def review_type(self) -> Any:
        return pkgutil.resolve_name(f"{__package__}.{self.review}")


CERVICAL = Analysis(
    "cervical",
    "Cervical cells",
    "Outline the nucleus and cytoplasm of each cell in a Pap smear, and measure them and their ratio.",
    "cervical.analysis:analyze_cervical",
    "cervical.review:SmearReview",
    (Option("single_cell", OneCell, False), Option("nucleus_diameter", NucleusDiameter, None)),
    ("classes", "nuclei", "cells"),
    {"cells": "table"},
    {"cells": ("cell", "table"), "nuclei": ("nucleus", "table")},
)
MALARIA = Analysis(
    "malaria",
    "Malaria thin film",
    "Count the red cells of a thin film, mark the infected ones, and give the parasitaemia.",
    "malaria.analysis:analyze_malaria",
    "malaria.review:FilmReview",
    (Option("single_cell", OneRedCell, False), Option("cell_diameter", CellDiameter, None)),
    ("classes", "cells"),
    {"cells": "table", "parasites": "parasite_table"},
    {"cells": ("red cell", "table"), "parasites": ("parasite", "parasite_table")},
)
ANALYSES = {analysis.name: analysis for analysis in (CERVICAL, MALARIA)}
