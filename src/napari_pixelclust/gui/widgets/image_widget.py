"""What every widget that runs on an image has."""

from collections.abc import Callable, Sequence
from typing import Any

import napari
from magicgui.widgets import CheckBox, Container, Widget
from napari.layers import Image

from ...core.errors import InputError
from ..controls.layer_choice import LayerChoice
from ..controls.run_bar import RunBar
from ..napari_compat import share_tabs_with_forms
from ..results.link import show_image_alone


class ImageWidget(Container[Widget]):
    """Choose an image, set the options, press Run."""

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__()
        self._viewer = viewer
        self._image = LayerChoice(viewer.layers, Image, "(choose one)", True, name="image", tooltip="The layer to use.")
        self._run_bar = RunBar(self._start, self._deliver)
        self._image.changed.connect(self._show_image)
        self._show_image()
        share_tabs_with_forms(self.native)

    @property
    def message(self) -> str:
        """The line under Run: what is being done, or what went wrong."""
        return self._run_bar.message

    def _lay_out(self, in_view: Sequence[Widget], folded: Sequence[Widget], steps: Sequence[Widget] = ()) -> None:
        self.extend([self._image, *in_view])
        self._fold(folded, name="more_options", text="More options", tooltip="The defaults suit most images.")
        if steps:
            self._fold(steps, name="show_steps", text="Before and after", tooltip="Show the steps around the method.")
        self._run_bar.add_to(self)

    def _fold(self, controls: Sequence[Widget], **switch_options: Any) -> None:
        def show(shown: bool) -> None:
            for control in controls:
                control.visible = shown

        switch = CheckBox(**switch_options)
        self.extend([switch, *controls])
        switch.changed.connect(show)
        show(False)

    def _show_image(self) -> None:
        if self._image.value is not None:
            show_image_alone(self._image.value, self._viewer.layers)

    def _start(self) -> Callable[[], Any]:
        if self._image.value is None:
            raise InputError("Choose an image layer first.")
        return self._prepare(self._image.value)

    def _prepare(self, layer: Image) -> Callable[[], Any]:
        """Read the form, and return the work to do off the GUI thread."""
        raise NotImplementedError

    def _deliver(self, run: Any) -> str:
        """Show the work's answer, and return a message."""
        raise NotImplementedError
