"""Every workaround for napari's behaviour, and every use of what it does not promise. Checked with napari 0.10."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Labels, Layer
from napari.plugins.io import read_data_with_plugins
from napari.utils.colormaps import DirectLabelColormap
from qtpy.QtCore import QEvent, QObject, Qt, QTimer
from qtpy.QtGui import QGuiApplication
from qtpy.QtOpenGLWidgets import QOpenGLWidget
from qtpy.QtWidgets import QDockWidget, QMainWindow, QWidget

_IS_FORM = "pixelclust_form"


def recolour(layer: Labels, colors: Mapping[int, str]) -> None:
    """Give each label its colour, and make any other white.

    Up to 16 bits the GPU applies the colours, so napari need not trace the outlines again, at 20 ms a megapixel.
    """
    base: dict[Any, Any] = {None: "white", 0: "transparent"}
    with layer._block_refresh() if layer.data.itemsize <= 2 else nullcontext():
        layer.colormap = DirectLabelColormap(color_dict=base | dict(colors))


def compile_label_colours() -> None:
    """Make napari compile its colour lookup, which otherwise holds up the first result for a second."""
    for dtype in (np.uint8, np.uint16):
        DirectLabelColormap(color_dict={None: "white", 0: "transparent", 1: "red"}).map(np.zeros((2, 2), dtype))


@contextmanager
def redrawing_once(layer: Layer) -> Iterator[None]:
    """Hold back a layer's redraws until the end, since each would trace its outlines again."""
    with layer._block_refresh():
        yield
    layer.refresh()


def replace_history(layer: Labels, undo: Callable[[], None], redo: Callable[[], None]) -> None:
    """Send the layer's undo and redo elsewhere. Its own history would take back a stroke on this layer alone."""
    layer.undo, layer.redo = undo, redo


def edit_events(layer: Labels) -> tuple[Any, Any]:
    """Give the two events that together tell of every edit.

    "paint" can come before the array changes. Undo gives only "set_data", which every redraw gives too.
    """
    return layer.events.paint, layer.events.set_data


def is_redraw(event: Any) -> bool:
    """Tell whether one of the `edit_events` is the kind that any redraw gives."""
    return bool(event.type == "set_data")


def is_mid_stroke() -> bool:
    """Tell whether a stroke may be under way, during which a layer is redrawn before it reports the stroke."""
    return QGuiApplication.mouseButtons() != Qt.MouseButton.NoButton


def features_by_label(table: pd.DataFrame) -> pd.DataFrame:
    """Lay out a table with a "label" column as a Labels layer's features.

    The status bar follows "index", but napari's table counts rows, so each label from 0 needs a row.
    """
    rows = range(np.max(table["label"].to_numpy(), initial=0) + 1)
    return table.set_index("label").reindex(rows).rename_axis("index").reset_index()


def read_with_builtin_reader(paths: list[str]) -> list[Any]:
    """Read files as layer data with napari's own reader, several as one stack."""
    return read_data_with_plugins(paths, "napari.get_reader", stack=len(paths) > 1)[0]  # type: ignore[no-any-return]


def activate_canvas(docked: QWidget) -> None:
    """Make the canvas's OpenGL context current, in the window that holds this docked widget.

    napari frees a layer's graphics in whichever context is current. In the wrong one, removing several layers at once
    can crash the next redraw.
    """
    if (dock := docked.parentWidget()) and (window := dock.parentWidget()):
        for canvas in window.findChildren(QOpenGLWidget):
            canvas.makeCurrent()


def dock_and_window(docked: QWidget) -> tuple[QDockWidget, QMainWindow] | None:
    """Find the dock that holds a widget, and the viewer's Qt window, which napari does not offer."""
    dock = docked.parentWidget()
    if isinstance(dock, QDockWidget) and isinstance(window := dock.parentWidget(), QMainWindow):
        return dock, window
    return None


def show_dock_of(docked: Any) -> None:
    """Show the dock that holds a widget, which napari makes its parent."""
    docked.parentWidget().show()


def share_tabs_with_forms(form: QWidget, and_all_others: bool = False) -> None:
    """Once a form is docked, make it a tab beside this plugin's other forms. napari would stack and crush them."""

    def tabify() -> None:
        if docked := dock_and_window(form):
            dock, window = docked
            for other in window.findChildren(QDockWidget):
                is_beside = other is not dock and other.isVisible() and not other.isFloating()
                is_form = (content := other.widget()) is not None and content.property(_IS_FORM)
                if (
                    is_beside
                    and window.dockWidgetArea(other) == window.dockWidgetArea(dock)
                    and (is_form or and_all_others)
                ):
                    window.tabifyDockWidget(*((dock, other) if and_all_others else (other, dock)))
            dock.raise_()

    form.setProperty(_IS_FORM, True)
    soon = QTimer(form)
    soon.setSingleShot(True)
    soon.timeout.connect(tabify)
    soon.start(0)


class CloseGuard(QObject):
    """Lets a window close only if `may_close` agrees. A script that closes the viewer removes the layers first."""

    def __init__(self, window: QMainWindow, may_close: Callable[[], bool]) -> None:
        super().__init__(window)
        self._may_close = may_close
        window.installEventFilter(self)

    def eventFilter(self, watched: Any, event: Any) -> bool:
        if event.type() == QEvent.Type.Close and not self._may_close():
            event.ignore()
            return True
        return False
