"""The layers of a run, which stay in step with its numbers while a person corrects them."""

import weakref
import zlib
from collections.abc import Callable
from typing import Any, ClassVar, Generic

import numpy as np
from napari.layers import Layer
from psygnal import Signal

from ...workspace.run import Review, Run
from ..controls.latest import Latest
from ..inputs.image_source import ImageSource
from .link import Link, set_link


class RunLayers(Generic[Review]):
    """A run on an Image layer. Making one touches no layer, so it can be done off the GUI thread.

    Attributes
    ----------
    layers
        By role, once `make_layers` has made them. They keep this object alive, and not the other way round.
    measuring
        Measures the run again, off the GUI thread.
    edited, measured
        Signals: the run has been corrected, and the layers have caught up with it.
    """

    edited: ClassVar[Signal] = Signal()
    measured: ClassVar[Signal] = Signal()

    def __init__(self, run: Run[Review], source: ImageSource) -> None:
        self.run: Run[Review] = run
        self.source = source
        self.layers = weakref.WeakValueDictionary[str, Layer]()
        self.measuring = Latest(self._measurement, self._deliver, self._give_up)
        self.edited.connect(self.measuring.request)
        self.mark_as_saved()

    @property
    def has_unsaved_corrections(self) -> bool:
        return self._saved != self._digest()

    def mark_as_saved(self) -> None:
        self._saved = self._digest()

    def make_layers(self) -> list[Layer]:
        """Make the layers, from the bottom up."""
        raise NotImplementedError

    def current_run(self) -> Run[Review]:
        """Give the run with all that has been done to its layers."""
        return self.run

    def follow_calibration(self, source: ImageSource) -> None:
        """Take note that the image has been moved or given another pixel size."""

    def _digest(self) -> tuple[Any, ...]:
        review = self.run.review
        checksums = [zlib.crc32(np.ascontiguousarray(labels).data) for labels in review.labels.values()]
        return checksums, dict(getattr(review, "verdicts", {})), dict(self.run.recipe.class_names)

    def _adopt(self, role: str, layer: Layer) -> None:
        self.layers[role] = layer
        layer.metadata["image"] = self.source.name
        set_link(layer, Link(role, self.source, self))

    def _deliver(self, answer: Any) -> None:
        if answer is not None:
            self._show(answer)
            self.measured.emit()

    def _measurement(self) -> Callable[[], Any] | None:
        """Look at the layers, and return the work that measures them. It gives None if nothing has changed."""
        raise NotImplementedError

    def _show(self, answer: Any) -> None:
        raise NotImplementedError

    def _give_up(self, problem: str) -> None:
        raise NotImplementedError
