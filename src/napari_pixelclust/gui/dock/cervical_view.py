"""A Pap smear's summary, its table, and a plot of ratio against nucleus area."""

from typing import Any

import napari
import pandas as pd
from matplotlib.ticker import LogLocator, NullFormatter
from psygnal import Signal
from qtpy.QtCore import QSignalBlocker
from qtpy.QtWidgets import QComboBox, QHBoxLayout, QLabel

from ...smears.cervical.classes import EPITHELIAL, INFLAMMATORY
from ...smears.cervical.summary import FRACTION, RATIO, area_column, in_words
from ..results.analysis_layers import colour_range, row_colors, show_table
from ..results.smear_runs import SmearRun
from .analysis_view import SmearView, with_first
from .frame_table import FrameTable, heading
from .plot import ThemedPlot
from .table import shown


class RatioPlot(ThemedPlot):
    """A point for each epithelial cell, hollow if its border is guessed. `chosen` gives the row of a clicked one."""

    chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._cells = pd.DataFrame()
        self.setToolTip("Epithelial cells. A hollow point's border is guessed. Click one to go to it.")
        self.mpl_connect("pick_event", self._choose)

    def show_cells(self, table: pd.DataFrame, colors: list[str], theme: str) -> None:
        area = area_column(table)
        cells = self._cells = table.assign(color=colors)[
            (table["kind"] == EPITHELIAL) & table[RATIO].notna() & ~table["rejected"]
        ]
        axes, _ = self.new_axes(theme, (heading(area), "N/C") if len(cells) else None)
        if axes:
            faces = cells["color"].where(~cells["border_guessed"], "none").tolist()
            axes.scatter(cells[area], cells[RATIO], 24, facecolors=faces, edgecolors=list(cells["color"]), picker=3)
            axes.set(xscale="log", yscale="log")
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
                axis.set_major_formatter("{x:g}")
                axis.set_minor_formatter(NullFormatter())

    def _choose(self, event: Any) -> None:
        places = event.artist.axes.transData.transform(event.artist.get_offsets()[event.ind])
        nearest = ((places - (event.mouseevent.x, event.mouseevent.y)) ** 2).sum(axis=1).argmin()
        self.chosen.emit(self._cells.iloc[event.ind[nearest]].to_dict())


class CervicalView(SmearView):
    """With tabs for the plot and the whole summary, and a choice of the measurement that colours the layers."""

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__(viewer, {EPITHELIAL: "E", INFLAMMATORY: "I"})
        self.plot, self.summary, self.colour_by, self.legend = RatioPlot(), FrameTable(), QComboBox(), QLabel()
        self.tabs.addTab(self.plot, "Plot")
        self.tabs.addTab(self.summary, "Summary")
        self.colour_by.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.legend.setToolTip("From purple to yellow.")
        line = QHBoxLayout()
        for part, stretch in ((QLabel("Colour by"), 0), (self.colour_by, 1), (self.legend, 0)):
            line.addWidget(part, stretch)
        self._column.addLayout(line)
        self.plot.chosen.connect(self.cells.choose_label)
        self.colour_by.currentIndexChanged.connect(self._recolour)
        viewer.events.theme.connect(self._show_colours)

    def _show_result(self, run: SmearRun) -> None:
        table, summary = run.result.table, run.result.summary
        self.headline.say(in_words(summary))
        first = ["label", "kind", RATIO, FRACTION, area_column(table), "border_guessed"]
        self.cells.show_frame(with_first(table.sort_values("review_rank"), first))
        self.summary.show_frame(
            pd.DataFrame(summary.items(), columns=["figure", "value"], dtype=object).query("figure != 'notes'")
        )
        with QSignalBlocker(self.colour_by):
            self.colour_by.clear()
            for column in ("kind", *run.measurements):
                self.colour_by.addItem(heading(column), column)
            self.colour_by.setCurrentIndex(self.colour_by.findData(run.colour_by))
        self._show_colours()

    def _recolour(self) -> None:
        if self._run:
            self._run.colour_by = self.colour_by.currentData()
            show_table(self._run, self._run.layers_among(self._viewer.layers))
            self._show_colours()

    def _show_colours(self, *_: Any) -> None:
        if run := self._run:
            by_kind = run.colour_by == "kind"
            self.legend.setText("" if by_kind else "{} – {}".format(*map(shown, colour_range(run))))
            self.plot.show_cells(run.result.table, row_colors(run, "cells"), self._viewer.theme)
