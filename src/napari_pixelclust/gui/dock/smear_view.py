"""What the dock's views of an analysed smear share."""

import math
from collections.abc import Mapping
from typing import Any

import napari
import pandas as pd
from qtpy.QtWidgets import QTabWidget, QVBoxLayout, QWidget

from ..smear_runs import SmearRun
from .export import ExportButtons, Notes
from .frame_table import FrameTable


class SmearView(QWidget):
    """A headline, the notes, and tabs with the table of cells first. Clicking a row brings that cell into view."""

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__()
        self._viewer = viewer
        self._run: SmearRun | None = None
        self._shown: Any = None
        self.headline, self.notes, self.cells, self.tabs = Notes(), Notes(), FrameTable(), QTabWidget()
        self.headline.setStyleSheet("font-weight: bold")
        self.export = ExportButtons(self.exported, "the table in view", self.notes)
        self.tabs.addTab(self.cells, "Cells")
        self.tabs.setCornerWidget(self.export)
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(4, 2, 4, 2)
        self._column.addWidget(self.headline)
        self._column.addWidget(self.notes)
        self._column.addWidget(self.tabs, 1)
        self.cells.chosen.connect(self.go_to)

    def show_run(self, run: SmearRun | None) -> None:
        self._run = run
        if run and run.result is not self._shown:
            self.notes.say(" ".join(run.result.notes))
            self._show_result(run)
        self._shown = run and run.result

    def go_to(self, row: Mapping[str, Any]) -> None:
        if self._run and (layers := list(self._run.layers_among(self._viewer.layers).values())):
            steps = 0, self._span(self._run)
            centre, aside = (layers[0].data_to_world((row["y"], row["x"] + step)) for step in steps)
            self._viewer.scene.camera.center = centre
            self._viewer.scene.camera.zoom = min(self._viewer.canvas.size) / math.dist(centre, aside)

    def exported(self) -> pd.DataFrame:
        """The table of the tab in view, and otherwise the cells."""
        tables = self.findChildren(FrameTable)
        return next((table for table in tables if table.isVisibleTo(self)), self.cells).frame

    def _show_result(self, run: SmearRun) -> None:
        raise NotImplementedError

    def _span(self, run: SmearRun) -> float:
        """How many pixels of the image to show around a cell."""
        raise NotImplementedError


def with_first(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    return table[[*columns, *table.columns.drop(columns)]]
