"""How an analysis is shown, in terms that napari, the command line and a report can each follow."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

# The colours of outlines.
MARKED, COUNTED, NOT_COUNTED, REJECTED_COLOR = "#ffee00", "#009e73", "#999999", "#d55e00"
_UNITS = {"parasitemia": "parasitaemia", "_per_ul": " per µL", "_um2": " µm²", "_um": " µm", "_percent": " %", "_": " "}


class PixelClass(NamedTuple):
    """A label of the "classes" image, and its colour as "#rrggbbaa"."""

    name: str
    color: str


class Outlines(NamedTuple):
    """A layer that outlines a label image. `colors` takes the table and `single_cell`, and gives each row's colour."""

    title: str
    colors: Callable[[pd.DataFrame, bool], Any]


class Scatter(NamedTuple):
    """A plot of two columns, on log scales, for the rows that `query` selects. Those with `hollow` are not filled.

    `x` and `y` may leave out their unit.
    """

    x: str
    y: str
    query: str
    hollow: str
    meaning: str


@dataclass(frozen=True)
class Presentation:
    """The layers, dock and report figures of an analysis.

    Attributes
    ----------
    classes
        From label 1.
    outlines
        By the name of a label image, from the bottom up.
    headline
        Puts a summary, of a field or pooled, into a line or two.
    figures
        The keys of the summary that a report shows, with their titles.
    first_columns, order
        How the table is listed: its leading columns, which may leave out their unit; and the columns to sort by,
        each with whether it ascends.
    short_names
        Headings for columns whose names are long.
    ringed
        A boolean column. Its cells get a ring on the image.
    overlapping
        The title of a layer that shows the result's `outlines`, if the analysis has any.
    guessed_if
        For each column that may be a guess, the boolean column that says so. A guess must look like one.
    crop_diameters
        The side of a cell's picture in a gallery, in diameters of a typical cell.
    """

    classes: tuple[PixelClass, ...]
    outlines: Mapping[str, Outlines]
    headline: Callable[[Mapping[str, Any]], str]
    figures: Mapping[str, str]
    first_columns: tuple[str, ...] = ()
    order: Mapping[str, bool] = field(default_factory=dict)
    short_names: Mapping[str, str] = field(default_factory=dict)
    ringed: str | None = None
    scatter: Scatter | None = None
    overlapping: str | None = None
    guessed_if: Mapping[str, str] = field(default_factory=dict)
    crop_diameters: float = 2.0

    @property
    def class_names(self) -> dict[int, str]:
        return {label: each.name for label, each in enumerate(self.classes, 1)}

    def heading(self, column: str) -> str:
        """Shorten a column's name for the screen. Exports keep the name itself."""
        for long, short in {**self.short_names, **_UNITS}.items():
            column = column.replace(long, short)
        return column

    def guesses(self, table: pd.DataFrame) -> dict[str, str]:
        """Return `guessed_if` with the names that the columns have in this table."""
        return {with_unit(table, column): flag for column, flag in self.guessed_if.items()}


def as_guess(value: float) -> str:
    """Write a guessed value, to one figure."""
    return f"≈ {float(f'{value:.1g}'):,g}"


def with_unit(table: pd.DataFrame, column: str) -> str:
    """Find the name that a column has in this table, where it may end in a unit of area."""
    return next((name for name in (f"{column}_um2", f"{column}_px") if name in table), column)
