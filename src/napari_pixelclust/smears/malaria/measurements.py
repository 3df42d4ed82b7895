"""The tables of a thin film, from its labels and calls."""

import numpy as np
import pandas as pd

from ...core.arrays import Array
from ..imaging.units import AreaUnit, object_table
from ..presentation import with_unit
from ..result import CELLS, TABLE, Detections
from ..verdicts import is_rejected
from .classes import PARASITE_TABLE, PARASITES

WHOLE_ENOUGH = 0.44  # of a diameter, from a cell's centre to the edge


def hosts_of(parasites: Array, cells: Array) -> Array:
    """Find the cell that holds most of each parasite, by the parasite's label. Both are (rows, columns) labels."""
    inside = np.flatnonzero((parasites > 0) & (cells > 0))
    pairs, sizes = np.unique([parasites.take(inside), cells.take(inside)], axis=1, return_counts=True)
    hosts = np.zeros(int(parasites.max()) + 1, np.int32)
    for parasite, cell in pairs.T[np.argsort(sizes, kind="stable")]:
        hosts[parasite] = cell
    return hosts


def measure(detections: Detections, unit: AreaUnit) -> dict[str, pd.DataFrame]:
    """Make the tables of red cells and of parasites."""
    cells, parasites = (
        object_table(detections.labels[name], (calls := detections.calls[table]).index, unit).join(calls, on="label")
        for name, table in ((CELLS, TABLE), (PARASITES, PARASITE_TABLE))
    )
    area, labels, hosts = f"area_{unit.suffix}", cells["label"].to_numpy(int), parasites["cell"].to_numpy(int)
    for name, sizes in {"parasites": None, f"parasite_{area}": parasites[area].to_numpy()}.items():
        totals = np.bincount(hosts, sizes, labels.max(initial=0) + 1)[labels]
        cells.insert(list(cells).index("touches_border"), name, totals.astype(int if sizes is None else sizes.dtype))
    return {TABLE: cells, PARASITE_TABLE: parasites}


def complete(table: pd.DataFrame) -> pd.DataFrame:
    """Make the parasites and the stage follow `infected`, which a person may have changed."""
    has_parasites = table["infected"] & ~is_rejected(table)
    stages = table["stage"].fillna("").to_numpy(str)  # a CSV file gives NaN for none
    stages = np.where(stages == "", table["likeliest_stage"].fillna("").to_numpy(str), stages)
    return table.assign(
        stage=np.where(table["infected"], stages, ""),
        **{name: table[name] * has_parasites for name in ("parasites", with_unit(table, "parasite_area"))},
    )
