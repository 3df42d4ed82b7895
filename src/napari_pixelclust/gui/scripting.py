"""Do from a script what the widgets do."""

from typing import Any

from napari import Viewer
from napari.layers import Image, Labels

from ..algorithms.registry import DEFAULT_METHOD
from ..pixels.inputs import ChannelAxis
from .dock.panel import add_run
from .image_source import image_source
from .layer_mask import mask_reader
from .runs import Run, set_report


def segment_layer(
    image_layer: Image,
    method: str = DEFAULT_METHOD,
    viewer: Viewer | None = None,
    *,
    level: int | None = None,
    channel_axis: ChannelAxis = "auto",
    mask: Any = None,
    **options: Any,
) -> Labels:
    """Segment an Image layer, and return a Labels layer that sits exactly on it.

    Parameters
    ----------
    image_layer : napari.layers.Image
        Its `rgb` flag says whether the last axis is colour.
    method : str
        A name from `methods`.
    viewer : napari.Viewer, optional
        If given, the layer is added to it and the run appears in the metrics dock.
    level : int, optional
        The level of a multiscale layer. By default the finest that fits in memory.
    channel_axis, mask, **options
        As for `segment`. The mask may also be a Labels layer.
    """
    source = image_source(image_layer, level, channel_axis)
    run = Run.of(source, method, {"mask": mask_reader(mask, image_layer, source)(), **options})
    layer = run.labels_layer()
    if viewer is None:
        set_report(layer, run.unmeasured("Not measured: the layer was made without a viewer."))
    else:
        set_report(layer, run.measured())
        add_run(viewer, layer)
    return layer
