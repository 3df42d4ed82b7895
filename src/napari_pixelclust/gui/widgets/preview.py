"""A layer that shows what Run would give, and follows each stroke and each change of option."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import napari
import numpy as np
from napari.layers import Labels, Layer
from qtpy.QtCore import QObject

from ...core.arrays import Array
from ...core.errors import InputError
from ...segmentation.pipeline import segment
from ...segmentation.result import Result
from ..controls.latest import Latest
from ..inputs.image_source import ImageSource
from ..inputs.in_view import in_view
from ..results.clustering_layers import class_colormap
from ..results.link import KEY, PREVIEW, Link, link_of, place, results_on, show_alone

MAX_WHOLE_PIXELS = 6_000_000  # pixels; a larger image is previewed where it is in view
_FITTED_PIXELS = 1_000_000


class Request(NamedTuple):
    """The arguments of a run. `readers` give those that are arrays, and may take time."""

    source: ImageSource
    method: str
    options: Mapping[str, Any]
    readers: Mapping[str, Callable[[], Any]]

    def inputs(self) -> dict[str, Any]:
        return {name: read() for name, read in self.readers.items()}

    def arguments(self) -> dict[str, Any]:
        return {**self.options, **self.inputs()}


class _Fit(NamedTuple):
    """A fit for the preview, with the mask at the size of the request's source."""

    result: Result
    mask: Array | None


class _Answer(NamedTuple):
    source: ImageSource
    labels: Array
    fit: _Fit


class Preview:
    """`ask` reads the form, and returns None if there is nothing to show. The layer cannot be painted on."""

    def __init__(
        self, viewer: napari.Viewer, owner: QObject, ask: Callable[[], Request | None], say: Callable[[str], None]
    ) -> None:
        self._viewer, self._ask, self._say = viewer, ask, say
        self.layer: Labels | None = None
        self.updating = Latest(self._prepare, self._show, self._fail, owner)
        self._large: _LargeImage | None = None
        self._fitted: _Fit | None = None
        self._covered: list[Layer] = []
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

    def _follow_view(self, _: Any) -> None:
        if self._large and self.layer is not None:
            self.updating.request()

    def _forget(self, event: Any) -> None:
        if self.layer is not None and event.value == self.layer:
            self.layer = None
            for layer in self._covered:
                layer.visible = True
            self._covered.clear()

    def _prepare(self) -> Callable[[], _Answer] | None:
        if not (request := self._ask()):
            self.clear()
            return None
        source = request.source
        if math.prod(source.label_shape) > MAX_WHOLE_PIXELS or source.layer.multiscale:
            return self._prepare_view(request)
        self._large = None

        def work() -> _Answer:
            result = _segment(request, source.read(), request.arguments())
            return _Answer(source, result.labels, _Fit(result, None))

        return work

    def _prepare_view(self, request: Request) -> Callable[[], _Answer]:
        if not (self._large and self._large.holds(request.source)):
            self._large = _LargeImage(request.source)
        large, fitted, (view, places) = self._large, self._fitted, in_view(self._viewer, request.source)

        def work() -> _Answer:
            result, mask = fit = fitted or large.fit(request)
            mask = None if mask is None else mask[np.ix_(*places)]
            where = {"channel_axis": view.channel_axis, "spacing": view.spacing, "stack": result.settings["stack"]}
            return _Answer(view, result.model.predict(np.asarray(view.data), mask=mask, **where), fit)

        return work

    def _show(self, answer: _Answer) -> None:
        source, labels, self._fitted = answer.source, answer.labels.reshape(answer.source.label_shape), answer.fit
        if self.layer is not None and (link_of(self.layer).image_id, self.layer.ndim) != (
            source.image_id,
            labels.ndim,
        ):
            self._remove()
        if self.layer is None:
            self.layer = self._add_layer(source, labels)
        else:
            self.layer.data = labels
            place(self.layer, source.placement)
        self.layer.editable = False
        self._say(" ".join(answer.fit.result.notes))

    def _add_layer(self, source: ImageSource, labels: Array) -> Labels:
        """Just above its image, and so below the strokes. The selection, and the tool in hand, stay as they are."""
        layers, metadata = self._viewer.layers, {KEY: Link(PREVIEW, source)}
        looks = {"name": f"{source.name} preview", "colormap": class_colormap(255), "opacity": 0.45}
        layer, selected = Labels(labels, metadata=metadata, **looks, **source.placement), list(layers.selection)
        self._covered = [other for other in results_on(source.image_id, layers) if other.visible]
        layers.insert(layers.index(source.layer) + 1 if source.layer in layers else len(layers), layer)
        layers.selection = selected
        show_alone([layer], layers)
        return layer

    def _fail(self, problem: str) -> None:
        self.clear()
        self._say(problem)


@dataclass(frozen=True, eq=False)
class _LargeImage:
    """An image too large to preview whole. It is read once, and fitted on a subsample of its pixels."""

    source: ImageSource

    def holds(self, source: ImageSource) -> bool:
        return all(
            getattr(source, name) == getattr(self.source, name) for name in ("image_id", "level", "channel_axis")
        )

    @cached_property
    def _data(self) -> Array:
        """The pixels, with any channels last."""
        data, axis = np.asarray(self.source.read()), self.source.channel_axis
        return np.moveaxis(data, axis, -1) if isinstance(axis, int) else data

    def fit(self, request: Request) -> _Fit:
        arguments, shape = request.arguments(), self._data.shape[: len(self.source.spacing)]
        if any(arguments.get(name) is not None for name in ("must_link", "cannot_link")):
            raise InputError("Links cannot be previewed on so large an image. Press Run.")
        steps = np.ones(len(shape), int)
        steps[-2:] = math.ceil(math.sqrt(math.prod(shape) / _FITTED_PIXELS))
        whole = {name: arguments[name] for name in request.readers if arguments[name] is not None}
        whole["image"] = self._data
        subsampled = {
            name: array[tuple(slice(None, None, step) for step in steps)].copy() for name, array in whole.items()
        }
        if "scribbles" in whole:  # subsampling must not lose a thin stroke
            painted = np.unravel_index(np.flatnonzero(whole["scribbles"] != 0), shape)
            for name, array in whole.items():
                subsampled[name][tuple(np.array(painted) // steps[:, None])] = array[painted]
        image, axis = subsampled.pop("image"), self.source.channel_axis
        where = {"channel_axis": -1 if isinstance(axis, int) else axis, "spacing": steps * self.source.spacing}
        return _Fit(_segment(request, image, arguments | subsampled | where), whole.get("mask"))


def _segment(request: Request, data: Any, arguments: Mapping[str, Any]) -> Result:
    where = {"channel_axis": request.source.channel_axis, "spacing": request.source.spacing}
    return segment(data, request.method, **{**where, **arguments})
