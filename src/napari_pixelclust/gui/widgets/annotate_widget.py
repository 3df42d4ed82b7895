"""The "Annotate" widget: paint a few strokes, and the picture answers."""

import math
from collections.abc import Callable
from typing import Any

import napari
import numpy as np
from magicgui.widgets import CheckBox, ComboBox, PushButton, SpinBox
from napari.layers import Image, Labels
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QFileDialog

from ...algorithms.registry import DEFAULT_METHOD
from ...core.errors import InputError
from ...segmentation.pipeline import COMMON_OPTIONS
from ...workspace.recipe import Recipe, load_recipe
from ..controls.class_list import PRESETS, ClassList, as_scribbles_of, class_names, set_class_names, use_preset
from ..controls.clicks import on_click
from ..controls.layer_choice import LayerChoice
from ..controls.options import control_for, tooltip
from ..inputs.image_source import ImageSource, image_source, levels_of
from ..inputs.layer_mask import mask_reader
from ..results.delivery import deliver, run_on
from ..results.link import SCRIBBLES, link_of
from .preview import Request
from .preview_widget import PreviewWidget
from .region_growing import grow_at

_OPTIONS = {"features": "native", "illumination": False, "smoothing": 0.0, "min_region": 0}
_MAX_PAINTED_PIXELS = 40_000_000  # napari's brush lags on a larger layer


