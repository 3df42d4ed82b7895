"""What the cervical analysis returns."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from ...core.arrays import Array

CLASS_NAMES = ("background", "cytoplasm", "nucleus")
CYTOPLASM, NUCLEUS = 1, 2
EPITHELIAL, INFLAMMATORY = "epithelial", "inflammatory"


@dataclass(frozen=True, eq=False)
class Smear:
    """What `analyze_cervical` found.

    Attributes
    ----------
    classes
        0 background, 1 cytoplasm, 2 nucleus.
    nuclei, cells
        Instance labels. A cell includes its nucleus, which has the same number.
    table
        A row for each nucleus.
    summary
        The counts by kind, percentiles of the ratios and of nucleus area, the usual diameter, and the notes.
    """

    classes: Array
    nuclei: Array
    cells: Array
    table: pd.DataFrame
    summary: dict[str, Any]

    @property
    def notes(self) -> tuple[str, ...]:
        """Plain sentences on what limits the result."""
        return tuple(self.summary["notes"])
