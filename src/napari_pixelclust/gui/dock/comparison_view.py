"""The dock that shows a comparison: its table, and a thumbnail for each row."""

from typing import Any, NamedTuple

import pandas as pd
from qtpy.QtCore import QSize, Qt
from qtpy.QtGui import QColor, QIcon
from qtpy.QtWidgets import QHBoxLayout, QListWidget, QListWidgetItem, QSplitter, QVBoxLayout, QWidget

from ...segmentation.comparison.table import scored_columns
from ...segmentation.comparison.trials import Trial
from ...workspace.recipe import Recipe
from ..controls.crop_grid import icon_of, pixmap_of
from ..controls.jobs import Job
from ..inputs.image_source import ImageSource
from ..napari_compat import show_dock_of
from ..plugin.manifest import PLUGIN
from ..results.delivery import deliver, run_on
from ..results.run_layers import RunLayers
from .export import ExportButtons, Notes
from .table import Table, metric_heading, shown

DOCK_NAME = f"Comparison ({PLUGIN})"
_BEST = QColor(0, 158, 115, 110)
_ICON = QSize(128, 96)


class Comparison(NamedTuple):
    """The `trials` on one image, and a `table` that may average over more."""

    source: ImageSource
    mask: Any
    trials: list[Trial]
    table: pd.DataFrame


def show_comparison(viewer: Any, comparison: Comparison) -> None:
    """Show a comparison in the viewer's one dock for that, which lies under the canvas because the table is wide."""
    if DOCK_NAME not in viewer.window.dock_widgets:
        viewer.window.add_dock_widget(ComparisonView(viewer), name=DOCK_NAME, area="bottom")
    view = viewer.window.dock_widgets[DOCK_NAME]
    view.show_comparison(comparison)
    show_dock_of(view)


class ComparisonView(QWidget):
    """Picking a thumbnail, or a row by a double click, repeats that run and adds its layer."""

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self._viewer = viewer
        self._shown: Comparison | None = None
        self._busy = False
        self.table, self.sheet, self.notes = Table(), QListWidget(), Notes()
        self.export = ExportButtons(lambda: self._shown.table if self._shown else [], "the table", self.notes)
        self.sheet.setViewMode(QListWidget.ViewMode.IconMode)
        self.sheet.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.sheet.setMovement(QListWidget.Movement.Static)
        self.sheet.setIconSize(_ICON)
        self.sheet.setStyleSheet("QListWidget::item { padding: 2px; }")
        halves, footer, column = QSplitter(), QHBoxLayout(), QVBoxLayout(self)
        halves.addWidget(self.table)
        halves.addWidget(self.sheet)
        halves.setSizes([6000, 4000])
        footer.addWidget(self.notes, 1)
        footer.addWidget(self.export)
        column.setContentsMargins(4, 2, 4, 2)
        column.addWidget(halves, 1)
        column.addLayout(footer)
        self.sheet.itemClicked.connect(lambda item: self.pick(self.sheet.row(item)))
        self.table.cellDoubleClicked.connect(lambda row, _: self.pick(row))

    def sizeHint(self) -> QSize:
        return QSize(900, 320)

    def show_comparison(self, comparison: Comparison) -> None:
        self._shown = comparison
        columns, rows = scored_columns(comparison.table), comparison.table.to_dict("records")
        headings = [(f"{row['method']} k={shown(row['clusters'])}", row["notes"]) for row in rows]
        cells = [[row[name] for name in columns] for row in rows]
        for row, values in zip(rows, cells, strict=True):
            values[list(columns).index("vxb")] = f"{shown(row['vxb'])} {row['vxb_kind']}"
        self.table.fill([metric_heading(metric) for metric in columns.values()], headings, cells)
        for number, row in enumerate(rows):
            for name in row["best"].split():
                if item := self.table.item(number, list(columns).index(name)):
                    item.setBackground(_BEST)
        self.sheet.clear()
        for trial in comparison.trials:
            self.sheet.addItem(QListWidgetItem(_icon(trial), trial.title))
        subject = f"The mean over {rows[0]['images']} images" if rows[0]["images"] > 1 else comparison.source.name
        self.notes.say(f"{subject}. Green marks the best among rows with as many clusters.")

    def pick(self, row: int) -> None:
        if self._shown is None or self._busy:
            return
        source, mask, trials, _ = self._shown
        method, options = trials[row].entry
        self._busy = True
        self.table.selectRow(row)
        Job(self, lambda: run_on(source, Recipe(method.name, options), {"mask": mask}), self._add, self._fail)

    def _add(self, run: RunLayers[Any]) -> None:
        self._busy = False
        deliver(self._viewer, run)

    def _fail(self, problem: str) -> None:
        self._busy = False
        self.notes.say(problem)


def _icon(trial: Trial) -> QIcon:
    fitted = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
    return icon_of(pixmap_of(trial.thumbnail).scaled(_ICON, *fitted))
