"""The metrics dock. It keeps no results of its own, so it can be closed and opened again at any time."""

from typing import Any

import napari
from napari.layers import Layer
from qtpy.QtCore import QSignalBlocker, QSize, Qt
from qtpy.QtGui import QColor, QGuiApplication
from qtpy.QtWidgets import QFileDialog, QHBoxLayout, QLabel, QPushButton, QScrollArea, QTabWidget, QVBoxLayout, QWidget

from ...core.palette import label_colors
from ...io.tables import table_text, write_csv
from ...metrics.catalogue import METRICS
from ..manifest import METRICS_TITLE, PLUGIN
from ..runs import Report, report_of, show_alone
from .plot import DensityPlot
from .table import Heading, Table, shown

DOCK_NAME = f"{METRICS_TITLE} ({PLUGIN})"  # what the menu calls it, so that there is only ever one

_ARROWS = {"lower": "↓", "higher": "↑", "nearer 1": "→1"}
_METRIC_HEADINGS = [
    (f"{metric.title} {_ARROWS[metric.better]}", f"{metric.meaning} Better: {metric.better}.")
    for metric in METRICS.values()
]


def add_run(viewer: Any, layer: Layer) -> None:
    """Add a run's layer, and bring up the viewer's one metrics dock if it has a window."""
    viewer.add_layer(layer)
    show_alone(layer, viewer.layers)
    window = getattr(viewer, "window", None)
    if window is None:
        return
    if DOCK_NAME not in window.dock_widgets:
        window.add_dock_widget(MetricsDock(viewer), name=DOCK_NAME, add_vertical_stretch=False)
    window.dock_widgets[DOCK_NAME].parentWidget().show()


