"""A layer that shows what Run would give, and follows each stroke and each change of option."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import napari
import numpy as np
from napari.layers import Image, Labels
from qtpy.QtCore import QObject

from ..core.arrays import Array
from ..core.errors import InputError
from ..pipeline import segment
from ..result import Result
from .image_source import ImageSource, image_source
from .latest import Latest
from .runs import IMAGE_KEY, class_colormap, show_alone

WHOLE_UP_TO = 6_000_000  # pixels; a larger image is previewed where it is in view
_FITTED_PIXELS, _VIEW_SIDE = 1_000_000, 1400


class Request(NamedTuple):
    """The arguments of a run. `readers` give those that are arrays, and may take time."""

    layer: Image
    source: ImageSource
    method: str
    options: Mapping[str, Any]
    readers: Mapping[str, Callable[[], Any]]

    def arguments(self) -> dict[str, Any]:
        return {**self.options, **{name: read() for name, read in self.readers.items()}}


class Preview:
    """`ask` reads the form, and returns None if there is nothing to show. The layer cannot be painted on."""

    def __init__(
        self, viewer: napari.Viewer, owner: QObject, ask: Callable[[], Request | None], say: Callable[[str], None]
    ) -> None:
        self._viewer, self._ask, self._say = viewer, ask, say
        self.layer: Labels | None = None
        self.updating = Latest(self._prepare, self._show, self._fail, owner)
        self.paused = False
        self._large: _LargeImage | None = None
        self._fitted: tuple[Result, Array | None] | None = None
        camera = viewer.scene.camera.events
        for emitter in (camera.center, camera.zoom, viewer.dims.events.current_step):
            emitter.connect(self._follow_view)
        viewer.layers.events.removed.connect(self._forget)

    def update(self, *_: Any) -> None:
        self._fitted = None
        self.updating.request()

    def clear(self) -> None:
        self.updating.drop()
        self._large = self._fitted = None
        self._remove()

    def _remove(self) -> None:
        if self.layer in self._viewer.layers:
            self._viewer.layers.remove(self.layer)
        self.layer = None

    def _follow_view(self, _: Any) -> None:
        if self._large:
            self.updating.request()

    def _forget(self, event: Any) -> None:
        if self.layer is not None and event.value == self.layer:
            self.layer = self._large = None

    def _prepare(self) -> Callable[[], Any] | None:
        if self.paused or not (request := self._ask()):
            self.clear()
            return None
        source = request.source
        if math.prod(source.label_shape) <= WHOLE_UP_TO and not request.layer.multiscale:
            self._large = None
            return lambda: (
                source,
                (result := _segment(request, source.data, request.arguments())).labels,
                (result, None),
            )
        if (
            not self._large
            or self._large.source.data is not source.data
            or self._large.source.channel_axis != source.channel_axis
        ):
            self._large = _LargeImage(source, request.layer.ndim)
        large, fitted, (view, places) = self._large, self._fitted, _in_view(self._viewer, request)

        def work() -> Any:
            result, mask = fit = fitted or large.fit(request)
            mask = None if mask is None else mask[np.ix_(*places)]
            where = {"channel_axis": view.channel_axis, "spacing": view.spacing, "stack": result.settings["stack"]}
            return view, result.model.predict(np.asarray(view.data), mask=mask, **where), fit

        return work

    def _show(self, answer: tuple[ImageSource, Array, tuple[Result, Array | None]]) -> None:
        source, labels, self._fitted = answer
        labels, result, layers = labels.reshape(source.label_shape), self._fitted[0], self._viewer.layers
        if self.layer is not None and (self.layer.metadata[IMAGE_KEY], self.layer.ndim) != (
            source.image_id,
            labels.ndim,
        ):
            large = self._large
            self._remove()
            self._large = large
        if self.layer is None:
            selected, metadata = list(layers.selection), {IMAGE_KEY: source.image_id}
            self.layer = Labels(
                labels,
                name=f"{source.name} preview",
                colormap=class_colormap(255),
                opacity=0.45,
                metadata=metadata,
                **source.placement,
            )
            above = [index for index, layer in enumerate(layers) if layer.unique_id == source.image_id]
            layers.insert(above[0] + 1 if above else len(layers), self.layer)
            layers.selection = selected
        else:
            self.layer.data = labels
            for name in ("scale", "translate"):
                if not np.array_equal(getattr(self.layer, name), source.placement[name]):
                    setattr(self.layer, name, source.placement[name])
        self.layer.editable = False
        show_alone([self.layer], layers)
        self._say(" ".join(result.notes))

    def _fail(self, problem: str) -> None:
        self.clear()
        self._say(problem)


@dataclass(frozen=True, eq=False)
class _LargeImage:
    """It is read once, and fitted on every so many of its pixels."""

    source: ImageSource
    ndim: int

    @cached_property
    def _data(self) -> Array:
        """With any channels last."""
        data, axis = np.asarray(self.source.data), self.source.channel_axis
        return np.moveaxis(data, axis, -1) if isinstance(axis, int) else data

    def fit(self, request: Request) -> tuple[Result, Array | None]:
        """The result, and the mask at the source's size."""
        arguments, shape = request.arguments(), self._data.shape[: len(self.source.spacing)]
        if any(arguments.get(name) is not None for name in ("must_link", "cannot_link")):
            raise InputError("Links cannot be previewed on so large an image. Press Run.")
        step = max(1, math.ceil(math.sqrt(math.prod(shape) / _FITTED_PIXELS)))
        thin, steps = (
            (*[slice(None)] * (len(shape) - 2), slice(None, None, step), slice(None, None, step)),
            np.array([*[1] * (len(shape) - 2), step, step]),
        )
        arrays = {name: value for name, value in arguments.items() if name in request.readers and value is not None}
        sample, thinned = self._data[thin].copy(), {name: value[thin].copy() for name, value in arrays.items()}
        if "scribbles" in arrays:  # thinning must not lose a thin stroke
            painted = np.unravel_index(np.flatnonzero(arrays["scribbles"] != 0), shape)
            nearby = tuple(places // step for places, step in zip(painted, steps, strict=True))
            for small, whole in ((sample, self._data), *((thinned[name], value) for name, value in arrays.items())):
                small[nearby] = whole[painted]
        axis = self.source.channel_axis
        changes = {"channel_axis": -1 if isinstance(axis, int) else axis, "spacing": steps * self.source.spacing}
        return _segment(request, sample, arguments | thinned | changes), arrays.get("mask")


def _segment(request: Request, data: Any, arguments: Mapping[str, Any]) -> Result:
    where = {"channel_axis": request.source.channel_axis, "spacing": request.source.spacing}
    return segment(data, request.method, **{**where, **arguments})


def _in_view(viewer: napari.Viewer, request: Request) -> tuple[ImageSource, list[Array]]:
    """The part of the image on the canvas, and for each axis of its labels where they lie in the request's source."""
    layer, axis = request.layer, request.source.channel_axis
    shown = [index - (viewer.dims.ndim - layer.ndim) for index in viewer.dims.displayed]
    corners = np.array([layer.world_to_data(corner[-layer.ndim :]) for corner in _canvas_corners(viewer)])
    low, high = corners.min(axis=0).clip(0), corners.max(axis=0).clip(0, layer.level_shapes[0])
    if viewer.dims.ndisplay == 3:
        low[shown], high[shown] = 0, layer.level_shapes[0][shown]
    coarseness = max((high - low)[shown]) / _VIEW_SIDE
    level = max(int(np.sum([factors[shown].max() <= coarseness for factors in layer.downsample_factors])) - 1, 0)
    factors, shape = layer.downsample_factors[level], layer.level_shapes[level]
    low, high, step = (
        low / factors,
        np.ceil(high / factors).astype(int),
        max(1, math.ceil(coarseness / factors[shown].max())),
    )
    window, places = [], []
    for index in range(layer.ndim):
        if isinstance(axis, int) and index == axis % layer.ndim:
            window.append(slice(0, shape[index], 1))
            continue
        start = int(np.clip(low[index] if index in shown else round(low[index]), 0, shape[index] - 1))
        window.append(
            slice(start, min(max(high[index], start) + 1, shape[index]), step)
            if index in shown
            else slice(start, start + 1, 1)
        )
        ratio = request.source.data.shape[index] / shape[index]
        places.append(((np.arange(shape[index])[window[-1]] + 0.5) * ratio).astype(int))
    return image_source(layer, level, axis, tuple(window)), places


def _canvas_corners(viewer: napari.Viewer) -> Array:
    """In the world, on the slice in view."""
    camera, corners = viewer.scene.camera, np.tile(np.array(viewer.dims.point, float), (4, 1))
    reach = np.array(viewer.canvas.size) / (2 * camera.zoom)
    corners[:, viewer.dims.displayed[-2:]] = camera.center[-2:] + reach * [(1, 1), (1, -1), (-1, 1), (-1, -1)]
    return corners
