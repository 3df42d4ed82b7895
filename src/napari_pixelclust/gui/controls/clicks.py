"""Clicks on the canvas, as opposed to drags."""

from collections.abc import Callable, Iterator
from typing import Any

import napari
import numpy as np
from qtpy.QtCore import QObject

_DRAG_DISTANCE = 4  # screen pixels


def on_click(viewer: napari.Viewer, owner: QObject, handle: Callable[[Any], None]) -> None:
    """Give `handle` the world position of each left click made with no tool in hand, while `owner` lives."""
    callbacks = viewer.mouse_drag_callbacks

    def watch(source: Any, event: Any) -> Iterator[None]:
        start, position, active = np.array(event.pos), event.position, source.layers.selection.active
        wanted = event.button == 1 and (active is None or active.mode == "pan_zoom")
        yield
        while event.type == "mouse_move":
            wanted &= bool(np.abs(event.pos - start).max() < _DRAG_DISTANCE)
            yield
        if wanted:
            handle(position)

    callbacks.append(watch)
    owner.destroyed.connect(lambda: callbacks.remove(watch) if watch in callbacks else None)
