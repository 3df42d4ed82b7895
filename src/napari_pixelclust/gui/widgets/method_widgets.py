"""A widget for each method. The manifest names them as attributes of this module, which makes them on demand."""

import functools
from collections.abc import Callable
from typing import Any, ClassVar

import napari
from magicgui.widgets import CheckBox
from napari.layers import Image, Labels, Shapes

from ...algorithms.registry import Method, registry
from ...segmentation.pipeline import COMMON_OPTIONS, SWEEP_OPTIONS, checked_settings
from ...workspace.recipe import Recipe
from ..controls.options import control_for, tooltip
from ..inputs.layer_mask import mask_reader
from ..inputs.layer_pairs import pairs_reader
from ..results.delivery import deliver, run_on
from ..results.run_layers import RunLayers
from .clustering_widget import STEP_OPTIONS, chosen_layer
from .preview import Request
from .preview_widget import PreviewWidget

_IN_VIEW = ("n_clusters", "features", "m", "must_link", "cannot_link", "region", "bandwidth", "beta")
_LINES = "A Shapes layer of lines. The pixels at the two ends of each"
# The options that are arrays: the kind of layer that gives one, its reader and its meaning.
_LAYER_OPTIONS: dict[str, tuple[Any, Callable[..., Callable[[], Any]], str]] = {
    "region": (Labels, mask_reader, "A front moves from the outline of what is painted here."),
    "must_link": (Shapes, pairs_reader, f"{_LINES} share a cluster."),
    "cannot_link": (Shapes, pairs_reader, f"{_LINES} go to different clusters."),
}
_PICTURES = {
    "quantized": ("Add the image in its cluster colours", "As an Image layer, under the labels."),
    "typicality": ("Add an outlier map", "Typicality, as an Image layer: near 0 where a pixel is like no cluster."),
}


class MethodWidget(PreviewWidget):
    """The options of one method."""

    method: ClassVar[Method]

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer, live=False)
        method = self.method
        defaults = checked_settings(method, {"features": "native"})
        unused = ("n_clusters", *SWEEP_OPTIONS) if method.sets_own_count else ()
        self._options = {
            name: control_for(option, defaults[name])
            for name, option in (method.options | COMMON_OPTIONS).items()
            if name not in unused and not option.is_array
        }
        self._layer_options = {
            name: self._optional_layer(name, kind, meaning)
            for name, (kind, _, meaning) in _LAYER_OPTIONS.items()
            if name in method.options
        }
        self._pictures = {
            name: CheckBox(name=name, text=text, tooltip=tooltip(meaning))
            for name, (text, meaning) in _PICTURES.items()
            if name != "typicality" or method.possibilistic
        }
        controls = {**self._options, **self._layer_options}
        sweep = [controls.pop(name) for name in SWEEP_OPTIONS if name in controls]
        in_view = [controls.pop(name) for name in _IN_VIEW if name in controls]
        steps = [*(controls.pop(name) for name in STEP_OPTIONS), *self._pictures.values()]
        folded = [self._mask, self._mask_label, self._channel_axis, *controls.values()]
        self._lay_out([self._level, *in_view[:1], *sweep, *in_view[1:], self._live], folded, steps)
        self.tooltip = tooltip(method.description)
        if sweep:
            self._options["n_clusters"].changed.connect(self._show_sweep)
            self._show_sweep()
        self._follow_image()
        self._follow_options(*self._options.values(), *self._layer_options.values())

    def _show_sweep(self) -> None:
        for name in SWEEP_OPTIONS:
            self._options[name].visible = self._options["n_clusters"].value == "auto"

    def _describe_image(self) -> None:
        super()._describe_image()
        if self.method.color_features != "native" and (layer := self._image.value):
            self._options["features"].value = self.method.color_features if layer.rgb else "native"

    def _request(self, layer: Image) -> Request:
        source, mask = self._source(layer)
        options = {name: control.value for name, control in self._options.items()}
        readers = {"mask": mask} | {
            name: _LAYER_OPTIONS[name][1](chosen_layer(choice), layer, source)
            for name, choice in self._layer_options.items()
        }
        return Request(source, self.method.name, options, readers)

    def _prepare(self, layer: Image) -> Callable[[], RunLayers[Any]]:
        request, pictures = self._request(layer), [name for name, box in self._pictures.items() if box.value]
        return lambda: run_on(request.source, Recipe(request.method, request.options), request.inputs(), pictures)

    def _deliver(self, run: RunLayers[Any]) -> str:
        self._rest()
        deliver(self._viewer, run)
        notes = run.run.automatic.notes
        return f"Done, with {len(notes)} note(s) in the metrics dock." if notes else "Done."


@functools.cache
def __getattr__(name: str) -> type[MethodWidget]:
    if name not in registry():
        raise AttributeError(name)
    return type(name, (MethodWidget,), {"method": registry()[name], "__doc__": registry()[name].doc})
