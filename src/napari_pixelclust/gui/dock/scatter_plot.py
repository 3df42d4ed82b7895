"""A plot of two of the cells' measurements."""

from collections.abc import Callable
from typing import Any

import pandas as pd
from matplotlib.ticker import LogLocator, NullFormatter
from psygnal import Signal

from ...smears.presentation import Scatter, with_unit
from ...smears.verdicts import is_rejected
from .plot import ThemedPlot


class ScatterPlot(ThemedPlot):
    """A point for each cell. `chosen` gives the row of a clicked one."""

    chosen = Signal(object)

    def __init__(self, scatter: Scatter, heading: Callable[[str], str]) -> None:
        super().__init__()
        self._scatter, self._heading, self._cells = scatter, heading, pd.DataFrame()
        self.setToolTip(f"{scatter.meaning} Click one to go to it.")
        self.mpl_connect("pick_event", self._choose)

    def show_cells(self, table: pd.DataFrame, colors: Any, theme: str) -> None:
        x, y = (with_unit(table, column) for column in (self._scatter.x, self._scatter.y))
        cells = table.assign(color=colors)[~is_rejected(table)].query(self._scatter.query).dropna(subset=[x, y])
        self._cells = cells
        axes, _ = self.new_axes(theme, (self._heading(x), self._heading(y)) if len(cells) else None)
        if axes:
            faces = cells["color"].where(~cells[self._scatter.hollow], "none").tolist()
            axes.scatter(cells[x], cells[y], 24, facecolors=faces, edgecolors=list(cells["color"]), picker=3)
            axes.set(xscale="log", yscale="log")
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
                axis.set_major_formatter("{x:g}")
                axis.set_minor_formatter(NullFormatter())

    def _choose(self, event: Any) -> None:
        places = event.artist.axes.transData.transform(event.artist.get_offsets()[event.ind])
        nearest = ((places - (event.mouseevent.x, event.mouseevent.y)) ** 2).sum(axis=1).argmin()
        self.chosen.emit(self._cells.iloc[event.ind[nearest]].to_dict())
