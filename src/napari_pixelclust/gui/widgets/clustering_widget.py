"""What the widgets that cluster an image have: its level, its channels and a mask."""

from collections.abc import Callable
from typing import Any

import napari
from magicgui.widgets import ComboBox, SpinBox, Widget
from napari.layers import Image, Labels, Shapes

from ...core.errors import InputError
from ..controls.layer_choice import LayerChoice
from ..controls.options import tooltip
from ..inputs.image_source import ImageSource, finest_level_that_fits, image_source, levels_of
from ..inputs.layer_mask import mask_reader
from .image_widget import ImageWidget

STEP_OPTIONS = ("illumination", "smoothing", "min_region", "stack")


class ClusteringWidget(ImageWidget):
    """A subclass lays out `_level`, `_channel_axis`, `_mask` and `_mask_label`, then calls `_follow_image`."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self._level = ComboBox(
            name="level",
            choices=self._levels,
            tooltip=tooltip("The resolution. The finest that fits in memory is preset."),
        )
        self._channel_axis = ComboBox(
            name="channel_axis",
            label="channels",
            choices=self._channel_axes,
            tooltip=tooltip("The axis of the channels. 'auto' takes an RGB layer as colour and any other as grey."),
        )
        self._mask = self._optional_layer(
            "mask", (Labels, Shapes), "Cluster only where this layer is painted or drawn."
        )
        self._mask_label = SpinBox(
            name="mask_label",
            label="mask label",
            max=65535,
            tooltip=tooltip("Only this label of the mask, such as one cluster of an earlier result. 0 takes them all."),
        )

    def _optional_layer(self, name: str, kind: Any, meaning: str) -> LayerChoice:
        return LayerChoice(self._viewer.layers, kind, "(none)", False, name=name, tooltip=tooltip(meaning))

    def _follow_image(self) -> None:
        self._image.changed.connect(self._describe_image)
        self._describe_image()

    def _source(self, layer: Image) -> tuple[ImageSource, Callable[[], Any]]:
        """Return the layer's source as the form describes it, and the function that reads its mask."""
        source = image_source(layer, self._level.value, self._channel_axis.value)
        return source, mask_reader(chosen_layer(self._mask), layer, source, label=self._mask_label.value)

    def _levels(self, _: Widget) -> list[tuple[str, int]]:
        layer = self._image.value
        shapes = [data.shape[: layer.ndim] for data in levels_of(layer)] if layer else [()]
        return [(" × ".join(map(str, shape)), level) for level, shape in enumerate(shapes)]

    def _channel_axes(self, _: Widget) -> list[tuple[str, Any]]:
        layer = self._image.value
        sides = layer.level_shapes[0] if layer and layer.ndim > 2 and not layer.rgb else ()
        return [("auto", "auto"), *((f"axis {axis} ({side} channels)", axis) for axis, side in enumerate(sides))]

    def _describe_image(self) -> None:
        layer = self._image.value
        if layer:
            layer.events.data.connect(self.reset_choices)
        self._level.reset_choices()
        self._level.value = finest_level_that_fits(layer) if layer else 0
        self._level.visible = len(self._level.choices) > 1
        self._channel_axis.reset_choices()
        self._channel_axis.value = "auto"


def chosen_layer(choice: LayerChoice) -> Any:
    """Return the chosen layer or None. If it has been removed, raise `InputError` once."""
    if choice.take_loss():
        raise InputError(f"The {choice.name} layer was removed. Press Run again to do without it.")
    return choice.value
