"""Keep a clustering's table and metrics in step with its Labels layer while a person corrects it."""

import weakref
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Labels, Layer

from ...core.arrays import Array
from ...core.errors import InputError
from ...segmentation.corrections import paler_half, revised
from ..controls.latest import Latest
from .clustering_layers import Report, Run, report_of, show_report

EDITING_KEY = "pixelclust_editing"


class RunEditing:
    """The layer's labels are the truth, so merging and splitting are strokes like any other, which napari can undo."""

    def __init__(self, run: Run, layer: Labels) -> None:
        self.automatic, self._layer = replace(run, pictures={}), weakref.ref(layer)
        self._measured: int | None = None
        self.measuring = Latest(self._measurement, self._show, self._give_up)
        layer.metadata[EDITING_KEY] = self
        for emitter in (layer.events.paint, layer.events.set_data):  # undo gives only the second
            emitter.connect(self._request)

    def __deepcopy__(self, memo: Any) -> None:
        """A duplicate of its layer is plain labels."""

    @property
    def layer(self) -> Labels:
        return self._layer()

    def current(self) -> Run:
        """With the labels as they are now."""
        return self._revised(self._labels().copy())

    def measure_now(self) -> None:
        self.measuring.drop()
        self._show(self._measure(self._labels()))

    def rename(self, names: Mapping[int, str]) -> None:
        self.automatic, self._measured = replace(self.automatic, names={**self.automatic.names, **names}), None
        self.measuring.request()

    def merge(self, labels: Sequence[int]) -> None:
        """Into the first."""
        if len(labels) < 2:
            raise InputError("Select two or more classes to merge, with Ctrl or Shift.")
        self.layer.data_setitem(np.nonzero(np.isin(self._labels(), labels[1:])), labels[0])

    def split(self, label: int) -> None:
        """Its paler pixels get a new label."""
        labels = self._labels()
        new = int(max(labels.max(), self.automatic.result.model.classes.max())) + 1
        if new > np.iinfo(labels.dtype).max:
            raise InputError(f"The layer holds no label above {new - 1}.")
        self.layer.data_setitem(np.nonzero(paler_half(self.automatic.result, labels == label)), new)

    def _request(self, _: Any) -> None:
        self.measuring.request()

    def _labels(self) -> Array:
        labels = np.asarray(self.layer.data)
        if labels.shape != self.automatic.source.label_shape:
            raise InputError("The layer no longer has the shape of its image.")
        return labels

    def _revised(self, labels: Array) -> Run:
        return replace(self.automatic, result=revised(self.automatic.result, labels))

    def _measurement(self) -> Callable[[], tuple[int, Report] | None] | None:
        if self.layer is None:
            return None
        labels = self._labels()
        return lambda: self._measure(labels)

    def _measure(self, labels: Array) -> tuple[int, Report] | None:
        """None if the labels are those last measured, as when only another slice came into view."""
        if zlib.crc32(np.ascontiguousarray(labels).data) == self._measured:
            return None
        labels = labels.copy()
        return zlib.crc32(labels.data), self._revised(labels).measured()

    def _show(self, answer: tuple[int, Report] | None) -> None:
        if answer and self.layer is not None:
            self._measured, report = answer
            show_report(self.layer, report)

    def _give_up(self, problem: str) -> None:
        if self.layer is not None and report_of(self.layer):
            self._measured = None
            show_report(self.layer, self.automatic.unmeasured(f"Not measured. {problem}"))


def editing_of(layer: Layer) -> RunEditing | None:
    editing = layer.metadata.get(EDITING_KEY)
    return editing if isinstance(editing, RunEditing) else None
