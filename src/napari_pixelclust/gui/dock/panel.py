"""The metrics dock. It keeps no results of its own, so it can be closed and opened again at any time."""

from collections.abc import Sequence
from typing import Any

import napari
from napari.layers import Layer
from qtpy.QtCore import QCoreApplication, QSize, Qt, QTimer
from qtpy.QtOpenGLWidgets import QOpenGLWidget
from qtpy.QtWidgets import QDockWidget, QMainWindow, QScrollArea, QVBoxLayout, QWidget

from ..plugin.manifest import METRICS_TITLE, PLUGIN
from ..results.clustering_layers import report_of, show_alone
from ..results.smear_runs import smear_run_of
from .cervical_view import CervicalView
from .film_view import FilmView
from .runs_view import RunsView
from .save_buttons import KeepButtons

DOCK_NAME = f"{METRICS_TITLE} ({PLUGIN})"  # what the menu calls it, so that there is only ever one


def add_result(viewer: Any, layers: Sequence[Layer]) -> None:
    """Add a result's layers, and bring up the viewer's one metrics dock if it has a window."""
    for layer in layers:
        viewer.add_layer(layer)
    show_alone(layers, viewer.layers)
    show_dock(viewer)


def show_dock_soon(layer: Layer) -> None:
    """In the viewer that is about to get this layer."""

    def show() -> None:
        if (viewer := napari.current_viewer()) and layer in viewer.layers:
            show_dock(viewer)

    if QCoreApplication.instance():
        QTimer.singleShot(0, show)


def show_dock(viewer: Any) -> None:
    window = getattr(viewer, "window", None)
    if window is None:
        return
    if DOCK_NAME not in window.dock_widgets:
        window.add_dock_widget(MetricsDock(viewer), name=DOCK_NAME, add_vertical_stretch=False)
    window.dock_widgets[DOCK_NAME].parentWidget().show()


class MetricsDock(QWidget):
    """Clustering runs or a smear's analysis, whichever the selected layer, or else the top result, belongs to."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self._layers = napari_viewer.layers
        self.clustering = RunsView(napari_viewer)
        self.film, self.cervical = FilmView(napari_viewer), CervicalView(napari_viewer)
        content = QWidget()
        column = QVBoxLayout(content)
        column.setContentsMargins(0, 0, 0, 0)
        for view in (self.clustering, self.film, self.cervical):
            column.addWidget(view, 1)
        self.keep = KeepButtons(napari_viewer, self._shown_layer)
        scrolling = QScrollArea()  # rather than push the window off a small screen
        scrolling.setWidget(content)
        scrolling.setWidgetResizable(True)
        scrolling.setFrameShape(QScrollArea.Shape.NoFrame)
        whole = QVBoxLayout(self)
        whole.setContentsMargins(0, 0, 0, 0)
        whole.setSpacing(2)
        whole.addWidget(scrolling, 1)
        whole.addWidget(self.keep)
        claim = QTimer(self)
        claim.setSingleShot(True)
        claim.timeout.connect(self._take_spare_height)
        claim.start(0)
        self.setMinimumWidth(340)
        for emitter in (self._layers.selection.events.active, self._layers.events.removed):
            emitter.connect(self._follow_selection)
        self._layers.events.removing.connect(self._activate_canvas)
        self._follow_selection()

    def sizeHint(self) -> QSize:
        return QSize(350, 520)

    def _take_spare_height(self) -> None:
        """A form above it needs no more than its least."""
        if isinstance(dock := self.parentWidget(), QDockWidget) and isinstance(
            window := dock.parentWidget(), QMainWindow
        ):
            window.resizeDocks([dock], [window.height()], Qt.Orientation.Vertical)

    def _activate_canvas(self, *_: Any) -> None:
        """Napari 0.10 frees a layer's graphics in whichever OpenGL context is current.

        In the wrong one, removing several layers at once, as those of an analysis, can crash the next redraw.
        """
        if (dock := self.parentWidget()) and (window := dock.parentWidget()):
            for canvas in window.findChildren(QOpenGLWidget):
                canvas.makeCurrent()

    def _shown_layer(self) -> Layer | None:
        results = [layer for layer in self._layers if report_of(layer) or smear_run_of(layer)]
        active = self._layers.selection.active
        return active if active in results else results[-1] if results else None

    def _follow_selection(self, *_: Any) -> None:
        run = None if (layer := self._shown_layer()) is None else smear_run_of(layer)
        self.clustering.setVisible(run is None)
        for name, view in {"malaria": self.film, "cervical": self.cervical}.items():
            own = run if run and run.analysis.name == name else None
            view.show_run(own)
            view.setVisible(own is not None)
