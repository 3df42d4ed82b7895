"""A widget for each method. The manifest names them as attributes of this module, which makes them on demand."""

import functools
from collections.abc import Callable
from typing import Any, ClassVar

import napari
from magicgui.widgets import ComboBox, Widget
from napari.layers import Image, Labels
from qtpy.QtCore import QCoreApplication

from ..algorithms.registry import Method, registry
from ..core.errors import InputError
from ..fitting import USUAL_CLUSTERS
from ..pipeline import COMMON_OPTIONS
from .controls import control_for, tooltip
from .dock.panel import add_result
from .image_source import finest_level_that_fits, image_source, levels_of
from .image_widget import ImageWidget
from .jobs import Job
from .layer_choice import LayerChoice
from .layer_mask import mask_reader
from .runs import Run, set_report

_IN_VIEW = ("n_clusters", "features", "m")


class MethodWidget(ImageWidget):
    """The options of one method."""

    method: ClassVar[Method]

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        layers = napari_viewer.layers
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
        self._mask = LayerChoice(
            layers, Labels, "(none)", False, name="mask", tooltip="Cluster only where this layer is painted."
        )
        self._options = {
            name: control_for(option, USUAL_CLUSTERS if name == "n_clusters" else option.default)
            for name, option in (self.method.options | COMMON_OPTIONS).items()
        }
        in_view = [self._options[name] for name in _IN_VIEW if name in self._options]
        folded = [control for name, control in self._options.items() if name not in _IN_VIEW]
        self._lay_out([self._level, *in_view], [self._mask, self._channel_axis, *folded])
        self.tooltip = tooltip(self.method.description)
        self._image.changed.connect(self._describe_image)
        self._describe_image()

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

    def _prepare(self, layer: Image) -> Callable[[], Run]:
        source = image_source(layer, self._level.value, self._channel_axis.value)
        options = {name: control.value for name, control in self._options.items()}
        if self._mask.take_loss():
            raise InputError("The mask layer was removed. Press Run again to segment the whole image.")
        mask = mask_reader(self._mask.value, layer, source)
        return lambda: Run.of(source, self.method.name, options | {"mask": mask()})

    def _deliver(self, run: Run) -> str:
        """The labels appear at once; their metrics follow."""
        layer = run.labels_layer()
        add_result(self._viewer, [layer])
        Job(
            QCoreApplication.instance(),  # it outlives this widget and the dock
            run.measured,
            lambda report: set_report(layer, report),
            lambda problem: set_report(layer, run.unmeasured(f"Not measured. {problem}")),
        )
        return f"Done, with {len(run.result.notes)} note(s) in the metrics dock." if run.result.notes else "Done."


@functools.cache
def __getattr__(name: str) -> type[MethodWidget]:
    if name not in registry():
        raise AttributeError(name)
    return type(name, (MethodWidget,), {"method": registry()[name], "__doc__": registry()[name].doc})
