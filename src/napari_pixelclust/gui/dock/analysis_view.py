"""What the dock's views of an analysed smear share."""

import math
from collections.abc import Mapping
from typing import Any

import napari
import pandas as pd
from qtpy.QtWidgets import QTabWidget, QVBoxLayout, QWidget

from ..results.smear_runs import SmearRun
from .export import ExportButtons, Notes
from .frame_table import FrameTable
from .gallery import Gallery


class SmearView(QWidget):
    """A headline, the notes, and tabs with the table of cells first. Clicking a row brings that cell into view."""

    def __init__(self, viewer: napari.Viewer, verdicts: dict[str, str]) -> None:
        super().__init__()
        self._viewer = viewer
        self._run: SmearRun | None = None
        self._shown: Any = None
        self.headline, self.notes, self.cells, self.tabs = Notes(), Notes(), FrameTable(), QTabWidget()
        self.headline.setStyleSheet("font-weight: bold")
        self.export = ExportButtons(self.exported, "the table in view", self.notes)
        self.tabs.addTab(self.cells, "Cells")
        self.gallery = Gallery(viewer, verdicts, self.notes)
        self.tabs.addTab(self.gallery, "Review")
        self.tabs.setStyleSheet("QTabBar::tab { padding: 3px 3px; margin: 0; min-width: 0 }")  # four must fit
        self.tabs.setCornerWidget(self.export)
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(4, 2, 4, 2)
        self._column.addWidget(self.headline)
        self._column.addWidget(self.notes)
        self._column.addWidget(self.tabs, 1)
        self.cells.chosen.connect(self.go_to)
        self.cells.chosen.connect(lambda row: self.gallery.select(row["label"]))
        self.gallery.chosen.connect(self.go_to)

    def show_run(self, run: SmearRun | None) -> None:
        if self._run:
            self._run.measured.disconnect(self._refresh)
        self._run = run
        if run:
            run.measured.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        run = self._run
        if run and run.result is not self._shown:
            corrected = run.result.summary["corrected_cells"]
            self.notes.say(" ".join([f"{corrected} cell(s) corrected."] * bool(corrected) + list(run.result.notes)))
            self._show_result(run)
            self.gallery.show_run(run)
        self._shown = run and run.result

    def go_to(self, row: Mapping[str, Any]) -> None:
        if self._run and (layers := list(self._run.layers_among(self._viewer.layers).values())):
            review = self._run.review
            steps = 0, min(3 * review.DIAMETERS_IN_A_CROP * review.diameter, max(review.image.shape[:2]))
            centre, aside = (layers[0].data_to_world((row["y"], row["x"] + step)) for step in steps)
            self._viewer.scene.camera.center = centre
            self._viewer.scene.camera.zoom = min(self._viewer.canvas.size) / math.dist(centre, aside)

    def exported(self) -> pd.DataFrame:
        """The table of the tab in view, and otherwise the cells."""
        tables = self.findChildren(FrameTable)
        return next((table for table in tables if table.isVisibleTo(self)), self.cells).frame

    def _show_result(self, run: SmearRun) -> None:
        raise NotImplementedError


def with_first(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    return table[[*columns, *table.columns.drop(columns)]]