class MetricsDock(QScrollArea):
    """A row for each layer that carries a run, and the details of the selected one."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self._viewer = napari_viewer
        self._listed: list[tuple[Layer, Report]] = []
        self._detailed: tuple[Report | None, str] | None = None
        self.runs, self.clusters, self.metrics, self.plot = Table(), Table(), Table(), DensityPlot()
        self.notes = QLabel()
        self.notes.setTextFormat(Qt.TextFormat.PlainText)
        self.notes.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.notes.setWordWrap(True)
        self.copy_button, self.export_button = QPushButton("Copy"), QPushButton("CSV…")
        self.copy_button.setToolTip("Copy every run's settings and metrics, to paste into a spreadsheet.")
        self.export_button.setToolTip("Export every run's settings and metrics as CSV.")
        self._lay_out()

        self.runs.itemSelectionChanged.connect(self._select_layer)
        self.copy_button.clicked.connect(self._copy)
        self.export_button.clicked.connect(self._export)
        events = napari_viewer.layers.events
        for emitter in (events.inserted, events.removed, events.renamed):
            emitter.connect(self._list_runs)
        napari_viewer.layers.selection.events.active.connect(self._follow_selection)
        napari_viewer.events.theme.connect(self._show_details)
        self._list_runs()

    def rows(self) -> list[dict[str, Any]]:
        """Each run's layer name, settings and metrics."""
        return [{"layer": layer.name, **report.row} for layer, report in self._listed]

    def _lay_out(self) -> None:
        overview = QWidget()
        stack = QVBoxLayout(overview)
        stack.setContentsMargins(0, 2, 0, 0)
        stack.addWidget(self.plot, 1)
        stack.addWidget(self.clusters)
        tabs = QTabWidget()
        tabs.addTab(overview, "Clusters")
        tabs.addTab(self.metrics, "All metrics")
        corner = QWidget()
        buttons = QHBoxLayout(corner)
        buttons.setContentsMargins(0, 0, 0, 0)
        buttons.addWidget(self.copy_button)
        buttons.addWidget(self.export_button)
        tabs.setCornerWidget(corner)
        content = QWidget()
        column = QVBoxLayout(content)
        column.setContentsMargins(4, 2, 4, 2)
        column.addWidget(self.runs)
        column.addWidget(self.notes)
        column.addWidget(tabs, 1)
        self.setWidget(content)  # it scrolls rather than push the window off a small screen
        self.setWidgetResizable(True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setMinimumWidth(340)

    def sizeHint(self) -> QSize:
        return QSize(350, 520)

    def _list_runs(self, *_: Any) -> None:
        self._listed = [(layer, report) for layer in self._viewer.layers if (report := report_of(layer))]
        for layer, _report in self._listed:
            layer.events.metadata.connect(self._list_runs)
        images = list(dict.fromkeys(report.image_id for _, report in self._listed))
        headings = [
            (f"{images.index(report.image_id) + 1}: {report.title}" if images[1:] else report.title, layer.name)
            for layer, report in self._listed
        ]
        cells = [[*_metric_cells(report), layer.name] for layer, report in self._listed]
        with QSignalBlocker(self.runs):
            self.runs.fill([*_METRIC_HEADINGS, ("Layer", "")], headings, cells)
        self.runs.fit_rows(most=4)
        self.copy_button.setEnabled(bool(cells))
        self.export_button.setEnabled(bool(cells))
        self._follow_selection()

    def _follow_selection(self, *_: Any) -> None:
        layers, active = [layer for layer, _report in self._listed], self._viewer.layers.selection.active
        with QSignalBlocker(self.runs):
            if active in layers:
                self.runs.selectRow(layers.index(active))
            else:  # so that a click on any row selects its layer
                self.runs.clearSelection()
        self._show_details()

    def _select_layer(self) -> None:
        if items := self.runs.selectedItems():
            layer = self._viewer.layers.selection.active = self._listed[items[0].row()][0]
            show_alone(layer, self._viewer.layers)

    def _show_details(self, *_: Any) -> None:
        report = self._listed[self.runs.currentRow()][1] if self._listed else None  # no current row: the last
        if self._detailed == (report, self._viewer.theme):
            return
        self._detailed = report, self._viewer.theme
        self.plot.show_density(report.density if report else None, self._viewer.theme)
        self._say(f"{report.pending} {report.row['notes']}" if report else "Run a method from Layers > Segment.")
        self._show_clusters(report)
        self.metrics.fill([("Value", "")], *(_all_metrics(report) if report else ([], [])))

    def _show_clusters(self, report: Report | None) -> None:
        table = report.clusters.to_dict("split")["data"] if report else []
        features = list(report.clusters.columns[3:]) if report else []
        columns = [("", ""), ("Share", "Of the labelled pixels."), *((name, "The centre.") for name in features)]
        rows = [(str(label), f"Label {label}: {pixels:,} pixels") for label, pixels, *_ in table]
        self.clusters.fill(columns, rows, [["", f"{share:.3g} %", *center] for _, _, share, *center in table])
        self.clusters.setColumnWidth(0, 24)
        for row, color in enumerate(label_colors(len(table))):
            if swatch := self.clusters.item(row, 0):
                swatch.setData(Qt.ItemDataRole.DecorationRole, QColor.fromRgbF(*color))
        self.clusters.fit_rows(most=5)

    def _say(self, text: str) -> None:
        self.notes.setText(text.strip())
        self.notes.setVisible(bool(text.strip()))

    def _copy(self) -> None:
        if clipboard := QGuiApplication.clipboard():
            clipboard.setText(table_text(self.rows(), delimiter="\t"))

    def _export(self) -> None:
        path, _ = QFileDialog.getSaveFileName(self, "Export metrics", "metrics.csv", "CSV (*.csv)")
        if path:
            try:
                write_csv(self.rows(), path)
                self._say(f"Saved {path}.")
            except OSError as error:
                self._say(f"Cannot write {path}: {error.strerror}.")


def _metric_cells(report: Report) -> list[Any]:
    """VXB and PSNR mean little without their convention."""
    row = report.row
    cells = {name: row.get(name) for name in METRICS}
    if row.get("vxb_kind") == "hard":
        cells["vxb"] = f"{shown(row['vxb'])} hard"
    return list(cells.values())


def _all_metrics(report: Report) -> tuple[list[Heading], list[list[Any]]]:
    peak = ("Peak value", "The L of PSNR and SSIM: 255 for 8-bit images, otherwise the range of the data.")
    return [*_METRIC_HEADINGS, peak], [[shown(cell)] for cell in (*_metric_cells(report), report.row.get("data_range"))]
