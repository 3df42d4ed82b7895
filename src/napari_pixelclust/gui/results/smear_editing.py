"""Keep an analysed smear's layers, its review and its table in step while a person corrects any of them."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from napari.layers import Labels, Layer
from napari.utils.notifications import show_error
from qtpy.QtCore import Qt
from qtpy.QtGui import QGuiApplication

from ..controls.latest import Latest
from ..inputs.image_source import ImageSource, pixel_size_of
from .analysis_layers import new_layers, show_table
from .link import Following
from .smear_runs import SmearRun


def smear_layers(run: SmearRun) -> list[Layer]:
    """Layers that can be corrected."""
    layers = new_layers(run)
    run.editing = _Editing(run, layers)
    return layers


class _Editing:
    """The layers share their arrays with the review, and one history: napari's own would undo only one of them."""

    def __init__(self, run: SmearRun, layers: Sequence[Layer]) -> None:
        self._run, self._layers = run, weakref.WeakValueDictionary(run.layers_among(layers))
        self._showing = False
        self.measuring = Latest(self._measure, self._show, show_error)
        run.edited.connect(self.measuring.request)
        self._pixel_size = pixel_size_of(run.source)
        for layer in layers:
            Following(layer, run.source, self._recalibrate)
            if isinstance(layer, Labels):
                layer.undo, layer.redo = self._action(run.review.undo), self._action(run.review.redo)
                layer.events.paint.connect(self._on_paint)
                layer.events.set_data.connect(self._on_refresh)

    def _action(self, step: Callable[[], None]) -> Callable[[], None]:
        def act() -> None:
            step()
            self._run.edited.emit()

        return act

    def _recalibrate(self, source: ImageSource) -> None:
        """A pixel size that came from the image follows it. One that was typed stays."""
        run, before, self._pixel_size = self._run, self._pixel_size, pixel_size_of(source)
        if run.settings["pixel_size"] == before != self._pixel_size:
            run.settings["pixel_size"] = self._pixel_size
            run.review.set_pixel_size(self._pixel_size)
            run.edited.emit()

    def _on_paint(self, _: Any) -> None:
        """It can come before the array changes, or after. Looking at both times keeps each stroke a step of its own."""
        self._run.review.notice()
        self._run.edited.emit()

    def _on_refresh(self, event: Any) -> None:
        """A script may have changed the array, or given the layer another."""
        layer = event.source
        if self._showing or _is_mid_stroke():
            return
        role = next(role for role, own in self._layers.items() if own is layer)
        labels = self._run.review.labels[role]
        if layer.data is not labels and layer.data.shape == labels.shape:
            labels[...], layer.data = layer.data, labels
        if self._run.review.notice():
            self._run.edited.emit()

    def _measure(self) -> Callable[[], Any]:
        review = self._run.review
        if not _is_mid_stroke():
            review.notice()
        state = review.state()
        return lambda: review.result(state)

    def _show(self, result: Any) -> None:
        before, self._run.result, self._showing = self._run.result, result, True
        if self._run.colour_by not in result.table:  # its unit has changed
            self._run.colour_by = "kind"
        try:
            for role, layer in self._layers.items():
                if isinstance(layer, Labels) and not np.array_equal(getattr(before, role), layer.data):
                    layer.refresh()
            show_table(self._run, self._layers)
        finally:
            self._showing = False
        self._run.measured.emit()


def _is_mid_stroke() -> bool:
    return QGuiApplication.mouseButtons() != Qt.MouseButton.NoButton
