"""What a detector finds in a smear, and the result that an analysis makes of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ..core.arrays import Array, Floats
from ..core.notes import Note
from .imaging.outlines import CellOutlines

CLASSES, CELLS, TABLE = "classes", "cells", "table"  # two label images and a table that every analysis has


@dataclass(frozen=True)
class Findings:
    """What is known of a field as a whole, and cannot be worked out from its table.

    Attributes
    ----------
    figures
        Such as the cells' diameter. They go into the summary.
    notes
        On the photograph. Notes on the counts are made with the summary, so they follow corrections.
    single_cell
        Whether the image was taken as a crop around one cell.
    refusal
        Why the image cannot support any figure, if it cannot.
    """

    figures: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    single_cell: bool = False
    refusal: Note | None = None


@dataclass(frozen=True, eq=False)
class Detections:
    """Label images and the calls on their objects, from a detector or as a person has corrected them.

    Attributes
    ----------
    labels
        (rows, columns) integer images by name: "classes", and one for each kind of object.
    calls
        By the name of a table, what the label images cannot tell of each object. The index is the label.
    centres
        By the name of a figure, the (n, 2) rows and columns of the objects that it counts but that have no table.
    features
        (cells, features) that describe each cell to a learner. Row i is label i + 1.
    context
        Whatever else the analysis's `measure` needs of the image.
    outlines
        By label, the (n, 2) rows and columns of a whole cell's border, where "cells" can show only a part of it.
    """

    labels: Mapping[str, Array]
    calls: Mapping[str, pd.DataFrame]
    findings: Findings = field(default_factory=Findings)
    centres: Mapping[str, Floats] = field(default_factory=dict)
    features: Array | None = None
    context: Any = None
    outlines: CellOutlines = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class AnalysisResult:
    """What an analysis found in one image. Each label image and table is also an attribute, such as ``film.cells``.

    Attributes
    ----------
    labels
        (rows, columns) integer images by name. They are Dask arrays for a slide.
    tables
        By name. "table" has a row for each cell.
    summary
        Whether the image is "usable", the "reason" if it is not, its figures, and its "notes".
    features
        (cells, features) that describe each cell to a learner, or None. Row i is label i + 1.
    outlines
        By label, the (n, 2) rows and columns of each whole cell's border, in a Pap smear. They may overlap.
    """

    labels: Mapping[str, Any] = field(repr=False)
    tables: Mapping[str, pd.DataFrame] = field(repr=False)
    summary: dict[str, Any]
    findings: Findings = field(repr=False)
    features: Array | None = field(default=None, repr=False)
    outlines: CellOutlines = field(default_factory=dict, repr=False)

    @property
    def notes(self) -> tuple[Note, ...]:
        """Plain sentences on what limits the result."""
        return tuple(self.summary["notes"])

    def __getattr__(self, name: str) -> Any:
        if name not in (parts := self._parts()):
            raise AttributeError(f"The result has no {name!r}. Its images and tables are: {', '.join(parts)}.")
        return parts[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._parts()]

    def _parts(self) -> dict[str, Any]:
        return {**vars(self).get("labels", {}), **vars(self).get("tables", {})}  # it has neither while it is unpickled
