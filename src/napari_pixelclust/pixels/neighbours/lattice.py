"""All of an image's features in memory, for the methods that look at a pixel's neighbours."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...core.arrays import Array, Floats, Indices
from ...core.memory import require_memory
from ...numerics.distances import nearest
from ...runtime.threads import map_items
from ..blocks import Block, scattered
from ..source import Pixels
from .layout import Layout, Neighbours

STAGE = "Looking at neighbours"
CLUSTER = np.uint16  # the dtype of a pixel's cluster, from 1
_COPIES = 4  # of the planes, that a method may hold at once
_PROBE_COUNT = 16384


@dataclass(frozen=True, eq=False)
class Lattice:
    """Features as `planes` (features, padded pixels), laid out like samples, and 0 where a pixel is not `valid`."""

    layout: Layout
    planes: Floats
    valid: Array
    _latest: dict[Any, Floats] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, pixels: Pixels) -> "Lattice":
        """Read all features of an image into padded planes."""
        layout, n_features = pixels.layout, len(pixels.feature_names)
        require_memory(layout.size * 8 * (_COPIES * n_features + 1), "A spatial method", "Use a part of the image.")
        planes, valid = np.zeros((n_features, layout.size)), np.zeros(layout.size, bool)
        shaped, plane_views, valid_view = pixels.shaped(), layout.inside(planes), layout.inside(valid)

        def fill(block: Block) -> None:
            values, usable = shaped.read_usable(block)
            valid_view[block.where] = usable = usable.reshape(valid_view[block.where].shape)
            for plane, column in zip(plane_views, values.T, strict=True):
                np.copyto(plane[block.where], column.reshape(usable.shape), where=usable.all() or usable)

        map_items(fill, shaped.blocks, STAGE)
        return cls(layout, planes, valid)

    def thinned(self, max_pixels: int) -> tuple["Lattice", int]:
        """Take every n-th pixel along the axes with neighbours, to leave about so many per frame. Also return n."""
        layout = self.layout
        sides = [side for side, near in zip(layout.shape, layout.nearness, strict=True) if near]
        step = math.ceil((math.prod(sides) / max_pixels) ** (1 / max(len(sides), 1)))
        index = tuple(slice(None, None, step if near else 1) for near in layout.nearness)
        valid = layout.inside(self.valid)[index]
        small = Layout(valid.shape, layout.spacing)
        planes = np.array([small.padded(plane[index]) for plane in layout.inside(self.planes)])
        return Lattice(small, planes, small.padded(valid)), step

    def filtered(self, function: Callable[..., Floats], *settings: float) -> Floats:
        """Call ``function(self, *settings)``, and keep the latest answer, as labelling repeats what fitting did."""
        if (function, settings) not in self._latest:
            self._latest.clear()
            self._latest[function, settings] = function(self, *settings)
        return self._latest[function, settings]

    def each_run(self, work: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Call ``work(start, stop, *arguments)`` for each of the layout's runs, on all threads."""
        return map_items(lambda run: work(*run, *arguments), self.layout.runs, STAGE)

    def as_pixels(self, planes: Floats) -> Pixels:
        """Wrap planes (features, padded pixels) of this lattice, so that they can be summarised."""
        return Pixels(planes.T, (self.layout.size,), keep=(self.valid,))

    def nearest(self, planes: Floats, centers: Floats) -> Array:
        """Label each padded pixel by the nearest of `centers` (clusters, features), from 1, or 0 if not valid."""
        clusters = np.zeros(self.layout.size, CLUSTER)

        def label(start: int, stop: int) -> None:
            clusters[start:stop] = (nearest(planes[:, start:stop].copy(), centers)[0] + 1) * self.valid[start:stop]

        self.each_run(label)
        return clusters

    def stratified(self, clusters: Array, n_clusters: int) -> tuple[Indices, Floats]:
        """Sample as many flat positions in a rare cluster as in a common one, with the pixels that each stands for."""
        places, weights = [], []
        for cluster in range(1, n_clusters + 1):
            if len(members := np.flatnonzero(clusters == cluster)):
                places.append(members[scattered(members.shape, max(2 * _PROBE_COUNT // n_clusters, 512))])
                weights.append(np.full(len(places[-1]), len(members) / len(places[-1])))
        return np.concatenate(places), np.concatenate(weights)

    def contrasts(self, neighbours: Neighbours) -> Floats:
        """Return the distances (neighbours, probes) from scattered pixels to their neighbours; NaN for a missing one.

        Pixels equal to all their neighbours are left out, since a blank surround says nothing about the noise.
        """
        places = np.flatnonzero(self.valid)
        places = places[scattered(places.shape, _PROBE_COUNT // 2)]
        others = places + neighbours.offsets[:, None]
        squares = sum((plane[others] - plane[places]) ** 2 for plane in self.planes)
        distances = np.where(self.valid[others], np.sqrt(squares), np.nan)
        return distances[:, (distances > 0).any(axis=0)]
