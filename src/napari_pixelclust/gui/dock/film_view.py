"""A film's summary and tables, and the count over all open fields."""

import math
from collections.abc import Mapping
from typing import Any

import napari
import pandas as pd
from qtpy.QtWidgets import QProgressBar, QTabWidget, QVBoxLayout, QWidget

from ...io.tables import film_row
from ...smears.malaria.summary import CELLS_FOR_A_SLIDE, in_words, pool_malaria
from ..films import FilmReport, film_report_of
from .export import ExportButtons, Notes
from .frame_table import FrameTable

_DIAMETERS_IN_VIEW = 5
_FIRST = ["label", "infected", "confidence", "parasites"]


class FilmView(QWidget):
    """Clicking a row brings that cell or parasite into view."""

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__()
        self._viewer = viewer
        self._report: FilmReport | None = None
        self.headline, self.notes, self.pooled, self.progress = Notes(), Notes(), Notes(), QProgressBar()
        self.headline.setStyleSheet("font-weight: bold")
        self.progress.setRange(0, CELLS_FOR_A_SLIDE)
        self.progress.setFormat(f"%v of {CELLS_FOR_A_SLIDE} red cells")
        self.cells, self.parasites, self.fields = FrameTable(), FrameTable(), FrameTable()
        self.export = ExportButtons(self.rows, "the table in view", self.notes)

        slide = QWidget()
        stack = QVBoxLayout(slide)
        for part in (self.pooled, self.progress, self.fields):
            stack.addWidget(part)
        self.tabs = QTabWidget()
        for page, title in ((self.cells, "Cells"), (self.parasites, "Parasites"), (slide, "Slide")):
            self.tabs.addTab(page, title)
        self.tabs.setCornerWidget(self.export)
        column = QVBoxLayout(self)
        column.setContentsMargins(4, 2, 4, 2)
        column.addWidget(self.headline)
        column.addWidget(self.notes)
        column.addWidget(self.tabs, 1)
        self.cells.chosen.connect(self._go_to)
        self.parasites.chosen.connect(self._go_to)

    def rows(self) -> list[dict[Any, Any]]:
        return (self.cells, self.parasites, self.fields)[self.tabs.currentIndex()].frame.to_dict("records")

    def show_report(self, report: FilmReport | None) -> None:
        self._show_fields()
        if report is None or report == self._report:
            self._report = report
            return
        self._report = report
        self.headline.say(f"Parasitaemia {in_words(report.summary)}")
        self.notes.say(" ".join(report.summary["notes"]))
        # Infected cells first, the doubtful ones on top, then the doubtful among the rest: the order for checking.
        cells = report.cells.sort_values(["infected", "confidence"], ascending=[False, True])
        self.cells.show_frame(cells[[*_FIRST, *cells.columns.drop(_FIRST)]])
        self.parasites.show_frame(report.parasites)

    def _show_fields(self) -> None:
        """An image that was analysed twice counts once, by its top result."""
        reports = (film_report_of(layer) for layer in self._viewer.layers)
        fields = list({report.image_id: report for report in reports if report}.values())
        pooled = pool_malaria(report.summary for report in fields)
        self.pooled.say(f"All {len(fields)} open field(s): {in_words(pooled)}")
        self.progress.setValue(min(pooled["red_cells"], CELLS_FOR_A_SLIDE))
        rows = [{"image": report.image, **film_row(report.summary)} for report in fields]
        self.fields.show_frame(pd.DataFrame([*rows, {"image": "all fields", **pooled}]))

    def _go_to(self, row: Mapping[str, Any]) -> None:
        layers = [layer for layer in self._viewer.layers if film_report_of(layer) == self._report]
        if layers and self._report:
            span = _DIAMETERS_IN_VIEW * self._report.summary["cell_diameter_px"]
            centre, aside = (layers[0].data_to_world((row["y"], row["x"] + step)) for step in (0, span))
            self._viewer.scene.camera.center = centre
            self._viewer.scene.camera.zoom = min(self._viewer.canvas.size) / math.dist(centre, aside)
