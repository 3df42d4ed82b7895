"""The metrics dock. It keeps no results of its own, so it can be closed and opened again at any time."""

import weakref
from functools import partial
from typing import Any

import napari
from napari.layers import Layer
from qtpy.QtCore import QCoreApplication, QSize, Qt, QTimer
from qtpy.QtWidgets import QMessageBox, QScrollArea, QVBoxLayout, QWidget

from ..napari_compat import CloseGuard, activate_canvas, dock_and_window
from ..plugin.manifest import METRICS_TITLE, PLUGIN
from ..results.analysis_layers import AnalysisLayers
from ..results.link import link_of
from ..results.run_layers import RunLayers
from .analysis_view import AnalysisView
from .runs_view import RunsView
from .save_buttons import SaveButtons

DOCK_NAME = f"{METRICS_TITLE} ({PLUGIN})"  # what the menu calls it, so that there is only ever one


def show_dock_soon(layer: Layer) -> None:
    """Bring up the dock in the viewer that is about to get this layer."""

    def show() -> None:
        if (viewer := napari.current_viewer()) and layer in viewer.layers:
            show_dock(viewer)

    if QCoreApplication.instance():
        QTimer.singleShot(0, show)


def show_dock(viewer: Any) -> None:
    """Bring up the viewer's one metrics dock, if it has a window."""
    window = getattr(viewer, "window", None)
    if window is None:
        return
    if DOCK_NAME not in window.dock_widgets:
        window.add_dock_widget(MetricsDock(viewer), name=DOCK_NAME, add_vertical_stretch=False)
    if docked := dock_and_window(window.dock_widgets[DOCK_NAME]):
        dock, main_window = docked
        dock.show()
        dock.raise_()
        if not main_window.findChild(CloseGuard):
            CloseGuard(main_window, partial(_may_close, weakref.ref(viewer.layers.events), main_window))


def _may_close(events: Any, window: QWidget) -> bool:
    """Ask before corrections that are in no file are lost."""
    runs = {link_of(layer).shown for layer in (events() and events().source) or ()}
    if not (names := sorted({shown.source.name for shown in runs if shown and shown.has_unsaved_corrections})):
        return True
    buttons = QMessageBox.StandardButton
    text = (
        f"The corrections on {', '.join(names)} are not saved. To keep them, cancel and press Save in the metrics dock."
    )
    box = QMessageBox(QMessageBox.Icon.Warning, "Unsaved corrections", text, buttons.Discard | buttons.Cancel, window)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDefaultButton(buttons.Cancel)
    return box.exec() == buttons.Discard


class MetricsDock(QWidget):
    """Clustering runs or a smear's analysis, whichever the selected layer, or else the top result, belongs to."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self._viewer, self._layers = napari_viewer, napari_viewer.layers
        self.clustering = RunsView(napari_viewer)
        self.analyses: dict[str, AnalysisView] = {}  # each is made when it is first needed
        content = QWidget()
        self._column = QVBoxLayout(content)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.addWidget(self.clustering, 1)
        self.keep = SaveButtons(napari_viewer, self._shown_run)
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
        """Make the dock as tall as it can be. A form above it needs no more than its minimum."""
        if docked := dock_and_window(self):
            dock, window = docked
            window.resizeDocks([dock], [window.height()], Qt.Orientation.Vertical)

    def _activate_canvas(self, *_: Any) -> None:
        activate_canvas(self)

    def _shown_run(self) -> RunLayers[Any] | None:
        active = self._layers.selection.active
        layers = [*self._layers, *([active] if active in self._layers else [])]
        return next((shown for layer in reversed(layers) if (shown := link_of(layer).shown)), None)

    def _follow_selection(self, *_: Any) -> None:
        smear = shown if isinstance(shown := self._shown_run(), AnalysisLayers) else None
        if smear and (name := smear.run.recipe.task) not in self.analyses:
            self.analyses[name] = AnalysisView(self._viewer, smear.review.analysis)
            self._column.addWidget(self.analyses[name], 1)
        self.clustering.setVisible(smear is None)
        for name, view in self.analyses.items():
            own = smear if smear and smear.run.recipe.task == name else None
            view.show_run(own)
            view.setVisible(own is not None)
