"""Keep a layer on its image when that is calibrated or moved later."""

import weakref
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from napari.layers import Layer

from ..inputs.image_source import ImageSource

_KEY = "pixelclust_following"
_TRANSFORMS = ("scale", "translate", "rotate", "shear", "affine", "units")


class Following:
    """It lives in the layer's metadata, and so as long as the layer. `then` is told of each move."""

    def __init__(self, layer: Layer, source: ImageSource, then: Callable[[ImageSource], None] | None = None) -> None:
        self._layer, self._source, self._then = weakref.ref(layer), source, then
        layer.metadata[_KEY] = self
        for name in _TRANSFORMS:
            getattr(source.layer.events, name).connect(self._follow)

    def __deepcopy__(self, memo: Any) -> None:
        """A duplicate of its layer stays where it is."""

    def _follow(self, _: Any) -> None:
        if (layer := self._layer()) is not None:
            source = self._source.current()
            place(layer, source.placement)
            if self._then:
                self._then(source)


def place(layer: Layer, placement: Mapping[str, Any]) -> None:
    """Only what differs is set, since each change redraws the layer."""
    for name in _TRANSFORMS:
        present = layer.affine.affine_matrix if name == "affine" else getattr(layer, name)
        if not (
            tuple(present) == tuple(placement[name]) if name == "units" else np.array_equal(present, placement[name])
        ):
            setattr(layer, name, placement[name])
