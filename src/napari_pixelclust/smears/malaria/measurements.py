"""The table of a film's cells, from its labels."""

import numpy as np
import pandas as pd
from scipy.special import expit

from ...core.arrays import Array, Floats
from ..imaging.objects import label_maximum

WHOLE_ENOUGH = 0.44  # of a diameter, from a cell's centre to the edge


def hosts_of(parasites: Array, cells: Array) -> Array:
    """For each parasite, from 0, the cell that holds most of it."""
    inside = np.flatnonzero((parasites > 0) & (cells > 0))
    pairs, sizes = np.unique([parasites.take(inside), cells.take(inside)], axis=1, return_counts=True)
    hosts = np.zeros(int(parasites.max()) + 1, np.int32)
    for parasite, cell in pairs.T[np.argsort(sizes, kind="stable")]:
        hosts[parasite] = cell
    return hosts


def cell_table(cells: pd.DataFrame, parasites: pd.DataFrame, doubts: Floats, is_cut: Array) -> pd.DataFrame:
    """`doubts` are each cell's highest rejected score."""
    area, hosts = str(cells.columns[-1]), parasites["cell"].to_numpy()
    counts = np.bincount(hosts, minlength=len(cells) + 1)[1:]
    areas = np.bincount(hosts, parasites[area], len(cells) + 1)[1:]
    sure = label_maximum(hosts, parasites["confidence"].to_numpy(), len(cells))[1:]
    columns = {
        "infected": counts > 0,
        "confidence": np.where(counts > 0, sure, expit(-doubts)),
        "parasites": counts,
        f"parasite_{area}": areas.astype(cells[area].to_numpy().dtype),
        "touches_border": is_cut,
    }
    return cells.assign(**columns)
