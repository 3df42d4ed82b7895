"""A plot of two of the cells' measurements."""

from typing import Any

import pandas as pd
from psygnal import Signal

from ...smears.presentation import Presentation
from ...smears.scatter import draw_scatter
from .plot import ThemedPlot


class ScatterPlot(ThemedPlot):
    """A point for each cell. `chosen` gives the row of a clicked one."""

    chosen = Signal(object)

    def __init__(self, presentation: Presentation) -> None:
        super().__init__()
        assert presentation.scatter
        self._presentation, self._cells = presentation, pd.DataFrame()
        self.setToolTip(f"{presentation.scatter.meaning} Click one to go to it.")
        self.mpl_connect("pick_event", self._choose)

    def show_cells(self, table: pd.DataFrame, colors: Any, theme: str) -> None:
        axes, _ = self.new_axes(theme, ("", ""))
        assert axes
        self._cells = draw_scatter(axes, self._presentation, table, colors)

    def _choose(self, event: Any) -> None:
        places = event.artist.axes.transData.transform(event.artist.get_offsets()[event.ind])
        nearest = ((places - (event.mouseevent.x, event.mouseevent.y)) ** 2).sum(axis=1).argmin()
        self.chosen.emit(self._cells.iloc[event.ind[nearest]].to_dict())
