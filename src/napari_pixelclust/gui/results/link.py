"""The one entry in a layer's metadata, which ties it to its image and to its run."""

import weakref
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Image, Layer

from ..inputs.image_source import ImageSource

if TYPE_CHECKING:
    from .run_layers import RunLayers

KEY = "pixelclust"
# The roles of layers without a run. A preview and a case's field keep changing, so no widget takes them as an input.
PREVIEW, FIELD, PICTURE, SCRIBBLES, INPUT = "preview", "field", "picture", "scribbles", "input"
_TRANSFORMS = ("scale", "translate", "rotate", "shear", "affine", "units")


@dataclass(eq=False)
class Link:
    """What a layer is to this plugin.

    Attributes
    ----------
    role
        One of the roles above, or in a run the name of what the layer shows.
    source
        The image that it lies on.
    shown
        Its run, with that run's other layers.
    used_with
        The ids of the images whose runs took it as an input, and with which it is therefore saved.
    """

    role: str = INPUT
    source: ImageSource | None = None
    shown: "RunLayers[Any] | None" = None
    used_with: set[Hashable] = field(default_factory=set)

    @property
    def image_id(self) -> Hashable:
        return self.source and self.source.image_id

    def follow_image(self, layer: Layer) -> None:
        """Keep this link's layer on its image when that is calibrated or moved later."""
        assert self.source
        self._layer = weakref.ref(layer)
        for name in _TRANSFORMS:
            getattr(self.source.layer.events, name).connect(self._follow)

    def __deepcopy__(self, memo: Any) -> "Link":
        """A duplicate of a layer is plain labels, which stay where they are."""
        return Link(self.role, self.source, None, set(self.used_with))

    def _follow(self, _: Any) -> None:
        if self.source and (layer := self._layer()) is not None and link_of(layer) is self:
            source = self.source.current()
            place(layer, source.placement)
            if self.shown:
                self.shown.follow_calibration(source)


def link_of(layer: Layer) -> Link:
    """Look up a layer's link. One that has none gets a blank link, which is not stored."""
    return link_in(layer.metadata)


def link_in(metadata: Mapping[str, Any]) -> Link:
    return link if isinstance(link := metadata.get(KEY), Link) else Link()


def set_link(layer: Layer, link: Link) -> None:
    """Tie a layer to its image, which it then follows."""
    link.used_with |= link_of(layer).used_with
    layer.metadata[KEY] = link
    link.follow_image(layer)


def mark_as_used(layer: Layer, image_ids: Iterable[Hashable]) -> None:
    link = layer.metadata[KEY] = link_of(layer)
    link.used_with.update(image_ids)


def is_result(layer: Layer) -> bool:
    return link_of(layer).role not in (INPUT, SCRIBBLES)


def results_on(image_id: Hashable, layers: Iterable[Layer]) -> list[Layer]:
    return [layer for layer in layers if is_result(layer) and link_of(layer).image_id == image_id]


def show_alone(result: Sequence[Layer], layers: Iterable[Layer]) -> None:
    """Hide other results on the same image: their colours would blend with this one's into something meaningless."""
    for layer in results_on(link_of(result[0]).image_id, layers):
        layer.visible = layer in result


def show_image_alone(image: Layer, layers: Sequence[Layer]) -> None:
    """Bring an image into view with its strokes and its last result, and hide what belongs to other images.

    Another image is hidden only if it covers this one, so channels that add up and images side by side stay.
    """
    if image not in layers:
        return
    own = results_on(image.unique_id, layers)
    wanted = {image: True}
    for layer in layers:
        if (link := link_of(layer)).source and (link.image_id != image.unique_id or link.role == SCRIBBLES):
            wanted[layer] = link.image_id == image.unique_id
        elif layer in own and not any(each.visible for each in own):
            wanted[layer] = link.shown is link_of(own[-1]).shown
        elif layer not in own and _covers(layer, image) and layers.index(layer) > layers.index(image):
            wanted[layer] = False
    for layer, visible in wanted.items():
        if layer.visible != visible:
            layer.visible = visible


def _covers(layer: Layer, image: Layer) -> bool:
    if not isinstance(layer, Image) or layer.opacity < 1 or layer.blending in ("additive", "minimum", "multiplicative"):
        return False
    (low, high), (own_low, own_high) = (each.extent.world[:, -2:] for each in (layer, image))
    return bool((low < own_high).all() and (own_low < high).all())


def place(layer: Layer, placement: Mapping[str, Any]) -> None:
    """Give a layer these transforms. Only what differs is set, since each change redraws it."""
    for name in _TRANSFORMS:
        present = layer.affine.affine_matrix if name == "affine" else getattr(layer, name)
        if not (
            tuple(present) == tuple(placement[name]) if name == "units" else np.array_equal(present, placement[name])
        ):
            setattr(layer, name, placement[name])
