"""What the widgets with a live preview have."""

from collections.abc import Callable
from typing import Any

import napari
from magicgui.widgets import CheckBox
from magicgui.widgets.bases import ValueWidget
from napari.layers import Image, Labels, Layer
from qtpy.QtCore import QEvent, QObject

from .clustering_widget import ClusteringWidget
from .preview import Preview, Request


class PreviewWidget(ClusteringWidget):
    """A subclass lays out `_live`, says what to run in `_request`, and names its controls to `_follow_options`."""

    def __init__(self, napari_viewer: napari.Viewer, live: bool) -> None:
        super().__init__(napari_viewer)
        self._live = CheckBox(name="preview", text="Live preview", value=live, tooltip="Run keeps what it shows.")
        self._preview = Preview(napari_viewer, self._live.native, self._ask, self._run_bar.say)
        self._live.native.installEventFilter(_Closing(self._live.native, self._set_closed))

    @property
    def preview_layer(self) -> Labels | None:
        return self._preview.layer

    @property
    def previewing(self) -> bool:
        """Whether the preview has yet to catch up."""
        return self._preview.updating.busy

    def _request(self, layer: Image) -> Request:
        raise NotImplementedError

    def _set_closed(self, closed: bool) -> None:
        self._preview.paused = closed
        self._preview.update()

    def _follow_options(self, *controls: ValueWidget[Any]) -> None:
        for control in (
            self._image,
            self._level,
            self._channel_axis,
            self._mask,
            self._mask_label,
            self._live,
            *controls,
        ):
            control.changed.connect(self._on_option)

    def _on_option(self, value: Any) -> None:
        if isinstance(value, Layer):  # undo gives only set_data
            for name in ("paint", "set_data") if isinstance(value, Labels) else ("data",):
                getattr(value.events, name).connect(self._on_layer)
        self._preview.update()

    def _on_layer(self, event: Any) -> None:
        if any(getattr(control, "value", None) == event.source for control in self):
            self._preview.update()

    def _ask(self) -> Request | None:
        """A layer that has gone is left for Run to report."""
        lost = any(getattr(control, "is_lost", False) for control in self)
        return self._request(self._image.value) if self._live.value and self._image.value and not lost else None


class _Closing(QObject):
    """A closed dock is hidden, but lives on; it must not go on changing the layers."""

    def __init__(self, watched: QObject, tell: Callable[[bool], None]) -> None:
        super().__init__(watched)
        self._tell = tell

    def eventFilter(self, watched: Any, event: Any) -> bool:
        if event.type() in (QEvent.Type.Hide, QEvent.Type.Show) and not event.spontaneous():
            self._tell(event.type() == QEvent.Type.Hide)
        return False