class AnnotateWidget(PreviewWidget):
    """Steer the clustering with strokes. Each image gets a scribble layer of its own."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer, live=True)
        self._recipe: Recipe | None = None
        self._preset = ComboBox(
            name="preset",
            label="classes",
            choices=list(PRESETS),
            tooltip="Names to start from. Those that you typed stay.",
        )
        self._scribbles = LayerChoice(
            napari_viewer.layers, Labels, "(none)", False, name="scribbles", tooltip="The layer of strokes."
        )
        self._grow = CheckBox(
            name="grow",
            text="Click to grow a region",
            tooltip=tooltip(
                "A click fills what is like the clicked pixel, in the selected Labels layer and its current label."
            ),
        )
        self._tolerance = SpinBox(
            name="tolerance",
            label="tolerance, %",
            value=12,
            min=0,
            max=100,
            tooltip=tooltip("How unlike a pixel may be, as a share of the range of colours around the click."),
        )
        self._apply = PushButton(
            name="apply_recipe", text="Apply a recipe…", tooltip="Label this image as a saved one was."
        )
        self._options = {name: control_for(COMMON_OPTIONS[name], default) for name, default in _OPTIONS.items()}
        self.classes = ClassList(self._take_brush)
        folded = [
            self._scribbles,
            self._mask,
            self._mask_label,
            self._channel_axis,
            *self._options.values(),
            self._apply,
        ]
        self._lay_out([self._level, self._preset, self._grow, self._tolerance, self._live], folded)
        self.native.layout().insertWidget(self.index(self._preset) + 1, self.classes)
        self._tolerance.visible = False

        self._preset.changed.connect(self._use_preset)
        self._scribbles.changed.connect(self._watch_scribbles)
        self._grow.changed.connect(self._switch_tool)
        self._apply.changed.connect(self._choose_recipe)
        for control in (self._level, self._channel_axis):
            control.changed.connect(self._find_scribbles_soon)
        on_click(napari_viewer, self.classes, self.grow_at)
        self._timer = QTimer(self.classes)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._find_scribbles)
        self._follow_image()
        self._follow_options(*self._options.values())
        self._find_scribbles()

    def grow_at(self, position: Any) -> None:
        image, active = self._image.value, self._viewer.layers.selection.active
        if self._grow.value and image is not None and not self._closed:
            target = active if isinstance(active, Labels) and active.editable else self._scribbles.value
            try:
                source = image_source(image, self._level.value, self._channel_axis.value)
                grow_at(position, source, target, self._tolerance.value / 100)
            except InputError as error:
                self._run_bar.say(str(error))

    def _describe_image(self) -> None:
        super()._describe_image()
        if layer := self._image.value:
            sizes = [math.prod(data.shape[: layer.ndim]) for data in levels_of(layer)]
            small = next((level for level, size in enumerate(sizes) if size <= _MAX_PAINTED_PIXELS), len(sizes) - 1)
            self._level.value = max(self._level.value, small)
        self._find_scribbles_soon()

    def _set_closed(self, closed: bool) -> None:
        super()._set_closed(closed)
        if self._scribbles.value is None or link_of(self._scribbles.value).role == SCRIBBLES:
            self._find_scribbles_soon()

    def _find_scribbles_soon(self) -> None:
        self._timer.start(0)  # the image may still be on its way into the list of layers

    def _find_scribbles(self) -> None:
        """Choose the image's own scribble layer, or make one that keeps the class names in use."""
        self._timer.stop()
        if (image := self._image.value) is None or self._closed:
            return
        source = image_source(image, self._level.value, self._channel_axis.value)

        def is_own(layer: Any) -> bool:
            link = link_of(layer)
            return (link.role, link.image_id) == (SCRIBBLES, source.image_id) and layer.data.shape == source.label_shape

        own = [layer for layer in self._viewer.layers if is_own(layer)]
        self._scribbles.value = own[-1] if own else self._new_scribbles(source)

    def _new_scribbles(self, source: ImageSource) -> Labels:
        layer = Labels(
            np.zeros(source.label_shape, np.uint8), name=f"{source.name} scribbles", opacity=1, **source.placement
        )
        as_scribbles_of(layer, source)
        names = self._scribbles.value and class_names(self._scribbles.value)
        set_class_names(layer, names or dict(enumerate(PRESETS[self._preset.value], 1)))
        self._viewer.add_layer(layer)
        layer.brush_size, layer.mode = max(2, round(max(source.label_shape[-2:]) / 200)), "paint"
        return layer

    def _watch_scribbles(self) -> None:
        self.classes.show_layer(self._scribbles.value)
        self._watch(self._scribbles.value)
        if self._scribbles.is_lost and self._image.value is not None:
            self._run_bar.say("The scribble layer was removed. Press Run for a new one.")

    def _use_preset(self) -> None:
        if (layer := self._scribbles.value) is not None:
            use_preset(layer, self._preset.value)
            self.classes.show_layer(layer)

    def _take_brush(self, label: int) -> None:
        self._show_image()
        layer = self._viewer.layers.selection.active = self._scribbles.value
        layer.selected_label, layer.visible = label, True
        self._switch_tool()

    def _switch_tool(self) -> None:
        self._tolerance.visible = self._grow.value
        if isinstance(layer := self._viewer.layers.selection.active, Labels) and layer.editable:
            layer.mode = "pan_zoom" if self._grow.value else "paint"

    def _request(self, layer: Image) -> Request:
        if (scribbles := self._scribbles.value) is None:
            self._find_scribbles_soon()
            raise InputError("Paint a stroke in each class.")
        source, mask = self._source(layer)
        read = mask_reader(scribbles, layer, source, keep_values=True)

        def strokes() -> Any:
            if not (painted := np.array(read())).any():
                raise InputError("Paint a stroke in each class.")
            return painted

        options = {name: control.value for name, control in self._options.items()}
        return Request(source, DEFAULT_METHOD, options, {"mask": mask, "scribbles": strokes})

    def _choose_recipe(self) -> None:
        if path := QFileDialog.getOpenFileName(self.native, "Apply a recipe", "", "Recipes (*.json)")[0]:
            try:
                self._recipe = load_recipe(path)
            except InputError as error:
                self._run_bar.say(str(error))
            else:
                self._run_bar.start()
                self._recipe = None

    def _prepare(self, layer: Image) -> Callable[[], Any]:
        if recipe := self._recipe:
            source, mask = self._source(layer)
            return lambda: run_on(source, recipe, {"mask": mask()})
        request, names = self._request(layer), class_names(self._scribbles.value)
        return lambda: run_on(request.source, Recipe(request.method, request.options, None, names), request.inputs())

    def _deliver(self, run: Any) -> str:
        self._rest()
        deliver(self._viewer, run)
        return "Done. The new layer can be painted on too, and its numbers follow."
