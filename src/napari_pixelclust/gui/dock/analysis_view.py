"""The dock's view of an analysed smear, laid out as its analysis declares."""

import math
from collections.abc import Mapping
from typing import Any

import napari
import pandas as pd
from qtpy.QtCore import QSignalBlocker
from qtpy.QtWidgets import QComboBox, QHBoxLayout, QLabel, QTabWidget, QVBoxLayout, QWidget

from ...smears.analysis import Analysis
from ...smears.presentation import with_unit
from ...smears.result import CELLS, TABLE
from ..results.analysis_layers import AnalysisLayers
from .export import ExportButtons, Notes
from .frame_table import FrameTable
from .gallery import Gallery
from .scatter_plot import ScatterPlot
from .table import shown

_CROPS_IN_VIEW = 3  # across the canvas, when it goes to a cell
_OVERRULING = "It was not analysed. If that is wrong, untick “Set unusable images aside” and run again."


class AnalysisView(QWidget):
    """A headline, the notes, and tabs with the table of cells first. Clicking a row brings that cell into view."""

    def __init__(self, viewer: napari.Viewer, analysis: Analysis) -> None:
        super().__init__()
        self._viewer, self._analysis, self._presentation = viewer, analysis, analysis.presentation
        self._layers: AnalysisLayers | None = None
        self._result: Any = None
        heading, scatter = self._presentation.heading, self._presentation.scatter
        self.headline, self.notes, self.summary, self.tabs = Notes(), Notes(), FrameTable(heading), QTabWidget()
        self.image_name = Notes()
        self.tables = {name: FrameTable(heading) for name in analysis.table_titles}
        self.cells, self.gallery = self.tables[TABLE], Gallery(viewer, analysis, self.notes)
        self.plot = scatter and ScatterPlot(self._presentation)
        self.export = ExportButtons(self.exported, "the table in view", self.notes)
        self.colour_by, self.legend = QComboBox(), QLabel()
        self._lay_out(analysis)

        for table in self.tables.values():
            table.chosen.connect(self.go_to)
        self.cells.chosen.connect(lambda row: self.gallery.select(row["label"]))
        self.gallery.chosen.connect(self.go_to)
        if self.plot:
            self.plot.chosen.connect(self.cells.choose_label)
        self.colour_by.currentIndexChanged.connect(self._recolour)
        viewer.events.theme.connect(self._show_colours)

    def show_run(self, layers: AnalysisLayers | None) -> None:
        if self._layers:
            self._layers.measured.disconnect(self._refresh)
        self._layers = layers
        if layers:
            layers.measured.connect(self._refresh)
        self._refresh()

    def go_to(self, row: Mapping[str, Any]) -> None:
        if self._layers:
            look_at(self._viewer, self._layers, row["y"], row["x"], _CROPS_IN_VIEW)

    def exported(self) -> pd.DataFrame:
        """Give the table of the tab in view, and otherwise the cells."""
        return next((table for table in self.findChildren(FrameTable) if table.isVisibleTo(self)), self.cells).frame

    def _lay_out(self, analysis: Analysis) -> None:
        pages: dict[str, QWidget | None] = {"Cells": self.cells, "Review": self.gallery}
        pages |= {title.capitalize(): self.tables[name] for name, title in analysis.table_titles.items()}
        for title, page in (pages | {"Plot": self.plot, "Summary": self.summary}).items():
            if page:
                self.tabs.addTab(page, title)
        self.tabs.setStyleSheet("QTabBar::tab { padding: 3px 3px; margin: 0; min-width: 0 }")  # four must fit
        self.headline.setStyleSheet("font-weight: bold")
        self.colour_by.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.legend.setToolTip("From purple to yellow.")
        line, column = QHBoxLayout(), QVBoxLayout(self)
        for part, stretch in ((QLabel("Colour by"), 0), (self.colour_by, 1), (self.legend, 0), (self.export, 0)):
            line.addWidget(part, stretch)
        column.setContentsMargins(4, 2, 4, 2)
        column.addWidget(self.image_name)
        column.addWidget(self.headline)
        column.addWidget(self.notes)
        column.addWidget(self.tabs, 1)
        column.addLayout(line)

    def _refresh(self) -> None:
        if (layers := self._layers) and layers.result is not self._result:
            self._show_result(layers)
        self._result = layers and layers.result

    def _show_result(self, layers: AnalysisLayers) -> None:
        result, presentation = layers.result, self._presentation
        self.image_name.say(layers.source.layer.name)
        corrected = result.summary["corrected_cells"]
        self.headline.say(self._analysis.headline(result.summary))
        notes = list(result.notes) if result.summary["usable"] else [_OVERRULING]
        self.notes.say(" ".join([f"{corrected} cell(s) corrected."] * bool(corrected) + notes))
        cells = result.table.sort_values(list(presentation.order), ascending=list(presentation.order.values()))
        first = ["label", *(with_unit(cells, column) for column in presentation.first_columns)]
        for name, table in {**result.tables, TABLE: cells[[*first, *cells.columns.drop(first)]]}.items():
            self.tables[name].show_frame(table, presentation.guesses(table))
        figures = [(name, value) for name, value in result.summary.items() if name != "notes"]
        self.summary.show_frame(pd.DataFrame(figures, columns=["figure", "value"], dtype=object))
        with QSignalBlocker(self.colour_by):
            self.colour_by.clear()
            self.colour_by.addItem("call")
            for column in layers.measurements:
                self.colour_by.addItem(presentation.heading(column), column)
            self.colour_by.setCurrentIndex(max(0, self.colour_by.findData(layers.colour_by)))
        self._show_colours()
        self.gallery.show_run(layers)

    def _recolour(self) -> None:
        if self._layers:
            self._layers.colour_by = self.colour_by.currentData()
            self._layers.show_table()
            self._show_colours()

    def _show_colours(self, *_: Any) -> None:
        if layers := self._layers:
            self.legend.setText("{} – {}".format(*map(shown, layers.colour_range())) if layers.colour_by else "")
            if self.plot:
                self.plot.show_cells(layers.result.table, layers.row_colors(CELLS), self._viewer.theme)


def look_at(viewer: napari.Viewer, layers: AnalysisLayers, y: float, x: float, crops_across: float) -> None:
    """Centre the canvas on a row and column of the image, zoomed so that it spans so many of a gallery's crops."""
    for layer in list(layers.layers.values())[:1]:
        span = min(
            crops_across * layers.presentation.crop_diameters * layers.review.diameter, max(layers.source.label_shape)
        )
        centre, aside = (layer.data_to_world((y, x + step)) for step in (0, span))
        viewer.scene.camera.center = centre
        viewer.scene.camera.zoom = min(viewer.canvas.size) / math.dist(centre, aside)
