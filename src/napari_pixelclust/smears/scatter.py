"""Draw the plot of two measurements that an analysis declares, for the dock and for a report."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from .presentation import Presentation, with_unit
from .verdicts import is_rejected


def draw_scatter(axes: Axes, presentation: Presentation, table: pd.DataFrame, colors: Any) -> pd.DataFrame:
    """Plot a table's cells in their (rows,) colours, and return the rows that have a point."""
    scatter = presentation.scatter
    assert scatter
    x, y = (with_unit(table, column) for column in (scatter.x, scatter.y))
    cells = table.assign(color=colors)[~is_rejected(table)].query(scatter.query).dropna(subset=[x, y])
    axes.set_visible(bool(len(cells)))
    if len(cells):
        faces = cells["color"].where(~cells[scatter.hollow], "none").tolist()
        axes.scatter(cells[x], cells[y], 24, facecolors=faces, edgecolors=list(cells["color"]), picker=3)
        axes.set(xscale="log", yscale="log")
        for axis, column in ((axes.xaxis, x), (axes.yaxis, y)):
            axis.label.set_text(presentation.heading(column))
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter(NullFormatter())
    return cells
