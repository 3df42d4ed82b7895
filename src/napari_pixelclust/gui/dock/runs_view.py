"""The clustering runs that the viewer's layers carry."""

from typing import Any

import napari
from napari.layers import Layer
from qtpy.QtCore import QSignalBlocker, Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QTabWidget, QVBoxLayout, QWidget

from ...io.palette import label_colors
from ...metrics.catalogue import METRICS
from ..results.clustering_layers import ClusteringLayers, Report, clustering_of, report_of
from ..results.link import link_of, show_alone, show_image_alone
from .class_buttons import ClassButtons
from .export import ExportButtons, Notes
from .plot import DensityPlot, SweepPlot
from .table import Heading, Table, metric_heading, shown

_METRIC_HEADINGS = [metric_heading(metric) for metric in METRICS.values()]


class RunsView(QWidget):
    """A row for each layer that carries a run, and the details of the selected one."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self._viewer = napari_viewer
        self._listed: list[tuple[Layer, Report]] = []
        self._detailed: tuple[Report | None, str] | None = None
        self.runs, self.clusters, self.metrics, self.plot = Table(), Table(), Table(), DensityPlot()
        self.image_name, self.notes, self.curve = Notes(), Notes(), SweepPlot()
        self.export = ExportButtons(self.rows, "every run's settings and metrics", self.notes)
        self.buttons = ClassButtons(napari_viewer, self._chosen, self.notes)
        self.clusters.setSelectionMode(Table.SelectionMode.ExtendedSelection)
        self._lay_out()

        self.runs.itemSelectionChanged.connect(self._select_layer)
        events = napari_viewer.layers.events
        for emitter in (events.inserted, events.removed, events.renamed):
            emitter.connect(self._list_runs)
        napari_viewer.layers.selection.events.active.connect(self._follow_selection)
        napari_viewer.events.theme.connect(self._show_details)
        self._list_runs()

    def rows(self) -> list[dict[str, Any]]:
        """List each run's layer name, settings and metrics."""
        return [{"layer": layer.name, **report.row} for layer, report in self._listed]

    def _chosen(self) -> tuple[ClusteringLayers | None, list[int]]:
        if not self._listed:
            return None, []
        layer, report = self._listed[self.runs.currentRow()]
        rows = sorted({item.row() for item in self.clusters.selectedItems()})
        return clustering_of(layer), report.clusters["label"].iloc[rows].tolist()

    def _lay_out(self) -> None:
        overview = QWidget()
        stack = QVBoxLayout(overview)
        stack.setContentsMargins(0, 2, 0, 0)
        stack.addWidget(self.curve, 1)
        stack.addWidget(self.clusters)
        stack.addWidget(self.buttons)
        stack.addWidget(self.plot, 1)
        tabs = QTabWidget()
        tabs.addTab(overview, "Clusters")
        tabs.addTab(self.metrics, "All metrics")
        tabs.setCornerWidget(self.export)
        column = QVBoxLayout(self)
        column.setContentsMargins(4, 2, 4, 2)
        column.addWidget(self.image_name)
        column.addWidget(self.runs)
        column.addWidget(self.notes)
        column.addWidget(tabs, 1)

    def _list_runs(self, *_: Any) -> None:
        self._listed = [(layer, report) for layer in self._viewer.layers if (report := report_of(layer))]
        for clustering in filter(None, map(clustering_of, self._viewer.layers)):
            clustering.measured.connect(self._list_runs, unique=True)
        images = list(dict.fromkeys(link_of(layer).image_id for layer, _ in self._listed))
        headings = [
            (
                f"{images.index(link_of(layer).image_id) + 1}: {report.title}" if images[1:] else report.title,
                layer.name,
            )
            for layer, report in self._listed
        ]
        cells = [[*_metric_cells(report), layer.name] for layer, report in self._listed]
        with QSignalBlocker(self.runs):
            self.runs.fill([*_METRIC_HEADINGS, ("Layer", "")], headings, cells)
        self.runs.fit_rows(max_rows=4)
        self.export.setEnabled(bool(cells))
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
            show_alone([layer], self._viewer.layers)
            if source := link_of(layer).source:
                show_image_alone(source.layer, self._viewer.layers)

    def _show_details(self, *_: Any) -> None:
        report = self._listed[self.runs.currentRow()][1] if self._listed else None  # no current row: the last
        if self._detailed == (report, self._viewer.theme):
            return
        self._detailed = report, self._viewer.theme
        self.plot.show_density(
            report.density if report else None, report.model.classes if report else None, self._viewer.theme
        )
        self.curve.show_sweep(report.sweep if report else None, self._viewer.theme)
        self.notes.say(f"{report.pending} {report.row['notes']}" if report else "Run a method from Layers > Segment.")
        self.image_name.say(report.row["image"] if report else "")
        self._show_clusters(report)
        self.metrics.fill([("Value", "")], *(_all_metrics(report) if report else ([], [])))

    def _show_clusters(self, report: Report | None) -> None:
        table = report.clusters.to_dict("split")["data"] if report else []
        features = list(report.clusters.columns[3:-1]) if report else []
        columns = [("", ""), ("Share", "Of the labelled pixels."), *((name, "The centre.") for name in features)]
        rows = [(str(label), f"Label {label}: {pixels:,} pixels") for label, pixels, *_ in table]
        self.clusters.fill(columns, rows, [[name, f"{share:.3g} %", *center] for _, _, share, *center, name in table])
        self.clusters.setColumnWidth(0, self.clusters.columnWidth(0) + 28 if any(row[-1] for row in table) else 24)
        colors = label_colors(max((row[0] for row in table), default=1))
        for row, color in enumerate(colors[label - 1] for label, *_ in table):
            if swatch := self.clusters.item(row, 0):
                swatch.setData(Qt.ItemDataRole.DecorationRole, QColor.fromRgbF(*color))
        self.clusters.fit_rows(max_rows=5)


def _metric_cells(report: Report) -> list[Any]:
    """List a run's metrics for a table. A hard VXB is marked, since it means little without its convention."""
    row = report.row
    cells = {name: row.get(name) for name in METRICS}
    if row.get("vxb_kind") == "hard":
        cells["vxb"] = f"{shown(row['vxb'])} hard"
    return list(cells.values())


def _all_metrics(report: Report) -> tuple[list[Heading], list[list[Any]]]:
    peak = ("Peak value", "The L of PSNR and SSIM: 255 for 8-bit images, otherwise the range of the data.")
    return [*_METRIC_HEADINGS, peak], [[shown(cell)] for cell in (*_metric_cells(report), report.row.get("data_range"))]
