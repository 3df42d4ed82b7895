"""What the malaria analysis returns."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from ...core.arrays import Array

CLASS_NAMES = ("background", "red cell", "parasite", "white cell or platelet")
RED_CELL, PARASITE, WHITE = 1, 2, 3


@dataclass(frozen=True, eq=False)
class Film:
    """What `analyze_malaria` found.

    Attributes
    ----------
    classes
        0 background, 1 red cell, 2 parasite, 3 white cell or platelet.
    cells, parasites
        Instance labels. A red cell includes its parasites.
    table, parasite_table
        A row for each red cell, and for each parasite.
    summary
        The counts, the parasitaemia with its 95 % interval, the cells' diameter, and the notes.
    white_cell_centres
        The row and column of each white cell that was found in a field.
    flaws
        Of a field: "overcrowded", "blurred", both or neither.
    """

    classes: Array
    cells: Array
    parasites: Array
    table: pd.DataFrame
    parasite_table: pd.DataFrame
    summary: dict[str, Any]
    white_cell_centres: tuple[tuple[float, float], ...] = ()
    flaws: tuple[str, ...] = ()

    @property
    def notes(self) -> tuple[str, ...]:
        """Plain sentences on what limits the result."""
        return tuple(self.summary["notes"])
