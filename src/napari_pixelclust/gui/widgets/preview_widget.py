"""What the widgets with a live preview have."""

from collections.abc import Callable
from typing import Any

import napari
from magicgui.widgets import CheckBox
from magicgui.widgets.bases import ValueWidget
from napari.layers import Image, Labels, Layer
from qtpy.QtCore import QEvent, QObject

from ..napari_compat import edit_events, is_redraw
from ..results.link import results_on
from .clustering_widget import ClusteringWidget
from .preview import Preview, Request


class PreviewWidget(ClusteringWidget):
    """A subclass lays out `_live`, says what to run in `_request`, and names its controls to `_follow_options`."""

    def __init__(self, napari_viewer: napari.Viewer, live: bool) -> None:
        super().__init__(napari_viewer)
        self._live = CheckBox(name="preview", text="Live preview", value=live, tooltip="Run keeps what it shows.")
        self._awake = self._closed = False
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
        self._closed = closed
        self._preview.update()

    def _rest(self) -> None:
        """Take the preview away until a stroke or an option changes, so that it does not cover a result."""
        self._awake = False
        self._preview.clear()

    def _follow_options(self, *controls: ValueWidget[Any]) -> None:
        for control in (self._mask, self._mask_label, self._level, self._channel_axis, self._live, *controls):
            control.changed.connect(self._wake)
        self._image.changed.connect(self._on_image)  # after `_describe_image`, whose resets wake it

    def _on_image(self) -> None:
        self._awake = False
        self._preview.update()

    def _wake(self, value: Any = None) -> None:
        self._awake = True
        self._watch(value)

    def _watch(self, value: Any) -> None:
        if isinstance(value, Layer):
            for emitter in edit_events(value) if isinstance(value, Labels) else (value.events.data,):
                emitter.connect(self._on_layer)
        self._preview.update()

    def _on_layer(self, event: Any) -> None:
        if any(getattr(control, "value", None) == event.source for control in self):
            self._awake |= not is_redraw(event)
            self._preview.update()

    def _ask(self) -> Request | None:
        """Say what to preview, if anything. A layer that has gone is left for Run to report."""
        image, lost = self._image.value, any(getattr(control, "is_lost", False) for control in self)
        if image is None or lost or self._closed or not self._live.value:
            return None
        results = [layer for layer in results_on(image.unique_id, self._viewer.layers) if layer != self._preview.layer]
        return self._request(image) if self._awake or not results else None


class _Closing(QObject):
    """A closed dock is hidden, but lives on; it must not go on changing the layers."""

    def __init__(self, watched: QObject, tell: Callable[[bool], None]) -> None:
        super().__init__(watched)
        self._tell = tell

    def eventFilter(self, watched: Any, event: Any) -> bool:
        if event.type() in (QEvent.Type.Hide, QEvent.Type.Show) and not event.spontaneous():
            self._tell(event.type() == QEvent.Type.Hide)
        return False
